"""`tailspan demo`."""

from pathlib import Path

import click

from tailspan._commands._options import INPUT_FILE, token_option


def _seconds(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    from tailspan_core.durations import parse_duration

    if text is None:
        return None
    try:
        seconds = parse_duration(f"{text}s" if text[-1:].isdigit() else text).total_seconds()
    except ValueError as error:
        raise click.BadParameter(str(error)) from None
    if not seconds:
        raise click.BadParameter("it must be above zero")
    return seconds


@click.command("demo")
@click.option(
    "--duration",
    "length_s",
    metavar="DURATION",
    callback=_seconds,
    help="End with the report after this long, such as 90s or 3m. [default: until Ctrl-C]",
)
@click.option("--free-ports", is_flag=True, help="Listen on any free ports, not on the usual ones.")
@click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep the data here. [default: a temporary folder]",
)
@click.option(
    "--attach",
    type=INPUT_FILE,
    help="The configuration of a running Tailspan. Only a gateway is started, and it sends its spans there.",
)
@token_option
def command(
    length_s: float | None, free_ports: bool, data_dir: Path | None, attach: Path | None, token: str | None
) -> None:
    """Run everything with a simulated provider, traffic and an incident. It needs no key and no config."""
    from tailspan._demo.run import Options, run_demo
    from tailspan_core.config import load_config

    run_demo(Options(length_s, free_ports, data_dir, load_config(attach) if attach else None, token))
