"""A loopback proxy that makes a server far away, and counts the round trips to it.

As a command it starts the server too: delay.py PORT SECONDS COMMAND…, where the command prints the server's URL.
"""

import asyncio
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit


class Proxy:
    """Every byte takes half of `seconds` in each direction. Opening a connection costs nothing."""

    def __init__(self, url, seconds):
        self._upstream, self._one_way = urlsplit(url), seconds / 2
        self.url = None
        self.requests = self.connections = self.most_at_once = self._open_requests = 0
        self.round_trips = 0
        """The longest chain of requests in which each was sent after the answer to the one before."""

    async def listen(self, port=0):
        server = await asyncio.start_server(self._connect, "127.0.0.1", port, backlog=1024)
        self.url = self._upstream._replace(netloc=f"127.0.0.1:{server.sockets[0].getsockname()[1]}").geturl()
        return server

    async def _connect(self, from_client, to_client):
        self.connections += 1
        depth = None

        def asked():
            nonlocal depth
            if depth is None:
                depth, self.requests, self._open_requests = (
                    self.round_trips + 1,
                    self.requests + 1,
                    self._open_requests + 1,
                )
                self.most_at_once = max(self.most_at_once, self._open_requests)

        def answered():
            nonlocal depth
            if depth is not None:
                depth, self.round_trips, self._open_requests = (
                    None,
                    max(self.round_trips, depth),
                    self._open_requests - 1,
                )

        try:
            with suppress(OSError, asyncio.CancelledError):
                from_server, to_server = await asyncio.open_connection(self._upstream.hostname, self._upstream.port)
                await asyncio.gather(
                    self._carry(from_client, to_server, on_read=asked),
                    self._carry(from_server, to_client, on_write=answered),
                )
        finally:
            answered()
            to_client.close()

    async def _carry(self, reader, writer, on_read=lambda: None, on_write=lambda: None):
        on_the_way = asyncio.Queue()

        async def take():
            with suppress(OSError):
                while data := await reader.read(2**18):
                    on_read()
                    on_the_way.put_nowait((time.monotonic() + self._one_way, data))
            on_the_way.put_nowait((time.monotonic() + self._one_way, b""))

        async def deliver():
            while True:
                due, data = await on_the_way.get()
                await asyncio.sleep(due - time.monotonic())
                if not data:
                    return writer.close()
                on_write()
                writer.write(data)

        await asyncio.gather(take(), deliver())


@contextmanager
def delayed(url, seconds):
    """A proxy in front of the URL, in a thread."""
    proxy, is_listening, is_done = Proxy(url, seconds), threading.Event(), threading.Event()

    async def serve():
        server = await proxy.listen()
        is_listening.set()
        await asyncio.to_thread(is_done.wait)
        server.close()

    (thread := threading.Thread(target=lambda: asyncio.run(serve()))).start()
    try:
        assert is_listening.wait(60)
        yield proxy
    finally:
        is_done.set()
        thread.join()


async def _in_front_of(command, port, seconds):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:  # noqa: ASYNC220
        if url := server.stdout.readline().strip():
            await Proxy(url, seconds).listen(port)
        return await asyncio.to_thread(server.wait)


if __name__ == "__main__":
    sys.exit(asyncio.run(_in_front_of(sys.argv[3:], int(sys.argv[1]), float(sys.argv[2]))))
