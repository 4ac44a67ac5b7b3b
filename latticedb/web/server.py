"""Serving the explorer, on loopback alone."""

import os
import socket
from types import FrameType

import uvicorn
from starlette.types import ASGIApp

from latticedb.errors import InputError


def listen(port: int) -> socket.socket:
    """Port 0 takes any free one. Connections wait from now until a server answers them."""
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise InputError(
            f"Cannot listen on port {port}: {cause}. Choose another --port."
        ) from error


def url_of(listener: socket.socket) -> str:
    return "http://{}:{}/".format(*listener.getsockname())


class Server(uvicorn.Server):
    def __init__(self, app: ASGIApp) -> None:
        super().__init__(
            uvicorn.Config(app, log_level="warning", ws="none", lifespan="off", proxy_headers=False)
        )

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """A sheet can take minutes, and its thread cannot be stopped. The store survives a kill."""
        if self.server_state.tasks:
            os._exit(0)
        super().handle_exit(sig, frame)
