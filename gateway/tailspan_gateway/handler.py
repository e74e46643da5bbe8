"""The frame around the pipeline: it opens a `Call`, and records how the call ended, whichever way it did."""

import asyncio
import logging
import traceback
from collections.abc import Awaitable, Callable

from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from tailspan_core import names
from tailspan_gateway.call import ANONYMOUS, Call
from tailspan_gateway.downstream import Downstream
from tailspan_gateway.metrics import Metrics
from tailspan_gateway.policy import Policies
from tailspan_gateway.protocols.protocol import Protocol
from tailspan_gateway.proxy.failures import UpstreamFailure
from tailspan_gateway.refusal import Refusal, StageTimeout
from tailspan_gateway.tracing.spans import SERVER, Tracer

_log = logging.getLogger(__name__)

Serve = Callable[[Call, Downstream], Awaitable[None]]

_INTERACTION_HEADER = names.INTERACTION_HEADER.lower()
_MAX_INTERACTION_CHARACTERS = 200
_CLIENT_CLOSED = 499  # nginx's status for it


class Handler:
    def __init__(self, tracer: Tracer, policies: Policies, metrics: Metrics) -> None:
        self._tracer = tracer
        self._policies = policies
        self._metrics = metrics

    async def handle(
        self, serve: Serve, protocol: Protocol, scope: Scope, receive: Receive, send: Send
    ) -> None:
        call = self.open(protocol, scope)
        client = Downstream(call, receive, send)
        outcome = "abandoned"
        self._metrics.open_requests += 1
        try:
            outcome = await _serve_or_refuse(serve, call, client)
        except ClientDisconnect:
            pass
        except asyncio.CancelledError:
            if not client.left:
                raise
        finally:
            client.close()
            self._metrics.open_requests -= 1
            self._record(call, client.status or _CLIENT_CLOSED, outcome)

    def open(self, protocol: Protocol, scope: Scope) -> Call:
        headers = {name.decode("latin-1"): value.decode(errors="replace") for name, value in scope["headers"]}
        if "x-forwarded-for" in headers:  # each proxy may have added a line of its own
            lines = [value for name, value in scope["headers"] if name == b"x-forwarded-for"]
            headers["x-forwarded-for"] = b", ".join(lines).decode(errors="replace")
        method, route = scope["method"], scope["path"]
        trace = self._tracer.start_trace(f"{method} {route}", SERVER, headers)
        trace.root.attributes = {names.HTTP_METHOD: method, names.HTTP_ROUTE: route}
        interaction = headers.get(_INTERACTION_HEADER, "").strip()[:_MAX_INTERACTION_CHARACTERS] or None
        if interaction:
            trace.root.attributes[names.INTERACTION] = interaction
        peer_ip = scope["client"][0] if scope.get("client") else ""
        stages = self._policies.stages(interaction)
        return Call(protocol, headers, peer_ip, trace, interaction, stages, query=scope["query_string"])

    def _record(self, call: Call, status: int, outcome: str) -> None:
        attributes = call.span.attributes
        attributes[names.HTTP_STATUS] = status
        attributes[names.OUTCOME] = outcome
        attributes[names.CACHE_RESULT] = call.cache_result
        if call.identity is not ANONYMOUS:
            attributes[names.TENANT] = call.identity.tenant
            if call.identity.role:
                attributes[names.ROLE] = call.identity.role
        call.trace.finish()
        self._metrics.observe(call, status, outcome)


async def _serve_or_refuse(serve: Serve, call: Call, client: Downstream) -> str:
    try:
        await _within_timeout(serve, call, client)
        return "ok"
    except Refusal as error:
        refusal = error.with_traceback(None)
    except ClientDisconnect:
        raise
    except Exception as error:
        # The exception's own text is left out, since it may quote a prompt.
        frames = "".join(traceback.format_tb(error.__traceback__))
        _log.error("%s in trace %s\n%s", type(error).__name__, call.trace.trace_id.hex(), frames)
        refusal = Refusal(
            500, "internal_error", "The gateway failed. Its log has the cause, under this trace id."
        )
        if client.ended:
            return "ok"
    upstreams_fault = isinstance(refusal, UpstreamFailure) and refusal.retryable
    failed = upstreams_fault or refusal.status in (500, 502, 504)
    call.span.attributes[names.ERROR_TYPE] = refusal.code
    call.span.failed = failed or refusal.status >= 500
    await client.refuse(refusal)
    return "failed" if failed else "refused"


async def _within_timeout(serve: Serve, call: Call, client: Downstream) -> None:
    stage = call.stages.selecting(call.span.name, None, call.span.attributes)
    if stage is None or stage.timeout is None:
        await serve(call, client)
        return
    try:
        async with asyncio.timeout(stage.timeout.total_seconds()):
            await serve(call, client)
    except TimeoutError:
        if not client.ended:
            raise StageTimeout(stage.name, stage.timeout.total_seconds()) from None
