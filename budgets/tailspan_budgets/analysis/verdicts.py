"""A report in one sentence."""

from tailspan_budgets.analysis.figures import MIN_REQUESTS
from tailspan_core.budget import Objective
from tailspan_core.records.report import ObjectiveReport, StageReport
from tailspan_core.wording import format_ms, format_percentile

_WORTH_NAMING = 0.25


def verdict(interaction: str, objective: Objective, report: ObjectiveReport) -> str:
    if report.value_ms is None:
        return f"{interaction} has no requests to measure."
    label = format_percentile(report.percentile)
    subject = f"{interaction} {'TTFT ' if objective == 'ttft' else ''}{label}"
    if report.target_ms is None:
        return f"{subject} is {format_ms(report.value_ms)}, with no target{_tail(report, report.value_ms)}."
    if report.overrun_ms > 0:
        finding = f"{subject} is {format_ms(report.overrun_ms)} over{_blame(report)}"
    else:
        finding = (
            f"{subject} is {format_ms(report.value_ms)}, within its {format_ms(report.target_ms)} target"
        )
    if report.status == "too_few":
        return f"{finding}, from too few requests ({report.requests}; it takes {MIN_REQUESTS})."
    if report.status == "critical" and not report.overrun_ms:
        return f"{finding}, but p99 is above twice the target{_tail(report, report.value_ms)}."
    return f"{finding}."


def _blame(report: ObjectiveReport) -> str:
    if report.culprit is None:
        return ""
    text = f"; {_named(report.culprit)} accounts for {report.culprit.overrun_ms / report.overrun_ms:.0%}"
    for second in report.stages[1:2]:
        if second.overrun_ms >= _WORTH_NAMING * report.overrun_ms:
            text += f" and {_named(second)} for {second.overrun_ms / report.overrun_ms:.0%}"
    return text


def _tail(report: ObjectiveReport, value_ms: float) -> str:
    tail_ms = sum(stage.tail_ms for stage in report.stages)
    if tail_ms > 0:
        worst = report.stages[0]
        return f"; {_named(worst)} accounts for {worst.tail_ms / tail_ms:.0%} of the rise from p50"
    if report.stages and value_ms > 0:
        worst = report.stages[0]
        return f"; {_named(worst)} takes {(worst.value_ms or 0) / value_ms:.0%} of it"
    return ""


def _named(stage: StageReport) -> str:
    return f"{stage.name} (owner: {stage.owner})" if stage.owner else stage.name
