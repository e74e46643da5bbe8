"""Data folders and servers: migrations, locks, newer versions, backups and outages."""

import shutil
import signal
import subprocess
import sys
from contextlib import closing

import pytest
from pydantic import ValidationError

from tailspan_collector.formats import to_otlp
from tailspan_core.config.storage import StorageSettings
from tailspan_core.errors import ConfigError, UnavailableError
from tailspan_core.store import open_store
from tailspan_core.store.engines import connect_server
from tailspan_core.store.layout import Layout
from tailspan_core.store.ledger import known_migrations, migrate
from tailspan_core.store.revisions import RevisionLog
from tests.support.clickhouse_http import ClickHouseProcess
from tests.support.store import fresh_store, schema_of, span_count
from tests.support.stored_traffic import START, plain, traffic

SPANS = to_otlp(traffic([plain], 10))

# Opens a folder, and is killed once that many statements have run, or a moment into the next one.
KILLED_WHILE_MIGRATING = """
import os, signal, sys, threading
from tailspan_core.config.storage import StorageSettings
from tailspan_core.store import Store, open_store

left, delay_s, command = int(sys.argv[2]), float(sys.argv[3]), Store.command

def counted(*arguments):
    global left
    if left == 0:
        threading.Timer(delay_s, os.kill, (os.getpid(), signal.SIGKILL)).start()
    left -= 1
    command(*arguments)

Store.command = counted
open_store(StorageSettings(data_dir=sys.argv[1]))
threading.Event().wait()
"""


def opened(folder, **settings):
    return closing(open_store(StorageSettings(data_dir=folder, **settings)))


def files_of(folder):
    return {
        path: (path.lstat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")
    }


def test_a_folder_keeps_its_spans_and_runs_each_migration_once(tmp_path):
    folder = tmp_path / "R&D données 100%"
    with opened(folder) as store:
        store.insert_otlp(SPANS)
    with opened(folder) as store:
        assert span_count(store) == 30
        ledger = store.query("SELECT Number, Name FROM migrations ORDER BY Number")
    assert ledger == [(each.number, each.name) for each in known_migrations()]
    assert [number for number, _ in ledger] == list(range(1, len(ledger) + 1))


def test_every_table_syncs_before_an_insert_returns():
    with fresh_store() as store:
        tables = [sql for sql in schema_of(store).values() if "MergeTree" in sql]
    assert len(tables) >= 3
    assert all("fsync_after_insert = 1" in sql and "fsync_part_directory = 1" in sql for sql in tables)


def test_migrations_can_run_again_without_harm():
    with fresh_store() as store:
        store.insert_otlp(SPANS)
        schema = schema_of(store)
        store.command("TRUNCATE TABLE migrations")
        migrate(store, known_migrations())
        assert (schema_of(store), span_count(store)) == (schema, 30)


def test_migration_finishes_after_being_killed_again_and_again(tmp_path):
    with opened(tmp_path / "calm") as store:
        expected = schema_of(store)
    total = sum(len(each.statements(Layout("tailspan"))) for each in known_migrations())
    for statements, delay_s in ((0, 0.002), (2, 0), (4, 0.01), (total - 2, 0.002)):
        arguments = [tmp_path / "killed", str(statements), str(delay_s)]
        killed = subprocess.run(
            [sys.executable, "-c", KILLED_WHILE_MIGRATING, *arguments], timeout=120, check=False
        )
        assert killed.returncode == -signal.SIGKILL
    with opened(tmp_path / "killed") as store:
        assert schema_of(store) == expected
        store.insert_otlp(SPANS)
        assert store.query("SELECT count() FROM span_times") == [(30,)]


def test_a_folder_from_a_newer_version_is_refused_untouched(tmp_path):
    with opened(tmp_path) as store:
        store.insert_otlp(SPANS)
    (tmp_path / "schema_version").write_text("99\n")
    before = files_of(tmp_path)
    with pytest.raises(ConfigError, match=r"newer Tailspan.*version 99.*Upgrade"):
        opened(tmp_path)
    assert files_of(tmp_path) == before


def test_a_database_from_a_newer_version_is_refused():
    with fresh_store() as store:
        store.insert("migrations", [(99, "future")], ["Number", "Name"])
        with pytest.raises(ConfigError, match="newer Tailspan"):
            migrate(store, known_migrations())


def test_a_locked_folder_says_so_and_is_free_once_closed(tmp_path):
    with opened(tmp_path), pytest.raises(ConfigError, match="is locked: another Tailspan process"):
        opened(tmp_path)
    with opened(tmp_path) as store:
        store.ping()
    with pytest.raises(UnavailableError, match="closed"):
        store.ping()


@pytest.mark.parametrize(
    ("name", "message"), [("a file", "Cannot use the data folder"), ("why?", r"no \? in")]
)
def test_an_unusable_folder_is_named(tmp_path, name, message):
    (tmp_path / "a file").touch()
    with pytest.raises(ConfigError, match=message):
        opened(tmp_path / name)


def test_an_archive_of_the_stopped_folder_restores_anywhere(tmp_path):
    with opened(tmp_path / ".tailspan") as store:
        store.insert_otlp(SPANS)
        RevisionLog(store, "budgets").append("{}", base=0, author="ops", reason="first", at=START)
    subprocess.run(["tar", "-czf", "backup.tar.gz", "-C", ".tailspan", "."], cwd=tmp_path, check=True)
    shutil.rmtree(tmp_path / ".tailspan")
    (tmp_path / "elsewhere").mkdir()
    subprocess.run(["tar", "-xzf", "backup.tar.gz", "-C", "elsewhere"], cwd=tmp_path, check=True)
    with opened(tmp_path / "elsewhere") as store:
        assert RevisionLog(store, "budgets").latest().reason == "first"
        store.insert_otlp(to_otlp(traffic([plain], 1, seed=2)))
        assert span_count(store) == 33


def test_a_server_that_comes_back_is_used_again_and_its_password_is_never_shown(tmp_path):
    with ClickHouseProcess(tmp_path) as server:
        url = server.url.replace("//", "//writer:hunter2@") + "/latency"
        with opened(tmp_path / "unused", clickhouse_url=url) as store:
            store.insert_otlp(SPANS)
            server.stop()
            for attempt in (lambda: store.insert_otlp(SPANS), lambda: opened(tmp_path, clickhouse_url=url)):
                with pytest.raises(UnavailableError, match="does not answer") as raised:
                    attempt()
                assert "hunter2" not in str(raised.value)
            server.start()
            assert store.query("SELECT count() FROM latency.otel_traces") == [(30,)]
    assert not (tmp_path / "unused").exists()


def test_a_servers_own_backup_restores_a_working_store(tmp_path):
    with ClickHouseProcess(tmp_path) as server, closing(connect_server(server.url)) as administrator:
        with opened(tmp_path, clickhouse_url=server.url) as store:
            store.insert_otlp(SPANS)
        administrator.command(f"BACKUP DATABASE tailspan TO File('{tmp_path}/backups/tailspan')")
        administrator.command("DROP DATABASE tailspan SYNC")
        administrator.command(f"RESTORE DATABASE tailspan FROM File('{tmp_path}/backups/tailspan')")
        with opened(tmp_path, clickhouse_url=server.url) as store:
            store.insert_otlp(to_otlp(traffic([plain], 1, seed=2)))
            assert store.query("SELECT count() FROM span_times") == [(33,)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"clickhouse_cluster": "main"}, "needs clickhouse_url"),
        ({"clickhouse_cluster": "a' --", "clickhouse_url": "http://127.0.0.1:1"}, "only letters"),
        ({"retention": "20ms"}, "between 1s and 3650d"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        StorageSettings(**settings)
