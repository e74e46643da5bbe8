"""What the samples say about each target, and about hedging."""

from collections import Counter
from collections.abc import Mapping, Sequence

from tailspan_core.records.base import Ms, Record
from tailspan_gateway.probe.sampling import Sample, TargetName
from tailspan_gateway.proxy.latencies import hedged_percentile, paying_delay_s, percentile

MIN_SAMPLES_FOR_HEDGING = 20
_MESSAGE_CHARACTERS = 200


class Percentiles(Record):
    p50_ms: Ms
    p95_ms: Ms
    p99_ms: Ms


class Errors(Record):
    code: str
    count: int
    example: str


class TargetFindings(Record):
    upstream: str
    model: str
    requests: int
    ttft: Percentiles | None
    total: Percentiles | None
    tokens_per_second: float | None
    errors: list[Errors]


class HedgeFindings(Record):
    """An estimate for `hedge: p75`, which takes the two attempts to be independent."""

    model: str
    first: str
    second: str
    delay_ms: Ms
    ttft_p99_ms: Ms
    hedged_ttft_p99_ms: Ms
    extra_calls: float
    pays: bool  # by the rule of `hedge: auto`


class Findings(Record):
    targets: list[TargetFindings]
    hedging: list[HedgeFindings]


def findings_of(
    models: Mapping[str, Sequence[TargetName]], samples: Mapping[TargetName, Sequence[Sample]]
) -> Findings:
    hedging = (_hedging(model, targets, samples) for model, targets in models.items())
    return Findings(
        targets=[_target(name, own) for name, own in samples.items()], hedging=list(filter(None, hedging))
    )


def _target(name: TargetName, samples: Sequence[Sample]) -> TargetFindings:
    whole = [sample for sample in samples if sample.failure is None]
    failures = [sample.failure for sample in samples if sample.failure]
    messages = {failure.code: failure.message[:_MESSAGE_CHARACTERS] for failure in failures}
    speeds = sorted(
        (sample.tokens - 1) / (sample.total_s - sample.ttft_s)
        for sample in whole
        if sample.tokens > 1 and sample.ttft_s is not None and sample.total_s > sample.ttft_s
    )
    return TargetFindings(
        upstream=name.upstream,
        model=name.model,
        requests=len(samples),
        ttft=_percentiles(_first_token_times_s(samples)),
        total=_percentiles(sorted(sample.total_s for sample in whole)),
        tokens_per_second=round(percentile(speeds, 50), 3) if speeds else None,
        errors=[
            Errors(code=code, count=count, example=messages[code])
            for code, count in Counter(failure.code for failure in failures).most_common()
        ],
    )


def _hedging(
    model: str, targets: Sequence[TargetName], samples: Mapping[TargetName, Sequence[Sample]]
) -> HedgeFindings | None:
    first, second = targets[0], targets[:2][-1]
    first_s, second_s = _first_token_times_s(samples[first]), _first_token_times_s(samples[second])
    if min(len(first_s), len(second_s)) < MIN_SAMPLES_FOR_HEDGING:
        return None
    delay_s = percentile(first_s, 75)
    return HedgeFindings(
        model=model,
        first="/".join(first),
        second="/".join(second),
        delay_ms=delay_s * 1000,
        ttft_p99_ms=percentile(first_s, 99) * 1000,
        hedged_ttft_p99_ms=hedged_percentile(first_s, second_s, delay_s, 99) * 1000,
        extra_calls=sum(seconds > delay_s for seconds in first_s) / len(first_s),
        pays=paying_delay_s(first_s, second_s) is not None,
    )


def _first_token_times_s(samples: Sequence[Sample]) -> list[float]:
    """A request that timed out counts at its timeout: left out, the worst stalls would flatter the tail."""
    times_s = [sample.ttft_s for sample in samples if sample.ttft_s is not None]
    silent = [sample for sample in samples if sample.ttft_s is None]
    times_s += [each.total_s for each in silent if each.failure and each.failure.code.endswith("_timeout")]
    return sorted(times_s)


def _percentiles(sorted_s: Sequence[float]) -> Percentiles | None:
    if not sorted_s:
        return None
    p50, p95, p99 = (percentile(sorted_s, rank) * 1000 for rank in (50, 95, 99))
    return Percentiles(p50_ms=p50, p95_ms=p95, p99_ms=p99)
