"""The server's log: one line for each event, with named fields, and never a caller's text."""

import json
import logging
import re
import sys
import sysconfig
import traceback
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import chain
from types import FrameType

from troth.server.clock import spelled
from troth.server.failures import Mistake, StoreError

_log, _calls = logging.getLogger("troth"), logging.getLogger("troth.calls")
# Of its audit row. Not the ids, which callers choose.
_OF_A_CALL = ("action", "caller", "token", "surface", "outcome", "reason", "duration_ms")
_PLAIN = re.compile(r"[A-Za-z0-9_./:+-]+")


def info(event: str, /, **fields: object) -> None:
    _log.info(event, extra={"fields": fields})


def error(event: str, /, **fields: object) -> None:
    _log.error(event, extra={"fields": fields})


def call(fields: Mapping[str, object]) -> None:
    if _calls.isEnabledFor(logging.INFO):
        _calls.info("call", extra={"fields": {name: fields[name] for name in _OF_A_CALL}})


def origin_of(raised: BaseException) -> dict[str, str]:
    """Its type and place alone, since most exceptions quote the values that caused them."""
    at = (isinstance(raised, Mistake) and raised.at) or _place(list(traceback.walk_tb(raised.__traceback__))[::-1])
    return {"error": type(raised).__name__} | ({"at": at} if at else {})


def place_of_thread(thread: int) -> str | None:
    frame = sys._current_frames().get(thread)
    return _place(list(traceback.walk_stack(frame))) if frame else None


def failure(action: str, raised: Exception) -> None:
    if isinstance(raised, StoreError):
        error("store-failed", action=action, code=raised.code)
    else:
        problem = str(raised) if isinstance(raised, Mistake) else None
        error("call-failed", action=action, **origin_of(raised), problem=problem)


def _place(innermost_first: Sequence[tuple[FrameType, int]]) -> str | None:
    """The line of an app that is nearest to the cause, or else that of the cause."""
    own = (each for each in innermost_first if _is_of_an_app(each[0]))
    frame, line = next(chain(own, innermost_first), (None, 0))
    return f"{frame.f_code.co_filename}:{line}" if frame else None


def _is_of_an_app(frame: FrameType) -> bool:
    module, file = frame.f_globals.get("__name__", ""), frame.f_code.co_filename
    if module.startswith(("troth.server.apps.", "troth_handlers_")):
        return True
    libraries = (sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
    return not (module.startswith("troth.") or file.startswith(("<", *libraries)))


class Lines(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = spelled(datetime.fromtimestamp(record.created, UTC))
        line: dict[str, object] = {"time": time, "level": record.levelname.lower()}
        if (fields := getattr(record, "fields", None)) is not None:
            line |= {"event": record.msg, **fields}
        else:
            line |= {"event": "message", "logger": record.name, "message": record.getMessage().partition("\n")[0]}
        if record.exc_info and (raised := record.exc_info[1]):
            line |= origin_of(raised)
        if self._as_json:
            return json.dumps(line, separators=(",", ":"))
        return " ".join(f"{name}={_as_word(value)}" for name, value in line.items() if value not in (None, ""))


def _as_word(value: object) -> str:
    return value if isinstance(value, str) and _PLAIN.fullmatch(value) else json.dumps(value)


def configure(*, as_json: bool, with_calls: bool) -> None:
    """To standard error."""
    handler = logging.StreamHandler()
    handler.setFormatter(Lines(as_json=as_json))
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(capture=True)
    _log.setLevel(logging.INFO)
    _calls.setLevel(logging.INFO if with_calls else logging.WARNING)
    # These quote the requests and the rows that they warn about.
    for name in ("mcp", "psycopg", "sqlalchemy"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
