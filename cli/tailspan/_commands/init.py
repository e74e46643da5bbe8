"""`tailspan init`."""

from importlib.resources import files
from pathlib import Path

import click

from tailspan_core.errors import InputError

_FILES = ("tailspan.yaml", "budgets.yaml")


@click.command("init")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
def command(folder: Path) -> None:
    """Write a commented tailspan.yaml and budgets.yaml into FOLDER. It never overwrites a file."""
    missing = [name for name in _FILES if not (folder / name).exists()]
    if not missing:
        raise InputError(f"{' and '.join(_FILES)} already exist in {folder.absolute()}. Nothing was changed.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in missing:
            (folder / name).write_bytes((files("tailspan") / "_templates" / name).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None
    for name in _FILES:
        click.echo(f"{'Wrote' if name in missing else 'Kept'} {folder / name}")
    where = "" if folder == Path() else f" -c {folder / _FILES[0]}"
    click.echo(f"Name your provider under gateway.upstreams, then run: tailspan serve{where}")
