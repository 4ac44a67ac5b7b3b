"""A loopback relay in front of a server. It counts round trips, and can add TLS."""

import asyncio
import threading
from contextlib import closing, suppress
from urllib.parse import urlsplit


class Relay:
    def __init__(self, uri, tls=None):
        self.round_trips = 0
        self._target, self._tls = urlsplit(uri), tls
        self._ready = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()))

    def __enter__(self):
        self._thread.start()
        self._ready.wait()
        return self

    def __exit__(self, *_):
        self._stop()
        self._thread.join()

    async def _serve(self):
        loop, stopped = asyncio.get_running_loop(), asyncio.Event()
        self._stop = lambda: loop.call_soon_threadsafe(stopped.set)
        with closing(
            await asyncio.start_server(self._relay, "127.0.0.1", 0, ssl=self._tls)
        ) as server:
            self.port = server.sockets[0].getsockname()[1]
            self._ready.set()
            await stopped.wait()

    async def _relay(self, from_client, to_client):
        from_server, to_server = await asyncio.open_connection(
            self._target.hostname, self._target.port
        )
        asked = False

        async def pump(source, sink, is_answer):
            nonlocal asked
            with closing(sink), suppress(OSError):
                while data := await source.read(1 << 16):
                    self.round_trips += is_answer and asked
                    asked = not is_answer
                    sink.write(data)

        with suppress(asyncio.CancelledError):  # the relay has stopped
            await asyncio.gather(
                pump(from_client, to_server, False), pump(from_server, to_client, True)
            )
