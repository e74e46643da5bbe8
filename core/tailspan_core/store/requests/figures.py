"""Exact counts and weighted nearest-rank percentiles over a `RequestTable`.

Each query puts every request together anew, which is most of its cost, so each asks for all that it can.
"""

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
_LONGEST_NS = 2**63 - 1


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
    groups: list[tuple[str, str, Distributions]]  # for each dimension in turn, its most common values


def overall(
    table: RequestTable, percentiles: Sequence[float], group_by: Sequence[str], share: float, pool_size: int
) -> Overall:
    """The pool holds about `pool_size` requests, or `share` of them if that is fewer.

    They are those whose trace's hash is lowest, so their spans lie close together on disk.
    """
    gathered = f"position = 0 AND trace_key <= {min(2**64 - 1, int(share * 2**64))}"
    limit = 2 * max(pool_size, round(min(1, share) * table.scope.matches))
    arrays = [
        f"groupArrayIf({limit})({column}, {gathered})"
        for column in ("trace_key", "span_key", "weight", "total_ns", "ttft_ns")
    ]
    kept = f"arrayMap(key -> key <= {float(pool_size * 2**64)} / count(), {arrays[0]})"
    pool = ", ".join(f"arrayFilter((_, kept) -> kept, {array}, {kept})" for array in arrays)
    rows = table.select(
        f"""{"position, value" if group_by else "0 AS position, ''"},
        count(), countIf(outcome = {REFUSED}), countIf(outcome = {FAILED}),
        {_distribution_columns(table, percentiles)}, {pool},
        argMax((trace_key, span_key), total_ns), argMax((trace_key, span_key), ttft_ns)""",
        _whole_then_groups(table, group_by),
    )
    if not rows:
        return overall(table, percentiles, (), share, pool_size)
    _, _, requests, refused, failed, distributions, *columns, slowest_total, slowest_ttft = rows[0]
    return Overall(
        requests,
        refused,
        failed,
        _distributions(distributions, percentiles),
        Pool(*columns),
        {RequestKey(*key) for key in (slowest_total, slowest_ttft)},
        [(group_by[row[0] - 1], row[1], _distributions(row[5], percentiles)) for row in rows[1:]],
    )


def by_step(table: RequestTable, step_ns: int, percentiles: Sequence[float] = ()) -> dict[int, Distributions]:
    """By the start of each step that has requests, in order. Steps count from 1970."""
    rows = table.select(
        f"{_step_start(step_ns)} AS step, {_distribution_columns(table, percentiles)}",
        "GROUP BY step ORDER BY step",
    )
    return {start_ns: _distributions(each, percentiles) for start_ns, each in rows}


def nearest_by_step(
    table: RequestTable, step_ns: int, wanted_ms: Mapping[Objective, Mapping[int, float]], count: int
) -> dict[Objective, dict[int, list[RequestKey]]]:
    """For each objective and step, the requests that come closest to the wanted time."""
    columns = []
    for objective, by_start in wanted_ms.items():
        times_ns = [round(ms * NS_PER_MS) for ms in by_start.values()]
        wanted_ns = f"CAST({times_ns}, 'Array(Int64)')[indexOf({list(by_start)}, step)]"
        columns.append(_lowest(f"abs({objective}_ns - {wanted_ns})", objective, count))
    rows = table.select(f"{_step_start(step_ns)} AS step, [{', '.join(columns)}]", "GROUP BY step")
    return {
        objective: {
            start_ns: [key for _, key in map(_unpacked, nearest[index])] for start_ns, nearest in rows
        }
        for index, objective in enumerate(wanted_ms)
    }


def slowest(
    table: RequestTable, objective: Objective, percentile: float, count: int
) -> tuple[float | None, list[RequestKey]]:
    """The time at the percentile, and the slowest of the requests above it."""
    [(values_ns, packed)] = table.select(
        f"""{_quantiles(table, objective, [percentile])},
        {_lowest(f"{_LONGEST_NS} - {objective}_ns", objective, count)}"""
    )
    if not packed:
        return None, []
    [above_ns] = values_ns
    return above_ns / NS_PER_MS, [
        key for rank, key in map(_unpacked, packed) if _LONGEST_NS - rank > above_ns
    ]


def _whole_then_groups(table: RequestTable, dimensions: Sequence[str]) -> str:
    """Position 0 takes every request, and each later one groups them by a dimension."""
    if not dimensions:
        return ""
    values = ", ".join(map(table.column, dimensions))
    return f"""ARRAY JOIN range({len(dimensions) + 1}) AS position, ['', {values}] AS value
        WHERE position = 0 OR outcome != {REFUSED}
        GROUP BY position, value ORDER BY position, count() DESC, value LIMIT {MAX_GROUPS} BY position"""


def _lowest(rank: str, objective: Objective, count: int) -> str:
    """The requests that rank lowest. Each is packed into a number, which sorts far faster than a tuple."""
    packed = f"bitShiftLeft(toUInt256({rank}), 128) + bitShiftLeft(toUInt256(trace_key), 64) + span_key"
    return f"groupArraySortedIf({count})({packed}, {objective}_ns >= 0)"


def _unpacked(packed: int) -> tuple[int, RequestKey]:
    rank, keys = divmod(packed, 2**128)
    return rank, RequestKey(*divmod(keys, 2**64))


def _step_start(step_ns: int) -> str:
    return f"intDiv(started_ns, {step_ns}) * {step_ns}"


def _distribution_columns(table: RequestTable, percentiles: Sequence[float]) -> str:
    objectives = ", ".join(_distribution_column(table, objective, percentiles) for objective in OBJECTIVES)
    return f"({objectives}, max(streamed))"


def _distribution_column(table: RequestTable, objective: Objective, percentiles: Sequence[float]) -> str:
    value, counts = f"{objective}_ns", f"{objective}_ns >= 0"
    target_ms = table.scope.interaction.target_ms(objective)
    over = "false" if target_ms is None else f"{value} > {round(target_ms * NS_PER_MS)}"
    sums = f"sumIf(weight, {counts}), sumIf(weight * weight, {counts}), sumIf(weight, {over})"
    return f"(countIf({counts}), {sums}, {_quantiles(table, objective, percentiles)})"


def _quantiles(table: RequestTable, objective: Objective, percentiles: Sequence[float]) -> str:
    if not percentiles:
        return "emptyArrayInt64()"
    value, counts = f"{objective}_ns", f"{objective}_ns >= 0"
    levels = ", ".join(repr(max(0.0, percentile / 100 - _ROUNDING)) for percentile in percentiles)
    if table.scope.weighted:
        weight = f"toUInt64(round(least(weight, {_LARGEST_WEIGHT}) * {_WEIGHT_SCALE}))"
        return f"quantilesExactWeightedIf({levels})({value}, {weight}, {counts})"
    return f"quantilesExactIf({levels})({value}, {counts})"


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
