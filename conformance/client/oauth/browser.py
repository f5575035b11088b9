"""Show an address in the user's browser."""

import os
import subprocess
import sys
import threading
from urllib.parse import urlsplit


def open_in_browser(address: str) -> None:
    """By Python's `webbrowser`, in a process of its own: a browser may block, or print into a report on stdout."""
    if urlsplit(address).scheme not in ("http", "https"):
        raise ValueError("Only an http or https address is opened.")
    # With a terminal's name and no desktop, it would start a text browser that nobody sees.
    env = {name: value for name, value in os.environ.items() if name != "TERM"}
    command, nowhere = [sys.executable, "-I", "-m", "webbrowser", address], subprocess.DEVNULL
    opener = subprocess.Popen(command, env=env, stdin=nowhere, stdout=nowhere, stderr=nowhere, start_new_session=True)
    threading.Thread(target=opener.wait, daemon=True).start()
