"""Keeping other web pages out: any of them can make the user's browser call a loopback port."""

import json
import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_UPLOAD = 100_000_000  # bytes; an upload is held in memory
MAX_JSON = 2_000_000  # bytes; far more than the page ever sends

# Any port, since an SSH tunnel may change it. A name that merely resolves to loopback is refused.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Refuses a request by its headers, before any of its body is read."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = _refusal(scope["path"], Headers(scope=scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send_with_headers)


def failure(status: int, message: str) -> Response:
    return Response(json.dumps({"error": message}), status, media_type="application/json")


def _refusal(path: str, headers: Headers) -> Response | None:
    host = headers.get("host", "")
    if not _OWN_HOST.fullmatch(host):
        return failure(403, "The explorer answers only at 127.0.0.1 and localhost.")
    foreign = headers.get("origin", f"http://{host}") != f"http://{host}"
    # An <img> on another page sends no Origin. A link to the page itself is harmless.
    embedded = path != "/" and headers.get("sec-fetch-site") in ("cross-site", "same-site")
    if foreign or embedded:
        return failure(403, "The explorer answers only its own page.")
    if "transfer-encoding" in headers:
        return failure(411, "A request must state its Content-Length.")
    limit = MAX_UPLOAD if headers.get("content-type") == "application/octet-stream" else MAX_JSON
    if int(headers.get("content-length", 0)) > limit:
        return failure(413, f"That is past the limit of {limit // 10**6} MB. Use the command line.")
    return None
