"""The top-level keys that say where and how long spans are stored."""

import re
from datetime import timedelta
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from tailspan_core.durations import Duration
from tailspan_core.sections import LocalPath, SecretUrl, Section, problem

_SHORTEST_RETENTION = timedelta(seconds=1)
_LONGEST_RETENTION = timedelta(days=3650)


class StorageSettings(Section):
    data_dir: LocalPath = Field(default=Path(".tailspan"), validate_default=True)
    clickhouse_url: SecretUrl | None = None
    clickhouse_cluster: str | None = None
    retention: Duration = timedelta(days=30)

    @model_validator(mode="after")
    def _check_storage(self) -> Self:
        if not _SHORTEST_RETENTION <= self.retention <= _LONGEST_RETENTION:
            raise problem("the retention must be between 1s and 3650d", "retention")
        if self.clickhouse_cluster is None:
            return self
        if self.clickhouse_url is None:
            raise problem(
                "a cluster needs clickhouse_url, the address of one of its servers", "clickhouse_cluster"
            )
        if not re.fullmatch(r"[A-Za-z0-9_.-]{1,200}", self.clickhouse_cluster):
            raise problem("a cluster's name holds only letters, digits, _, . and -", "clickhouse_cluster")
        return self
