"""What every request passes first: who is calling, and a body within the limits."""

import time

import pydantic_core
from prometheus_client import Histogram
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tailspan_budgets.routes.failures import failure_response
from tailspan_core.access import identify
from tailspan_core.bodies import read_body
from tailspan_core.config.access import AccessConfig
from tailspan_core.errors import InputError, TailspanError

MAX_BODY_BYTES = 2 << 20
_REPLY_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    # The OpenAPI page has an inline script, and must load nothing from another host.
    (b"content-security-policy", b"default-src 'self' 'unsafe-inline' data: blob:; frame-ancestors 'none'"),
]


class Guard:
    def __init__(self, app: ASGIApp, access: AccessConfig, seconds: Histogram) -> None:
        self._app = app
        self._access = access
        self._seconds = seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started = time.perf_counter()

        async def reply(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_REPLY_HEADERS]
                route = getattr(scope.get("route"), "name", "other")
                self._seconds.labels(route, message["status"]).observe(time.perf_counter() - started)
            await send(message)

        try:
            receive = await self._admit(scope, receive)
        except TailspanError as error:
            await failure_response(error)(scope, receive, reply)
        except ClientDisconnect:
            return
        else:
            await self._app(scope, receive, reply)

    async def _admit(self, scope: Scope, receive: Receive) -> Receive:
        """Health, metrics and the OpenAPI page need no token, but are closed to web pages like the rest."""
        if self._access.tokens and not scope["path"].startswith("/api/"):
            return receive
        headers = Headers(scope=scope)
        caller = identify(
            self._access, headers.get("authorization"), headers.get("host"), headers.get("origin")
        )
        scope.setdefault("state", {})["caller"] = caller
        body = await read_body(receive, MAX_BODY_BYTES)
        if body and scope["method"] in ("POST", "PUT"):
            _check_json(body, headers.get("content-type", ""))
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return replay


def _check_json(body: bytes, content_type: str) -> None:
    """Stricter than the parser behind it: no NaN, no lone surrogate, and a bound on nesting."""
    if content_type.partition(";")[0].strip().lower() != "application/json":
        raise InputError("Send the body as JSON, with `Content-Type: application/json`.")
    try:
        pydantic_core.from_json(body, allow_inf_nan=False)
    except ValueError as error:
        raise InputError(f"The body is not valid JSON: {error}.") from None
