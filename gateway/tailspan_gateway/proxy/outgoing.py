"""The body that goes upstream: the client's own bytes, unless something in them has to change."""

import hashlib

import orjson

from tailspan_gateway.call import Call
from tailspan_gateway.protocols.chat import wants_usage
from tailspan_gateway.protocols.protocol import Json, mapping, objects, string
from tailspan_gateway.proxy.upstreams import Target

_CAP_FIELDS = ("max_tokens", "max_completion_tokens")
_MARKER = {"cache_control": {"type": "ephemeral"}}


def body_for(call: Call, target: Target) -> bytes:
    body, config = call.body, target.upstream.config
    if body["model"] != target.model:
        body = {**body, "model": target.model}
    if call.protocol.name == "chat":
        if call.stream and config.stream_usage and not wants_usage(body):
            body = {**body, "stream_options": {**mapping(body.get("stream_options")), "include_usage": True}}
        if config.max_tokens_field:
            body = {config.max_tokens_field if key in _CAP_FIELDS else key: body[key] for key in body}
    if config.prompt_caching and call.protocol.name == "messages":
        body = _with_marker(body, call.raw_body)
    elif config.prompt_caching and call.protocol.name != "embeddings":
        body = _with_cache_key(body, call)
    return call.raw_body if body is call.body and not call.rewritten else orjson.dumps(body)


def _with_marker(body: Json, raw: bytes) -> Json:
    """Marks the end of the stable prefix, which runs through the tools and then the system prompt."""
    if b'"cache_control"' in raw:  # the client places its own, and there may be four at most
        return body
    if text := string(body.get("system")):
        return {**body, "system": [{"type": "text", "text": text, **_MARKER}]}
    for key in ("system", "tools"):
        if blocks := objects(body.get(key)):
            return {**body, key: [*blocks[:-1], blocks[-1] | _MARKER]}
    return body


def _with_cache_key(body: Json, call: Call) -> Json:
    """Requests that share a prefix get one key, which steers them to the machine that holds it."""
    turns = objects(body.get(call.protocol.turns_key))[:1]
    system = [turn for turn in turns if turn.get("role") in ("system", "developer")]
    prefix = [body.get("tools"), body.get("instructions"), system]
    if "prompt_cache_key" in body or not any(prefix):
        return body
    digest = hashlib.sha256(orjson.dumps([call.identity.tenant, prefix])).hexdigest()
    return {**body, "prompt_cache_key": digest[:32]}
