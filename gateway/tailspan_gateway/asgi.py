"""FastAPI, with a short cut past its routing and middleware for the routes that carry traffic."""

import sys
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tailspan_core.errors import TailspanError
from tailspan_gateway.call import Call
from tailspan_gateway.downstream import reply_headers
from tailspan_gateway.protocols.chat import Chat
from tailspan_gateway.protocols.messages import Messages
from tailspan_gateway.refusal import Refusal


class GatewayApp(FastAPI):
    def __init__(
        self,
        hot_routes: Mapping[tuple[str, str], ASGIApp],
        open_call: Callable[[Scope], Call],
        lifespan: Callable[[FastAPI], AbstractAsyncContextManager[None]],
    ) -> None:
        """`hot_routes` are keyed by method and path. Any other route finds its `Call` at `scope["call"]`."""
        super().__init__(
            title="Tailspan gateway", openapi_url=None, lifespan=lifespan, redirect_slashes=False
        )
        self._hot_routes = hot_routes
        self._open_call = open_call
        self.exception_handler(Refusal)(_refused)
        self.exception_handler(HTTPException)(self._not_routed)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await super().__call__(scope, receive, _without_traceback(send))
        elif route := self._hot_routes.get((scope.get("method", ""), scope["path"])):
            await route(scope, receive, send)
        elif scope["type"] == "http":
            call = self._open_call(scope)
            await super().__call__({**scope, "call": call}, receive, _with_reply_headers(send, call))
        else:
            await super().__call__(scope, receive, send)

    async def _not_routed(self, request: Request, error: HTTPException) -> JSONResponse:
        allowed = [method for method, path in self._hot_routes if path == request.scope["path"]]
        routes = ", ".join(" ".join(route) for route in self._hot_routes)
        message = f"The gateway has no such route. It serves {routes} and GET /v1/models."
        if allowed:
            return await _refused(
                request, Refusal(405, "wrong_method", message, headers={"allow": allowed[0]})
            )
        return await _refused(
            request, Refusal(error.status_code, "unknown_route", message, headers=error.headers)
        )


async def _refused(request: Request, refusal: Refusal) -> JSONResponse:
    protocol = Messages() if "anthropic-version" in request.headers else Chat()
    return JSONResponse(protocol.error_body(refusal), refusal.status, refusal.headers)


def _with_reply_headers(send: Send, call: Call) -> Send:
    async def send_with_them(message: Message) -> None:
        if message["type"] == "http.response.start":
            message = {**message, "headers": [*message["headers"], *reply_headers(call)]}
        await send(message)

    return send_with_them


def _without_traceback(send: Send) -> Send:
    async def send_plainly(message: Message) -> None:
        if message["type"] == "lifespan.startup.failed" and isinstance(sys.exception(), TailspanError):
            message = {**message, "message": str(sys.exception())}
        await send(message)

    return send_plainly
