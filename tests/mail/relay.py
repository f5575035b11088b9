"""A relay in front of a server on loopback, to count what passes, change a word, or cut it off."""

import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress


class _Passing(socketserver.BaseRequestHandler):
    def handle(self):
        relay, client, is_last = self.server, self.request, False
        with socket.create_connection(("127.0.0.1", relay.target)) as server, suppress(ConnectionError):
            for each in (client, server):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := (source := select.select([client, server], [], [])[0][0]).recv(2**16):
                if source is client:
                    relay.sent += data
                    is_last = is_last or bool(relay.cut_after and relay.cut_after in data)
                    server.sendall(data.replace(*relay.swap_sent) if relay.swap_sent else data)
                elif is_last:
                    return
                else:
                    relay.received += data
                    client.sendall(data.replace(*relay.swap) if relay.swap else data)


@contextmanager
def relaying(target, cut_after=None, swap=None, swap_sent=None):
    """Once a client has sent `cut_after`, its connection closes in place of the server's next answer.

    `swap` replaces bytes of the server's, and `swap_sent` bytes of the client's.
    """
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Passing) as relay:
        relay.target, relay.cut_after, relay.port = target, cut_after, relay.server_address[1]
        relay.swap, relay.swap_sent, relay.sent, relay.received = swap, swap_sent, bytearray(), bytearray()
        threading.Thread(target=relay.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield relay
        finally:
            relay.shutdown()
