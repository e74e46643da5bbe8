"""Exact counts and weighted nearest-rank percentiles over a `RequestTable`."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tailspan_core.budget import OBJECTIVES, Objective
from tailspan_core.dimensions import MAX_GROUPS
from tailspan_core.spans import NS_PER_MS
from tailspan_core.store.requests.folding import FAILED, REFUSED
from tailspan_core.store.requests.table import RequestTable

USUAL_PERCENTILES = (50.0, 95.0, 99.0)

# ClickHouse takes whole weights only.
_WEIGHT_SCALE = 2**20
_LARGEST_WEIGHT = 2**30
# Keeps 99% of 200 at rank 198 when the product comes out a hair above it.
_ROUNDING = 1e-12


class Distribution(NamedTuple):
    """One objective, over the requests that count towards it."""

    requests: int
    weight: float
    squared_weight: float
    over_weight: float
    percentiles_ms: dict[float, float]


class Distributions(NamedTuple):
    total: Distribution
    ttft: Distribution
    streamed: bool

    def of(self, objective: Objective) -> Distribution:
        return self.total if objective == "total" else self.ttft


class RequestKey(NamedTuple):
    trace_key: int
    span_key: int


class Pool(NamedTuple):
    """A uniform sample of the requests, as columns."""

    trace_keys: Sequence[int]
    span_keys: Sequence[int]
    weights: Sequence[float]
    total_ns: Sequence[int]
    ttft_ns: Sequence[int]


class Overall(NamedTuple):
    requests: int
    refused: int
    failed: int
    distributions: Distributions
    pool: Pool
    slowest: set[RequestKey]


def overall(table: RequestTable, percentiles: Sequence[float], pool_share: float, max_pool: int) -> Overall:
    """The pool holds the requests whose trace's hash is lowest, so their spans lie close together on disk."""
    pooled = f"trace_key <= {min(2**64 - 1, int(pool_share * 2**64))}"
    columns = ("trace_key", "span_key", "weight", "total_ns", "ttft_ns")
    [row] = table.select(
        f"""count(), countIf(outcome = {REFUSED}), countIf(outcome = {FAILED}),
        {_distribution_columns(table, percentiles)},
        {", ".join(f"groupArrayIf({max_pool})({column}, {pooled})" for column in columns)},
        argMax((trace_key, span_key), total_ns), argMax((trace_key, span_key), ttft_ns)"""
    )
    requests, refused, failed, distributions, *pool, slowest_total, slowest_ttft = row
    slowest = {RequestKey(*key) for key in (slowest_total, slowest_ttft)}
    return Overall(
        requests, refused, failed, _distributions(distributions, percentiles), Pool(*pool), slowest
    )


def whole_window(table: RequestTable, percentiles: Sequence[float]) -> Distributions:
    [(distributions,)] = table.select(_distribution_columns(table, percentiles))
    return _distributions(distributions, percentiles)


def by_value(table: RequestTable, dimensions: Sequence[str]) -> list[tuple[str, str, Distributions]]:
    """For each dimension in turn, its most common values."""
    values = ", ".join(map(table.column, dimensions))
    rows = table.select(
        f"position, value, {_distribution_columns(table, USUAL_PERCENTILES)}",
        f"""ARRAY JOIN range({len(dimensions)}) AS position, [{values}] AS value
        WHERE outcome != {REFUSED}
        GROUP BY position, value ORDER BY position, count() DESC, value LIMIT {MAX_GROUPS} BY position""",
    )
    return [
        (dimensions[position], value, _distributions(each, USUAL_PERCENTILES))
        for position, value, each in rows
    ]


def by_step(table: RequestTable, step_ns: int, percentiles: Sequence[float] = ()) -> dict[int, Distributions]:
    """By the start of each step that has requests, in order. Steps count from 1970."""
    rows = table.select(
        f"{_step_start(step_ns)} AS step, {_distribution_columns(table, percentiles)}",
        "GROUP BY step ORDER BY step",
    )
    return {start_ns: _distributions(each, percentiles) for start_ns, each in rows}


def nearest_by_step(
    table: RequestTable, step_ns: int, objective: Objective, wanted_ms: Mapping[int, float], count: int
) -> list[tuple[int, RequestKey]]:
    """In each step, the requests that come closest to the step's wanted time."""
    times_ns = [round(ms * NS_PER_MS) for ms in wanted_ms.values()]
    wanted_ns = f"CAST({times_ns}, 'Array(Int64)')[indexOf({list(wanted_ms)}, step)]"
    rows = table.select(
        f"""{_step_start(step_ns)} AS step,
        groupArraySorted({count})((abs({objective}_ns - {wanted_ns}), trace_key, span_key))""",
        f"WHERE {objective}_ns >= 0 GROUP BY step",
    )
    return [(start_ns, RequestKey(*key)) for start_ns, nearest in rows for _, *key in nearest]


def slowest(table: RequestTable, objective: Objective, above_ms: float, count: int) -> list[RequestKey]:
    value = f"{objective}_ns"
    rest = f"WHERE {value} > {round(above_ms * NS_PER_MS)} ORDER BY {value} DESC, span_key LIMIT {count}"
    return [RequestKey(*row) for row in table.select("trace_key, span_key", rest)]


def _step_start(step_ns: int) -> str:
    return f"intDiv(started_ns, {step_ns}) * {step_ns}"


def _distribution_columns(table: RequestTable, percentiles: Sequence[float]) -> str:
    objectives = ", ".join(_distribution_column(table, objective, percentiles) for objective in OBJECTIVES)
    return f"({objectives}, max(streamed))"


def _distribution_column(table: RequestTable, objective: Objective, percentiles: Sequence[float]) -> str:
    value, counts = f"{objective}_ns", f"{objective}_ns >= 0"
    target_ms = table.scope.interaction.target_ms(objective)
    over = "false" if target_ms is None else f"{value} > {round(target_ms * NS_PER_MS)}"
    levels = ", ".join(repr(max(0.0, percentile / 100 - _ROUNDING)) for percentile in percentiles)
    if not percentiles:
        quantiles = "emptyArrayInt64()"
    elif table.scope.weighted:
        weight = f"toUInt64(round(least(weight, {_LARGEST_WEIGHT}) * {_WEIGHT_SCALE}))"
        quantiles = f"quantilesExactWeightedIf({levels})({value}, {weight}, {counts})"
    else:
        quantiles = f"quantilesExactIf({levels})({value}, {counts})"
    sums = f"sumIf(weight, {counts}), sumIf(weight * weight, {counts}), sumIf(weight, {over})"
    return f"(countIf({counts}), {sums}, {quantiles})"


def _distributions(column: Any, percentiles: Sequence[float]) -> Distributions:
    def distribution(
        requests: int, weight: float, squared: float, over: float, values_ns: list[int]
    ) -> Distribution:
        values_ms = {
            each: ns / NS_PER_MS for each, ns in zip(percentiles, values_ns, strict=True) if requests
        }
        return Distribution(requests, weight, squared, over, values_ms)

    total, ttft, streamed = column
    return Distributions(distribution(*total), distribution(*ttft), bool(streamed))
