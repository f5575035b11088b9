"""The server's log: one line for each event, with named fields, and never a caller's text."""

import json
import logging
import re
import traceback
from collections.abc import Mapping
from datetime import UTC, datetime

from troth.server.clock import spelled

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


def origin_of(failure: BaseException) -> dict[str, str]:
    """Its type and place alone, since most exceptions quote the values that caused them."""
    places = [f"{frame.f_code.co_filename}:{line}" for frame, line in traceback.walk_tb(failure.__traceback__)]
    return {"error": type(failure).__name__} | ({"at": places[-1]} if places else {})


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
        if record.exc_info and (failure := record.exc_info[1]):
            line |= origin_of(failure)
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
