"""The spans that decide a request's times, each with the request that owns it. There are two ways to tell.

`by_trace` takes a trace for one request, which reads only the matching spans and the model calls.
`by_ancestry` follows each of those spans up to its root, which reads every span once for each level.
"""

from tailspan_core.conventions import ANSWER_GRACE_NS, SERVING_SHARE, STREAMED_ANSWER_GRACE_NS
from tailspan_core.store.requests.scope import VALID_TIMES, Scope
from tailspan_core.store.requests.selectors import (
    Bindings,
    dimension_value,
    has_dimension,
    selects,
    selects_answer,
)

MAX_DEPTH = 200
# Up to this many requests, looking them up costs less than grouping other interactions' model calls.
_FEW_MATCHES = 200_000

_CARRIED = (
    "TraceKey, SpanKey, ParentKey, Generates, FirstTokenDelayNs, StatesOutput, Errored, Outcome, Weight"
)


def by_trace(scope: Scope, table: str, bindings: Bindings, traces: str = "true") -> str:
    services = ", ".join(map(bindings.text, scope.services))
    return f"""
    SELECT
        {_CARRIED}, StartNs AS start_ns, EndNs AS end_ns, {_values(scope, bindings)}
        {_matched(scope, bindings)} AS matched,
        matched {"AND ParentKey = 0" if scope.starts_at_roots else ""} AS is_request,
        {_selected(scope, bindings)} AS selected,
        ServiceName IN ({services}) AS near,
        NOT Unanswered AND (is_request OR SpanKind != 'Consumer') AS awaited
    FROM {table}
    WHERE {_relevant(scope, table, bindings)} AND {traces}
    """


def by_ancestry(scope: Scope, table: str, bindings: Bindings, traces: str) -> str:
    """A span's owner is its outermost matching ancestor. `traces` is a condition on `TraceKey`."""
    carried = ", ".join([_CARRIED, *(f"value_{index}" for index in range(len(scope.dimensions)))])
    step = f"""SpanKey AS key, ParentKey AS parent, toInt64(StartNs) AS starts, toInt64(EndNs) AS ends,
        cityHash64(ServiceName) AS service, transform(SpanKind, {_KINDS}, [1, 2, 3, 4], 0) AS kind,
        toUInt8({VALID_TIMES}) AS valid, toUInt8({_matched(scope, bindings)}) AS is_match,
        toUInt8({_selected(scope, bindings)}) AS chosen"""
    return f"""
    WITH RECURSIVE climb AS (
        SELECT
            {carried}, starts AS start_ns, ends AS end_ns, service AS own_service,
            toUInt8(NOT Unanswered) AS waited, toUInt8(1) AS lasts, chosen AS selected,
            toUInt16(0) AS depth, key AS landmark, key, parent, starts, ends, service, kind, valid, is_match
        FROM (SELECT *, {_values(scope, bindings)} {step} FROM {table}
              WHERE {_relevant(scope, table, bindings)} AND {traces})
        LIMIT 1 BY SpanKey
        UNION ALL
        SELECT
            {carried}, toInt64(below.start_ns + {_SKEW_NS}), toInt64(below.end_ns + {_SKEW_NS}), own_service,
            toUInt8(waited AND below.kind != {_CONSUMER}), toUInt8(lasts AND {_MAY_OUTLAST}),
            toUInt8(selected OR above.chosen), toUInt16(depth + 1),
            -- Brent's way to notice a span that is its own ancestor.
            if(bitAnd(depth, depth + 1) = 0, above.key, landmark),
            above.key, above.parent, above.starts, above.ends, above.service, above.kind,
            above.valid, above.is_match
        FROM (SELECT {step} FROM {table} WHERE {scope.in_reach} OR StartNs = 0) AS above
        INNER JOIN (SELECT * FROM climb WHERE parent != 0 AND parent != landmark AND depth < {MAX_DEPTH})
            AS below ON above.key = below.parent
        LIMIT 1 BY SpanKey
    )
    SELECT
        key AS owner, {carried}, toUInt64(top.start_ns) AS start_ns,
        toUInt64(if(lasts, top.end_ns, least(top.end_ns, ends))) AS end_ns,
        key = SpanKey AS is_request, is_request AS matched, selected, own_service = service AS near,
        waited AND top.start_ns <= ends + {_GRACE_NS} AS awaited
    FROM (SELECT * FROM climb WHERE is_match ORDER BY depth DESC LIMIT 1 BY SpanKey) AS top
    """


_KINDS = "['Server', 'Client', 'Consumer', 'Producer']"
_NO_KIND, _SERVER, _CLIENT, _CONSUMER = 0, 1, 2, 3

_GRACE_NS = f"if(FirstTokenDelayNs >= 0, {STREAMED_ANSWER_GRACE_NS}, {ANSWER_GRACE_NS})"

# A server span outside its caller shows a skewed clock: it is centred, or else moved to the call's start.
_EARLY_NS = "(above.starts - below.starts)"
_ROOM_NS = "(above.ends - above.starts - below.ends + below.starts)"
_DISPLACED = f"""(below.kind = {_NO_KIND} AND above.kind IN ({_NO_KIND}, {_CLIENT})
    AND below.starts NOT BETWEEN above.starts AND above.ends AND {_ROOM_NS} >= 0
    AND below.ends - below.starts >= {SERVING_SHARE} * (above.ends - above.starts))"""
_SKEW_NS = f"""multiIf(
    NOT (above.valid AND below.valid), 0,
    {_EARLY_NS} <= 0 AND below.ends <= above.ends, 0,
    above.service != below.service AND {_DISPLACED}, {_EARLY_NS} + intDiv({_ROOM_NS}, 2),
    below.kind != {_SERVER} OR (above.kind != {_CLIENT} AND above.service = below.service), 0,
    {_ROOM_NS} >= 0 AND (above.kind = {_CLIENT} OR {_EARLY_NS} > 0), {_EARLY_NS} + intDiv({_ROOM_NS}, 2),
    {_EARLY_NS} > 0 OR (above.kind = {_CLIENT} AND below.starts > above.ends), {_EARLY_NS},
    0)"""
_MAY_OUTLAST = f"(below.end_ns + {_SKEW_NS} <= above.ends OR above.service = below.service OR {_ROOM_NS} < 0)"


def _matched(scope: Scope, bindings: Bindings) -> str:
    return selects(scope.interaction.request_selector, bindings)


def _selected(scope: Scope, bindings: Bindings) -> str:
    return selects_answer(scope.interaction, bindings) if scope.has_unselected_calls else "true"


def _values(scope: Scope, bindings: Bindings) -> str:
    return "".join(
        f"{dimension_value(each, bindings)} AS value_{index}, " for index, each in enumerate(scope.dimensions)
    )


def _relevant(scope: Scope, table: str, bindings: Bindings) -> str:
    matched = _matched(scope, bindings)
    reasons = [matched, "Generates", *(has_dimension(each, bindings) for each in scope.distant_dimensions)]
    if scope.has_unselected_calls:
        reasons.append(_selected(scope, bindings))
    condition = f"{scope.in_reach} AND ({' OR '.join(reasons)}) AND {VALID_TIMES}"
    if scope.matches < _FEW_MATCHES:
        condition += f" AND TraceKey IN (SELECT TraceKey FROM {table} WHERE {scope.in_reach} AND {matched})"
    return condition
