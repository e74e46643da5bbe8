"""OpenAI's chat completions, with the variations of the servers that imitate it."""

import re
from collections.abc import Callable

from tailspan_gateway.protocols import chat_chunks
from tailspan_gateway.protocols.protocol import (
    Conversation,
    Json,
    Signal,
    StreamReader,
    Summary,
    count,
    mapping,
    objects,
    seconds,
    string,
    text_of,
)

_TEXT = Signal.TEXT
# A quote inside a JSON string is escaped, so no text of the model's can pass for these keys.
_ONE_TEXT_EVENT = re.compile(
    rb'data: \{[^[\r\n]*+\[\{[^{\r\n]*+(?<="delta":)\{"content":"[^"\r\n][^\r\n]*+\n\n'
)
_EVENTFUL = re.compile(rb'"(?:finish_reason|usage|error)"(?!:null)')
_HIDDEN_OUTPUT = (
    "reasoning",
    "reasoning_content",
    "reasoning_details",
    "tool_calls",
    "function_call",
    "audio",
)


def wants_usage(request: Json) -> bool:
    return bool(mapping(request.get("stream_options")).get("include_usage"))


class _Reader(StreamReader):
    def __init__(self, request: Json) -> None:
        super().__init__(request)
        self._show_usage = wants_usage(request)
        self._choices = count(request.get("n")) or 1
        self._reasons: dict[int, str] = {}
        self._outline: Json = {}

    def is_only_text(self, chunk: bytes) -> bool:
        return bool(_ONE_TEXT_EVENT.fullmatch(chunk)) and not _EVENTFUL.search(chunk)

    def read(self, payload: Json) -> Signal:
        # Nearly every chunk is one choice's next piece of text, which needs no more than this.
        try:
            (choice,) = payload["choices"]
            eventful = choice.get("finish_reason") or payload.get("usage") or "error" in payload
            if choice["delta"]["content"] and not eventful:
                return _TEXT
        except (LookupError, TypeError, ValueError, AttributeError):
            pass
        return self._read_any(payload)

    def _read_any(self, payload: Json) -> Signal:
        if payload.get("error"):
            return Signal.ERROR
        signal, choices = Signal.NOTHING, objects(payload.get("choices"))
        for choice in choices:
            delta = mapping(choice.get("delta"))
            if delta.get("content") or delta.get("refusal"):
                signal = Signal.TEXT
            elif any(map(delta.get, _HIDDEN_OUTPUT)):
                signal = max(signal, Signal.OUTPUT)
            if reason := string(choice.get("finish_reason")):
                self._reasons[count(choice.get("index")) or 0] = reason
                self.finished = len(self._reasons) >= self._choices
        self._outline.update({key: value for key, value in payload.items() if value})
        if not choices and not self._show_usage and payload.get("usage"):
            return Signal.HIDDEN
        return signal

    def outline(self) -> Json:
        return {**self._outline, "choices": [{"finish_reason": reason} for reason in self._reasons.values()]}


class Chat(Conversation):
    name = "chat"
    path = "/chat/completions"

    def reader(self, request: Json) -> StreamReader:
        return _Reader(request)

    def assemble(self, payloads: list[Json]) -> Json | None:
        return chat_chunks.join(payloads)

    def replay(self, message: Json, request: Json) -> bytes:
        return chat_chunks.split(message, with_usage=wants_usage(request))

    def answer_text(self, message: Json) -> str:
        choices = objects(message.get("choices"))
        return "\n".join(text_of(mapping(choice.get("message")).get("content")) for choice in choices)

    def summarize(self, message: Json) -> Summary:
        usage = mapping(message.get("usage"))
        reasons = [string(choice.get("finish_reason")) for choice in objects(message.get("choices"))]
        return Summary(
            model=string(message.get("model")),
            finish_reasons=tuple(filter(None, reasons)),
            input_tokens=count(usage.get("prompt_tokens")),
            output_tokens=count(usage.get("completion_tokens")),
            cached_tokens=count(mapping(usage.get("prompt_tokens_details")).get("cached_tokens")),
            queue_s=seconds(mapping(message.get("metrics")).get("queue_time_ms")),  # vLLM
            prefill_s=seconds(mapping(message.get("timings")).get("prompt_ms")),  # llama.cpp
        )

    def is_complete(self, message: Json) -> bool:
        reasons = [choice.get("finish_reason") for choice in objects(message.get("choices"))]
        return bool(reasons) and all(reason and reason not in ("error", "abort") for reason in reasons)

    def add_caveat(self, message: Json, caveat: str) -> None:
        for choice in objects(message.get("choices")):
            said = mapping(choice.get("message"))
            if string(said.get("content")):
                said["content"] = caveat + said["content"]

    def caveat_adder(self, caveat: str) -> Callable[[Json], bool]:
        told: set[int | None] = set()

        def add(payload: Json) -> bool:
            before = len(told)
            for choice in objects(payload.get("choices")):
                delta, index = mapping(choice.get("delta")), count(choice.get("index"))
                if index not in told and string(delta.get("content")):
                    delta["content"] = caveat + delta["content"]
                    told.add(index)
            return len(told) > before

        return add

    def wants_json(self, body: Json) -> bool:
        return mapping(body.get("response_format")).get("type") in ("json_object", "json_schema")
