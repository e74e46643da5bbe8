"""OTLP over gRPC: `TraceService/Export`."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Final, NoReturn

import grpc

from tailspan_collector import checks
from tailspan_collector.codes import code_for
from tailspan_collector.intake import TRACES_ONLY, Intake
from tailspan_core.access import identify
from tailspan_core.config import Config
from tailspan_core.errors import ConfigError, InputError, TailspanError
from tailspan_core.listeners import DRAIN_TIMEOUT_S, bind
from tailspan_core.statuses import status_of

_TRACES: Final = "opentelemetry.proto.collector.trace.v1.TraceService"
_OTHER_SIGNALS: Final = (
    "opentelemetry.proto.collector.metrics.v1.MetricsService",
    "opentelemetry.proto.collector.logs.v1.LogsService",
)
# gRPC hands over whole messages only, so those that it is still reading are bounded by count, not by bytes.
_READS_AT_ONCE: Final = 16

_Context = grpc.aio.ServicerContext[bytes, bytes]


class GrpcReceiver:
    def __init__(self, config: Config, intake: Intake) -> None:
        self._access = config.access
        self._limits = config.collector
        self._intake = intake
        self._reads = asyncio.Semaphore(_READS_AT_ONCE)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """On exit, calls in flight are finished."""
        address = self._limits.grpc_listen
        bind(address).close()  # says why a port cannot be had, which gRPC does not
        server = grpc.aio.server(
            options=[
                ("grpc.max_receive_message_length", int(self._limits.max_body)),
                ("grpc.so_reuseport", 0),
            ]
        )
        # On the wire a unary call is a stream of one. Taken as a stream, its token is checked before its
        # message is read, and the reading has a deadline.
        for service, handler in {
            _TRACES: self._export,
            **dict.fromkeys(_OTHER_SIGNALS, self._decline),
        }.items():
            export: grpc.RpcMethodHandler[bytes, bytes] = grpc.stream_unary_rpc_method_handler(handler)
            server.add_generic_rpc_handlers(
                [grpc.method_handlers_generic_handler(service, {"Export": export})]
            )
        try:
            server.add_insecure_port(str(address))
        except RuntimeError as error:
            raise ConfigError(f"Cannot listen for gRPC on {address} (collector.grpc_listen).") from error
        await server.start()
        try:
            yield
        finally:
            await server.stop(DRAIN_TIMEOUT_S)

    async def _export(self, messages: AsyncIterator[bytes], context: _Context) -> bytes:
        try:
            reply = await self._accept(messages, context)
        except TailspanError as error:
            await self._fail(context, status_of(error), str(error))
        except TimeoutError:
            await self._fail(context, 408, "the request did not arrive in time (collector.read_timeout)")
        self._intake.metrics.requests.labels("grpc", 200).inc()
        return reply

    async def _accept(self, messages: AsyncIterator[bytes], context: _Context) -> bytes:
        tokens = [str(value) for key, value in context.invocation_metadata() or () if key == "authorization"]
        identify(self._access, tokens[0] if tokens else None, None, None).require("ingest")
        async with self._reads, asyncio.timeout(self._limits.read_timeout.total_seconds()):
            body = await anext(messages, None)
        if body is None:
            raise InputError("the call holds no request")
        with self._intake.backlog.share() as share:
            share.grow_to(len(body))
            response = await self._intake.accept(lambda: checks.check_protobuf(body, self._limits), share)
        return response.SerializeToString()

    async def _decline(self, messages: AsyncIterator[bytes], context: _Context) -> bytes:
        await self._fail(context, 404, TRACES_ONLY)

    async def _fail(self, context: _Context, http_status: int, message: str) -> NoReturn:
        self._intake.metrics.requests.labels("grpc", http_status).inc()
        await context.abort(code_for(http_status), message)
