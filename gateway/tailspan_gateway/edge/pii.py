"""Personal data that has a fixed form. Every pattern is bounded in length, so a scan is linear."""

import re
import time
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from tailspan_core.config.edge import PiiKind

_PIECE = 4096
_LONGEST_MATCH = 512

# Tool arguments are JSON inside a string, where a line break is spelled with a letter.
_START = r"(?:(?<![0-9A-Za-z_])|(?<=\\[nrt]))"
_NUMBER_START = _START + r"(?<![0-9][.-])"
_NUMBER_END = r"(?![0-9A-Za-z_]|[.-][0-9])"
_OCTET = r"(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_DIGIT = re.compile("[0-9]")
_DIGIT_VALUES = bytes.maketrans(b"0123456789", bytes(range(10)))
_LUHN_DOUBLES = bytes.maketrans(bytes(range(10)), bytes([0, 2, 4, 6, 8, 1, 3, 5, 7, 9]))


class Finding(NamedTuple):
    start: int
    end: int
    kind: PiiKind


def _is_card(text: str) -> bool:
    digits = text.encode("ascii", "ignore").translate(_DIGIT_VALUES, b" -")
    return (
        len(digits) >= 13 and (sum(digits[-1::-2]) + sum(digits[-2::-2].translate(_LUHN_DOUBLES))) % 10 == 0
    )


def _is_iban(text: str) -> bool:
    plain = text.replace(" ", "")
    return len(plain) >= 15 and int("".join(str(int(c, 36)) for c in plain[4:] + plain[:4])) % 97 == 1


def _is_phone(text: str) -> bool:
    return 8 <= len(_DIGIT.findall(text)) <= 15


_FORMS: dict[PiiKind, tuple[str, Callable[[str], bool] | None]] = {
    "email": (
        r"(?:(?<![\w.%+\\-])|(?<=\\[nrt]))[\w.%+-][\w.%+'-]{0,127}+@(?:[\w-]{1,63}+\.){1,5}[A-Za-z]{2,24}",
        None,
    ),
    "iban": (_START + r"[A-Za-z]{2}[0-9]{2}(?: ?[0-9A-Za-z]{4}){2,7}(?: ?[0-9A-Za-z]{1,3})?", _is_iban),
    "card": (_NUMBER_START + r"[2-6][0-9]{3}(?:[ \u00a0-]?[0-9]){9,15}" + _NUMBER_END, _is_card),
    "ssn": (
        _NUMBER_START + r"(?!000|666|9)[0-9]{3}([ -])(?!00)[0-9]{2}\1(?!0000)[0-9]{4}" + _NUMBER_END,
        None,
    ),
    "phone": (
        _NUMBER_START
        + r"(?:\+[1-9](?:[ .()-]{0,2}[0-9]){7,14}"
        + r"|(?:1[ .-])?(?:\([2-9][0-9]{2}\) ?|[2-9][0-9]{2}[ .-])[0-9]{3}[ .-][0-9]{4}"
        + r"|0[1-9][0-9]{0,3} [0-9](?: ?[0-9]){5,7})"
        + _NUMBER_END,
        _is_phone,
    ),
    "ip": (_NUMBER_START + rf"{_OCTET}(?:\.{_OCTET}){{3}}" + _NUMBER_END, None),
}
_PATTERNS = {kind: re.compile(pattern) for kind, (pattern, _) in _FORMS.items()}


def find(text: str, kinds: Collection[PiiKind]) -> list[Finding]:
    """In order, and without overlaps."""
    apart: list[Finding] = []
    for start in range(0, len(text), _PIECE):
        if start:
            time.sleep(0)  # `re` holds the GIL: hand it to the event loop between pieces
        for finding in _find_in_piece(text, kinds, start, start + _PIECE):
            if not apart or finding.start >= apart[-1].end:
                apart.append(finding)
            elif finding.end > apart[-1].end:
                apart[-1] = apart[-1]._replace(end=finding.end)
    return apart


def redact(text: str, findings: list[Finding]) -> str:
    parts, done = [], 0
    for start, end, kind in findings:
        parts += [text[done:start], f"[{kind.upper()}]"]
        done = end
    return "".join([*parts, text[done:]])


def _find_in_piece(text: str, kinds: Collection[PiiKind], start: int, stop: int) -> list[Finding]:
    """What starts in the piece, even if it ends in the next."""
    has_at = text.find("@", start, stop + _LONGEST_MATCH) >= 0
    has_digit = _DIGIT.search(text, start, stop + _LONGEST_MATCH) is not None
    possible = [kind for kind in kinds if (has_at if kind == "email" else has_digit)]
    found = [finding for kind in possible for finding in _find_kind(text, kind, start, stop)]
    return sorted(found, key=lambda finding: (finding.start, -finding.end))


def _find_kind(text: str, kind: PiiKind, start: int, stop: int) -> Iterator[Finding]:
    is_valid = _FORMS[kind][1]
    while (match := _PATTERNS[kind].search(text, start, stop + _LONGEST_MATCH)) and match.start() < stop:
        value = match[0]
        # A number may run on into the next word or number, as a card does into its expiry date.
        while value and is_valid and not is_valid(value):
            value = value.rpartition(" ")[0]
        if value:
            yield Finding(match.start(), match.start() + len(value), kind)
        start = match.start() + (len(value) or 1)
