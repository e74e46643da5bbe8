"""What a request is stored under. Requests share an answer only if their scopes are equal."""

import hashlib
from typing import NamedTuple

import orjson

from tailspan_gateway.call import Call
from tailspan_gateway.protocols.protocol import Json, mapping, objects, string

_DELIVERY_FIELDS = ("stream", "stream_options", "metadata", "service_tier")
# A model fills in a schema in the order of its keys, so there the order counts.
_ORDERED_FIELDS = ("tools", "functions", "response_format", "text", "output_config", "output_format")


class Label(NamedTuple):
    """What a purge selects by."""

    tenant: str
    interaction: str
    version: str


class Address(NamedTuple):
    label: Label
    scope: str  # everything but the question
    key: str  # the scope and the question
    question: str | None


def digest(*parts: object) -> str:
    return hashlib.sha256(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)).hexdigest()[:32]


def address_of(call: Call, body: Json, label: Label, *context: object) -> Address:
    """`context` is whatever else the answer depends on, such as the model's version."""
    fields = {
        name: value
        for name, value in body.items()
        if name not in _DELIVERY_FIELDS and not name.startswith("prompt_cache_")
    }
    ordered = [orjson.dumps(fields.pop(name, None)).decode() for name in _ORDERED_FIELDS]
    question = None
    if call.protocol.operation == "chat":
        turns_key = call.protocol.turns_key
        fields[turns_key], question = _take_question(fields.get(turns_key))
    scope = digest(
        [*label, call.identity.role, call.identity.locale, call.protocol.name],
        [call.headers.get(name) for name in call.protocol.forwarded_headers],
        mapping(body.get("metadata")).get("user_id"),  # Anthropic's spelling of `user`
        fields,
        ordered,
        context,
    )
    return Address(label, scope, digest(scope, question), question)


def _take_question(turns: object) -> tuple[object, str | None]:
    """The conversation without its last user text, and that text."""
    if isinstance(turns, str):
        return None, turns
    if not isinstance(turns, list):
        return turns, None
    for place in reversed(range(len(turns))):
        turn = mapping(turns[place])
        if turn.get("role") == "user":
            rest, question = _take_text(turn.get("content"))
            if question is not None:
                return [turns[:place], {**turn, "content": rest}, turns[place + 1 :]], question
    return turns, None


def _take_text(content: object) -> tuple[object, str | None]:
    if not isinstance(content, list):
        return None, string(content)
    texts = [part for part in objects(content) if string(part.get("text"))]
    if not texts:
        return content, None
    return [{**part, "text": None} if part is texts[-1] else part for part in content], texts[-1]["text"]
