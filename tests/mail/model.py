"""A stand-in for the Messages API. It follows a script, and refuses a chat that is not in the API's form."""

import json
import threading
from collections import deque
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.activities import fresh

KEY = "not-a-real-key"
INPUT_TOKENS, OUTPUT_TOKENS = 1000, 200


def say(text):
    return {"type": "text", "text": text}


def use(tool, /, **arguments):
    return {"type": "tool_use", "id": f"toolu_{fresh()}", "name": tool, "input": arguments}


def results(request):
    """What each tool gave, in the order of the chat."""
    blocks = (block for each in request["messages"] for block in _blocks(each, "tool_result"))
    return [json.loads(text) if (text := block["content"]).startswith("{") else text for block in blocks]


@dataclass
class CutShort:
    content: list


class Model(ThreadingHTTPServer):
    def reset(self):
        self.script = deque()
        """For each call of the chat: blocks, an HTTP status, raw bytes, or a function of the request that gives one."""
        self.summary = [use("describe_thread", summary="Ann asks about Sunday.", chips=[])]
        self.chats, self.summaries, self.heads, self.faults = [], [], [], []

    @property
    def url(self):
        return f"http://127.0.0.1:{self.server_port}"

    def environment(self):
        return {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": KEY}

    def answer(self, request):
        if "tool_choice" in request:
            self.summaries.append(request)
            return self.summary
        self.chats.append(request)
        _require_well_formed(request["messages"])
        step = self.script.popleft()
        return step(request) if callable(step) else step


def _blocks(message, kind):
    return [] if isinstance(message["content"], str) else [each for each in message["content"] if each["type"] == kind]


def _require_well_formed(messages):
    assert messages[0]["role"] == messages[-1]["role"] == "user"
    for before, message in zip([{"content": ""}, *messages], messages, strict=False):
        assert message["content"]
        assert all(each["text"].strip() for each in _blocks(message, "text"))
        answered = [each["tool_use_id"] for each in _blocks(message, "tool_result")]
        assert answered == [each["id"] for each in _blocks(before, "tool_use")]


def _message(answer):
    content = answer.content if isinstance(answer, CutShort) else answer
    finished = "tool_use" if any(each["type"] == "tool_use" for each in content) else "end_turn"
    return {
        "id": f"msg_{fresh()}",
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": content,
        "stop_reason": "max_tokens" if isinstance(answer, CutShort) else finished,
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
    }


class _Answering(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.heads.append((self.path, self.headers))
        try:
            answer = self.server.answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        except Exception as fault:
            self.server.faults.append(fault)
            answer = 400
        if isinstance(answer, int):
            status, body = answer, b'{"type": "error", "error": {"type": "api_error", "message": "Scripted."}}'
        else:
            status, body = 200, answer if isinstance(answer, bytes) else json.dumps(_message(answer)).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", "Retry-After-Ms": "1"}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def running_model():
    with Model(("127.0.0.1", 0), _Answering) as model:
        model.reset()
        threading.Thread(target=model.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield model
        finally:
            model.shutdown()
