"""Serving the explorer, on loopback alone."""

import os
import socket

import uvicorn
from starlette.types import ASGIApp

from latticedb.errors import InputError

_GRACE_SECONDS = 2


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


def server_for(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        log_level="warning",
        ws="none",
        lifespan="off",
        proxy_headers=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    return uvicorn.Server(config)
