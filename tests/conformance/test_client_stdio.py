"""The suite's client starts a command as its system would, and holds up its end over stdio."""

import asyncio
import sys
from pathlib import Path

import pytest

from tests.conformance.scripted import call, reached
from troth.conformance import Target
from troth.conformance.client.commands import join_command, program_path, split_command

TALKATIVE = Target(command=[sys.executable, str(Path(__file__).with_name("talkative_server.py"))])


def test_a_servers_requests_are_answered_and_neither_batches_nor_a_byte_order_mark_are_stray():
    async def use(replica):
        return await call(replica, {"ask": ["ping", "made/up"], "fail": False}), replica.stray_lines

    response, stray_lines = asyncio.run(reached(TALKATIVE, use))

    assert response["result"]["heard"] == {"roots/list": -32601, "ping": {}, "made/up": -32601}
    assert stray_lines == []


def test_only_the_call_that_failed_for_want_of_a_model_is_undecided():
    async def use(replica):
        return [await call(replica, {"ask": [each], "fail": True}) for each in ("sampling/createMessage", "ping")]

    wanting, plain = asyncio.run(reached(TALKATIVE, use))

    assert "a model's answer" in wanting["undecided"]
    assert plain["result"]["isError"]


@pytest.mark.parametrize(
    ("command", "argv"),
    [
        (r"C:\tools\node.exe  server.js {tmp}\db", [r"C:\tools\node.exe", "server.js", r"{tmp}\db"]),
        (r'"C:\Program Files\x.exe" --at="a b" \\host\share', [r"C:\Program Files\x.exe", "--at=a b", r"\\host\share"]),
        (r'x "C:\a b\\" \"q\" a\\\"b', ["x", "C:\\a b\\", '"q"', r"a\"b"]),
        ('x "" it\'s\t"say ""hi"" now"', ["x", "", "it's", 'say "hi" now']),
    ],
)
def test_on_windows_a_command_is_split_by_its_rules(command, argv):
    assert split_command(command, "win32") == argv
    assert split_command(join_command(argv, "win32"), "win32") == argv


@pytest.mark.parametrize("platform", ["win32", "linux"])
def test_an_open_quotation_is_refused(platform):
    with pytest.raises(ValueError, match="quotation"):
        split_command('x "open', platform)


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("npx", r"C:\node js\npx.cmd"),
        ("npx.cmd", r"C:\node js\npx.cmd"),
        ("python3.12", r"C:\python\python3.12.exe"),
        (r"bin\serve", r"bin\serve.cmd"),
        ("local", r".\local.exe"),
        ("missing", "missing"),
    ],
)
def test_on_windows_a_program_is_found_with_its_extension(name, path):
    # `npx` itself is a script for a POSIX shell.
    files = {r"C:\node js\npx", r"C:\node js\npx.cmd", r"C:\python\npx.exe", r"C:\python\python3.12.exe"}
    files |= {r"bin\serve.cmd", r".\local.exe"}
    env = {"Path": r'"C:\node js";C:\python', "PATHEXT": ".EXE;.CMD"}

    assert program_path(name, env, "win32", files.__contains__) == path
    assert program_path(name, env, "linux", files.__contains__) == name
