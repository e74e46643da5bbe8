"""One objective's stages: who is to blame, by how much, and what fixing each would gain."""

import numpy as np
from numpy.typing import NDArray

from tailspan_budgets.analysis.figures import Figures, Floats, percentiles
from tailspan_budgets.analysis.hints import OTHER_HINT, hint_for
from tailspan_budgets.analysis.replay import percentile_if_fixed
from tailspan_budgets.analysis.shapley import shares_of_overrun
from tailspan_budgets.analysis.span_shares import costliest_spans
from tailspan_budgets.analysis.stage_times import StageTimes
from tailspan_core.budget import Interaction
from tailspan_core.records.report import Breakdown, SpanShare, StageReport

_TYPICAL_EXAMPLES = 3
_SLOW_PERCENTILE = 95
# Past this share over the target, "slow" would describe nearly every request.
_MOST = 0.8


class Attribution:
    """Works on a weighted sample, and scales what it finds to the exact figures.

    Where the target is met or there is none, it splits the rise from p50 to the percentile instead,
    or to p99 where that alone makes the status critical.
    """

    def __init__(
        self, times: StageTimes, weights: Floats, figures: Figures, interaction: Interaction
    ) -> None:
        self._times = times
        self._interaction = interaction
        self._percentile = interaction.percentile
        self._target_ms = interaction.target_ms(times.objective)
        self.weights = _calibrated(weights, times.values_ms, self._target_ms, figures.share_over_target)
        self._value_ms = figures.value_ms or 0
        self._exact_ms: dict[float, float | None] = {
            50: figures.p50_ms,
            95: figures.p95_ms,
            99: figures.p99_ms,
        }
        p50_ms, self._sample_value_ms = percentiles(times.values_ms, self.weights, 50, self._percentile)
        self._split_percentile = self._percentile
        if self._target_ms is not None and self._value_ms > self._target_ms:
            self._over, self._floor_ms, self._excess_ms = True, self._target_ms, times.excess_ms
            self._split_ms = self._value_ms - self._target_ms
        else:
            usual_ms = np.average(times.ms, axis=0, weights=self.weights * (times.values_ms <= p50_ms))
            self._over, self._floor_ms, self._excess_ms = False, p50_ms, np.maximum(0, times.ms - usual_ms)
            top_ms = self._value_ms
            if figures.status(self._target_ms) == "critical":
                self._split_percentile, top_ms = 99, figures.p99_ms or 0
            self._split_ms = max(0, top_ms - (figures.p50_ms or 0))

    def slow(self) -> NDArray[np.bool_]:
        """The requests over the target or, where that says little, the slowest twentieth."""
        values_ms = self._times.values_ms
        over = values_ms > self._floor_ms
        if self._over and self.weights[over].sum() <= _MOST * self.weights.sum():
            return over
        (bound_ms,) = percentiles(values_ms, self.weights, _SLOW_PERCENTILE)
        return values_ms > bound_ms if values_ms.max() > bound_ms else values_ms >= bound_ms

    def breakdown(self) -> list[Breakdown]:
        levels = {**self._exact_ms, self._percentile: self._value_ms}
        listed = self._listed()
        result = []
        for percentile, value_ms in sorted(levels.items()):
            stages_ms = self._mix_at(percentile) * (value_ms or 0)
            named_ms = {self._times.names[stage]: float(stages_ms[stage]) for stage in listed}
            result.append(Breakdown(percentile=percentile, value_ms=value_ms or 0, stages_ms=named_ms))
        return result

    def stages(self) -> list[StageReport]:
        """Worst first."""
        shares_ms = self._shares() * self._split_ms
        at_value_ms = self._mix_at(self._percentile) * self._value_ms
        blamed = self._times.values_ms > self._floor_ms if self._over else self.slow()
        reports = [self._stage(i, float(shares_ms[i]), float(at_value_ms[i]), blamed) for i in self._listed()]
        return sorted(reports, key=lambda stage: (-stage.overrun_ms, -stage.tail_ms, -(stage.value_ms or 0)))

    def _listed(self) -> list[int]:
        """TTFT leaves out the stages that come after it, unless they took time before it."""
        times = self._times
        other = len(times.names) - 1
        return [i for i, ms in enumerate(times.budgets_ms) if i == other or ms or times.ms[:, i].any()]

    def _shares(self) -> Floats:
        values_ms = self._times.values_ms
        shares = shares_of_overrun(
            values_ms, self.weights, self._excess_ms, self._split_percentile, self._floor_ms
        )
        if shares.any() or not self._split_ms:
            return shares
        # The sample missed what the exact figures show. Its slowest request is the best witness.
        witness_ms: Floats = self._excess_ms[values_ms.argmax()]
        if not witness_ms.any():
            shares[-1] = 1
            return shares
        return witness_ms / float(witness_ms.sum())

    def _mix_at(self, percentile: float) -> Floats:
        """How the requests around a percentile divide their time."""
        values_ms = self._times.values_ms
        reach = min(percentile, 100 - percentile) / 5
        low_ms, high_ms = percentiles(values_ms, self.weights, percentile - reach, percentile + reach)
        near = (values_ms >= low_ms) & (values_ms <= high_ms) & (values_ms > 0)
        mix: Floats = (self.weights[near] / values_ms[near]) @ self._times.ms[near]
        return mix / mix.sum() if mix.any() else mix

    def _stage(self, column: int, share_ms: float, value_ms: float, slow: NDArray[np.bool_]) -> StageReport:
        times, stages = self._times, self._interaction.stages
        stage = stages[column] if column < len(stages) else None
        budget_ms = times.budgets_ms[column]
        p50_ms, p95_ms, p99_ms, own_ms = percentiles(
            times.ms[:, column], self.weights, 50, 95, 99, self._percentile
        )
        (own_excess_ms,) = percentiles(times.excess_ms[:, column], self.weights, self._percentile)
        overrun_ms, tail_ms = (share_ms, 0.0) if self._over else (0.0, share_ms)
        costs = costliest_spans(
            times, column, self._excess_ms[:, column], self.weights * slow, self._split_ms
        )
        examples = self._examples(column, slow)
        return StageReport(
            name=times.names[column],
            owner=stage.owner if stage else self._interaction.owner,
            budget_ms=budget_ms,
            overrun_ms=overrun_ms,
            tail_ms=tail_ms,
            if_fixed_ms=None if budget_ms is None else self._if_fixed_ms(column),
            value_ms=value_ms,
            p50_ms=p50_ms,
            p95_ms=p95_ms,
            p99_ms=p99_ms,
            over_budget=budget_ms is not None and own_ms > budget_ms and own_excess_ms > 0,
            hint=hint_for(stage) if stage else OTHER_HINT,
            spans=[
                SpanShare(
                    service=part.service,
                    name=part.name,
                    mean_ms=mean_ms,
                    overrun_ms=share * overrun_ms,
                    tail_ms=share * tail_ms,
                )
                for part, share, mean_ms in costs
            ],
            examples=examples,
            worst_example=examples[-1] if examples else None,
        )

    def _if_fixed_ms(self, column: int) -> float:
        fixed_ms = percentile_if_fixed(self._times, self.weights, column, self._percentile)
        anchors = [(0.0, 0.0), (self._sample_value_ms, self._value_ms)]
        if self._over and self._floor_ms < self._sample_value_ms:
            anchors.insert(1, (self._floor_ms, self._floor_ms))
        in_sample_ms, exact_ms = np.array(anchors).T
        return float(np.interp(fixed_ms, in_sample_ms, exact_ms))

    def _examples(self, column: int, slow: NDArray[np.bool_]) -> list[str]:
        """Slow requests in which the stage is the main cause: the most typical ones, then the worst."""
        excess_ms = self._excess_ms[:, column]
        guilty = (excess_ms > 0) & (self.weights > 0)
        leading = self._excess_ms.argmax(axis=1) == column
        pool = next((pool for pool in (guilty & slow & leading, guilty & slow, guilty) if pool.any()), None)
        if pool is None:
            return []
        rows = np.flatnonzero(pool)
        (median_ms,) = percentiles(excess_ms[rows], self.weights[rows], 50)
        typical = rows[np.argsort(np.abs(excess_ms[rows] - median_ms), kind="stable")[:_TYPICAL_EXAMPLES]]
        worst = self._times.requests[int(np.argmax(excess_ms * guilty))].trace_id
        ids = dict.fromkeys(self._times.requests[row].trace_id for row in typical)
        return [*(trace_id for trace_id in ids if trace_id != worst), worst]


def _calibrated(
    weights: Floats, values_ms: Floats, target_ms: float | None, share_over: float | None
) -> Floats:
    """Makes the sample's share over the target the exact one."""
    if target_ms is None or not share_over:
        return weights
    over = values_ms > target_ms
    seen = weights[over].sum() / weights.sum()
    if not 0 < seen < 1 or share_over >= 1 or abs(seen - share_over) < 1e-12:
        return weights
    factors: Floats = np.where(over, share_over / seen, (1 - share_over) / (1 - seen))
    return weights * factors
