"""Templates, and the response that carries one."""

import json
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.responses import HTMLResponse

from troth.contract.documents.values import Json
from troth.contract.terminal import printable

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def templates(own: Sequence[Path] = ()) -> Environment:
    """Those in the folders `own` come before the frame's."""
    environment = Environment(
        loader=FileSystemLoader([*own, Path(__file__).with_name("templates")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {"local_time": _local_time, "exactly": _exactly}
    return environment


def html(text: str, status: int = 200) -> HTMLResponse:
    return HTMLResponse(text, status, HEADERS)


def _local_time(text: str, form: str = "%d %b %Y, %H:%M %Z") -> str:
    # A published time is valid RFC 3339, which has leap seconds and years that Python does not.
    with suppress(ValueError, OverflowError, OSError):
        return datetime.fromisoformat(text.upper()).astimezone().strftime(form)
    return text


def _exactly(value: Json) -> str:
    """JSON in which nothing is invisible, and nothing reorders the text around it."""
    return "\n".join(map(printable, json.dumps(value, indent=2, ensure_ascii=False).split("\n")))
