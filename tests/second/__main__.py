"""A second implementation of the activities tools, for testing the conformance suite.

It shares no code with Troth. With no switch it keeps the contract; catalogue.py lists the faults and dialects.
Run the folder (`python tests/second --port 0 --data DIR`), which lets its modules import each other by name.
"""

import argparse
import signal
from contextlib import suppress
from pathlib import Path

from operations import Operations
from peers import Alone, Peers
from protocol import Endpoint
from storage import Store
from switches import turn_on
from tools import Tools


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="second", description=__doc__)
    transport = parser.add_mutually_exclusive_group(required=True)
    transport.add_argument("--port", type=int, help="serve HTTP on 127.0.0.1 and print the URL; 0 picks a port")
    transport.add_argument("--stdio", action="store_true", help="serve on stdin and stdout")
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="where the state is kept")
    parser.add_argument("--shared", action="store_true", help="be one of several replicas that use the same DIR")
    parser.add_argument("--fault", action="append", default=[], metavar="NAME", help="break a guarantee")
    parser.add_argument("--dialect", action="append", default=[], metavar="NAME", help="differ in a legal way")
    parser.add_argument("--token", metavar="SECRET", help="answer 401 without this bearer token")
    parser.add_argument("--rate-limit", type=int, metavar="N", help="answer 429 beyond N tool calls a second")
    parser.add_argument("--hang-after", type=int, metavar="N", help="answer N tool calls, and no later one")
    parser.add_argument("--die-after", type=int, metavar="N", help="answer N tool calls, and exit on the next")
    parser.add_argument("--call-log", type=Path, metavar="FILE", help="append a JSON line for each tool call")
    return parser


def main() -> None:
    parser = _parser()
    options = parser.parse_args()
    if options.stdio and (options.token is not None or options.rate_limit is not None):
        parser.error("--token and --rate-limit need --port")
    try:
        turn_on(options.fault, options.dialect)
    except KeyError as unknown:
        parser.error(f"{unknown} is not such a switch; see catalogue.py")

    store = Store(options.data, Peers(options.data, options.port) if options.shared else Alone())
    operations = Operations(options.token, options.rate_limit, options.hang_after, options.die_after, options.call_log)
    endpoint = Endpoint(Tools(store), operations)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        # Each transport is imported only when chosen, which shortens the start.
        if options.stdio:
            from over_stdio import serve_stdio

            serve_stdio(endpoint)
        else:
            from over_http import serve_http

            serve_http(endpoint, options.port)
    store.flush()


if __name__ == "__main__":
    main()
