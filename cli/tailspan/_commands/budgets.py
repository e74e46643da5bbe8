"""`tailspan budgets`: budgets as code."""

from contextlib import closing
from pathlib import Path

import click

from tailspan._budgets_view import print_diff, print_preview, print_revision, print_saved
from tailspan._commands._options import (
    INPUT_FILE,
    Api,
    Period,
    api_options,
    json_option,
    period_options,
)
from tailspan._terminal import notices, print_json, printable, results
from tailspan_core.budget_files import dump_budget, load_budget
from tailspan_core.errors import ConflictError, InputError
from tailspan_core.wording import counted

_reason_option = click.option("-m", "--reason", help="Why, for the history.")
_author_option = click.option(
    "--author",
    envvar=["TAILSPAN_AUTHOR", "USER"],
    help="Who, for the history. With a token, it is always the token's name. [default: $USER]",
)
_output_option = click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write to this file."
)


@click.group()
def command() -> None:
    """Check, suggest, apply, export and revert budgets."""


@command.command()
@click.argument("files", nargs=-1, type=click.Path(path_type=Path))
def check(files: tuple[Path, ...]) -> None:
    """Check budget files (./budgets.yaml if none is named). It needs no server."""
    problems = []
    for path in files or (Path("budgets.yaml"),):
        try:
            interactions = load_budget(path).budget.interactions
        except InputError as error:
            problems.append(str(error))
        else:
            stages = sum(len(interaction.stages) for interaction in interactions)
            counts = f"{counted(len(interactions), 'interaction')}, {counted(stages, 'stage')}"
            click.echo(f"{printable(str(path))}: ok ({counts})")
    if problems:
        raise InputError("\n".join(problems))


@command.command()
@click.argument("files", nargs=-1, type=INPUT_FILE)
@period_options
@_output_option
@api_options
def suggest(files: tuple[Path, ...], period: Period, output: Path | None, api: Api) -> None:
    """Draft budgets from trace files, or else from the traffic that the API holds."""
    if files:
        from tailspan_budgets.analysis import suggestion
        from tailspan_collector.formats import read_spans

        spans = read_spans(files)
        if period.given:
            window = period.window()
            started = {span.trace_id for span in spans if window.start_ns <= span.start_ns < window.end_ns}
            spans = [span for span in spans if span.trace_id in started]
        budget = suggestion.suggest(spans)
    else:
        with closing(api.connect()) as client:
            budget = client.suggest_budgets(period.window())
    _write("# Drafted from traffic. Check the targets and name the owners.\n" + dump_budget(budget), output)


@command.command()
@click.argument("file", type=INPUT_FILE)
@_reason_option
@_author_option
@click.option("--force", is_flag=True, help="Ignore the file's `revision:`, and replace any later edit.")
@click.option("--dry-run", is_flag=True, help="Show the diff and its effect on recent traffic; save nothing.")
@period_options
@api_options
def apply(
    file: Path, reason: str | None, author: str | None, force: bool, dry_run: bool, period: Period, api: Api
) -> None:
    """Save a file as the next revision. If it has a `revision:`, that must be the current one."""
    budget, exported_from = load_budget(file)
    with closing(api.connect()) as client:
        base = client.budgets().revision if force or exported_from is None else exported_from
        if dry_run:
            preview = client.preview_budgets(budget, period.window())
            print_diff(results(), preview.diff)
            print_preview(results(), preview)
            if preview.revision != base:
                raise ConflictError(
                    f"{file} is stale: it is from revision {base}, and the current one is {preview.revision}."
                )
            return
        try:
            saved = client.save_budgets(budget, base, reason or f"Applied {file.name}", author)
        except ConflictError as error:
            raise ConflictError(f"{error} `tailspan budgets export` gives it.") from None
    print_saved(results(), saved)
    if exported_from not in (None, saved.revision):
        notices().print(
            f"Before editing {printable(file.name)} again, set its `revision:` to {saved.revision}."
        )


@command.command()
@click.option(
    "--revision", type=click.IntRange(min=0), help="An earlier revision. [default: the current one]"
)
@_output_option
@api_options
def export(revision: int | None, output: Path | None, api: Api) -> None:
    """Print the budgets as YAML, with the `revision:` that `apply` holds against the current one."""
    with closing(api.connect()) as client:
        budgets = client.budgets(revision)
    _write(dump_budget(budgets.budget, budgets.revision), output)


@command.command()
@click.option("-n", "--limit", type=click.IntRange(min=1), default=20, show_default=True, help="How many.")
@click.option("--before", type=click.IntRange(min=1), metavar="REVISION", help="Only earlier revisions.")
@click.option("--diff/--no-diff", "with_diff", default=True, help="Show what each one changed.")
@json_option
@api_options
def history(limit: int, before: int | None, with_diff: bool, as_json: bool, api: Api) -> None:
    """List the revisions, newest first, with author, reason and diff."""
    with closing(api.connect()) as client:
        found = client.budget_history(limit, before)
    if as_json:
        print_json(found)
        return
    if not found.revisions:
        notices().print("There are no revisions yet. `tailspan budgets apply FILE` makes the first.")
    for revision in found.revisions:
        print_revision(results(), revision, with_diff)


@command.command()
@click.argument("revision", type=click.IntRange(min=0), required=False)
@_reason_option
@_author_option
@api_options
def revert(revision: int | None, reason: str | None, author: str | None, api: Api) -> None:
    """Bring back the budgets of REVISION as a new revision. Without it, undo the last change."""
    with closing(api.connect()) as client:
        current = client.budgets().revision
        if revision is None and current < 2:
            raise InputError("There is no earlier revision to go back to. `revert 0` removes every budget.")
        to = current - 1 if revision is None else revision
        print_saved(
            results(), client.revert_budgets(to, current, reason or f"Reverted to revision {to}", author)
        )


def _write(text: str, output: Path | None) -> None:
    if output is None:
        click.echo(text.encode(), nl=False)
        return
    try:
        output.write_bytes(text.encode())
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error.strerror}.") from None
