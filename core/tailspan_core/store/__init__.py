"""ClickHouse, embedded or on a server. All of Tailspan's SQL is in this package."""

from tailspan_core.store.connection import Store
from tailspan_core.store.opening import open_store

__all__ = ["Store", "open_store"]
