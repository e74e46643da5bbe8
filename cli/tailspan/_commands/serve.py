"""`tailspan serve`."""

from pathlib import Path

import click

from tailspan._commands._options import config_option
from tailspan._supervisor import SERVICES, Supervisor, stop_signal
from tailspan_core.config import load_config
from tailspan_core.sections import did_you_mean


def _parse_services(_context: click.Context, _option: click.Parameter, text: str) -> list[str]:
    asked = text.lower().replace(",", " ").split()
    for name in asked or [""]:
        if name not in SERVICES:
            raise click.BadParameter(f"{name!r} is not a service{did_you_mean(name, list(SERVICES))}")
    return [service for service in SERVICES if service in asked]


@click.command("serve")
@config_option
@click.option(
    "--only",
    "services",
    default=",".join(SERVICES),
    show_default=True,
    metavar="SERVICES",
    callback=_parse_services,
    help="The services to run, with commas between them.",
)
def command(config_path: Path | None, services: list[str]) -> None:
    """Run the gateway, collector, API and dashboard until Ctrl-C or SIGTERM."""
    config = load_config(config_path)
    with stop_signal() as stop, Supervisor(config, config_path, services) as supervisor:
        supervisor.wait_until_up(stop)
        if not stop.is_set():
            click.secho("Tailspan is running. Ctrl-C stops it.", bold=True, err=True)
            click.echo(supervisor.directory(), err=True)
        supervisor.watch(stop)
