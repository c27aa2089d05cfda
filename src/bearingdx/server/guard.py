"""What a request must pass before the application sees it: its host, its token and its size."""

import ipaddress
import secrets
from urllib.parse import urlsplit

from fastapi import HTTPException
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, token: str | None, limit: int, json_limit: int) -> None:
        self.app, self.token, self.limit, self.json_limit = app, token, limit, json_limit

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers = Headers(scope=scope)
        limit = self.limit if headers.get("content-type", "").startswith("multipart/") else self.json_limit
        too_large = HTTPException(413, f"the request is over the limit of {limit >> 20} MiB; send a shorter recording")
        declared = headers.get("content-length", "")
        refusal = self._refusal(scope, headers) or (
            too_large if declared.isdecimal() and int(declared) > limit else None
        )
        if refusal:
            return await JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)(
                scope, receive, send
            )
        received = 0

        async def counted() -> Message:  # a chunked body declares no length
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise too_large
            return message

        return await self.app(scope, counted, send)

    def _refusal(self, scope: Scope, headers: Headers) -> HTTPException | None:
        if self.token:
            given = headers.get("authorization", "").encode("latin-1")
            if scope["method"] != "GET" and not secrets.compare_digest(given, f"Bearer {self.token}".encode()):
                return HTTPException(
                    401,
                    "the token is missing or wrong; send 'Authorization: Bearer TOKEN'",
                    {"WWW-Authenticate": "Bearer"},
                )
            return None
        # Without a token, a web page elsewhere must not reach us through the user's browser.
        try:
            hosts = [
                urlsplit("//" + headers.get("host", "")).hostname,
                urlsplit(headers.get("origin", "//localhost")).hostname,
            ]
        except ValueError:
            hosts = [None]
        if not all(is_loopback(host or "") for host in hosts):
            return HTTPException(403, "without a token this server answers only to localhost; set BEARINGDX_TOKEN")
        return None
