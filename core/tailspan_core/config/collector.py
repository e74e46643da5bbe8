"""The `collector` section."""

from datetime import timedelta
from typing import Self

from pydantic import ByteSize, Field, model_validator

from tailspan_core.addresses import Address, Listen
from tailspan_core.config.services import ServiceConfig
from tailspan_core.durations import Duration
from tailspan_core.sections import Url, problem


class CollectorConfig(ServiceConfig):
    listen: Listen = Address("127.0.0.1", 4318)
    grpc_listen: Listen = Address("127.0.0.1", 4317)
    max_body: ByteSize = Field(default=ByteSize(64 * 2**20), ge=2**10, le=2**30)  # after decompression too
    max_waiting: ByteSize = ByteSize(256 * 2**20)  # received, and not yet on disk
    max_spans: int = Field(default=100_000, ge=1)  # in one request
    max_attribute: ByteSize = Field(default=ByteSize(256 * 2**10), ge=2**6)  # a longer value is cut
    read_timeout: Duration = timedelta(seconds=30)
    allowed_origins: tuple[Url, ...] = ()  # the web pages that may export from a browser

    @model_validator(mode="after")
    def _largest_request_can_wait(self) -> Self:
        if self.max_waiting < self.max_body:
            raise problem("max_waiting must be at least max_body", "max_waiting")
        return self
