"""`tailspan cache replay|status|purge|wrong`."""

import math
import random
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import httpx
from pydantic import ValidationError
from rich import box
from rich.table import Column as TableColumn
from rich.table import Table

from tailspan._commands._options import INPUT_FILE, Api, api_options, checked_url, config_option, json_option
from tailspan._tables import QUERY_TITLES, Column, read_columns
from tailspan._terminal import print_json, printable, results, warn
from tailspan_core.config import load_config
from tailspan_core.config.cache import CacheRules
from tailspan_core.errors import InputError, UnavailableError
from tailspan_core.records.cache import Purged
from tailspan_core.yaml_files import describe

if TYPE_CHECKING:
    from tailspan._replay.score import ReplayResult

_ANSWER_TITLES = ("response", "reply", "completion", "output", "label", "category", "intent")


def _choice(*names: str) -> click.Choice[str]:
    return click.Choice(names, case_sensitive=False)


@click.group()
def command() -> None:
    """Replay a query log through the cache, and look after a running one."""


@command.command()
@click.argument("file", type=INPUT_FILE)
@click.option("--mode", type=_choice("exact", "strict", "learned"), default="learned", show_default=True)
@click.option("--max-wrong", default="2%", show_default=True, help="The budget, as a share of all requests.")
@click.option(
    "--judge",
    type=_choice("equal", "model"),
    default="equal",
    show_default=True,
    help="Two answers are the same if their cells are equal, or if the gateway's judge says so.",
)
@click.option("--threshold", default="0.95", show_default=True, help="The cosine to start from.")
@click.option("--floor", metavar="COSINE", help="The lowest threshold for the tuner. [default: --threshold]")
@click.option("--tuner", type=_choice("auto", "off"), default="auto", show_default=True)
@click.option("--expire-after", type=click.IntRange(1), metavar="N", help="Keep an answer for N requests.")
@click.option("--shuffle", type=int, metavar="SEED", help="Shuffle the rows first.")
@click.option("--text-column", metavar="NAME", help="The column of questions. [default: text]")
@click.option("--answer-column", metavar="NAME", help="The column of answers. [default: answer]")
@click.option("--label-column", metavar="NAME", help="Score hits by this column, which the cache never sees.")
@config_option
@json_option
def replay(
    file: Path,
    judge: str,
    expire_after: int | None,
    shuffle: int | None,
    text_column: str | None,
    answer_column: str | None,
    label_column: str | None,
    config_path: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Show what the cache would do with FILE, a CSV of `text,answer` rows."""
    rules = _rules(settings)
    columns = [
        Column("text", "--text-column", text_column, QUERY_TITLES),
        Column("answer", "--answer-column", answer_column, _ANSWER_TITLES),
        *([Column("label", "--label-column", label_column)] if label_column else []),
    ]
    table = read_columns(file, columns)
    if shuffle is not None:
        random.Random(shuffle).shuffle(table)

    from tailspan._replay.log import prepare
    from tailspan._replay.score import replay_log
    from tailspan_budgets.analysis.tuning.evidence import Goal
    from tailspan_gateway.routing.encoder import load_encoder

    gateway, by_model = load_config(config_path).gateway, judge == "model"
    encoder = load_encoder(gateway.encoder) if rules.is_semantic or by_model else None
    rows = prepare(
        [(row[0], row[1]) for row in table], encoder, by_model=by_model, by_meaning=rules.is_semantic
    )
    truths = None if by_model and not label_column else [row[-1] for row in table]
    result = replay_log(rows, truths, Goal(rules, gateway.cache.tuning), expire_after or math.inf)
    if result.exact.wrong_rate > rules.max_wrong / 2 and not by_model:
        warn("Many identical questions have different answers. If they are only reworded, use --judge model.")
    if as_json:
        print_json(result)
    else:
        _print_replay(result)


@command.command()
@api_options
@json_option
def status(api: Api, as_json: bool) -> None:
    """Show each interaction's policy, and what the tuner recommends."""
    tunings = api.connect().cache_tunings()
    if as_json:
        print_json(tunings)
        return
    lines = []
    for each in tunings.interactions:
        lines.append(
            f"{each.interaction} ({each.mode}, tuner {each.tuner}, revision {each.revision}): {each.summary}"
        )
        if better := each.recommendation:
            lines.append(f"  Recommended: {better.policy.describe()}. {better.reason}")
    for line in lines or ["No interaction has a cache in strict or learned mode."]:
        results().print(printable(line), soft_wrap=True)


@command.command()
@click.argument("trace_id")
@api_options
def wrong(trace_id: str, api: Api) -> None:
    """Report that the trace TRACE_ID got a wrong answer from the cache."""
    try:
        receipt = api.connect().report_wrong_hit(trace_id.strip())
    except ValidationError:
        raise InputError("A trace id is 32 hex digits, as in the X-Tailspan-Trace-Id header.") from None
    results().print(
        f"Counted against {printable(receipt.interaction)}. Gateways withdraw the answer shortly."
    )


@command.command()
@click.option("--tenant", metavar="NAME")
@click.option("--interaction", metavar="NAME")
@click.option("--version", metavar="NAME", help="A cache version.")
@click.option("--all", "everything", is_flag=True, help="Purge every answer.")
@click.option("--gateway", metavar="URL", help="The gateway's address. [default: from the configuration]")
@click.option("--key", envvar="TAILSPAN_KEY", show_envvar=True, help="The purge token, or an admin's key.")
@config_option
def purge(
    everything: bool, gateway: str | None, key: str | None, config_path: Path | None, **labels: str
) -> None:
    """Remove the answers that match all of --tenant, --interaction and --version."""
    wanted = {name: value for name, value in labels.items() if value is not None}
    if everything == bool(wanted):
        raise click.UsageError("Give --tenant, --interaction or --version, or else --all.")
    if gateway is None:
        settings = load_config(config_path).gateway
        gateway, token = settings.base_url, settings.cache.purge_token
        key = key or (token.get_secret_value() if token else None)
    headers = {b"Authorization": f"Bearer {key.strip()}".encode()} if key else {}
    try:
        reply = httpx.delete(
            f"{checked_url(gateway, '--gateway')}/v1/cache", params=wanted, headers=headers, timeout=60
        )
        if not reply.is_success:
            raise InputError(f"The gateway refused the purge: {reply.json()['error']['message']}")
        purged = Purged.model_validate_json(reply.content)
    except (httpx.HTTPError, ValueError, LookupError, TypeError) as error:
        raise UnavailableError(
            f"No gateway answered ({type(error).__name__}). Is `tailspan serve` running?"
        ) from None
    where = "every gateway" if purged.shared else "this gateway process alone"
    results().print(f"Answers removed: {purged.removed:,}, from {where}.")


def _rules(settings: dict[str, Any]) -> CacheRules:
    try:
        return CacheRules.model_validate(settings)
    except ValidationError as error:
        name, _, problem = describe(error.errors()[0]).partition(": ")
        raise click.BadParameter(problem, param_hint=f"--{name.replace('_', '-')}") from None


def _print_replay(result: "ReplayResult") -> None:
    console = results()
    console.print(
        f"In {result.mode} mode, {result.hit_rate:.1%} of {result.requests:,} requests are hits and "
        f"{result.wrong_rate:.2%} get a wrong answer, against a budget of {100 * result.max_wrong:g}%.",
        soft_wrap=True,
    )
    if not result.thresholds:
        return
    table = Table(
        "Policy", *(TableColumn(title, justify="right") for title in ("Hits", "Wrong")), box=box.SIMPLE
    )
    lines = [("exact", result.exact), *((f"strict at {at.threshold:.2f}", at) for at in result.thresholds)]
    for name, rates in (*lines, (f"{result.mode}, as replayed", result)):
        table.add_row(name, f"{rates.hit_rate:.1%}", f"{rates.wrong_rate:.2%}")
    console.print(table)
    console.print(
        f"Shadow checks: {result.shadow_checks:,}. Revisions: {result.revisions}, of which rollbacks: "
        f"{result.rollbacks}. Last policy: {result.policy}.",
        soft_wrap=True,
    )
