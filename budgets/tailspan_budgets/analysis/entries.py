"""Interactions found in traffic, for want of a budget: one for each kind of span that starts a trace."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from tailspan_budgets.analysis.traces import Trace
from tailspan_core import names
from tailspan_core.budget import Selector
from tailspan_core.conventions import GENERATING_OPERATIONS
from tailspan_core.spans import Span

MAX_ENTRIES = 50
MAX_NAME_CHARACTERS = 90

_ID = re.compile(
    r"(?<![0-9a-z])(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,})(?![0-9a-z])|(?<=/)\d+(?=/|$)",
    re.I,
)
_OPERATIONS = (*GENERATING_OPERATIONS, "embeddings", "execute_tool")


class Entry(NamedTuple):
    name: str
    service: str
    match: Selector | None
    found: list[tuple[Trace, list[Span]]]


def find_entries(traces: Iterable[Trace]) -> list[Entry]:
    """The most common first."""
    found: dict[tuple[str, str, str], list[tuple[Trace, list[Span]]]] = {}
    for trace in traces:
        for span in _entry_spans(trace):
            if (span.service, span.name) == (names.GATEWAY_SERVICE, names.CACHE_CHECK_SPAN):
                continue  # the cache's own evidence, which no user waits for
            named = (
                span.attributes.get(names.INTERACTION, "") if span.service == names.GATEWAY_SERVICE else ""
            )
            members = found.setdefault((span.service, "" if named else without_ids(span.name), named), [])
            if members and members[-1][0] is trace:
                members[-1][1].append(span)
            else:
                members.append((trace, [span]))
    keys = sorted(found, key=lambda key: (-sum(len(spans) for _, spans in found[key]), key))
    labels = unique_labels([(service, named or pattern) for service, pattern, named in keys])
    return [
        Entry(
            label,
            service,
            None if label == named else selector_for(service, pattern, named),
            found[service, pattern, named],
        )
        for label, (service, pattern, named) in zip(labels, keys, strict=True)
    ]


def without_ids(name: str) -> str:
    return _ID.sub("*", name)


def stage_pattern(name: str) -> str:
    """One stage for all models, and one for all tools."""
    operation, _, subject = name.partition(" ")
    return f"{operation} *" if subject and operation in _OPERATIONS else without_ids(name)


def selector_for(service: str, pattern: str, interaction: str = "") -> Selector:
    attributes = {names.INTERACTION: interaction[:1000]} if interaction else {}
    return Selector(service=(_fitting(service),), span=(_fitting(pattern),), attributes=attributes)


def unique_labels(named: list[tuple[str, str]]) -> list[str]:
    """A valid and distinct name for each service and text."""
    texts = [text[:MAX_NAME_CHARACTERS].strip() or "unnamed" for _, text in named]
    uses = Counter([*texts, names.OTHER_STAGE])
    taken: Counter[str] = Counter()
    labels = []
    for (service, _), text in zip(named, texts, strict=True):
        label = text if uses[text] == 1 else f"{text} ({service[:MAX_NAME_CHARACTERS]})"
        while taken[label]:
            taken[label] += 1
            label = f"{label} {taken[label]}"
        taken[label] += 1
        labels.append(label)
    return labels


def _entry_spans(trace: Trace) -> list[Span]:
    roots = [top for top in trace.tops if not top.parent_id]
    if roots:
        return roots
    root = trace.root
    return [
        top for top in trace.tops if top is root or (top.kind == "Server" and top.service == root.service)
    ]


def _fitting(pattern: str) -> str:
    return pattern if 0 < len(pattern) <= 500 else f"{pattern[:500]}*"
