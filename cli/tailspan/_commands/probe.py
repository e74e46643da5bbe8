"""`tailspan probe`."""

import asyncio
from datetime import timedelta
from pathlib import Path

import click
from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Column as TableColumn
from rich.table import Table

from tailspan._commands._options import INPUT_FILE, config_option, json_option
from tailspan._tables import QUERY_TITLES, Column, read_columns, read_text
from tailspan._terminal import notices, print_json, printable, results, warn
from tailspan_core.config import load_config
from tailspan_core.config.gateway import GatewayConfig
from tailspan_core.durations import parse_duration
from tailspan_core.errors import ConfigError, InputError
from tailspan_core.sections import did_you_mean
from tailspan_gateway.probe.findings import MIN_SAMPLES_FOR_HEDGING, Findings, Percentiles, findings_of
from tailspan_gateway.probe.sampling import TargetName, Workload, conversational_targets, sample_targets

_STOCK_PROMPTS = (
    "Explain in one paragraph why the sky is blue.",
    "Write a polite reply to a customer whose order is a week late.",
    "List five ways to speed up a slow database query.",
)
_REQUESTS_FOR_P99 = 100


@click.command(context_settings={"show_default": True})
@click.argument("file", type=INPUT_FILE, required=False)
@click.option("-p", "--prompt", "prompts", multiple=True, help="A prompt to send. May be repeated.")
@click.option("--text-column", metavar="NAME", help="The CSV's column of prompts. [default: text]")
@click.option("--system", help="A system prompt to send with each.")
@click.option("-m", "--model", "models", multiple=True, help="Only this model's targets. May be repeated.")
@click.option("-n", "--requests", type=click.IntRange(1, 100_000), default=30, help="For each target.")
@click.option("--concurrency", type=click.IntRange(1, 256), default=2, help="Requests in flight, in all.")
@click.option("--max-tokens", type=click.IntRange(1, 10**6), default=128, help="The cap on each answer.")
@click.option("--timeout", metavar="DURATION", default="60s", help="For each request.")
@config_option
@json_option
def command(
    file: Path | None,
    prompts: tuple[str, ...],
    text_column: str | None,
    system: str | None,
    models: tuple[str, ...],
    requests: int,
    concurrency: int,
    max_tokens: int,
    timeout: str,
    config_path: Path | None,
    as_json: bool,
) -> None:
    """Time each target in tailspan.yaml. The calls are real, and the providers will bill them.

    FILE is a CSV with a `text` column, or a .txt file with one prompt a line.
    """
    config = load_config(config_path).gateway
    targets = _targets(config, models)
    texts = [*prompts, *(_read_prompts(file, text_column) if file else ())]
    if not texts:
        warn("No prompts were given, so three short ones are used. Give your own with FILE or --prompt.")
    workload = Workload(texts or _STOCK_PROMPTS, system, requests, concurrency, max_tokens, _timeout(timeout))
    names = list(dict.fromkeys(name for listed in targets.values() for name in listed))
    console = notices()
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Probing", total=requests * len(names))
        samples = asyncio.run(sample_targets(config, names, workload, lambda: progress.advance(task)))
    findings = findings_of(targets, samples)
    if requests < _REQUESTS_FOR_P99:
        warn(
            f"With under {_REQUESTS_FOR_P99} requests, p99 is the slowest one. Raise --requests to see more."
        )
    if as_json:
        print_json(findings)
    else:
        _print_targets(results(), findings)
        _print_hedging(results(), findings)


def _targets(config: GatewayConfig, wanted: tuple[str, ...]) -> dict[str, list[TargetName]]:
    targets = conversational_targets(config)
    if not targets:
        raise ConfigError(
            "There is nothing to probe: add gateway.upstreams and gateway.models to tailspan.yaml."
        )
    for name in wanted:
        if name not in targets:
            raise InputError(f"No model with targets is named {name!r}{did_you_mean(name, targets)}")
    return {name: targets[name] for name in wanted or targets}


def _read_prompts(file: Path, text_column: str | None) -> list[str]:
    if file.suffix.lower() != ".txt":
        return [
            row[0] for row in read_columns(file, [Column("text", "--text-column", text_column, QUERY_TITLES)])
        ]
    if lines := [line.strip() for line in read_text(file).splitlines() if line.strip()]:
        return lines
    raise InputError(f"{file} is empty: write one prompt a line.")


def _timeout(text: str) -> timedelta:
    try:
        if timeout := parse_duration(text):
            return timeout
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--timeout") from None
    raise click.BadParameter("it must be above zero", param_hint="--timeout")


def _print_targets(console: Console, findings: Findings) -> None:
    titles = ("TTFT p50", "p95", "p99", "Total p50", "p95", "p99", "Tokens/s", "Errors")
    table = Table(
        TableColumn("Target", overflow="fold"),
        *(TableColumn(title, justify="right") for title in titles),
        title="Times in ms",
        title_justify="left",
        box=box.SIMPLE_HEAD,
    )
    notes = []
    for target in findings.targets:
        name = printable(f"{target.upstream}/{target.model}")
        speed = "–" if target.tokens_per_second is None else f"{target.tokens_per_second:,.1f}"
        errors = f"{sum(kind.count for kind in target.errors)}/{target.requests}"
        table.add_row(name, *_cells(target.ttft), *_cells(target.total), speed, errors)
        notes += [f"{name}: {kind.count} × {kind.code}: {printable(kind.example)}" for kind in target.errors]
    console.print(table)
    for note in notes:
        console.print(note, style="red", soft_wrap=True)


def _cells(figures: Percentiles | None) -> list[str]:
    return [f"{ms:,.0f}" for ms in (figures.p50_ms, figures.p95_ms, figures.p99_ms)] if figures else ["–"] * 3


def _print_hedging(console: Console, findings: Findings) -> None:
    if not findings.hedging:
        console.print(
            f"An estimate of hedging needs {MIN_SAMPLES_FOR_HEDGING} first tokens from each target."
        )
    for hedge in findings.hedging:
        verdict = (
            "That pays: set `hedge: auto`."
            if hedge.pays
            else "`hedge: auto` would not hedge on these samples."
        )
        text = (
            f"{hedge.model}: hedging to {hedge.second} after {hedge.delay_ms:,.0f} ms (p75) "
            f"would take TTFT p99 from {hedge.ttft_p99_ms:,.0f} to {hedge.hedged_ttft_p99_ms:,.0f} ms, "
            f"for {hedge.extra_calls:.0%} more calls. {verdict}"
        )
        console.print(printable(text), soft_wrap=True)
