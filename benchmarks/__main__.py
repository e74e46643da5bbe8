"""Runs the benchmarks one after another, each in a process of its own."""

import os
import platform
import subprocess
import sys

import click

NAMES = (
    "gateway",
    "hedging",
    "flood",
    "features",
    "cache_lookup",
    "ingest",
    "report",
    "soak",
    "cache_replay",
    "classifier",
    "localisation",
)
NEED_DATA = ("cache_replay", "classifier", "localisation")


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
@click.option("--quick", is_flag=True, help="Shows that they run. The figures mean little.")
def main(names: tuple[str, ...], quick: bool) -> None:
    click.echo(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    failed = []
    for name in names or NAMES:
        click.secho(f"\n== {name}", bold=True)
        if name in NEED_DATA and not os.environ.get("TAILSPAN_TEST_DATA"):
            click.echo("Skipped: TAILSPAN_TEST_DATA is not set.")
        elif subprocess.call([sys.executable, "-m", f"benchmarks.{name}", *["--quick"] * quick]):
            failed.append(name)
    if failed:
        raise click.ClickException(f"These failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
