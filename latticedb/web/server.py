"""Serving the explorer, by default on loopback alone."""

import os
import re
import signal
import socket
import threading
from types import FrameType

import uvicorn
from starlette.types import ASGIApp

from latticedb.errors import InputError
from latticedb.web.uploads import none_on_disk


def listen(port: int, host: str = "127.0.0.1") -> socket.socket:
    """Open the listening socket. Port 0 takes any free one. Connections queue until served."""
    if host not in ("127.0.0.1", "0.0.0.0"):
        raise InputError("--host is 127.0.0.1, or 0.0.0.0 inside a container.")
    try:
        listener = socket.create_server((host, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise InputError(
            f"Cannot listen on port {port}: {cause}. Choose another --port."
        ) from error
    # Turn off Nagle's algorithm for every connection. With it, a reply's body waits 40 ms for the
    # headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def url_of(listener: socket.socket) -> str:
    """The URL to open. It is always on 127.0.0.1, since the guard refuses other hosts."""
    return f"http://127.0.0.1:{listener.getsockname()[1]}/"


def given_token() -> str | None:
    """The token in LATTICEDB_TOKEN. It is no option, as other users can see command lines."""
    token = os.environ.get("LATTICEDB_TOKEN", "").strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise InputError("LATTICEDB_TOKEN goes into a header. Use ASCII, without spaces.")
    return token or None


class Server(uvicorn.Server):
    """A uvicorn server that leaves no upload on disk, however it is stopped."""

    def __init__(self, app: ASGIApp) -> None:
        super().__init__(
            uvicorn.Config(app, log_level="warning", ws="none", lifespan="off", proxy_headers=False)
        )

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        # Closing the terminal sends SIGHUP, which uvicorn does not handle. nohup ignores it.
        can_hang_up = (
            hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN
        )
        if can_hang_up and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
        super().run(sockets)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Remove the uploads and stop, at once if requests are still running.

        A search can take minutes, and its thread cannot be stopped. The store survives a kill.
        """
        with none_on_disk():
            if self.server_state.tasks:
                os._exit(0)
        super().handle_exit(sig, frame)
