"""Picks the OTLP transport."""

from tailspan_core.errors import ConfigError
from tailspan_gateway.tracing.export import Sender
from tailspan_gateway.tracing.http_sender import HttpSender
from tailspan_gateway.tracing.settings import ExportSettings


def open_sender(settings: ExportSettings) -> Sender:
    try:
        if settings.grpc:
            from tailspan_gateway.tracing.grpc_sender import GrpcSender

            return GrpcSender(settings)
        return HttpSender(settings)
    except OSError as error:
        raise ConfigError(
            f"A certificate or key named in OTEL_EXPORTER_OTLP_* cannot be read: {error}"
        ) from None
