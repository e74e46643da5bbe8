"""Warnings: what a reader must know before trusting a report."""

import difflib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from tailspan_budgets.analysis.census import Census
from tailspan_budgets.analysis.requests import Request
from tailspan_budgets.analysis.traces import Trace
from tailspan_core import names
from tailspan_core.budget import Interaction, Selector
from tailspan_core.conventions import has_valid_times
from tailspan_core.records.report import InteractionReport
from tailspan_core.spans import Span
from tailspan_core.wording import counted, format_ms, format_percentile

_NEAREST = 3
_MAX_COMPARED = 1000
_MAX_CHARACTERS = 100


def data_warnings(traces: Sequence[Trace]) -> Iterator[str]:
    if repeated := sum(trace.repeated for trace in traces):
        yield f"Repeated spans were counted once ({counted(repeated, 'duplicate')})."
    if invalid := sum(not has_valid_times(span) for trace in traces for span in trace.spans):
        yield f"Left out {counted(invalid, 'span')} with invalid times: no end, or an end before the start."
    if incomplete := sum(bool(trace.orphans) for trace in traces):
        yield f"A span's parent is missing or late in {counted(incomplete, 'incomplete trace')}."


def match_warning(interaction: Interaction, traces: Sequence[Trace]) -> str:
    if interaction.match is None:
        return f"No gateway request has the header {names.INTERACTION_HEADER}: {interaction.name}."
    spans = (span for trace in traces for span in trace.spans)
    return f"`match` selects no span.{_nearest(interaction.match, spans)}"


def selection_warnings(interaction: Interaction, sample: Sequence[Request], census: Census) -> Iterator[str]:
    if census.invalid:
        yield f"Left out {counted(census.invalid, 'request')} with invalid times."
    served = [request for request in sample if request.outcome != "refused"]
    if not served:
        return
    present = set().union(*(request.staging.present for request in served))
    absent = [stage for index, stage in enumerate(interaction.stages) if index not in present]
    spans = [node.span for request in served for node in request.tree.nodes] if absent else []
    for stage in absent:
        if stage.phase in ("queue", "prefill") and any(map(stage.selects, spans)):
            yield f"Stage {stage.name!r} selects no time: its spans do not report the phase {stage.phase}."
        else:
            yield f"Stage {stage.name!r} selects no span.{_nearest(stage, spans)}"
    if incomplete := sum(request.incomplete for request in served):
        yield f"Spans whose parent is missing were placed by their times, in {_among(incomplete, served)}."
    wants_token = interaction.ttft or any(stage.phase == "first_token" for stage in interaction.stages)
    if wants_token and all(request.tree.token_ns is None for request in served):
        yield _no_token_warning(interaction.first_token_of, served)


def lacking_warning(count: int, sample: Sequence[Request], left_out: bool) -> str:
    effect = (
        "They count in the percentiles, but not in the blame" if left_out else "That time shows as `other`"
    )
    return f"A usual stage's span is missing or late in {_among(count, sample)}. {effect}."


def budget_warnings(report: InteractionReport) -> Iterator[str]:
    """A stage past its budget that no overrun points to."""
    told = {
        stage.name
        for objective in report.objectives.values()
        for stage in objective.stages
        if stage.overrun_ms
    }
    for objective in report.objectives.values():
        for stage in objective.stages:
            if stage.over_budget and stage.budget_ms and stage.name not in told:
                told.add(stage.name)
                level = format_percentile(objective.percentile)
                yield (
                    f"Stage {stage.name!r} (owner: {stage.owner}) is over its budget of "
                    f"{format_ms(stage.budget_ms)} at {level}, though it causes no overrun yet."
                )


def _no_token_warning(selector: Selector | None, served: Sequence[Request]) -> str:
    spans = [node.span for request in served for node in request.tree.nodes]
    if selector is not None and not any(map(selector.selects, spans)):
        return f"`first_token_of` selects no span, so TTFT is not measured.{_nearest(selector, spans)}"
    return f"No span reports a first token ({names.FIRST_CHUNK_S}), so TTFT is not measured."


def _among(count: int, sample: Sequence[Request]) -> str:
    return f"{count:,} of the {counted(len(sample), 'request')} examined"


def _nearest(selector: Selector, spans: Iterable[Span]) -> str:
    seen = [key for key, _ in Counter((span.service, span.name) for span in spans).most_common(_MAX_COMPARED)]
    if selector.attributes and any(selector.selects_name(*key) for key in seen):
        return " Spans have its name, but not its attributes."

    def likeness(key: tuple[str, str]) -> float:
        return 2 * _likeness(selector.span, key[1]) + _likeness(selector.service, key[0])

    nearest = sorted(seen, key=likeness, reverse=True)[:_NEAREST]
    listed = ", ".join(
        f"{name[:_MAX_CHARACTERS]!r} in {service[:_MAX_CHARACTERS]}" for service, name in nearest
    )
    return f" The nearest are {listed}." if nearest else ""


def _likeness(patterns: Sequence[str], text: str) -> float:
    words = [pattern.replace("*", "").lower()[:_MAX_CHARACTERS] for pattern in patterns[:_NEAREST]]
    return max(
        (difflib.SequenceMatcher(None, w, text[:_MAX_CHARACTERS].lower()).ratio() for w in words), default=0
    )
