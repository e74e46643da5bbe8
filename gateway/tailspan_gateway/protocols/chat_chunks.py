"""Turns a chat completion's chunks into the completion, and back."""

from tailspan_gateway.protocols import sse
from tailspan_gateway.protocols.protocol import Json, count, mapping, objects

# Some servers repeat these in each fragment. Every other string is continued.
_REPEATED = frozenset({"role", "id", "type", "format", "finish_reason", "native_finish_reason"})
_PER_CHUNK = frozenset({"choices", "obfuscation"})
_REASONING = ("reasoning", "reasoning_content")


def join(chunks: list[Json]) -> Json:
    completion: Json = {}
    choices: dict[int, Json] = {}
    for chunk in chunks:
        for key, value in chunk.items():
            if key not in _PER_CHUNK and (value or key not in completion):
                completion[key] = value
        for choice in objects(chunk.get("choices")):
            _continue(choices.setdefault(count(choice.get("index")) or 0, {}), choice)
    finished = [_finish(choices[index]) for index in sorted(choices)]
    return {**completion, "object": "chat.completion", "choices": finished}


def _continue(whole: Json, fragment: Json) -> None:
    for key, value in fragment.items():
        known = whole.get(key)
        if key == "tool_calls":
            _continue_tool_calls(whole, objects(value))
        elif isinstance(value, dict):
            whole[key] = mapping(known)
            _continue(whole[key], value)
        elif isinstance(known, str) and isinstance(value, str):
            repeated = key in _REPEATED or (key == "name" and value == known)
            whole[key] = (value or known) if repeated else known + value
        elif isinstance(known, list) and isinstance(value, list):
            known.extend(value)
        elif value is not None or key not in whole:
            whole[key] = list(value) if isinstance(value, list) else value


def _continue_tool_calls(delta: Json, fragments: list[Json]) -> None:
    for fragment in fragments:
        calls: list[Json] = delta.setdefault("tool_calls", [])
        index = count(fragment.get("index"))
        if index is None:  # Gemini: a new id starts a new call
            continues = bool(calls) and fragment.get("id") in (None, "", calls[-1].get("id"))
            index = calls[-1]["index"] if continues else len(calls)
        call = next((call for call in reversed(calls) if call["index"] == index), None)
        if call is None:
            calls.append(call := {})
        _continue(call, {**fragment, "index": index})


def _finish(choice: Json) -> Json:
    message = {"role": "assistant", "content": None, **mapping(choice.pop("delta", None))}
    if calls := message.get("tool_calls"):
        calls.sort(key=lambda call: call["index"])
        for call in calls:
            del call["index"]
        message["content"] = message["content"] or None
    return {**choice, "message": message}


def split(completion: Json, *, with_usage: bool) -> bytes:
    head = {key: value for key, value in completion.items() if key not in ("choices", "usage")}
    head["object"] = "chat.completion.chunk"
    chunks = [
        {**head, "choices": [part]}
        for index, choice in enumerate(objects(completion.get("choices")))
        for part in _parts(index, choice)
    ]
    if with_usage and completion.get("usage"):
        chunks.append({**head, "choices": [], "usage": completion["usage"]})
    return b"".join(map(sse.encode, chunks)) + b"data: [DONE]\n\n"


def _parts(index: int, choice: Json) -> list[Json]:
    said = dict(mapping(choice.get("message")))
    if calls := objects(said.get("tool_calls")):
        said["tool_calls"] = [{**call, "index": number} for number, call in enumerate(calls)]
    opening = {key: said.pop(key) for key in ("role", *_REASONING) if key in said}
    logprobs = {"logprobs": choice["logprobs"]} if "logprobs" in choice else {}
    closing = {key: value for key, value in choice.items() if key not in ("message", "logprobs")}
    return [
        {"index": index, "delta": opening, "finish_reason": None},
        {"index": index, "delta": said, "finish_reason": None, **logprobs},
        {**closing, "index": index, "delta": {}},
    ]
