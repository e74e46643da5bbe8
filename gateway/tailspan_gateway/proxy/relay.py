"""Carries the winning attempt's reply to the client."""

from collections.abc import Awaitable, Callable

import orjson

from tailspan_core import names
from tailspan_core.spans import NS_PER_S
from tailspan_gateway.call import Call
from tailspan_gateway.downstream import Downstream
from tailspan_gateway.protocols.protocol import Conversation, Json, Reply
from tailspan_gateway.proxy.attempt import Attempt
from tailspan_gateway.proxy.failures import UpstreamFailure
from tailspan_gateway.proxy.pump import Pump

Keep = Callable[[Reply], Awaitable[None]]


async def relay(call: Call, attempt: Attempt, client: Downstream, keep: Keep, coalesce_s: float) -> None:
    """`keep` gets the reply before its last byte leaves, so that the client's next request can find it."""
    call.reply_headers.update(attempt.headers)
    if attempt.stream is None:
        await _relay_json(call, attempt, client, keep)
        return
    stream = attempt.stream
    try:
        last = await Pump(attempt, stream, client, coalesce_s).run()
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
        if call.shown_caveat and message:
            protocol.add_caveat(message, call.shown_caveat)
            body = orjson.dumps(message)
        if call.stream:  # the upstream ignored it
            await client.write(protocol.replay(message, call.body), last=True)
            return
    await client.send_json(body)


def _is_worth_keeping(call: Call, message: Json) -> bool:
    return call.keep_reply and not call.degraded and call.protocol.is_complete(message)


def _note_first_output(call: Call, attempt: Attempt, output_ns: int, text_ns: int) -> None:
    if output_ns:
        attempt.span.attributes[names.FIRST_CHUNK_S] = (output_ns - attempt.span.start_ns) / NS_PER_S
        call.span.attributes[names.FIRST_OUTPUT_S] = (output_ns - call.span.start_ns) / NS_PER_S
    if text_ns:
        call.span.attributes[names.FIRST_TEXT_S] = (text_ns - call.span.start_ns) / NS_PER_S
