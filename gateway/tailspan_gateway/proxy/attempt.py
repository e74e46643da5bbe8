"""One call to one target, with its span, from the wait for a connection to the reply's first output."""

import asyncio
import time
from dataclasses import dataclass
from typing import Literal

import aiohttp

from tailspan_core import garbage, names
from tailspan_core.config.gateway import Timeouts
from tailspan_core.spans import NS_PER_S
from tailspan_gateway.call import Call
from tailspan_gateway.metrics import Metrics
from tailspan_gateway.protocols import sse
from tailspan_gateway.protocols.protocol import Conversation, Json, Summary
from tailspan_gateway.proxy import bodies, failures
from tailspan_gateway.proxy.failures import UpstreamFailure
from tailspan_gateway.proxy.limits import Limits, limits_for
from tailspan_gateway.proxy.outgoing import body_for
from tailspan_gateway.proxy.streams import Stream
from tailspan_gateway.proxy.upstreams import Target
from tailspan_gateway.refusal import StageTimeout
from tailspan_gateway.tracing.spans import CLIENT, Span

Kind = Literal["first", "hedge", "fallback"]
Result = Literal["won", "lost", "failed", "abandoned"]

_LAST_BYTES_WAIT_S = 1


@dataclass(frozen=True, slots=True)
class Terms:
    """What all the attempts of a request share."""

    metrics: Metrics
    timeouts: Timeouts
    connect: aiohttp.ClientTimeout


class Attempt:
    span: Span
    limits: Limits

    def __init__(self, call: Call, target: Target, kind: Kind, terms: Terms) -> None:
        self._call = call
        self._terms = terms
        self._upstream = target.upstream
        self._response: aiohttp.ClientResponse | None = None
        self._holds_connection = False
        self._recorded = False
        self.target = target
        self.kind = kind
        self.latencies = target.latencies[call.protocol.operation, call.stream]
        self.started = False
        self.headers: dict[str, str] = {}
        self.opening = b""  # a stream up to its first output, or all of a JSON reply
        self.stream: Stream | None = None
        self.message: Json = {}

    async def open(self) -> None:
        """Returns at the first output, or raises `UpstreamFailure` having closed."""
        await self._wait_for_connection()
        self._start()
        try:
            async with asyncio.timeout(self.limits.opening.seconds):
                await self._until_first_output()
        except UpstreamFailure as error:
            failure = error
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError) as error:
            garbage.release(error)
            what = "could not be reached" if self._response is None else "broke off its reply"
            failure = failures.broken(
                self._upstream.name, "connection_failed", f"{what} ({type(error).__name__})"
            )
        except TimeoutError:
            failure = self.limits.opening.failure(self._upstream.name)
            self.latencies.add_cut_short(self.span.elapsed_s)
        else:
            # Not `elapsed_s`: an attempt that is left to run for measurement has ended its span.
            self.latencies.add((time.monotonic_ns() - self.span.start_ns) / NS_PER_S)
            return
        self.close("failed", failure)
        raise failure

    def record(self, result: Result, failure: UpstreamFailure | None = None) -> None:
        """Ends the span. Only the first call counts."""
        if self._recorded or not self.started:
            return
        self._recorded = True
        self.span.end(failure)
        self.span.attributes[names.ATTEMPT_RESULT] = result
        self._terms.metrics.attempts.labels(self._upstream.name, self.target.model, self.kind, result).inc()
        if failure and failure.shows_ill_health(after_output=result == "won"):
            self.target.health.failed()
        elif result == "won" and not failure:
            self.target.health.succeeded()

    def close(self, result: Result, failure: UpstreamFailure | None = None) -> None:
        self.record(result, failure)
        response, self._response = self._response, None
        if response is not None and not response.content.is_eof():
            if self.stream and self.stream.done and not self.stream.failure:
                # Only the end of the HTTP message is missing. With it, the connection can be used again.
                timer = asyncio.get_running_loop().call_later(_LAST_BYTES_WAIT_S, response.close)
                if not response.content.exception():
                    response.content.on_eof(timer.cancel)
            else:
                response.close()
        if self._holds_connection:
            self._holds_connection = False
            self._upstream.connections.release()

    def note(self, summary: Summary) -> None:
        facts = {
            names.RESPONSE_MODEL: summary.model,
            names.FINISH_REASONS: summary.finish_reasons or None,
            names.INPUT_TOKENS: summary.input_tokens,
            names.OUTPUT_TOKENS: summary.output_tokens,
            names.CACHED_TOKENS: summary.cached_tokens,
            names.SERVER_QUEUE_S: summary.queue_s,
            names.SERVER_PREFILL_S: summary.prefill_s,
        }
        self.span.attributes.update({key: value for key, value in facts.items() if value is not None})

    async def _wait_for_connection(self) -> None:
        connections = self._upstream.connections
        if connections.locked():
            try:
                async with self._call.step(
                    names.QUEUE_SPAN, self._terms.timeouts.first_token.total_seconds()
                ) as span:
                    span.attributes[names.UPSTREAM] = self._upstream.name
                    await connections.acquire()
            except StageTimeout as late:
                raise failures.from_timeout(late) from None
        else:
            await connections.acquire()
        self._holds_connection = True

    def _start(self) -> None:
        call, operation = self._call, self._call.protocol.operation
        self.span = call.trace.start(f"{operation} {self.target.model}", CLIENT)
        self.span.attributes = {
            names.OPERATION: operation,
            names.ATTEMPT_KIND: self.kind,
            **self.target.attributes,
        }
        self.limits = limits_for(call, self.span, self._terms.timeouts)
        self.started = True

    async def _until_first_output(self) -> None:
        call, upstream = self._call, self._upstream
        forwarded = {
            name: call.headers[name] for name in call.protocol.forwarded_headers if name in call.headers
        }
        headers = {**upstream.headers, **forwarded, **call.trace.headers_for(self.span)}
        url, body = self.target.url(call.protocol), body_for(call, self.target)
        response = self._response = await upstream.post(url, headers, body, self._terms.connect)
        if response.status != 200:
            raise await bodies.read_error(response, upstream)
        self.headers = bodies.headers_to_pass_on(response)
        streamed = call.stream and not response.headers.get("content-type", "").startswith("application/json")
        if streamed and isinstance(call.protocol, Conversation):
            await self._read_preamble(
                Stream(response.content, call, call.protocol, upstream, call.shown_caveat)
            )
        else:
            self.opening, self.message = await bodies.read_reply(response, upstream, call)

    async def _read_preamble(self, stream: Stream) -> None:
        """It is held back, so that an error here still leaves room for another target."""
        self.stream, held = stream, bytearray()
        while not (stream.outputs or stream.done):
            held += await stream.read()
            if len(held) > sse.MAX_EVENT_BYTES and not stream.outputs:
                raise failures.broken(self._upstream.name, "no_output", "sent a great deal, and no output")
        if stream.failure and not stream.outputs:
            raise stream.failure
        self.opening = bytes(held)
