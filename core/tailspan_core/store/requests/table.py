"""A row for each request, as a table that queries can select from.

Its columns are `trace_key`, `span_key`, `started_ns`, `weight`, `outcome` (0 ok, 1 refused, 2 failed),
`total_ns` and `ttft_ns` (-1 where the request does not count), `streamed`, and each dimension's `value_N`.
"""

from collections.abc import Mapping
from enum import Enum, auto

from tailspan_core.errors import UnavailableError
from tailspan_core.store.connection import Row, Store
from tailspan_core.store.requests import members
from tailspan_core.store.requests.folding import folded, measured, tangled
from tailspan_core.store.requests.scope import Scope, in_window
from tailspan_core.store.requests.selectors import Bindings

# A climb is held in memory, so many requests are climbed in slices, one after another.
_MATCHES_A_CLIMB = 350_000
_MAX_SLICES = 32
# ClickHouse compiles expressions anew for each window, which pays only over this many spans.
_MATCHES_WORTH_COMPILING = 500_000
_SETTINGS = {
    "max_ast_elements": 1_000_000,
    "max_streams_for_union_step": 1,
    # The climb's frontier is the small side of its join, whatever the estimates say.
    "query_plan_join_swap_table": "false",
    # The conditions are cheap and nearly every row passes them, so skipping work costs more than it saves.
    "short_circuit_function_evaluation": "disable",
}


class Plan(Enum):
    BY_TIMES = auto()  # as by trace, and a request is taken to own a call that lies within its times
    BY_TRACE = auto()  # gives up at the first trace where that could be wrong
    MIXED = auto()  # by trace where that is safe, and by ancestry elsewhere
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
        settings = {**_SETTINGS, "compile_expressions": int(self.scope.matches > _MATCHES_WORTH_COMPILING)}
        try:
            return self._store.scan(f"SELECT {columns} FROM {source} {rest}", bindings, settings=settings)
        except UnavailableError as error:
            if getattr(error.__cause__, "name", "") != "FUNCTION_THROW_IF_VALUE_IS_NON_ZERO":
                raise
        self.plan = Plan.MIXED
        return self.select(columns, rest)

    def _requests(self, bindings: Bindings) -> str:
        scope, table = self.scope, self._store.layout.local("span_times")
        filters = [f"{self.column(key)} = {bindings.text(value)}" for key, value in self._where.items()]
        wanted = " AND ".join([in_window(scope.window, "started_ns"), *filters])
        by_trace = folded(scope, members.by_trace(scope, table, bindings))
        doubt = tangled(scope, trust_times=self.plan is Plan.BY_TIMES)
        if self.plan in (Plan.BY_TIMES, Plan.BY_TRACE):
            return measured(scope, by_trace, f"if(throwIf({doubt}), false, {wanted})")
        parts = [measured(scope, by_trace, f"NOT {doubt} AND {wanted}")] if self.plan is Plan.MIXED else []
        slices = min(_MAX_SLICES, scope.matches // _MATCHES_A_CLIMB + 1)
        for number in range(slices):
            traces = f"TraceKey % {slices} = {number}"
            if self.plan is Plan.MIXED:
                in_slice = folded(scope, members.by_trace(scope, table, bindings, traces))
                traces = f"TraceKey IN (SELECT trace_key FROM ({in_slice}) WHERE {doubt})"
            climbed = members.by_ancestry(scope, table, bindings, traces)
            parts.append(measured(scope, folded(scope, climbed, "TraceKey, owner"), wanted))
        return " UNION ALL ".join(f"SELECT * FROM ({part})" for part in parts)
