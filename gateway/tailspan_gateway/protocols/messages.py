"""Anthropic's Messages."""

from collections.abc import Callable, Iterator

import orjson

from tailspan_gateway.protocols import sse
from tailspan_gateway.protocols.protocol import (
    Conversation,
    Json,
    Signal,
    StreamReader,
    Summary,
    count,
    error_type,
    mapping,
    objects,
    string,
    text_of,
)
from tailspan_gateway.refusal import Refusal

# For each field of a block that streams as text, the type of its delta.
_DELTAS = {"text": "text_delta", "thinking": "thinking_delta", "signature": "signature_delta"}
_CLOSING = ("stop_reason", "stop_sequence")


class _Reader(StreamReader):
    def __init__(self, request: Json) -> None:
        super().__init__(request)
        self._message: Json = {}

    def read(self, payload: Json) -> Signal:
        match payload.get("type"):
            case "content_block_delta":
                return _signal(mapping(payload.get("delta")))
            case "content_block_start":
                block = mapping(payload.get("content_block"))
                return _signal(block) if block.get("type") in ("text", "thinking") else Signal.OUTPUT
            case "message_start":
                self._message = dict(mapping(payload.get("message")))
            case "message_delta":
                usage = {
                    key: value for key, value in mapping(payload.get("usage")).items() if value is not None
                }
                self._message.update(mapping(payload.get("delta")))
                self._message["usage"] = {**mapping(self._message.get("usage")), **usage}
            case "message_stop":
                self.ended = self.finished = True
            case "error":
                return Signal.ERROR
        return Signal.NOTHING

    def outline(self) -> Json:
        return self._message


def _signal(part: Json) -> Signal:
    if part.get("text"):
        return Signal.TEXT
    return Signal.OUTPUT if part.get("thinking") or part.get("partial_json") else Signal.NOTHING


class Messages(Conversation):
    name = "messages"
    path = "/messages"
    forwarded_headers = ("anthropic-version", "anthropic-beta")

    def reader(self, request: Json) -> StreamReader:
        return _Reader(request)

    def assemble(self, payloads: list[Json]) -> Json | None:
        reader = _Reader({})
        blocks: dict[int | None, tuple[Json, list[Json]]] = {}
        for payload in payloads:
            reader.read(payload)
            index = count(payload.get("index"))
            if payload.get("type") == "content_block_start":
                blocks[index] = (mapping(payload.get("content_block")), [])
            elif payload.get("type") == "content_block_delta":
                if index not in blocks:
                    return None
                blocks[index][1].append(mapping(payload.get("delta")))
        content = [_join_block(start, deltas) for start, deltas in blocks.values()]
        return None if None in content else {**reader.outline(), "content": content}

    def replay(self, message: Json, request: Json) -> bytes:
        events: list[Json] = [
            {"type": "message_start", "message": {**message, "content": [], **dict.fromkeys(_CLOSING)}}
        ]
        for index, block in enumerate(objects(message.get("content"))):
            events += [{**event, "index": index} for event in _split_block(block)]
        closing = {key: message.get(key) for key in _CLOSING}
        events.append({"type": "message_delta", "delta": closing, "usage": mapping(message.get("usage"))})
        events.append({"type": "message_stop"})
        return b"".join(sse.encode(event, event["type"]) for event in events)

    def answer_text(self, message: Json) -> str:
        return text_of(message.get("content"))

    def summarize(self, message: Json) -> Summary:
        usage, reason = mapping(message.get("usage")), string(message.get("stop_reason"))
        fresh, cached = count(usage.get("input_tokens")), count(usage.get("cache_read_input_tokens"))
        written = count(usage.get("cache_creation_input_tokens"))
        return Summary(
            model=string(message.get("model")),
            finish_reasons=(reason,) if reason else (),
            input_tokens=None if fresh is None else fresh + (cached or 0) + (written or 0),
            output_tokens=count(usage.get("output_tokens")),
            cached_tokens=cached,
        )

    def is_complete(self, message: Json) -> bool:
        return message.get("stop_reason") not in (None, "pause_turn")

    def is_pinned(self, body: Json) -> bool:
        return bool(body.get("container"))

    def add_caveat(self, message: Json, caveat: str) -> None:
        if block := next(
            (block for block in objects(message.get("content")) if string(block.get("text"))), None
        ):
            block["text"] = caveat + block["text"]

    def caveat_adder(self, caveat: str) -> Callable[[Json], bool]:
        told = False

        def add(payload: Json) -> bool:
            nonlocal told
            part = mapping(payload.get("delta") or payload.get("content_block"))
            if told or not string(part.get("text")):
                return False
            part["text"], told = caveat + part["text"], True
            return True

        return add

    def wants_json(self, body: Json) -> bool:
        return bool(body.get("output_format") or mapping(body.get("output_config")).get("format"))

    def error_body(self, refusal: Refusal) -> Json:
        kind = "timeout_error" if refusal.status == 504 else error_type(refusal.status, otherwise="api_error")
        return {"type": "error", "error": {"type": kind, "message": refusal.message, "code": refusal.code}}

    def error_event(self, refusal: Refusal) -> bytes:
        return sse.encode(self.error_body(refusal), "error")


def _join_block(start: Json, deltas: list[Json]) -> Json | None:
    if any(
        delta.get("type") not in (*_DELTAS.values(), "input_json_delta", "citations_delta")
        for delta in deltas
    ):
        return None
    block = dict(start)
    for key in _DELTAS:
        if text := "".join(string(part.get(key)) or "" for part in (start, *deltas)):
            block[key] = text
    if citations := [delta["citation"] for delta in deltas if "citation" in delta]:
        block["citations"] = citations
    if arguments := "".join(string(delta.get("partial_json")) or "" for delta in deltas):
        try:
            block["input"] = orjson.loads(arguments)
        except orjson.JSONDecodeError:
            return None
    return block


def _split_block(block: Json) -> Iterator[Json]:
    streamed = [key for key in _DELTAS if string(block.get(key))]
    start = {**block, **dict.fromkeys(streamed, "")}
    deltas: list[Json] = [{"type": _DELTAS[key], key: block[key]} for key in streamed]
    if block.get("input"):
        start["input"] = {}
        deltas.append({"type": "input_json_delta", "partial_json": orjson.dumps(block["input"]).decode()})
    yield {"type": "content_block_start", "content_block": start}
    yield from ({"type": "content_block_delta", "delta": delta} for delta in deltas)
    yield {"type": "content_block_stop"}
