"""Sends spans to a collector in batches, as an exporter would, and retries while it is busy."""

from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple

import httpx
import tenacity
from google.protobuf.message import DecodeError
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from tailspan_collector.formats import to_otlp
from tailspan_core.errors import InputError, TooLargeError, UnavailableError
from tailspan_core.spans import Span
from tailspan_core.statuses import error_for_status

_PROTOBUF: Final = "application/x-protobuf"
_BATCH_SPANS: Final = 5000
_BATCH_BYTES: Final = 4 * 2**20
_RETRYABLE: Final = (429, 502, 503, 504)


class Receipt(NamedTuple):
    sent: int
    rejected: int
    message: str


class Sender:
    def __init__(self, client: httpx.Client, url: str, patience_s: float = 60) -> None:
        self._client = client
        self._url = httpx.URL(url.removesuffix("/v1/traces") + "/v1/traces")
        self._place = f"{self._url.scheme}://{self._url.netloc.decode()}"
        self._answered = False
        self._retrying = tenacity.Retrying(
            # A collector that has never answered is not running, and waiting would not help.
            retry=tenacity.retry_if_exception(lambda e: isinstance(e, UnavailableError) and self._answered),
            wait=tenacity.wait_random_exponential(multiplier=0.25, max=5),
            stop=tenacity.stop_after_delay(patience_s),
            reraise=True,
        )

    def send(self, spans: Sequence[Span]) -> Iterator[Receipt]:
        """A receipt for each batch, once the collector has it on disk."""
        for start in range(0, len(spans), _BATCH_SPANS):
            yield from self._send_batch(spans[start : start + _BATCH_SPANS])

    def _send_batch(self, spans: Sequence[Span]) -> Iterator[Receipt]:
        body = to_otlp(spans)
        if len(body) <= _BATCH_BYTES or len(spans) == 1:
            try:
                partial = self._retrying(self._post, body).partial_success
            except TooLargeError as error:
                if len(spans) == 1:
                    yield Receipt(1, 1, str(error))
                    return
            else:
                yield Receipt(len(spans), partial.rejected_spans, partial.error_message)
                return
        yield from self._send_batch(spans[: len(spans) // 2])
        yield from self._send_batch(spans[len(spans) // 2 :])

    def _post(self, body: bytes) -> ExportTraceServiceResponse:
        try:
            response = self._client.post(self._url, content=body, headers={"Content-Type": _PROTOBUF})
        except httpx.HTTPError as error:
            raise UnavailableError(
                f"Cannot reach the collector at {self._place} ({type(error).__name__}). "
                "Is `tailspan serve` running?"
            ) from None
        self._answered = True
        status = response.status_code
        try:
            if response.headers.get("content-type") == _PROTOBUF:
                if response.is_success:
                    return ExportTraceServiceResponse.FromString(response.content)
                reason = Status.FromString(response.content).message
                raise error_for_status(status, f"The collector at {self._place} answered {status}: {reason}")
        except DecodeError:
            pass
        if status in _RETRYABLE or status == 413:  # from a proxy in front of it
            raise error_for_status(503 if status in _RETRYABLE else 413, f"{self._place} answered {status}.")
        raise InputError(f"{self._place} answered {status}, but not as a collector of OTLP over HTTP.")
