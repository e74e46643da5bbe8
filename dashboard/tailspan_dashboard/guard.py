"""Keeps other web pages out, and keeps the dashboard's own page from loading anything from elsewhere."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from tailspan_core.access import require_local
from tailspan_core.errors import ForbiddenError

_REPLY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'self'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Runs before Streamlit's check, which admits any local page and asks an outside host about others."""

    def __init__(self, app: ASGIApp, has_tokens: bool, public_origin: str) -> None:
        self._app = app
        self._has_tokens = has_tokens
        self._public_origin = public_origin

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        try:
            self._check(Headers(scope=scope))
        except ForbiddenError as error:
            refusal = PlainTextResponse(str(error), 403) if scope["type"] == "http" else WebSocketClose(1008)
            await refusal(scope, receive, send)
            return

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_REPLY_HEADERS)
            await send(message)

        await self._app(scope, receive, send_with_policy)

    def _check(self, headers: Headers) -> None:
        host, origin = headers.get("host"), headers.get("origin")
        if not self._has_tokens:
            require_local(host, origin)
        elif origin not in (None, self._public_origin, f"http://{host}", f"https://{host}"):
            raise ForbiddenError(
                "Requests from other web pages are refused. Behind a proxy, set dashboard.url."
            )
