import json
import logging
import re

from tests.support.activities import PUBLISH, READ, request, task
from tests.support.processes import serving
from tests.support.wire import McpHttp, http
from troth.server.logs import Lines

PRIVATE = "not-for-the-log"


def test_json_lines_tell_of_each_call_and_hold_nothing_that_a_caller_wrote(tmp_path):
    (handlers := tmp_path / "failing.py").write_text(f"def {READ}(request, call):\n    raise ValueError(request)\n")
    with serving(tmp_path / "troth.db", "--log-format", "json", "--log-calls", "--handlers", handlers) as served:
        with http(served.url) as client:
            agent, sent = McpHttp(client), request(task(PRIVATE, title=PRIVATE), key=PRIVATE)
            for arguments in (sent, sent, {PRIVATE: PRIVATE}):
                agent.call(PUBLISH, arguments)
            agent.read(activityIds=[PRIVATE])
            agent.answer(PRIVATE, {})
            client.get("/mcp", headers={"Authorization": f"Bearer {PRIVATE}"})
        served.process.terminate()
        served.process.wait()
        log = served.log
    assert PRIVATE not in log
    assert "sign-in" not in log
    started, *lines = map(json.loads, log.splitlines())
    assert (started["event"], started["url"], started["contracts"]) == ("serving", served.mcp_url, ["activities"])
    assert [(each["level"], each["event"], each["action"], each.get("outcome") or each["error"]) for each in lines] == [
        ("info", "call", PUBLISH, "ok"),
        ("info", "call", PUBLISH, "replayed"),
        ("info", "call", PUBLISH, "refused"),
        ("error", "call-failed", READ, "ValueError"),
        ("info", "call", READ, "failed"),
        ("info", "call", "(unknown tool)", "refused"),
        ("info", "call", "(mcp)", "denied"),
    ]
    assert lines[3]["at"] == f"{handlers}:2"


def test_a_library_s_record_is_one_line_without_its_exception_s_text():
    try:
        raise KeyError(PRIVATE)
    except KeyError as error:
        record = logging.LogRecord("uvicorn", 40, "", 0, "It \x1b%s\nand more", ("failed",), (KeyError, error, None))
    line = r'time=\S+Z level=error event=message logger=uvicorn message="It \\u001bfailed" error=KeyError at=.+:\d+"?'
    assert re.fullmatch(line, Lines(as_json=False).format(record))
