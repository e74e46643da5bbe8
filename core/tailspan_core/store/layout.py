"""Where tables live: on one ClickHouse, or replicated over a cluster behind Distributed tables."""

from collections.abc import Mapping
from dataclasses import dataclass

# MergeTree does not sync unless told to. A merge must sync too, since it deletes the parts that it read.
_DURABLE = {"fsync_after_insert": 1, "fsync_part_directory": 1, "min_rows_to_fsync_after_merge": 1}


@dataclass(frozen=True, slots=True)
class Layout:
    """Writes DDL that can be run any number of times."""

    database: str
    cluster: str | None = None

    @property
    def on_cluster(self) -> str:
        return f" ON CLUSTER '{self.cluster}'" if self.cluster else ""

    def name(self, table: str) -> str:
        return f"`{self.database}`.{table}"

    def local(self, table: str) -> str:
        """The table that holds a sharded table's rows on each server."""
        return self.name(f"{table}_local" if self.cluster else table)

    def on_shards(self, query: str) -> str:
        """A table expression for `query`, which every shard runs on its own `local` tables."""
        return f"cluster('{self.cluster}', view({query}))" if self.cluster else f"({query})"

    def create_table(
        self,
        table: str,
        columns: str,
        *,
        order_by: str,
        engine: str = "MergeTree",
        version: str = "",
        partition_by: str = "",
        ttl: str = "",
        shard_by: str = "",
        settings: Mapping[str, int] | None = None,
    ) -> list[str]:
        """Without `shard_by`, every server holds all rows. `version` is a ReplacingMergeTree's column."""
        arguments = [version] if version else []
        if self.cluster:
            shard, replica = ("{shard}", "{replica}") if shard_by else ("all", "{shard}-{replica}")
            engine = f"Replicated{engine}"
            arguments = [f"'/clickhouse/tables/{shard}/{self.database}/{table}'", f"'{replica}'", *arguments]
        holder = self.local(table) if shard_by else self.name(table)
        clauses = [
            f"CREATE TABLE IF NOT EXISTS {holder}{self.on_cluster} ({columns})",
            f"ENGINE = {engine}({', '.join(arguments)})",
            partition_by and f"PARTITION BY {partition_by}",
            f"ORDER BY ({order_by})",
            ttl and f"TTL {ttl}",
            "SETTINGS "
            + ", ".join(f"{key} = {value}" for key, value in {**_DURABLE, **(settings or {})}.items()),
        ]
        statements = ["\n".join(filter(None, clauses))]
        if self.cluster and shard_by:
            statements.append(
                f"CREATE TABLE IF NOT EXISTS {self.name(table)}{self.on_cluster} AS {holder}\n"
                f"ENGINE = Distributed('{self.cluster}', '{self.database}', '{table}_local', {shard_by})"
            )
        return statements
