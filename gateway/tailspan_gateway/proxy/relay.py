"""Carries the winning attempt's reply to the client."""

import asyncio
import time
from collections.abc import Awaitable, Callable

import orjson

from tailspan_core import names
from tailspan_core.spans import NS_PER_S
from tailspan_gateway.call import Call
from tailspan_gateway.downstream import Downstream
from tailspan_gateway.protocols.protocol import Conversation, Json, Reply
from tailspan_gateway.proxy.attempt import Attempt
from tailspan_gateway.proxy.failures import UpstreamFailure
from tailspan_gateway.proxy.streams import Stream

Keep = Callable[[Reply], Awaitable[None]]


async def relay(call: Call, attempt: Attempt, client: Downstream, keep: Keep, coalesce_s: float) -> None:
    """`keep` gets the reply before its last byte leaves, so that the client's next request can find it."""
    call.reply_headers.update(attempt.headers)
    if attempt.stream is None:
        await _relay_json(call, attempt, client, keep)
        return
    stream = attempt.stream
    try:
        last = await _within_limits(attempt, _pump(attempt, stream, client, coalesce_s))
        attempt.close("won", stream.failure)
        if (message := stream.whole_reply()) and _is_worth_keeping(call, message):
            await keep(Reply(orjson.dumps(message), attempt.span.elapsed_s))
        await client.write(last, last=stream.failure is None or stream.failure_relayed)
        if stream.failure:
            raise stream.failure
    except UpstreamFailure as failure:
        attempt.close("won", failure)
        raise
    finally:
        _note_first_output(call, attempt, stream.first_output_ns, stream.first_text_ns)
        attempt.note(call.protocol.summarize(stream.reader.outline()))


async def _relay_json(call: Call, attempt: Attempt, client: Downstream, keep: Keep) -> None:
    protocol, message, body = call.protocol, attempt.message, attempt.opening
    attempt.close("won")
    attempt.note(protocol.summarize(message))
    if _is_worth_keeping(call, message):
        await keep(Reply(body, attempt.span.elapsed_s))
    if isinstance(protocol, Conversation):
        _note_first_output(call, attempt, attempt.span.end_ns, 0)
        if call.shown_caveat:
            protocol.add_caveat(message, call.shown_caveat)
            body = orjson.dumps(message)
        if call.stream:  # the upstream ignored it
            await client.write(protocol.replay(message, call.body), last=True)
            return
    await client.send_json(body)


def _is_worth_keeping(call: Call, message: Json) -> bool:
    return call.keep_reply and not call.degraded and call.protocol.is_complete(message)


async def _within_limits(attempt: Attempt, pumping: Awaitable[bytes]) -> bytes:
    limit, left_s = attempt.limits.whole, attempt.limits.whole.seconds - attempt.span.elapsed_s
    if attempt.limits.generation and attempt.limits.generation.seconds < left_s:
        limit, left_s = attempt.limits.generation, attempt.limits.generation.seconds
    try:
        async with asyncio.timeout(left_s):
            return await pumping
    except TimeoutError:
        raise limit.failure(attempt.target.upstream.name) from None


async def _pump(attempt: Attempt, stream: Stream, client: Downstream, coalesce_s: float) -> bytes:
    """Returns the stream's last bytes unsent. Nothing is read while a write waits for the client."""
    data, stall = attempt.opening, attempt.limits.stall
    silent_s = 0.0
    while not stream.done:
        if data:
            await client.write(data)
            if coalesce_s and stream.first_text_ns:
                await asyncio.sleep(coalesce_s)
        outputs, since = stream.outputs, time.monotonic()
        try:
            async with asyncio.timeout(stall.seconds - silent_s):
                data = await stream.read()
        except TimeoutError:
            raise stall.failure(attempt.target.upstream.name) from None
        silent_s = 0.0 if stream.outputs > outputs else silent_s + time.monotonic() - since
    return data


def _note_first_output(call: Call, attempt: Attempt, output_ns: int, text_ns: int) -> None:
    if output_ns:
        attempt.span.attributes[names.FIRST_CHUNK_S] = (output_ns - attempt.span.start_ns) / NS_PER_S
        call.span.attributes[names.FIRST_OUTPUT_S] = (output_ns - call.span.start_ns) / NS_PER_S
    if text_ns:
        call.span.attributes[names.FIRST_TEXT_S] = (text_ns - call.span.start_ns) / NS_PER_S
