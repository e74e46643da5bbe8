"""`tailspan trace`: the waterfall and critical path of each trace."""

from contextlib import closing
from pathlib import Path

import click

from tailspan._commands._options import INPUT_FILE, Api, api_options, json_option
from tailspan._terminal import print_json, results, warn
from tailspan._trace_view import MAX_ROWS, print_trace
from tailspan_core.budget_files import load_budget
from tailspan_core.errors import NotFoundError
from tailspan_core.records.trace import Traces, TraceView


@click.command("trace")
@click.argument("files", nargs=-1, type=INPUT_FILE)
@click.option("--id", "trace_id", metavar="ID", help="One trace, from the FILES or else from the API.")
@click.option("--budgets", "budgets_path", type=INPUT_FILE, help="With FILES: name the stage that ran over.")
@click.option("--interaction", metavar="NAME", help="Whose stages to use. [default: the first that matches]")
@click.option("--all", "show_all", is_flag=True, help=f"Show every span, not the {MAX_ROWS} longest.")
@json_option
@api_options
def command(
    files: tuple[Path, ...],
    trace_id: str | None,
    budgets_path: Path | None,
    interaction: str | None,
    show_all: bool,
    as_json: bool,
    api: Api,
) -> None:
    """Show the waterfall and critical path of each trace in FILES, or of one stored trace."""
    wanted = (trace_id or "").strip().lower().removeprefix("0x").replace("-", "")
    if files:
        views = _from_files(files, wanted, budgets_path, interaction)
    elif not wanted:
        raise click.UsageError("Give trace files, or --id for a stored trace.")
    elif budgets_path:
        raise click.UsageError(
            "--budgets goes with trace files: a stored trace is judged by the server's budgets."
        )
    else:
        with closing(api.connect()) as client:
            views = [client.trace(wanted.zfill(32), interaction)]
    if as_json:
        print_json(Traces(traces=views))
    else:
        console = results()
        for position, view in enumerate(views):
            console.line(min(position, 1))
            print_trace(console, view, None if show_all else MAX_ROWS)
    for view in views:
        for message in view.warnings:
            warn(f"{view.trace_id}: {message}")


def _from_files(
    files: tuple[Path, ...], trace_id: str, budgets_path: Path | None, interaction: str | None
) -> list[TraceView]:
    from tailspan_budgets.analysis.trace_view import trace_views
    from tailspan_collector.formats import read_spans

    budget = load_budget(budgets_path).budget if budgets_path else None
    spans = read_spans(files)
    if trace_id:
        spans = [span for span in spans if span.trace_id.lstrip("0") == trace_id.lstrip("0")]
        if not spans:
            raise NotFoundError(
                f"The files hold no trace {trace_id[:64]}. Leave out --id to see those they do."
            )
    return trace_views(spans, budget, interaction)
