"""No cluster runs here, so ClickHouse parses what one would be sent."""

from datetime import timedelta

import pytest

from tailspan_core.store.layout import Layout
from tailspan_core.store.ledger import known_migrations, ledger_statements
from tailspan_core.store.requests import figures
from tailspan_core.store.requests.scope import find_scope
from tailspan_core.store.requests.table import Plan, RequestTable
from tailspan_core.store.retention import retention_statements
from tests.support.store import fresh_store
from tests.support.stored_traffic import CHAT, WINDOW

CLUSTER = Layout("tailspan", "main-1")


@pytest.fixture(scope="module")
def store():
    with fresh_store() as opened:
        yield opened


def parsed(store, sql):
    return store.query("SELECT formatQuerySingleLine({sql:String})", {"sql": sql})[0][0]


@pytest.fixture(scope="module")
def statements(store):
    migrations = [sql for each in known_migrations() for sql in each.statements(CLUSTER)]
    every = [*ledger_statements(CLUSTER), *migrations, *retention_statements(CLUSTER, timedelta(days=30))]
    return [parsed(store, sql) for sql in every]


def test_every_statement_runs_on_the_whole_cluster_and_every_table_is_replicated(statements):
    assert all("ON CLUSTER `main-1`" in sql for sql in statements)
    assert all("ENGINE = Replicated" in sql for sql in statements if "MergeTree" in sql)


@pytest.mark.parametrize("table", ["spans", "span_times"])
def test_spans_are_sharded_by_trace_behind_a_distributed_table(statements, table):
    assert any(f"Distributed('main-1', 'tailspan', '{table}_local', TraceKey)" in sql for sql in statements)
    assert any(f"'/clickhouse/tables/{{shard}}/tailspan/{table}', '{{replica}}'" in sql for sql in statements)
    assert any(sql.startswith(f"ALTER TABLE tailspan.{table}_local") for sql in statements)


def test_the_ledger_is_the_same_on_every_server(statements):
    assert "'/clickhouse/tables/all/tailspan/migrations', '{shard}-{replica}'" in statements[0]


@pytest.mark.parametrize("plan", Plan)
def test_requests_are_put_together_on_the_shards(store, plan):
    class Recorder:
        layout = CLUSTER

        def scan(self, sql, parameters, settings):
            self.sql = parsed(store, sql)
            return []

    recorder = Recorder()
    figures.by_step(RequestTable(recorder, find_scope(store, CHAT, WINDOW), plan=plan), 10**9, [99])
    outside, _, inside = recorder.sql.partition("cluster('main-1', view(")
    assert "GROUP BY owner" in inside
    assert "span_times" not in outside
    assert inside.count("span_times") == inside.count("tailspan.span_times_local") > 0
