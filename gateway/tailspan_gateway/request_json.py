"""A request's JSON, read so that it means the same when it is written again."""

import json
import re

import orjson

from tailspan_gateway.protocols.protocol import Json
from tailspan_gateway.refusal import Refusal

MAX_NESTING = 128
_ORJSON_NESTING = 254

# In this outline of a body, one quick search finds every bracket and another any long run of digits.
_OUTLINE = bytes.maketrans(b"{123456789", b"[000000000")
_LONG_DIGITS = b"0" * 19
_LONG_INTEGER = re.compile(rb"[:,\[]\s*+-?0{19}")


def parse(raw: bytes) -> tuple[bytes, Json]:
    """The bytes that may go upstream, and what they say."""
    try:
        body = orjson.loads(raw)
    except orjson.JSONDecodeError as error:
        try:
            raw = _as_strict_json(raw)
            body = orjson.loads(raw)
        except (ValueError, RecursionError):
            message = f"The body is not valid JSON: {error.msg}, at character {error.pos}."
            raise Refusal(400, "invalid_json", message) from None
    if not isinstance(body, dict):
        raise Refusal(400, "invalid_request", "The body must be a JSON object.")
    outline = raw.translate(_OUTLINE)
    if outline.count(b"[") > MAX_NESTING and _is_too_deep(body):
        raise Refusal(400, "too_deep", f"The body is nested more than {MAX_NESTING} levels deep.")
    if _LONG_DIGITS in outline and _LONG_INTEGER.search(outline):
        body = json.loads(raw, parse_int=_exact_integer)
    return raw, body


def _as_strict_json(raw: bytes) -> bytes:
    """Drops a byte order mark, and puts U+FFFD for half of a surrogate pair, as left by cutting an emoji."""
    text = json.dumps(json.loads(raw), ensure_ascii=False)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def _exact_integer(digits: str) -> int | orjson.Fragment:
    """orjson would round one past 64 bits to a float."""
    number = int(digits)
    return number if -(2**63) <= number < 2**64 else orjson.Fragment(digits)


def _is_too_deep(value: object) -> bool:
    # A walk in Python would hold up other streams. orjson does it at once, but its own limit is fixed.
    for _ in range(_ORJSON_NESTING - MAX_NESTING):
        value = [value]
    try:
        orjson.dumps(value)
    except orjson.JSONEncodeError:
        return True
    return False
