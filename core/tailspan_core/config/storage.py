"""The top-level keys that say where and how long spans are stored."""

from datetime import timedelta
from pathlib import Path

from tailspan_core.durations import Duration
from tailspan_core.sections import LocalPath, SecretUrl, Section


class StorageSettings(Section):
    data_dir: LocalPath = Path(".tailspan")
    clickhouse_url: SecretUrl | None = None
    clickhouse_cluster: str | None = None
    retention: Duration = timedelta(days=30)
