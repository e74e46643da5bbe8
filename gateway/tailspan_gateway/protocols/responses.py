"""OpenAI's Responses."""

from collections.abc import Callable, Iterator

from tailspan_gateway.protocols import sse
from tailspan_gateway.protocols.protocol import (
    Conversation,
    Json,
    Signal,
    StreamReader,
    Summary,
    count,
    mapping,
    objects,
    string,
    text_of,
)
from tailspan_gateway.refusal import Refusal

_VISIBLE = ("response.output_text.delta", "response.refusal.delta")
_LAST = ("response.completed", "response.incomplete")
# For each type of part: the stem of its events, and the field that streams.
_PARTS = {
    "output_text": ("output_text", "text"),
    "refusal": ("refusal", "refusal"),
    "reasoning_text": ("reasoning_text", "text"),
    "summary_text": ("reasoning_summary_text", "text"),
}
_PART_LISTS = {"summary": "reasoning_summary_part", "content": "content_part"}


class _Reader(StreamReader):
    def __init__(self, request: Json) -> None:
        super().__init__(request)
        self._response: Json = {}

    def read(self, payload: Json) -> Signal:
        kind = string(payload.get("type")) or ""
        if kind.endswith(".delta") and payload.get("delta"):
            return Signal.TEXT if kind in _VISIBLE else Signal.OUTPUT
        self._response = mapping(payload.get("response")) or self._response
        if kind in ("error", "response.failed") or payload.get("error"):
            return Signal.ERROR
        if kind in _LAST:
            self.ended = self.finished = True
        elif kind == "response.output_item.added":
            opener = mapping(payload.get("item")).get("type") in ("message", "reasoning")
            return Signal.NOTHING if opener else Signal.OUTPUT
        return Signal.NOTHING

    def outline(self) -> Json:
        return self._response


class Responses(Conversation):
    name = "responses"
    path = "/responses"
    turns_key = "input"

    def reader(self, request: Json) -> StreamReader:
        return _Reader(request)

    def assemble(self, payloads: list[Json]) -> Json | None:
        last = next((payload for payload in reversed(payloads) if payload.get("type") in _LAST), {})
        response = mapping(last.get("response"))
        return response if response.get("output") else None

    def replay(self, message: Json, request: Json) -> bytes:
        opening: Json = {**message, "status": "in_progress", "output": [], "usage": None}
        events: list[tuple[str, Json]] = [
            ("created", {"response": opening}),
            ("in_progress", {"response": opening}),
        ]
        for index, item in enumerate(objects(message.get("output"))):
            events += [(kind, {**fields, "output_index": index}) for kind, fields in _split_item(item)]
        events.append(("completed", {"response": message}))
        return b"".join(
            sse.encode({"type": f"response.{kind}", "sequence_number": number, **fields}, f"response.{kind}")
            for number, (kind, fields) in enumerate(events)
        )

    def answer_text(self, message: Json) -> str:
        return text_of(_text_parts(message.get("output")))

    def summarize(self, message: Json) -> Summary:
        usage = mapping(message.get("usage"))
        reason = string(mapping(message.get("incomplete_details")).get("reason") or message.get("status"))
        return Summary(
            model=string(message.get("model")),
            finish_reasons=(reason,) if reason and reason != "in_progress" else (),
            input_tokens=count(usage.get("input_tokens")),
            output_tokens=count(usage.get("output_tokens")),
            cached_tokens=count(mapping(usage.get("input_tokens_details")).get("cached_tokens")),
        )

    def is_complete(self, message: Json) -> bool:
        return message.get("status") == "completed"

    def is_pinned(self, body: Json) -> bool:
        return bool(body.get("previous_response_id") or body.get("conversation") or body.get("background"))

    def add_caveat(self, message: Json, caveat: str) -> None:
        for part in _text_parts(message.get("output"))[:1]:
            part["text"] = caveat + part["text"]

    def caveat_adder(self, caveat: str) -> Callable[[Json], bool]:
        place: tuple[object, object] | None = None

        # The text is sent five times: as deltas, and whole when its part, its item and the response end.
        def add(payload: Json) -> bool:
            nonlocal place
            here = (payload.get("output_index"), payload.get("content_index"))
            if place is None:
                if payload.get("type") != _VISIBLE[0] or not string(payload.get("delta")):
                    return False
                payload["delta"], place = caveat + payload["delta"], here
                return True
            holders = _text_parts(mapping(payload.get("response")).get("output"))
            if here == place:
                holders = [
                    part for part in (payload, mapping(payload.get("part"))) if string(part.get("text"))
                ]
            elif here == (place[0], None):
                holders = _text_parts([payload.get("item")])
            for holder in holders[:1]:
                holder["text"] = caveat + holder["text"]
            return bool(holders)

        return add

    def wants_json(self, body: Json) -> bool:
        return mapping(mapping(body.get("text")).get("format")).get("type") in ("json_object", "json_schema")

    def error_event(self, refusal: Refusal) -> bytes:
        # The reference has the flat form, and the official SDK raises only for the nested one.
        nested = self.error_body(refusal)
        return sse.encode({**nested["error"], **nested, "type": "error"}, "error")


def _text_parts(output: object) -> list[Json]:
    parts = (part for item in objects(output) for part in objects(item.get("content")))
    return [part for part in parts if part.get("type") == "output_text" and string(part.get("text"))]


def _split_item(item: Json) -> Iterator[tuple[str, Json]]:
    lists = [key for key in _PART_LISTS if objects(item.get(key))]
    arguments = string(item.get("arguments")) if item.get("type") == "function_call" else None
    emptied: Json = {key: [] for key in lists} | ({"arguments": ""} if arguments else {})
    yield "output_item.added", {"item": {**item, **emptied}}
    for key in lists:
        for index, part in enumerate(objects(item[key])):
            place = {"item_id": item.get("id"), f"{key}_index": index}
            yield from ((kind, {**place, **fields}) for kind, fields in _split_part(_PART_LISTS[key], part))
    if arguments:
        call = {"item_id": item.get("id")}
        yield "function_call_arguments.delta", {**call, "delta": arguments}
        yield "function_call_arguments.done", {**call, "name": item.get("name"), "arguments": arguments}
    yield "output_item.done", {"item": item}


def _split_part(holder: str, part: Json) -> Iterator[tuple[str, Json]]:
    stem, key = _PARTS.get(string(part.get("type")) or "", ("", ""))
    yield f"{holder}.added", {"part": {**part, key: ""} if key else part}
    if key:
        extra = {"logprobs": part.get("logprobs") or []} if stem == "output_text" else {}
        yield f"{stem}.delta", {"delta": part.get(key), **extra}
        yield f"{stem}.done", {key: part.get(key), **extra}
    yield f"{holder}.done", {"part": part}
