"""A real, migrated store for a test: the fixture `store`, or `with fresh_store() as store`.

chDB admits one folder a process, so each store is a database of its own in a folder that they share. With
TAILSPAN_TEST_CLICKHOUSE_URL set, it is a database on that server instead.
"""

import atexit
import os
import shutil
import tempfile
import uuid
from contextlib import closing, contextmanager
from functools import cache, partial
from pathlib import Path

import pytest

from tailspan_core.store import Store
from tailspan_core.store.engines import connect_embedded, connect_server
from tailspan_core.store.layout import Layout
from tailspan_core.store.ledger import known_migrations, migrate


@cache
def _shared_folder():
    folder = Path(tempfile.mkdtemp(prefix="tailspan-test-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@contextmanager
def fresh_store(url=None, migrations=None):
    url = url or os.environ.get("TAILSPAN_TEST_CLICKHOUSE_URL")
    connect = partial(connect_server, url) if url else partial(connect_embedded, _shared_folder())
    layout = Layout(f"test_{uuid.uuid4().hex}")
    with closing(connect()) as keeper, closing(Store(connect, layout, embedded=not url)) as opened:
        migrate(opened, migrations or known_migrations())
        try:
            yield opened
        finally:
            keeper.command(f"DROP DATABASE {layout.database} SYNC")


@pytest.fixture
def store():
    with fresh_store() as opened:
        yield opened


def span_count(store):
    """Each (trace id, span id) counts once."""
    return store.query("SELECT count() FROM spans FINAL")[0][0]


def schema_of(store):
    """Each table's definition, without its database's name."""
    tables = store.query(
        "SELECT name, create_table_query FROM system.tables WHERE database = currentDatabase()"
    )
    return {name: sql.replace(f"{store.layout.database}.", "") for name, sql in tables}
