"""`tailspan report`: percentiles against budgets, and who overran."""

from contextlib import closing
from pathlib import Path

import click

from tailspan._commands._options import INPUT_FILE, Api, Period, api_options, json_option, period_options
from tailspan._report_view import print_report
from tailspan._terminal import print_json, results, warn
from tailspan_core.budget import Budget
from tailspan_core.budget_files import load_budget
from tailspan_core.dimensions import parse_filters
from tailspan_core.errors import InputError
from tailspan_core.records.report import Report
from tailspan_core.sections import did_you_mean

_PASSING = ("ok", "no_target")


@click.command("report")
@click.argument("files", nargs=-1, type=INPUT_FILE)
@click.option(
    "--budgets", "budgets_path", type=INPUT_FILE, help="The budgets to judge by. [default: the server's]"
)
@period_options
@click.option("--interaction", metavar="NAME", help="Report on this interaction alone.")
@click.option(
    "--where", "filters", metavar="KEY=VALUE", multiple=True, help="Only requests with this attribute."
)
@click.option(
    "--group-by",
    metavar="KEY",
    multiple=True,
    help="Split the percentiles by region, model, version, tenant, cache, prompt_size or any attribute.",
)
@click.option("--check", is_flag=True, help="Exit with 1 unless every status is ok or no_target.")
@json_option
@api_options
def command(
    files: tuple[Path, ...],
    budgets_path: Path | None,
    period: Period,
    interaction: str | None,
    filters: tuple[str, ...],
    group_by: tuple[str, ...],
    check: bool,
    as_json: bool,
    api: Api,
) -> None:
    """Show percentiles against budgets, and who overran.

    With trace FILES it needs no server, and without --budgets it shows where each entry span's tail goes.
    With no FILES it asks the API.
    """
    budget = load_budget(budgets_path).budget if budgets_path else None
    where = parse_filters(filters)
    keys = list(dict.fromkeys(key.strip() for text in group_by for key in text.split(",") if key.strip()))
    if files:
        report = _from_files(files, budget, period, where, keys)
    else:
        report = _from_server(api, budget, period, interaction, where, keys)
    if interaction is not None:
        _keep_only(report, interaction)
    if as_json:
        print_json(report)
    else:
        print_report(results(), report)
    for message in (
        *(f"{each.name}: {text}" for each in report.interactions for text in each.warnings),
        *report.warnings,
    ):
        warn(message)
    statuses = (part.status for each in report.interactions for part in each.objectives.values())
    if check and any(status not in _PASSING for status in statuses):
        raise SystemExit(1)


def _from_files(
    files: tuple[Path, ...], budget: Budget | None, period: Period, where: dict[str, str], keys: list[str]
) -> Report:
    from tailspan_budgets.analysis.report import build_report
    from tailspan_collector.formats import read_spans

    window = period.window() if period.given else None
    return build_report(read_spans(files), budget, window=window, where=where, group_by=keys)


def _from_server(
    api: Api,
    budget: Budget | None,
    period: Period,
    interaction: str | None,
    where: dict[str, str],
    keys: list[str],
) -> Report:
    if budget is not None and (where or keys):
        raise click.UsageError("--where and --group-by go with trace files or with the server's own budgets.")
    with closing(api.connect()) as client:
        window = period.window()
        if budget is None:
            return client.report(window, interaction, where, keys)
        # A preview covers only the interactions that differ from the server's.
        report = client.report(window)
        changed = client.preview_budgets(budget, window).after.interactions
    judged = {each.name: each for each in (*report.interactions, *changed) if budget.interaction(each.name)}
    report.interactions = sorted(judged.values(), key=lambda each: each.worst.urgency, reverse=True)
    return report


def _keep_only(report: Report, name: str) -> None:
    known = [each.name for each in report.interactions]
    if name not in known:
        raise InputError(f"There is no interaction {name!r}{did_you_mean(name, known) or '.'}")
    report.interactions = [each for each in report.interactions if each.name == name]
