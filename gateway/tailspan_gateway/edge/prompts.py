"""The text inside a request of any protocol. A malformed body is left for the upstream to refuse."""

from collections.abc import Iterable, Iterator
from typing import Any

import orjson

Body = dict[str, Any]
Place = tuple[Any, str | int]

_PROMPT_FIELDS = ("system", "instructions", "messages", "input", "prompt", "prediction")
_DEFINITION_FIELDS = ("tools", "functions", "response_format", "text")
_SYSTEM_ROLES = ("system", "developer")
# Labels, media, and what the provider has signed.
_NOT_TEXT = {
    *("role", "type", "id", "name", "status", "call_id", "tool_call_id", "tool_use_id", "cache_control"),
    *("image_url", "input_audio", "file", "file_id", "file_data", "file_url", "url", "data", "media_type"),
    *("thinking", "signature", "encrypted_content", "encrypted_index", "result"),
}


def conversation(body: Body) -> list[Any]:
    """The body's own list of messages or input items, or an empty one."""
    items = body.get("messages", body.get("input"))
    return items if isinstance(items, list) else []


def is_system(item: Any) -> bool:
    return isinstance(item, dict) and item.get("role") in _SYSTEM_ROLES


def blocks(item: Any) -> list[dict[str, Any]]:
    content = item.get("content") if isinstance(item, dict) else None
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def starts_turn(item: Any) -> bool:
    """Whether the user wrote it. Messages sends tool results under the user's role too."""
    if not isinstance(item, dict) or item.get("role") != "user":
        return False
    return not any(block.get("type") == "tool_result" for block in blocks(item))


def text_places(body: Body) -> Iterator[Place]:
    """Each container and key that holds text for the model, so that it can be replaced."""
    return _places(body, [field for field in _PROMPT_FIELDS if field in body])


def texts(value: Any) -> Iterator[str]:
    return (container[key] for container, key in _places([value], [0]))


def system_texts(body: Body) -> Iterator[str]:
    return texts([body.get("system"), body.get("instructions"), *filter(is_system, conversation(body))])


def input_texts(body: Body) -> Iterator[str]:
    """All that the model reads: the prompt, and the definitions of tools and of the reply's format."""
    yield from (container[key] for container, key in text_places(body))
    yield from (orjson.dumps(body[field]).decode() for field in _DEFINITION_FIELDS if body.get(field))


def _places(container: Any, keys: Iterable[str | int], free_form: bool = False) -> Iterator[Place]:
    """Inside a tool's input every key is the user's own, so none is skipped there."""
    for key in keys:
        value = container[key]
        if isinstance(value, str):
            yield container, key
        elif isinstance(value, list):
            yield from _places(value, range(len(value)), free_form)
        elif isinstance(value, dict):
            for name in value:
                if free_form or name not in _NOT_TEXT or (name == "data" and value.get("type") == "text"):
                    yield from _places(value, (name,), free_form or name in ("input", "variables"))
