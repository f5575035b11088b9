"""A certificate for the tests' servers on loopback."""

import subprocess

from tests.support.programs import require


def make_certificate(path):
    """One file, with the key. It signs itself and is no authority, which Rust's clients insist on."""
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test -keyout -"
    extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
    command = [require("openssl", "install Debian's openssl package"), *request.split(), *extensions.split()]
    path.write_bytes(subprocess.run(command, capture_output=True, check=True).stdout)
