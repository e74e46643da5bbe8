"""OTLP over gRPC. This module is imported only when the settings ask for it."""

from pathlib import Path

import grpc

from tailspan_gateway.tracing.export import ExportError
from tailspan_gateway.tracing.settings import ExportSettings

_METHOD = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
_COMPRESSIONS = {"gzip": grpc.Compression.Gzip, "deflate": grpc.Compression.Deflate}
_RETRYABLE = ("CANCELLED", "DEADLINE_EXCEEDED", "ABORTED", "OUT_OF_RANGE", "UNAVAILABLE", "DATA_LOSS")
_OPTIONS = [("grpc.max_reconnect_backoff_ms", 5000)]


class GrpcSender:
    def __init__(self, settings: ExportSettings) -> None:
        self._settings = settings
        address = settings.endpoint.split("://")[-1].partition("/")[0]
        compression = _COMPRESSIONS.get(settings.compression)
        if settings.insecure:
            self._channel = grpc.aio.insecure_channel(address, _OPTIONS, compression)
        else:
            files = (settings.certificate, settings.client_key, settings.client_certificate)
            credentials = grpc.ssl_channel_credentials(
                *(Path(path).read_bytes() if path else None for path in files)
            )
            self._channel = grpc.aio.secure_channel(address, credentials, _OPTIONS, compression)
        self._export: grpc.aio.UnaryUnaryMultiCallable[bytes, bytes] = self._channel.unary_unary(_METHOD)

    async def send(self, request: bytes) -> bytes:
        metadata = tuple(self._settings.headers.items())
        try:
            return await self._export(request, timeout=self._settings.timeout_s, metadata=metadata)
        except grpc.aio.AioRpcError as error:
            raise ExportError(error.code().name, retryable=error.code().name in _RETRYABLE) from None

    async def close(self) -> None:
        await self._channel.close(None)
