"""Ids, times and attribute values in the one spelling that `Span` has for each."""

import base64
import hashlib
import math
import re
from collections.abc import Mapping
from decimal import Decimal, InvalidOperation
from typing import Any, Final

import orjson

from tailspan_core import names
from tailspan_core.errors import InputError, TooLargeError

TRACE_ID_DIGITS: Final = 32
SPAN_ID_DIGITS: Final = 16
MAX_VALUE_DEPTH: Final = 30  # protobuf itself stops just past this
MAX_TIME_NS: Final = 2**64 - 1
UNKNOWN_SERVICE: Final = "unknown_service"

_HEX: Final = re.compile(r"[0-9a-fA-F]+")
_BASE64: Final = re.compile(r"[\w+/-]{11}=?|[\w+/-]{22}(==)?", re.ASCII)


def exact_id(raw: object, digits: int) -> str:
    """A whole id in hex or base64, as lower-case hex. Anything else is empty."""
    if not isinstance(raw, str):
        return ""
    if len(raw) == digits and _HEX.fullmatch(raw):
        return raw.lower()
    if _BASE64.fullmatch(raw) and not _HEX.fullmatch(raw):
        decoded = base64.urlsafe_b64decode(raw + "==").hex()
        return decoded.zfill(digits) if len(decoded) <= digits else ""
    return ""


def lenient_id(raw: object, digits: int) -> str:
    """Files also hold short hex, which is padded, and labels such as `db-1`, which are hashed."""
    if found := exact_id(raw, digits):
        return found
    label = text(raw).strip()
    if not label:
        return ""
    if len(label) <= digits and _HEX.fullmatch(label):
        return label.lower().zfill(digits)
    return hashlib.blake2b(label.encode(), digest_size=digits // 2).hexdigest()


def or_root(parent_id: str) -> str:
    """Some tracers write a root's parent as all zeros."""
    return parent_id if parent_id.strip("0") else ""


def integer(raw: object, field: str, *, scale: int = 1) -> int:
    """A JSON number or numeric string times `scale`, without passing through a float."""
    if raw is None:
        return 0
    if type(raw) is int:
        return raw * scale
    try:
        if isinstance(raw, str | Decimal) and (number := Decimal(raw)).adjusted() < 30:
            return int(number * scale)
    except (InvalidOperation, ValueError, OverflowError):
        pass
    raise InputError(f"{field} must be a number, not {text(raw)[:40]!r}")


def micros_as_ns(owner: dict[str, Any], field: str) -> int:
    return integer(owner.get(field), field, scale=1000)


def time_ns(value: int) -> int:
    """OTLP has no negative time, and 0 stands for an unknown one."""
    if value > MAX_TIME_NS:
        raise InputError("a time is too far in the future to be real; check its unit")
    return max(value, 0)


def text(value: object) -> str:
    """An attribute value as `otel_traces` holds it: `25`, `0.5`, `true`, or JSON for a list or a map."""
    if isinstance(value, str):
        # JSON can spell half a surrogate pair, which UTF-8 cannot hold.
        return value if value.isascii() else value.encode(errors="replace").decode()
    return "" if value is None else _json(value, 0)


def _json(value: object, depth: int) -> str:
    check_depth(depth)
    if isinstance(value, list):
        return "[" + ",".join(_json(item, depth + 1) for item in value) + "]"
    if isinstance(value, dict):
        pairs = (f"{_json(key, depth)}:{_json(item, depth + 1)}" for key, item in value.items())
        return "{" + ",".join(pairs) + "}"
    if isinstance(value, float | Decimal):
        return _double(float(value))
    if type(value) is int:
        return str(value)
    return orjson.dumps(text(value) if isinstance(value, str) else value).decode()


def _double(number: float) -> str:
    """As ClickHouse prints it, so that a filter matches the same spans in a file and in the store."""
    if not math.isfinite(number):
        return str(number)
    digits = Decimal(repr(number)).normalize()
    return format(digits, "f" if -7 < digits.adjusted() < 21 else "e").replace("+", "")


def check_depth(depth: int) -> None:
    if depth > MAX_VALUE_DEPTH:
        raise TooLargeError(f"an attribute value is nested more than {MAX_VALUE_DEPTH} deep; flatten it")


def service_of(resource: Mapping[str, str]) -> str:
    return resource.get(names.SERVICE_NAME) or UNKNOWN_SERVICE


def mapping(raw: object, field: str) -> dict[str, Any]:
    if raw is None:
        return {}
    if not isinstance(raw, dict):
        raise InputError(f"{field} must be an object")
    return raw


def objects(raw: object, field: str) -> list[dict[str, Any]]:
    if raw is None:
        return []
    if not isinstance(raw, list) or not all(isinstance(item, dict) for item in raw):
        raise InputError(f"{field} must be a list of objects")
    return raw
