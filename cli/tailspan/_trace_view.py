"""A trace in the terminal: a waterfall, then its critical path."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from tailspan._terminal import printable
from tailspan_core.records.trace import TraceView, WaterfallRow
from tailspan_core.wording import counted, format_ms

MAX_ROWS = 40
_MAX_PARTS = 10
_MAX_WIDTH = 140
_TIME_WIDTH = 10
_ON_PATH, _RUNNING, _FIRST_TOKEN = "█", "─", "│"


def print_trace(console: Console, view: TraceView, max_rows: int | None = MAX_ROWS) -> None:
    """Past `max_rows`, the shortest spans are left out."""
    for headline in _headlines(view):
        console.print(Text(printable(headline), "bold"), soft_wrap=True)
    width = max(40, min(console.width, _MAX_WIDTH))
    lines = [Text(), *_waterfall(view, width, max_rows), Text(), *_critical_path(view, width, max_rows)]
    console.print(Text("\n").join(lines), soft_wrap=True)


def _headlines(view: TraceView) -> Iterator[str]:
    token = "" if view.ttft_ms is None else f", first token at {format_ms(view.ttft_ms)}"
    size = counted(view.spans, "span") + (", incomplete" if view.incomplete else "")
    yield f"{view.trace_id}: {format_ms(view.duration_ms)}{token} ({size})"
    for stage in view.stages:
        if stage.name == view.culprit_stage and stage.excess_ms:
            yield f"{stage.name} (owner: {stage.owner}) is {format_ms(stage.excess_ms)} over its budget."


def _waterfall(view: TraceView, width: int, max_rows: int | None) -> Iterator[Text]:
    rows = _longest(view.waterfall, max_rows)
    service_of = {row.span_id: row.service for row in rows}
    labels = [_label(row, width, with_service=row.service != service_of.get(row.parent_id)) for row in rows]
    label_width = min(max(map(cell_len, labels), default=0), width // 2)
    cells = width - label_width - _TIME_WIDTH - 2
    # Work that nobody waited for may go on for long. It gets at most a quarter of the picture.
    last_ms = max((row.start_ms + row.duration_ms for row in rows), default=0)
    cell_ms = (max(view.duration_ms, min(last_ms, view.duration_ms * 4 / 3)) or 1) / cells
    for row, label in zip(rows, labels, strict=True):
        culprit = row.span_id == view.culprit_span_id
        text = f"{_fitted(label, label_width)}{format_ms(row.duration_ms):>{_TIME_WIDTH}}  "
        style = "bold red" if culprit else "" if row.on_path_ms else "dim"
        yield Text(text + _bar(row, view.ttft_ms, cell_ms, cells), style)
        notes = [note for note in ("culprit" * culprit, "failed" * row.error, row.note) if note]
        if notes:
            yield Text(f"{_indent(row, width)}  ({'; '.join(notes)})", "dim")
    legend = f"{_ON_PATH} on the critical path   {_RUNNING} running"
    yield Text(legend + ("" if view.ttft_ms is None else f"   {_FIRST_TOKEN} first token"), "dim")
    if hidden := len(view.waterfall) - len(rows):
        yield Text(f"{counted(hidden, 'shorter span')} not shown; --all shows them.", "dim")


def _longest(rows: Sequence[WaterfallRow], max_rows: int | None) -> list[WaterfallRow]:
    """A span counts as long as its longest descendant, so that no row loses its parent."""
    reach_ms = {row.span_id: row.duration_ms for row in rows}
    for row in reversed(rows):
        if row.parent_id in reach_ms:
            reach_ms[row.parent_id] = max(reach_ms[row.parent_id], reach_ms[row.span_id])
    kept = sorted(range(len(rows)), key=lambda position: -reach_ms[rows[position].span_id])[:max_rows]
    return [rows[position] for position in sorted(kept)]


def _label(row: WaterfallRow, width: int, with_service: bool) -> str:
    return printable(_indent(row, width) + row.name + (f" [{row.service}]" if with_service else ""))


def _indent(row: WaterfallRow, width: int) -> str:
    return " " * min(row.depth, width // 6)


def _bar(row: WaterfallRow, ttft_ms: float | None, cell_ms: float, cells: int) -> str:
    def cell(ms: float) -> int:
        return max(0, min(cells - 1, int(ms / cell_ms)))

    marks = [" "] * cells
    if ttft_ms is not None:
        marks[cell(ttft_ms)] = _FIRST_TOKEN
    first, last = cell(row.start_ms), cell(row.start_ms + row.duration_ms)
    marks[first : last + 1] = _RUNNING * (last + 1 - first)
    own_ms = [0.0] * cells
    for start_ms, end_ms in row.on_path_ms:
        for position in range(cell(start_ms), cell(end_ms) + 1):
            own_ms[position] += min(end_ms, (position + 1) * cell_ms) - max(start_ms, position * cell_ms)
    least_ms = min(cell_ms, row.duration_ms) / 2
    return "".join(
        _ON_PATH if ms and ms >= least_ms else mark for mark, ms in zip(marks, own_ms, strict=True)
    ).rstrip()


def _critical_path(view: TraceView, width: int, max_rows: int | None) -> Iterator[Text]:
    parts = sorted(view.critical_path, key=lambda part: -part.ms)
    shown = parts if max_rows is None or len(parts) <= _MAX_PARTS + 1 else parts[:_MAX_PARTS]
    lines = [(part.ms, f"{part.name} [{part.service}]") for part in shown]
    if rest := parts[len(shown) :]:
        lines.append((sum(part.ms for part in rest), f"{len(rest):,} others"))
    yield Text("Own time on the critical path", "bold")
    for ms, label in lines:
        line = f"{format_ms(ms):>{_TIME_WIDTH}} {ms / (view.duration_ms or 1):>4.0%}  {printable(label)}"
        yield Text(_fitted(line, width).rstrip())


def _fitted(text: str, width: int) -> str:
    """Long names tend to differ at their ends, so the middle gives way."""
    if cell_len(text) <= width:
        return set_cell_size(text, width)
    tail = width // 3
    return f"{set_cell_size(text, width - tail - 1)}…{set_cell_size(text[::-1], tail)[::-1]}"
