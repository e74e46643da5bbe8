"""`tailspan compare`: what got slower between two files or two time windows."""

from contextlib import closing
from pathlib import Path

import click
from rich import box
from rich.table import Table
from rich.text import Text

from tailspan._commands._options import INPUT_FILE, Api, Period, api_options, json_option, period_options
from tailspan._terminal import print_json, printable, results, warn
from tailspan_core.records.comparison import Comparison
from tailspan_core.wording import counted, format_ms

_FILE_LISTS = ("--baseline", "--current")
_MAX_ROWS = 15


class _TakesFileLists(click.Command):
    """Reads `--baseline a b` as `--baseline a --baseline b`, so that a shell pattern works."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelled_out: list[str] = []
        flag = None
        for argument in args:
            if argument.startswith("-"):
                flag = argument.partition("=")[0]
            elif flag in _FILE_LISTS and spelled_out[-1] != flag:
                spelled_out.append(flag)
            spelled_out.append(argument)
        return super().parse_args(ctx, spelled_out)


@click.command("compare", cls=_TakesFileLists)
@click.option("--baseline", multiple=True, type=INPUT_FILE, metavar="FILE...", help="Traces from before.")
@click.option("--current", multiple=True, type=INPUT_FILE, metavar="FILE...", help="Traces from after.")
@period_options
@click.option("--baseline-from", metavar="TIME", help="[default: as long as the current window]")
@click.option("--baseline-to", metavar="TIME", help="[default: the start of the current window]")
@api_options
@json_option
def command(
    baseline: tuple[Path, ...],
    current: tuple[Path, ...],
    period: Period,
    baseline_from: str | None,
    baseline_to: str | None,
    api: Api,
    as_json: bool,
) -> None:
    """Show what got slower, with no budget.

    With files it needs no server. Without, it compares the window that --since, or --from and --to, give
    with the one just before it, or with --baseline-from and --baseline-to.
    """
    if not (baseline or current):
        comparison = _compare_windows(api, period, baseline_from, baseline_to)
    elif not (baseline and current):
        raise click.UsageError("Give both --baseline and --current, each with one or more files.")
    elif period.given or baseline_from or baseline_to:
        raise click.UsageError("Files are compared whole: give either files or time windows.")
    else:
        comparison = _compare_files(baseline, current)

    for note in comparison.notes:
        warn(note)
    if as_json:
        print_json(comparison)
    else:
        _show(comparison)


def _compare_files(baseline: tuple[Path, ...], current: tuple[Path, ...]) -> Comparison:
    from tailspan_budgets.analysis.comparison import compare
    from tailspan_collector.formats import read_spans

    return compare(read_spans(baseline), read_spans(current))


def _compare_windows(api: Api, period: Period, start: str | None, end: str | None) -> Comparison:
    from tailspan_core.windows import parse_window

    window = period.window()
    length = None if start else f"{window.length.total_seconds():f}s"
    with closing(api.connect()) as client:
        return client.compare(parse_window(length, start, end, window.start), window)


def _show(comparison: Comparison) -> None:
    console = results()
    console.print(printable(comparison.verdict), style="bold", soft_wrap=True)
    for label, side in (("Baseline", comparison.baseline), ("Current", comparison.current)):
        if side:
            console.print(
                f"{label}: {counted(side.requests, 'request')}, "
                f"p50 {format_ms(side.p50_ms)}, p99 {format_ms(side.p99_ms)}"
            )
    if not comparison.suspects:
        return
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in (
        "Service",
        "Slower?",
        "Growth ms",
        "Requests",
        "Span that grew most",
        "At",
        "Before ms",
        "Now ms",
    ):
        numeric = heading.endswith((" ms", "Requests"))
        table.add_column(heading, justify="right" if numeric else "left", overflow="fold")
    for suspect in comparison.suspects[:_MAX_ROWS]:
        table.add_row(
            Text(printable(suspect.service)),
            "yes" if suspect.confident else "-",
            f"{suspect.growth_ms:+,.1f}",
            f"{suspect.requests:,}",
            Text(printable(f"{suspect.span} ({suspect.call})" if suspect.call else suspect.span)),
            f"p{suspect.percentile}",
            f"{suspect.baseline_ms:,.1f}",
            f"{suspect.current_ms:,.1f}",
            style=None if suspect.confident else "dim",
        )
    console.print(table)
    if (hidden := len(comparison.suspects) - _MAX_ROWS) > 0:
        console.print(f"--json lists {counted(hidden, 'more service')}.")
