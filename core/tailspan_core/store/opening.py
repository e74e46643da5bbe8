"""From the configuration to a store that is ready for use."""

from contextlib import ExitStack
from functools import partial

from tailspan_core.config.storage import StorageSettings
from tailspan_core.store.connection import Store
from tailspan_core.store.engines import DEFAULT_DATABASE, connect_embedded, connect_server, database_of
from tailspan_core.store.folder import claim_folder
from tailspan_core.store.layout import Layout
from tailspan_core.store.ledger import known_migrations, migrate
from tailspan_core.store.retention import apply_retention


def open_store(config: StorageSettings) -> Store:
    """Migrates the schema and sets the retention. The caller closes the store."""
    known = known_migrations()
    with ExitStack() as on_failure:
        if config.clickhouse_url is None:
            folder = on_failure.enter_context(claim_folder(config.data_dir, known))
            store = Store(partial(connect_embedded, folder), Layout(DEFAULT_DATABASE), embedded=True)
            store.resources.enter_context(on_failure.pop_all())
        else:
            url = config.clickhouse_url.get_secret_value()
            layout = Layout(database_of(url), config.clickhouse_cluster)
            store = Store(partial(connect_server, url), layout, embedded=False)
        on_failure.callback(store.close)
        migrate(store, known)
        apply_retention(store, config.retention)
        on_failure.pop_all()
    return store
