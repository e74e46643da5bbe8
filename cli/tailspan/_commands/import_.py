"""`tailspan import`: trace files into a running collector."""

import time
from collections import Counter
from pathlib import Path

import click
import httpx
from rich.progress import Progress

from tailspan._commands._options import INPUT_FILE, checked_url, config_option, token_option
from tailspan._terminal import notices, warn
from tailspan_collector.formats import read_spans
from tailspan_collector.sender import Sender
from tailspan_collector.shifting import shifted
from tailspan_core.config import load_config
from tailspan_core.conventions import has_valid_times
from tailspan_core.errors import InputError, TailspanError
from tailspan_core.spans import NS_PER_S, Span
from tailspan_core.windows import DEFAULT_LENGTH, format_instant, from_ns
from tailspan_core.wording import counted

_TIMEOUT = httpx.Timeout(60, connect=5)
_MAX_WARNINGS = 5


@click.command("import")
@click.argument("files", nargs=-1, required=True, type=INPUT_FILE)
@config_option
@click.option(
    "--collector",
    "url",
    metavar="URL",
    envvar="TAILSPAN_COLLECTOR_URL",
    show_envvar=True,
    help="The collector's HTTP address. [default: from the configuration]",
)
@token_option
@click.option(
    "--shift-to-now", is_flag=True, help="Send a copy whose newest span ends now, under new trace ids."
)
def command(
    files: tuple[Path, ...], config_path: Path | None, url: str | None, token: str | None, shift_to_now: bool
) -> None:
    """Send trace files to a running collector.

    It reads OTLP (JSON, JSON lines, protobuf), Jaeger JSON, Zipkin v2 JSON and Tempo exports, plain or
    gzipped. Nothing is sent unless every file can be read. A span that is sent twice counts once.
    """
    if url:
        url = checked_url(url, "--collector")
    else:
        config = load_config(config_path)
        url, token = config.collector.base_url, token or config.access.ingest_token

    spans = read_spans(files)
    if shift_to_now:
        spans = _ending_now(spans)
    headers = {b"Authorization": f"Bearer {token.strip()}".encode()} if token else {}
    with httpx.Client(headers=headers, timeout=_TIMEOUT) as client:
        rejected = _send(Sender(client, url), spans)

    traces = len({span.trace_id for span in spans})
    click.echo(f"Imported {counted(len(spans) - rejected, 'span')} of {counted(traces, 'trace')}.")
    if rejected < len(spans):
        _say_where_to_look(spans)
    if rejected:
        raise InputError(
            f"The collector refused {rejected:,} of {len(spans):,} spans, for the reasons above."
        )


def _ending_now(spans: list[Span]) -> list[Span]:
    now_ns = time.time_ns()
    newest_ns = max((span.end_ns for span in spans if has_valid_times(span)), default=now_ns)
    return [shifted(span, now_ns - newest_ns) for span in spans]


def _send(sender: Sender, spans: list[Span]) -> int:
    """Returns how many spans the collector refused."""
    sent = rejected = 0
    messages: Counter[str] = Counter()
    console = notices()
    try:
        with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
            task = progress.add_task("Sending spans", total=len(spans))
            for receipt in sender.send(spans):
                sent, rejected = sent + receipt.sent, rejected + receipt.rejected
                messages.update([receipt.message] if receipt.message else [])
                progress.advance(task, receipt.sent)
    except TailspanError:
        if sent:
            warn(f"Stopped after {sent:,} of {len(spans):,} spans. Import again: repeats count once.")
        raise
    finally:
        for message, batches in messages.most_common(_MAX_WARNINGS):
            warn(message if batches == 1 else f"{message} (in each of {batches} batches)")
    return rejected


def _say_where_to_look(spans: list[Span]) -> None:
    """Reports look at the last hour unless told, so an old file would seem to have vanished."""
    starts_ns = [span.start_ns for span in spans if has_valid_times(span)]
    if invalid := len(spans) - len(starts_ns):
        warn(f"Reports will count, but not time, {counted(invalid, 'span')} with no valid start and end.")
    now = from_ns(time.time_ns())
    if not starts_ns or now - DEFAULT_LENGTH <= from_ns(min(starts_ns)) <= from_ns(max(starts_ns)) <= now:
        return
    first = format_instant(from_ns(min(starts_ns) // NS_PER_S * NS_PER_S))
    last = format_instant(from_ns((max(starts_ns) // NS_PER_S + 1) * NS_PER_S))
    notices().print(
        "These spans lie outside the last hour. However old, they are kept: retention counts from today.\n"
        f"See them with `tailspan report --from {first} --to {last}`, or import again with --shift-to-now.",
        soft_wrap=True,
    )
