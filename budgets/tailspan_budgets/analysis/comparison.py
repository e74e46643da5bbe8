"""Which service got slower between two sets of traces, with no budget to go by."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tailspan_budgets.analysis.charges import Charger, Operation, Request
from tailspan_budgets.analysis.figures import percentiles
from tailspan_budgets.analysis.growth import Growth, Sample, growth
from tailspan_budgets.analysis.traces import assemble
from tailspan_core.records.comparison import Comparison, Side, Suspect
from tailspan_core.spans import Span
from tailspan_core.wording import counted, format_ms

_MATERIAL_SHARE = 0.01  # of the time of the requests that use the service
_UNSURE_CREDIT = 0.1  # growth that chance could explain still orders the services, faintly
_FEW_REQUESTS = 20


class _Charge(NamedTuple):
    """An operation's growth, or a part of it, as one service's."""

    service: str
    span: str
    operation: Operation
    growth: Growth
    part: float = 1

    @property
    def sure_total_ms(self) -> float:
        return self.part * self.growth.sure_total_ms

    @property
    def total_ms(self) -> float:
        return self.part * self.growth.mean_ms * self.growth.current.weight

    @property
    def evidence_ms(self) -> float:
        return self.sure_total_ms + _UNSURE_CREDIT * (self.total_ms - self.sure_total_ms)

    @property
    def prominence_ms(self) -> float:
        """Where nothing grew, a service is shown by its longest span."""
        current = self.growth.current
        return max(self.evidence_ms, self.part * current.mean_ms * current.weight / 1000)


def compare(baseline: Iterable[Span], current: Iterable[Span]) -> Comparison:
    traces_before, traces_after = assemble(baseline), assemble(current)
    charger = Charger([*traces_before, *traces_after])
    return compare_requests(charger.requests(traces_before), charger.requests(traces_after))


def compare_requests(before: list[Request], after: list[Request]) -> Comparison:
    sides = _side(before), _side(after)
    if not before or not after:
        verdict = f"Nothing to compare: there are no {'current' if before else 'baseline'} requests."
        return Comparison(suspects=[], verdict=verdict, baseline=sides[0], current=sides[1])

    notes, count = [], len(after)
    before, after = _same_mix(before, after)
    if len(after) < count:
        notes.append(f"Left out: {counted(count - len(after), 'request')} of a kind that the baseline lacks.")
    if min(len(before), len(after)) < _FEW_REQUESTS:
        notes.append(f"With under {_FEW_REQUESTS} requests on a side, little can be told from chance.")
    suspects = _suspects(_charges(dict(_growths(before, after)), after), after)
    return Comparison(
        suspects=suspects, verdict=_verdict(suspects[0]), baseline=sides[0], current=sides[1], notes=notes
    )


def _side(requests: list[Request]) -> Side | None:
    if not requests:
        return None
    durations_ms, weights = np.array([(request.duration_ms, request.weight) for request in requests]).T
    p50_ms, p99_ms = percentiles(durations_ms, weights, 50, 99)
    return Side(requests=len(requests), p50_ms=p50_ms, p99_ms=p99_ms)


def _same_mix(before: list[Request], after: list[Request]) -> tuple[list[Request], list[Request]]:
    """Weights the baseline to the current mix of entry spans: more of a slow kind is not a slowdown."""
    old, new = _weight_by_entry(before), _weight_by_entry(after)
    if sum(new[entry] for entry in new.keys() & old.keys()) < sum(new.values()) / 2:
        return before, after  # the entry spans were renamed, so their names say nothing
    return (
        [replace(r, weight=r.weight * new[r.entry] / old[r.entry]) for r in before if r.entry in new],
        [request for request in after if request.entry in old],
    )


def _weight_by_entry(requests: list[Request]) -> dict[Operation, float]:
    weights: dict[Operation, float] = defaultdict(float)
    for request in requests:
        weights[request.entry] += request.weight
    return weights


def _growths(before: list[Request], after: list[Request]) -> Iterator[tuple[Operation, Growth]]:
    """An operation grows by taking longer where it runs, or by running in more of the requests."""
    old, new = _samples(before), _samples(after)
    whole_before, whole_after = ((sum(r.weight for r in side), len(side)) for side in (before, after))
    never = Sample(np.empty(0), np.empty(0))
    for operation in sorted(old.keys() | new.keys()):
        was, now = old.get(operation, never), new.get(operation, never)
        overall = growth(was.with_zeros(*whole_before), now.with_zeros(*whole_after))
        if was is never or now is never:
            yield operation, overall
            continue
        # Where it runs is the plainer view, and free of the chance in how many requests run it.
        where_run = growth(was, now)
        yield operation, overall if overall.sure_total_ms > 2 * where_run.sure_total_ms else where_run


def _samples(requests: list[Request]) -> dict[Operation, Sample]:
    rows: dict[Operation, list[tuple[float, float]]] = defaultdict(list)
    for request in requests:
        for operation, time_ms in request.times_ms.items():
            rows[operation].append((time_ms, request.weight))
    return {operation: Sample(*np.array(pairs).T) for operation, pairs in rows.items()}


def _charges(growths: Mapping[Operation, Growth], after: list[Request]) -> Iterator[_Charge]:
    """Waiting is the callee's, but for the part that three quarters of a caller's callees have in common."""
    calls: dict[tuple[str, str], float] = defaultdict(float)
    for request in after:
        for operation, count in request.calls.items():
            calls[operation.service, operation.callee] += count * request.weight
    per_call_ms: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for (caller, _, callee, _), grown in growths.items():
        if callee and calls[caller, callee]:
            per_call_ms[caller][callee] += grown.sure_total_ms / calls[caller, callee]
    common_ms = {
        caller: sorted(waits.values())[len(waits) // 4]
        for caller, waits in per_call_ms.items()
        if len(waits) > 1
    }

    for operation, grown in growths.items():
        caller, span, callee, callee_span = operation
        if not callee:
            yield _Charge(caller, span, operation, grown)
            continue
        own_ms = per_call_ms[caller][callee]
        callers_part = min(1, common_ms.get(caller, 0) / own_ms) if own_ms else 0
        yield _Charge(callee, callee_span, operation, grown, 1 - callers_part)
        yield _Charge(caller, span, operation, grown, callers_part)


def _suspects(charges: Iterable[_Charge], after: list[Request]) -> list[Suspect]:
    by_service: dict[str, list[_Charge]] = defaultdict(list)
    for charge in charges:
        by_service[charge.service].append(charge)
    users: dict[str, list[Request]] = defaultdict(list)
    for request in after:
        for service in {
            name for operation in request.times_ms for name in (operation.service, operation.callee)
        }:
            users[service].append(request)
    ranked = [_suspect(own, users[service] or after) for service, own in by_service.items()]
    return [suspect for _, suspect in sorted(ranked, key=lambda pair: (not pair[1].confident, -pair[0]))]


def _suspect(charges: list[_Charge], users: list[Request]) -> tuple[float, Suspect]:
    weight = sum(request.weight for request in users)
    sure_total_ms = sum(charge.sure_total_ms for charge in charges)
    total_ms = sum(charge.total_ms for charge in charges)
    confident = sure_total_ms > _MATERIAL_SHARE * sum(r.duration_ms * r.weight for r in users)
    worst = max(charges, key=lambda charge: (charge.part > 0, charge.prominence_ms))
    percentile, baseline_ms, current_ms = worst.growth.shown()
    operation = worst.operation
    # Between the growth of one request and that of all of them, so a rare path is neither lost nor favoured.
    score = sum(charge.evidence_ms for charge in charges) / math.sqrt(weight)
    return score, Suspect(
        service=worst.service,
        span=worst.span,
        baseline_ms=baseline_ms,
        current_ms=current_ms,
        percentile=percentile,
        call=f"{operation.service} -> {operation.callee}" if operation.callee else None,
        growth_ms=total_ms / weight,
        requests=len(users),
        confident=confident,
    )


def _verdict(first: Suspect) -> str:
    if not first.confident:
        return "No service is clearly slower."
    where = f"waiting on {first.span} ({first.call})" if first.call else first.span
    return (
        f"{first.service} got slower: {where} went from {format_ms(first.baseline_ms)} "
        f"to {format_ms(first.current_ms)} at p{first.percentile}."
    )
