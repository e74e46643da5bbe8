"""The attribute values that mark slow requests."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tailspan_budgets.analysis.attribute_kinds import MAX_SHOWN_CHARACTERS, can_segment
from tailspan_budgets.analysis.figures import Floats, effective_size, evidence
from tailspan_budgets.analysis.requests import Request
from tailspan_core.dimensions import PROMPT_SIZE, SHORT_NAMES, value_of
from tailspan_core.records.report import Segment

MAX_SEGMENTS = 5
_MAX_KEYS = 200
_MAX_SERVICES = 20
_LEAST_LIFT = 0.1
_CHANCE_OF_ANY_FALSE_FINDING = 0.001
_USUAL_KEYS = frozenset({PROMPT_SIZE, *SHORT_NAMES, *chain.from_iterable(SHORT_NAMES.values())})


class Column(NamedTuple):
    key: str
    service: str | None
    values: list[str]
    codes: NDArray[np.intp]  # for each request, an index into `values`


def segment_columns(requests: Sequence[Request]) -> list[Column]:
    """The attributes that could describe a group of these requests."""
    sizes = [{PROMPT_SIZE: value_of(request.attributes, PROMPT_SIZE)} for request in requests]
    columns = [*_columns([request.attributes for request in requests], None), *_columns(sizes, None)]
    # A called service's version or region is hidden behind the request's own.
    resources: dict[str, dict[int, Mapping[str, str]]] = defaultdict(dict)
    for row, request in enumerate(requests):
        own_service = request.tree.root.span.service
        for node in request.tree.nodes:
            if node.span.service != own_service:
                resources[node.span.service].setdefault(row, node.span.resource)
    for service in sorted(resources, key=lambda name: (-len(resources[name]), name))[:_MAX_SERVICES]:
        columns += _columns([resources[service].get(row, {}) for row in range(len(requests))], service)
    return columns


def find_segments(columns: Sequence[Column], weights: Floats, slow: NDArray[np.bool_]) -> list[Segment]:
    slow_weights, other_weights = weights * slow, weights * ~slow
    if not slow_weights.any() or not other_weights.any():
        return []
    sizes = effective_size(slow_weights), effective_size(other_weights)
    tests = sum(len(column.values) for column in columns)
    least_evidence = math.log(max(1, tests) / _CHANCE_OF_ANY_FALSE_FINDING)
    found: dict[tuple[str, str], Segment] = {}
    for key, service, values, codes in columns:
        of_slow, of_others, of_all = (
            np.bincount(codes, part, len(values)) / part.sum()
            for part in (slow_weights, other_weights, weights)
        )
        for code in np.flatnonzero(of_slow - of_all >= _LEAST_LIFT):
            if values[code] and evidence((of_slow[code], of_others[code]), sizes) >= least_evidence:
                segment = Segment(
                    attribute=key,
                    value=values[code],
                    share_of_slow=round(of_slow[code], 4),
                    share_of_all=round(of_all[code], 4),
                    service=service,
                )
                found.setdefault((key, values[code]), segment)
    return sorted(found.values(), key=_strongest_first)[:MAX_SEGMENTS]


def _columns(rows: Sequence[Mapping[str, str]], service: str | None) -> Iterator[Column]:
    holders = Counter(chain.from_iterable(rows))
    keys = sorted(filter(can_segment, holders), key=lambda key: (-holders[key], key))[:_MAX_KEYS]
    for key in keys:
        cells = [row.get(key, "") for row in rows]
        values = sorted(set(cells))
        id_like = len(values) > max(20, holders[key] / 4) and key not in _USUAL_KEYS
        if len(values) > 1 and not id_like and max(map(len, values)) <= MAX_SHOWN_CHARACTERS:
            code_of = {value: code for code, value in enumerate(values)}
            yield Column(key, service, values, np.array([code_of[cell] for cell in cells], dtype=np.intp))


def _strongest_first(segment: Segment) -> tuple[float, bool, str, str]:
    lift = round(segment.share_of_slow - segment.share_of_all, 2)
    return -lift, segment.attribute not in _USUAL_KEYS, segment.attribute, segment.value
