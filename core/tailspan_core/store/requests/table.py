"""A row for each request, as a table that queries can select from.

Its columns are `trace_key`, `span_key`, `started_ns`, `weight`, `outcome` (0 ok, 1 refused, 2 failed),
`total_ns` and `ttft_ns` (-1 where the request does not count), `streamed`, and a `value_N` for each dimension.
"""

from collections.abc import Mapping
from enum import Enum, auto

from tailspan_core.conventions import ANSWER_GRACE_NS, answer_selector
from tailspan_core.errors import UnavailableError
from tailspan_core.store.connection import Row, Store
from tailspan_core.store.requests import members
from tailspan_core.store.requests.scope import Scope, in_window
from tailspan_core.store.requests.selectors import Bindings

OK, REFUSED, FAILED, _REFUSED_UNLESS_CALLED = 0, 1, 2, 3

# Each call's claim to be the answer is one number, and the lowest wins: its class, then its time.
_TIME_BITS = 58
_NO_TOKEN, _NOT_SELECTED, _NO_CLAIM = 8, 4, 16
_SETTINGS = {
    # The climb's frontier is the small side of its join, whatever the estimates say.
    "query_plan_join_swap_table": "false",
}


class Plan(Enum):
    BY_TRACE = auto()  # gives up at the first trace where that could be wrong
    MIXED = auto()
    BY_ANCESTRY = auto()


class RequestTable:
    """Serves one report, and remembers the plan that it turned out to need."""

    def __init__(
        self, store: Store, scope: Scope, where: Mapping[str, str] | None = None, plan: Plan = Plan.BY_TRACE
    ) -> None:
        self.scope = scope
        self.plan = plan
        self._store = store
        self._where = where or {}

    def column(self, dimension: str) -> str:
        return f"value_{self.scope.dimensions.index(dimension)}"

    def select(self, columns: str, rest: str = "") -> list[Row]:
        bindings = Bindings()
        source = self._store.layout.on_shards(self._requests(bindings))
        try:
            return self._store.scan(f"SELECT {columns} FROM {source} {rest}", bindings, settings=_SETTINGS)
        except UnavailableError as error:
            if getattr(error.__cause__, "name", "") != "FUNCTION_THROW_IF_VALUE_IS_NON_ZERO":
                raise
        self.plan = Plan.MIXED
        return self.select(columns, rest)

    def _requests(self, bindings: Bindings) -> str:
        scope, table = self.scope, self._store.layout.local("span_times")
        filters = [f"{self.column(key)} = {bindings.text(value)}" for key, value in self._where.items()]
        wanted = " AND ".join([in_window(scope.window, "started_ns"), *filters])
        by_trace = _folded(scope, members.by_trace(scope, table, bindings))
        tangled = _tangled(scope)
        if self.plan is Plan.BY_TRACE:
            return _measured(scope, by_trace, f"if(throwIf({tangled}), false, {wanted})")
        traces = (
            f"TraceKey IN (SELECT owner FROM ({by_trace}) WHERE {tangled})"
            if self.plan is Plan.MIXED
            else "true"
        )
        climbed = _measured(
            scope, _folded(scope, members.by_ancestry(scope, table, bindings, traces)), wanted
        )
        if self.plan is Plan.BY_ANCESTRY:
            return climbed
        return f"{_measured(scope, by_trace, f'NOT {tangled} AND {wanted}')} UNION ALL {climbed}"


def _folded(scope: Scope, spans: str) -> str:
    """Every aggregate here gives the same result when a span is repeated."""
    named = scope.interaction.first_token_of is not None
    values = "".join(
        f", argMinIf(value_{index}, if(is_request, 0, claim + 1), value_{index} != '') AS found_{index}"
        for index in range(len(scope.dimensions))
    )
    return f"""
    WITH
        FirstTokenDelayNs >= 0 AS has_token,
        Generates AND awaited AND {"(selected OR is_request)" if named else "true"} AS may_answer,
        {"selected" if named else "selected OR (is_request AND has_token)"} AS preferred,
        multiIf(NOT has_token, {_NO_TOKEN}, is_request, 0, near, 1, StatesOutput, 2, 3) AS distance,
        if(may_answer, distance + if(preferred, 0, {_NOT_SELECTED}), {_NO_CLAIM}) AS class,
        greatest(0, toInt64(start_ns) + greatest(0, FirstTokenDelayNs) - {scope.first_start_ns}) AS instant,
        bitShiftLeft(toUInt64(class), {_TIME_BITS}) + least(toUInt64(instant), {2**_TIME_BITS - 1}) AS claim,
        if(is_request, SpanKey, ParentKey) AS link
    SELECT
        owner,
        any(TraceKey) AS trace_key,
        minIf(SpanKey, is_request) AS span_key,
        maxIf(start_ns, is_request) AS started_ns,
        maxIf(end_ns, is_request) AS ended_ns,
        maxIf(Weight, is_request) AS weight,
        maxIf(toUInt8(Outcome), is_request) AS stated_outcome,
        min(claim) AS best_claim,
        bitShiftRight(best_claim, {_TIME_BITS}) AS best_class,
        argMin(end_ns, claim) AS answered_ns,
        maxIf(toUInt8(2 - Errored), Generates) AS calls,  -- 0 for none, and 1 where all failed
        maxIf(SpanKey, is_request) != span_key AS several,
        maxIf(ParentKey != 0, is_request) AS nested,
        min(link) = max(link) AS direct,
        maxIf(start_ns, may_answer) AS last_call_ns,
        maxIf(start_ns, Generates AND NOT preferred) AS last_unselected_ns,
        minIf(start_ns, selected) AS first_selected_ns
        {values}
    FROM ({spans})
    GROUP BY owner
    HAVING span_key != 0
    """


def _tangled(scope: Scope) -> str:
    """Whether taking the trace for one request, which owns all its spans, could be wrong."""
    answered = f"best_class < {_NO_CLAIM}"
    token_ns = f"bitAnd(best_claim, {2**_TIME_BITS - 1}) + {scope.first_start_ns}"
    doubts = [
        "nested AND NOT direct",
        f"{answered} AND {token_ns} < started_ns",
        f"{answered} AND answered_ns > ended_ns AND NOT (direct AND best_class % {_NOT_SELECTED} = 1)",
        f"last_call_ns > ended_ns + {ANSWER_GRACE_NS}",
    ]
    if answer_selector(scope.interaction) is not None:
        doubts.append("first_selected_ns > 0 AND last_unselected_ns >= first_selected_ns")
    if len(scope.services) > 1:
        doubts.append(f"NOT direct AND best_class % {_NOT_SELECTED} != 0")
    own_answer = "false" if scope.distant_dimensions else "best_class = 0"
    return f"(several OR (NOT {own_answer} AND ({' OR '.join(f'({doubt})' for doubt in doubts)})))"


def _measured(scope: Scope, folded: str, condition: str) -> str:
    values = "".join(f", found_{index} AS value_{index}" for index in range(len(scope.dimensions)))
    return f"""
    WITH
        toInt64(bitAnd(best_claim, {2**_TIME_BITS - 1}) + {scope.first_start_ns} - started_ns) AS first_token_ns,
        if(outcome = {OK} AND best_class < {_NO_CLAIM}, greatest(ended_ns, answered_ns), ended_ns) AS finished_ns
    SELECT
        trace_key, span_key, started_ns, weight,
        if(stated_outcome = {_REFUSED_UNLESS_CALLED}, if(calls, {FAILED}, {REFUSED}), stated_outcome) AS outcome,
        best_class < {_NO_TOKEN} AS streamed,
        if(outcome = {REFUSED}, -1, finished_ns - started_ns) AS total_ns,
        multiIf(
            streamed, least(greatest(0, first_token_ns), total_ns), outcome = {FAILED} OR calls = 1, total_ns, -1
        ) AS ttft_ns
        {values}
    FROM ({folded})
    WHERE {condition}
    """
