"""Run the real Codex CLI against a scripted model on loopback, with no account."""

import json
import os
import re
import subprocess
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

from tests.support.processes import PATIENCE, stop
from tests.support.programs import require

_CONFIG = """
model_provider = "scripted"
approval_policy = "never"
check_for_update_on_startup = false
web_search = "disabled"
mcp_oauth_credentials_store = "file"
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
model_providers.scripted = {{name = "scripted", base_url = "http://127.0.0.1:{port}/v1", wire_api = "responses"}}

[features]
apps = false
plugins = false
remote_plugin = false
daemon_auto_start = false
daemon_updates = false
in_app_updates = false
api_key_model_discovery = false
shell_snapshot = false
"""
_DONE = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}


class CodexFailed(AssertionError):
    pass


class _Model(HTTPServer):
    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Responses)
        self.script, self.requests, self.failure = script, [], None

    def next_item(self, request):
        self.requests.append(request)
        outputs = [each["output"] for each in request["input"] if each.get("type", "").endswith("_call_output")]
        try:
            return self.script.send(outputs[-1] if outputs else None) | {"call_id": f"c{len(self.requests)}"}
        except StopIteration:
            return _DONE
        except Exception as error:
            self.failure = error
            return _DONE


class _Responses(BaseHTTPRequestHandler):
    def do_POST(self):
        item = self.server.next_item(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        completed = {"type": "response.completed", "response": {"id": f"r{len(self.server.requests)}"}}
        for event in ({"type": "response.output_item.done", "item": item}, completed):
            self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


def _approval_of_hooks(codex, home, env):
    """The configuration that records the owner's review of each hook in `home`."""
    requests = {"initialize": {"clientInfo": {"name": "test", "version": "1"}}, "hooks/list": {}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([codex, "app-server"], env=env, cwd=home, text=True, **pipes) as server:
        for method, params in requests.items():
            print(json.dumps({"id": method, "method": method, "params": params}), file=server.stdin, flush=True)
            answer = next(each for each in map(json.loads, server.stdout) if each.get("id") == method)
        server.communicate(timeout=PATIENCE)
    hooks = answer["result"]["data"][0]["hooks"]
    return "".join(f'\n[hooks.state."{each["key"]}"]\ntrusted_hash = "{each["currentHash"]}"\n' for each in hooks)


def _prepared(home, config, env):
    """The environment for a Codex with this configuration, and none of the user's own keys or settings."""
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text(config, encoding="utf-8")
    return {"PATH": os.environ["PATH"], "HOME": str(home), "CODEX_HOME": str(home)} | (env or {})


@contextmanager
def codex_login(home, servers, name, env):
    """Gives the address that `codex mcp login` would open, and afterwards waits for it to succeed."""
    command = [require("codex", "run `make tools`"), "mcp", "login", name]
    env = _prepared(home, _CONFIG.format(port=1) + servers, env | {"BROWSER": "true"})
    with subprocess.Popen(command, env=env, cwd=home, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as login:
        try:
            yield next(found[0].decode() for line in login.stdout if (found := re.search(rb"https://\S+", line)))
            assert login.wait(PATIENCE) == 0
        finally:
            stop(login)


def run_codex(home, servers, script, *, code_mode=False, env=None, hooks=None):
    """The requests that reached the model, and Codex's own record of each MCP call.

    `script` is a generator: it yields the model's tool calls, and is sent the output of each.
    `hooks` is the text of a hooks.json.
    """
    codex = require("codex", "run `make tools`")
    with _Model(script) as model:
        Thread(target=model.serve_forever, args=(0.05,), daemon=True).start()
        # Codex gives its tools directly to a model that it does not know, and as code to its default one.
        choice = "" if code_mode else 'model = "scripted"'
        config = choice + _CONFIG.format(port=model.server_port) + servers
        env = _prepared(home, config, env)
        if hooks:
            (home / "hooks.json").write_text(hooks, encoding="utf-8")
            (home / "config.toml").write_text(config + _approval_of_hooks(codex, home, env), encoding="utf-8")
        try:
            done = subprocess.run(
                [codex, "exec", "--strict-config", "--skip-git-repo-check", "--ephemeral", "--json", "go"],
                env=env,
                cwd=home,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=PATIENCE,
            )
        finally:
            model.shutdown()
    if model.failure:
        raise model.failure
    if done.returncode != 0:
        raise CodexFailed(done.stdout + done.stderr)
    items = [event["item"] for event in map(json.loads, done.stdout.splitlines()) if event["type"] == "item.completed"]
    return model.requests, [each for each in items if each["type"] == "mcp_tool_call"]
