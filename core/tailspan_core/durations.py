"""Durations as people write them: `250ms`, `1.5s`, `5m`, `1h30m`."""

import re
from datetime import timedelta
from typing import Annotated

from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

_MICROSECONDS = {
    "d": 86_400_000_000,
    "h": 3_600_000_000,
    "m": 60_000_000,
    "s": 1_000_000,
    "ms": 1000,
    "us": 1,
}
_SPELLINGS = {
    "d": "d day days",
    "h": "h hr hrs hour hours",
    "m": "m min mins minute minutes",
    "s": "s sec secs second seconds",
    "ms": "ms msec msecs millisecond milliseconds",
    "us": "us µs μs microsecond microseconds",
}
_UNITS = {word: _MICROSECONDS[unit] for unit, words in _SPELLINGS.items() for word in words.split()}
_PART = re.compile(r"\s*([0-9]+(?:\.[0-9]+)?|\.[0-9]+)\s*([a-zµμ]+)\s*")
_BARE_NUMBER = re.compile(r"\s*[0-9]+(\.[0-9]+)?\s*")
_MAX_CHARACTERS = 64
_LONGEST = timedelta(days=36_500)


def parse_duration(text: str) -> timedelta:
    """Raises `ValueError`, with a message for the user."""
    shown = repr(text[:_MAX_CHARACTERS])
    lowered = text.lower()
    if len(text) <= _MAX_CHARACTERS and _BARE_NUMBER.fullmatch(text):
        raise ValueError(f"{shown} has no unit: write {text.strip()}ms or {text.strip()}s")
    if "," in text:
        raise ValueError(f"the comma in {shown} is ambiguous: write it like 1.5s or 1500ms")
    parts = _PART.findall(lowered) if len(text) <= _MAX_CHARACTERS else []
    if not parts or _PART.sub("", lowered) or any(unit not in _UNITS for _, unit in parts):
        raise ValueError(f"{shown} is not a duration: write it like 250ms, 1.5s, 5m, 2h or 30d")
    microseconds = sum(float(number) * _UNITS[unit] for number, unit in parts)
    if microseconds > _LONGEST / timedelta(microseconds=1):
        raise ValueError(f"{shown} is longer than 100 years")
    return timedelta(microseconds=round(microseconds))


def format_duration(duration: timedelta) -> str:
    """Text that `parse_duration` reads back exactly. Under ten seconds it is in milliseconds."""
    microseconds = duration // timedelta(microseconds=1)
    if duration >= timedelta(seconds=10):
        for unit in ("d", "h", "m", "s"):
            if microseconds % _MICROSECONDS[unit] == 0:
                return f"{microseconds // _MICROSECONDS[unit]}{unit}"
    return f"{microseconds // 1000}.{microseconds % 1000:03}".rstrip("0").rstrip(".") + "ms"


def milliseconds(duration: timedelta) -> float:
    return duration / timedelta(milliseconds=1)


def _any_duration(value: object) -> timedelta:
    return value if isinstance(value, timedelta) else parse_duration(str(value))


def _positive_duration(value: object) -> timedelta:
    duration = _any_duration(value)
    if duration <= timedelta(0):
        raise ValueError("the duration must be above zero")
    return duration


_AS_TEXT = PlainSerializer(format_duration, return_type=str)
_SCHEMA = WithJsonSchema({"type": "string", "examples": ["250ms", "1.5s"]})

Duration = Annotated[timedelta, PlainValidator(_positive_duration), _AS_TEXT, _SCHEMA]
DurationOrZero = Annotated[timedelta, PlainValidator(_any_duration), _AS_TEXT, _SCHEMA]
