"""Stands in for a process that the fork server runs: `python -IS stub.py SOCKET ARGUMENTS...`.

It imports only modules written in C, since their wrappers would triple its cost.
"""

import _signal
import _socket
import marshal
import posix
import sys

RELAYED = (_signal.SIGHUP, _signal.SIGINT, _signal.SIGQUIT, _signal.SIGTERM, _signal.SIGUSR1, _signal.SIGUSR2)


def run_cold(arguments):
    _signal.pthread_sigmask(_signal.SIG_UNBLOCK, RELAYED)
    posix.execv(sys.executable, [sys.executable, "-P", *arguments])


def receive_number(server):
    """None if the server has hung up."""
    received = server.recv(4, _socket.MSG_WAITALL)
    return int.from_bytes(received, signed=True) if received else None


def send_request(server, arguments):
    ignored = [each for each in RELAYED if _signal.getsignal(each) == _signal.SIG_IGN]
    request = marshal.dumps((arguments, posix.environ, posix.getcwd(), ignored))
    # The other end stays open until this process ends.
    lifeline, _ = posix.pipe()
    descriptors = b"".join(each.to_bytes(4, sys.byteorder) for each in (0, 1, 2, lifeline))
    server.sendmsg([len(request).to_bytes(4)], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptors)])
    server.sendall(request)


def relay(number, pid):
    try:  # noqa: SIM105
        posix.kill(pid, number)
    except ProcessLookupError:
        pass


def end_with(exit_code):
    if exit_code < 0:
        if -exit_code != _signal.SIGKILL:
            _signal.signal(-exit_code, _signal.SIG_DFL)
        _signal.raise_signal(-exit_code)
    posix._exit(exit_code)


def main(address, *arguments):
    # Until there is a process to pass them to.
    _signal.pthread_sigmask(_signal.SIG_BLOCK, RELAYED)
    server = _socket.socket(_socket.AF_UNIX)
    if server.connect_ex(address):
        run_cold(arguments)
    send_request(server, arguments)
    if (pid := receive_number(server)) is None:
        run_cold(arguments)
    # Whoever holds the other end of a pipe must see it close when the forked process closes it.
    posix.closerange(0, 3)
    # The ignored ones too, since the forked process may set a handler of its own.
    for each in RELAYED:
        _signal.signal(each, lambda number, _: relay(number, pid))
    _signal.pthread_sigmask(_signal.SIG_UNBLOCK, RELAYED)
    exit_code = receive_number(server)
    end_with(-_signal.SIGKILL if exit_code is None else exit_code)


main(*sys.argv[1:])
