"""No real cluster runs here. ClickHouse parses what one would be sent, and runs it on a single shard."""

import re
from contextlib import closing
from datetime import timedelta
from functools import partial

import pytest

from tailspan_budgets.analysis.report import build_report
from tailspan_budgets.reporting import Limits, Reports
from tailspan_collector.formats import to_otlp
from tailspan_core.budget import Budget
from tailspan_core.store import Store
from tailspan_core.store.engines import connect_server
from tailspan_core.store.layout import Layout
from tailspan_core.store.ledger import known_migrations, ledger_statements, migrate
from tailspan_core.store.requests import figures
from tailspan_core.store.requests.scope import find_scope
from tailspan_core.store.requests.table import Plan, RequestTable
from tailspan_core.store.retention import apply_retention, retention_statements
from tests.support.clickhouse_http import ClickHouseProcess
from tests.support.store import fresh_store
from tests.support.stored_traffic import CHAT, WINDOW, fanned_out, plain, traffic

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
    assert "GROUP BY TraceKey" in inside
    assert "span_times" not in outside
    assert inside.count("span_times") == inside.count("tailspan.span_times_local") > 0


class WithoutKeeper(Store):
    """Leaves out what needs ClickHouse Keeper: replication, and DDL on the whole cluster."""

    def command(self, sql, *arguments, **options):
        sql = re.sub(
            r"Replicated(\w+)\('[^']*', '[^']*'(, )?", r"\1(", sql.replace(self.layout.on_cluster, "")
        )
        super().command(sql, *arguments, **options)


def test_spans_go_in_and_reports_come_out_through_the_distributed_tables(tmp_path):
    spans, budget = traffic([plain, fanned_out], 40), Budget(interactions=(CHAT,))
    with ClickHouseProcess(tmp_path) as server:
        connect = partial(connect_server, server.url)
        with closing(WithoutKeeper(connect, Layout("default", "alone"), embedded=False)) as store:
            migrate(store, known_migrations())
            apply_retention(store, timedelta(days=1))
            store.insert_otlp(to_otlp(spans))
            reports = Reports(store, Limits(sampled_requests=50))
            [chat] = reports.report(budget, WINDOW, group_by=["model"]).interactions
            assert chat.groups == build_report(spans, budget, group_by=["model"]).interactions[0].groups
            assert reports.trace(chat.total.culprit.worst_example, budget).interaction == "chat"
            assert store.query("SELECT count() FROM otel_traces") == [(len(spans),)]
