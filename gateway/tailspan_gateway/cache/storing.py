"""Which replies may be kept, and the form in which they are."""

import re
from typing import NamedTuple

import orjson

from tailspan_gateway.cache.personal import PersonalValues, is_personalised
from tailspan_gateway.call import Call
from tailspan_gateway.protocols.protocol import Reply

_CUT_OFF = frozenset(("length", "max_tokens", "model_context_window_exceeded", "content_filter"))
_ECHOED_FIELDS = ("metadata", "prompt_cache_key")  # a response repeats them, though they are not in its key
_TOOL_CALL = re.compile(rb'"(?:arguments|tool_use|custom_tool_call)"')


class Storable(NamedTuple):
    body: bytes
    answer: str | None  # its text, if it may serve other wordings of the question


def storable(call: Call, question: str, reply: Reply, personal: PersonalValues | None) -> Storable | None:
    protocol, message = call.protocol, reply.message()
    if call.degraded or not protocol.is_complete(message):
        return None
    if not _CUT_OFF.isdisjoint(protocol.summarize(message).finish_reasons):
        return None
    body = personal.template_of_reply(reply.body) if personal else reply.body
    if body is None:
        return None
    answer = protocol.answer_text(orjson.loads(body) if personal else message)
    if is_personalised(call.body, question, answer, call.identity.user):
        return None
    # The judge reads only text, and a tool's arguments follow the question's very words.
    return Storable(body, answer if answer.strip() and not _TOOL_CALL.search(body) else None)


def for_caller(call: Call, body: bytes, personal: PersonalValues | None) -> bytes:
    body = personal.fill(body) if personal else body
    if call.protocol.name != "responses":
        return body
    message = orjson.loads(body)
    own = {name: call.body.get(name) for name in _ECHOED_FIELDS if message.get(name) or name in call.body}
    return orjson.dumps(message | own) if own else body
