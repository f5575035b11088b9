"""A server on stdio that starts with a byte order mark, speaks in batches, and has requests of its own."""

import json
import sys


def say(*messages):
    print(json.dumps([{"jsonrpc": "2.0"} | each for each in messages]), flush=True)


def ask(*methods):
    say(*({"id": method, "method": method} for method in methods))
    answers = [json.loads(sys.stdin.readline()) for _ in methods]
    return {each["id"]: each["error"]["code"] if "error" in each else each["result"] for each in answers}


def main():
    sys.stdout.reconfigure(encoding="utf-8-sig")
    print()
    for line in sys.stdin:
        request = json.loads(line)
        if request["method"] == "initialize":
            heard_at_start = ask("roots/list")
            result = {"protocolVersion": "2025-03-26"}
        elif request["method"] == "tools/list":
            result = {"tools": [{"name": "work"}]}
        elif request["method"] == "tools/call":
            arguments = request["params"]["arguments"]
            result = {"heard": heard_at_start | ask(*arguments["ask"]), "isError": arguments["fail"]}
        else:
            continue
        say({"id": request["id"], "result": result})


if __name__ == "__main__":
    main()
