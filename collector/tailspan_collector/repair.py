"""The slow path, for a request that cannot be stored as it came: drops bad spans and cuts long text."""

from collections import Counter
from collections.abc import Mapping
from typing import Final

from tailspan_collector.formats.values import SPAN_ID_DIGITS, TRACE_ID_DIGITS, or_root
from tailspan_core.spans import Span
from tailspan_core.wording import counted

MAX_NAME_BYTES: Final = 1024

_ELLIPSIS: Final = "…"


class Repair:
    """Mends the spans of one request, and keeps count for the reply."""

    def __init__(self, max_attribute_bytes: int) -> None:
        self._max_attribute_bytes = max_attribute_bytes
        self._rejected: Counter[str] = Counter()
        self._cuts = 0

    @property
    def rejected(self) -> int:
        return self._rejected.total()

    @property
    def message(self) -> str:
        notes = [f"{counted(count, 'span')} refused: {reason}" for reason, count in self._rejected.items()]
        if self._cuts:
            notes.append(
                f"{counted(self._cuts, 'value')} stored cut short: a name may have {MAX_NAME_BYTES} bytes "
                f"and an attribute {self._max_attribute_bytes} (collector.max_attribute)"
            )
        return "; ".join(notes)

    def apply(self, spans: list[Span]) -> list[Span]:
        kept = []
        resource, mended = None, {}
        for span in spans:
            if reason := _reason_to_reject(span):
                self._rejected[reason] += 1
                continue
            if span.resource is not resource:
                resource, mended = span.resource, self._cut_all(span.resource)
            span.resource = mended
            self._mend(span)
            kept.append(span)
        return kept

    def _mend(self, span: Span) -> None:
        span.name = self._cut(span.name, MAX_NAME_BYTES)
        span.service = self._cut(span.service, MAX_NAME_BYTES)
        span.status_message = self._cut(span.status_message, self._max_attribute_bytes)
        span.attributes = self._cut_all(span.attributes)
        span.events = [event._replace(attributes=self._cut_all(event.attributes)) for event in span.events]
        span.links = [link._replace(attributes=self._cut_all(link.attributes)) for link in span.links]

    def _cut_all(self, attributes: Mapping[str, str]) -> dict[str, str]:
        limit = self._max_attribute_bytes
        return {self._cut(key, limit): self._cut(value, limit) for key, value in attributes.items()}

    def _cut(self, text: str, limit_bytes: int) -> str:
        if len(text) * 4 <= limit_bytes or len(encoded := text.encode()) <= limit_bytes:
            return text
        self._cuts += 1
        return encoded[: limit_bytes - len(_ELLIPSIS.encode())].decode(errors="ignore") + _ELLIPSIS


def _reason_to_reject(span: Span) -> str | None:
    if len(or_root(span.trace_id)) != TRACE_ID_DIGITS:
        return "a trace id must be 16 bytes (32 hex digits) and not all zeros"
    if len(or_root(span.span_id)) != SPAN_ID_DIGITS:
        return "a span id must be 8 bytes (16 hex digits) and not all zeros"
    if len(span.parent_id) not in (0, SPAN_ID_DIGITS):
        return "a parent span id must be empty or 8 bytes (16 hex digits)"
    return None
