"""A report in the terminal: the verdict first, then the figures behind it."""

from collections.abc import Iterator, Sequence

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from tailspan._terminal import printable
from tailspan_core.budget import Objective
from tailspan_core.records.report import (
    Group,
    InteractionReport,
    ObjectiveReport,
    Percentiles,
    Report,
    Segment,
    StageReport,
    Status,
)
from tailspan_core.wording import counted, format_ms, format_percentile

_STYLES: dict[Status, str] = {
    "ok": "green",
    "over": "yellow",
    "critical": "red",
    "too_few": "cyan",
    "no_data": "cyan",
    "no_target": "default",
}
_LABELS: dict[Objective, str] = {"total": "Total", "ttft": "TTFT"}
_MAX_EXPLAINED = 3
_WORTH_EXPLAINING = 0.05

_Facts = list[tuple[str, str]]


def print_report(console: Console, report: Report) -> None:
    if not report.interactions:
        console.print("There are no requests to report on.")
    for position, interaction in enumerate(report.interactions):
        if position:
            console.line()
        for objective in _headlines(interaction):
            console.print(_text(objective.verdict, f"bold {_STYLES[objective.status]}"), soft_wrap=True)
        for block in _blocks(interaction):
            _print_block(console, block)


def _print_block(console: Console, block: RenderableType) -> None:
    """Indented, and without the spaces that a table pads its lines with."""
    for segments in console.render_lines(Padding(block, (1, 0, 0, 2), expand=False), pad=False):
        line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        line.rstrip()
        console.print(line, soft_wrap=True)


def _headlines(interaction: InteractionReport) -> list[ObjectiveReport]:
    worst = interaction.worst
    return [
        worst,
        *(each for each in interaction.objectives.values() if each is not worst and each.overrun_ms),
    ]


def _blocks(interaction: InteractionReport) -> Iterator[RenderableType]:
    if not interaction.requests:
        return
    yield _counts(interaction)
    yield _objectives(interaction)
    by_urgency = sorted(interaction.objectives.items(), key=lambda item: item[1].urgency, reverse=True)
    explained: set[str] = set()
    for objective, report in by_urgency:
        if report.stages:
            yield _stages(objective, report)
        if report.overrun_ms or (report.target_ms is None and report is interaction.worst):
            for title, facts in _explanations(report):
                if title not in explained:
                    explained.add(title)
                    yield _facts(title, facts)
    for attribute in dict.fromkeys(group.attribute for group in interaction.groups):
        yield _groups(attribute, [group for group in interaction.groups if group.attribute == attribute])


def _counts(interaction: InteractionReport) -> Text:
    parts = [counted(interaction.requests, "request")]
    estimated = round(interaction.total.estimated_requests or 0)
    if estimated > interaction.total.requests:
        parts[0] += f" sampled from about {estimated:,}"
    if interaction.failed:
        parts.append(f"{interaction.failed:,} failed")
    if interaction.refused:
        parts.append(f"{interaction.refused:,} refused and left out")
    owner = f" Owner: {interaction.owner}." if interaction.owner else ""
    return _text(f"{', '.join(parts)}.{owner} Times are in ms.")


def _objectives(interaction: InteractionReport) -> Table:
    level = format_percentile(interaction.total.percentile)
    unusual = [] if level in ("p50", "p95", "p99") else [level]
    table = _table(["", "status"], ["p50", "p95", "p99", *unusual, "target", f"95% interval of {level}"])
    for objective, report in interaction.objectives.items():
        table.add_row(
            _LABELS[objective],
            Text(report.status.replace("_", " "), _STYLES[report.status]),
            *_percentiles(report),
            *(_number(report.value_ms) for _ in unusual),
            _number(report.target_ms),
            _interval(report),
        )
    return table


def _interval(report: ObjectiveReport) -> str:
    if report.low_ms is None:
        return "-"
    return f"{_number(report.low_ms)} " + (
        "or more" if report.high_ms is None else f"to {_number(report.high_ms)}"
    )


def _stages(objective: Objective, report: ObjectiveReport) -> Table:
    budgeted = any(stage.budget_ms is not None for stage in report.stages)
    blame = ["overrun", "if fixed"] if report.overrun_ms else ["tail"]
    table = _table(
        [f"{_LABELS[objective]} by stage", *["owner"] * budgeted],
        [*["budget"] * budgeted, "p50", "p95", "p99", *blame],
    )
    for stage in report.stages:
        if report.overrun_ms:
            figures = [_number(stage.overrun_ms or None), _number(stage.if_fixed_ms)]
        else:
            figures = [_number(stage.tail_ms or None)]
        allowance: list[RenderableType] = (
            [_text(stage.owner or ""), _number(stage.budget_ms)] if budgeted else []
        )
        style = "bold" if stage is report.culprit else "yellow" if stage.over_budget else None
        table.add_row(_text(stage.name), *allowance, *_percentiles(stage), *figures, style=style)
    return table


def _explanations(report: ObjectiveReport) -> Iterator[tuple[str, _Facts]]:
    whole_ms = sum(stage.overrun_ms + stage.tail_ms for stage in report.stages)
    for stage in report.stages[: _MAX_EXPLAINED if whole_ms else 1]:
        if stage.overrun_ms + stage.tail_ms >= _WORTH_EXPLAINING * whole_ms:
            yield stage.name, _stage_facts(stage)
    if report.segments:
        yield "Slow requests", _labelled("have", [_segment(segment) for segment in report.segments])


def _stage_facts(stage: StageReport) -> _Facts:
    blamed = stage.overrun_ms + stage.tail_ms
    costs = [(span, span.overrun_ms + span.tail_ms if blamed else span.mean_ms) for span in stage.spans]
    spans = [
        f"{span.name} in {span.service}, {format_ms(ms)}"
        for span, ms in costs[:_MAX_EXPLAINED]
        if ms >= _WORTH_EXPLAINING * costs[0][1]
    ]
    facts = _labelled("spans", spans)
    if stage.hint:
        facts.append(("fix", stage.hint))
    if len(stage.examples) > 1:
        facts.append(("typical", stage.examples[0]))
    if stage.worst_example:
        facts.append(("worst", stage.worst_example))
    return facts


def _labelled(label: str, texts: Sequence[str]) -> _Facts:
    return [("" if position else label, text) for position, text in enumerate(texts)]


def _segment(segment: Segment) -> str:
    place = f" in {segment.service}" if segment.service else ""
    shares = f"{segment.share_of_slow:.0%} of them, {segment.share_of_all:.0%} of all"
    return f"{segment.attribute}={segment.value}{place}: {shares}"


def _facts(title: str, facts: _Facts) -> Table:
    rows = Table.grid(Column(style="dim", no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for label, text in facts:
        rows.add_row(label, _text(text))
    block = Table.grid()
    block.add_row(_text(title, "bold"))
    block.add_row(Padding(rows, (0, 0, 0, 2), expand=False))
    return block


def _groups(attribute: str, groups: Sequence[Group]) -> Table:
    streams = any(group.ttft for group in groups)
    table = _table(
        [attribute], ["requests", "p50", "p95", "p99", *(["TTFT p50", "p95", "p99"] if streams else [])]
    )
    for group in groups:
        ttft = _percentiles(group.ttft or Percentiles(requests=0)) if streams else []
        table.add_row(
            _text(group.value or "(none)"), f"{group.total.requests:,}", *_percentiles(group.total), *ttft
        )
    return table


def _table(text_headers: Sequence[str], figure_headers: Sequence[str]) -> Table:
    return Table(
        *(Column(_text(header), overflow="fold") for header in text_headers),
        *(Column(header, justify="right", no_wrap=True) for header in figure_headers),
        box=None,
        pad_edge=False,
        header_style="dim",
    )


def _percentiles(figures: Percentiles | StageReport) -> list[str]:
    return [_number(ms) for ms in (figures.p50_ms, figures.p95_ms, figures.p99_ms)]


def _number(ms: float | None) -> str:
    return "-" if ms is None else f"{ms:,.0f}" if ms >= 10 else f"{round(ms, 1):g}"


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)
