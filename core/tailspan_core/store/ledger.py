"""Runs the migrations that the ledger does not list yet."""

import importlib
import pkgutil
from collections.abc import Callable, Sequence
from typing import NamedTuple

from tailspan_core.errors import ConfigError
from tailspan_core.store import migrations
from tailspan_core.store.connection import Store
from tailspan_core.store.layout import Layout


class Migration(NamedTuple):
    number: int
    name: str
    statements: Callable[[Layout], list[str]]


def known_migrations() -> list[Migration]:
    found = []
    for module in pkgutil.iter_modules(migrations.__path__):
        number, _, name = module.name.removeprefix("m").partition("_")
        statements = importlib.import_module(f"{migrations.__name__}.{module.name}").statements
        found.append(Migration(int(number), name, statements))
    return sorted(found)


def ledger_statements(layout: Layout) -> list[str]:
    columns = "Number UInt32, Name String, Applied DateTime('UTC') DEFAULT now()"
    return layout.create_table("migrations", columns, engine="ReplacingMergeTree", order_by="Number")


def migrate(store: Store, known: Sequence[Migration]) -> None:
    """Processes that start together may each run a migration, which does no harm."""
    store.create_database()
    applied = _applied(store)
    refuse_newer(f"The database {store.layout.database}", max(applied, default=0), known)
    for migration in known:
        if migration.number not in applied:
            for statement in migration.statements(store.layout):
                store.command(statement)
            store.insert("migrations", [(migration.number, migration.name)], ["Number", "Name"])


def refuse_newer(what: str, version: int, known: Sequence[Migration]) -> None:
    if version > known[-1].number:
        raise ConfigError(
            f"{what} was written by a newer Tailspan: its schema is version {version}, and this release "
            f"knows up to {known[-1].number}. Nothing was changed. Upgrade Tailspan, or restore a backup."
        )


def _applied(store: Store) -> set[int]:
    listed = "SELECT 1 FROM system.tables WHERE database = currentDatabase() AND name = 'migrations'"
    if not store.query(listed):
        for statement in ledger_statements(store.layout):
            store.command(statement)
    return {number for (number,) in store.query("SELECT Number FROM migrations")}
