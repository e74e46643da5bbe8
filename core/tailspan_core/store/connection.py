"""The open store: a pool of ClickHouse clients, and the one place where their errors are translated."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from clickhouse_connect.driver import Client
from clickhouse_connect.driver.exceptions import ClickHouseError, OperationalError, StreamFailureError

from tailspan_core.errors import InputError, TailspanError, TooLargeError, UnavailableError
from tailspan_core.store import otlp
from tailspan_core.store.engines import QUERY_TIMEOUT_S
from tailspan_core.store.layout import Layout

Parameters = Mapping[str, Any]
Row = Sequence[Any]

QUERY_MEMORY_BYTES = 1 << 30
_SCANS_AT_ONCE = 2
_READING = {
    "max_memory_usage": QUERY_MEMORY_BYTES,
    "max_bytes_before_external_group_by": QUERY_MEMORY_BYTES // 2,
    "max_bytes_before_external_sort": QUERY_MEMORY_BYTES // 2,
    "max_execution_time": QUERY_TIMEOUT_S,
    "max_query_size": 8 << 20,
}
# An insert returns only when its rows are on disk, on the shard that they belong to.
_WRITING = {"async_insert": 0, "distributed_foreground_insert": 1}
_UNREADABLE = ("UNKNOWN_PROTOBUF_FORMAT", "PROTOBUF_BAD_CAST", "ATTEMPT_TO_READ_AFTER_EOF")
_PAST_A_LIMIT = {"MEMORY_LIMIT_EXCEEDED": "memory", "TIMEOUT_EXCEEDED": "time"}

_log = logging.getLogger(__name__)


class Store:
    """Blocking and thread-safe. SQL names a parameter as `{name:Type}`, and ClickHouse binds it."""

    def __init__(self, connect: Callable[[], Client], layout: Layout, *, embedded: bool) -> None:
        self.layout = layout
        self.embedded = embedded
        self.resources = ExitStack()  # released after the last client
        self._connect = connect
        self._idle: list[Client] = []
        self._busy = 0
        self._closed = False
        self._pool = threading.Condition()
        self._scans = threading.Semaphore(_SCANS_AT_ONCE)

    def query(
        self, sql: str, parameters: Parameters | None = None, *, settings: Parameters | None = None
    ) -> list[Row]:
        with self._client() as client:
            result = client.query(sql, _checked(parameters), settings={**_READING, **(settings or {})})
            return list(result.result_rows)

    def scan(
        self, sql: str, parameters: Parameters | None = None, *, settings: Parameters | None = None
    ) -> list[Row]:
        """A `query` over many spans. Only a few run at once, which leaves memory and CPU for ingest."""
        if not self._scans.acquire(timeout=QUERY_TIMEOUT_S):
            raise UnavailableError("ClickHouse is busy with other reports. Try again shortly.")
        try:
            return self.query(sql, parameters, settings=settings)
        except UnavailableError as error:
            if limit := _PAST_A_LIMIT.get(getattr(error.__cause__, "name", "")):
                message = f"This needs more {limit} than one query may take. Ask for a shorter time window."
                raise TooLargeError(message) from error
            raise
        finally:
            self._scans.release()

    def command(
        self, sql: str, parameters: Parameters | None = None, *, settings: Parameters | None = None
    ) -> None:
        with self._client() as client:
            client.command(sql, _checked(parameters), settings=dict(settings or {}))

    def insert(
        self, table: str, rows: Sequence[Row], columns: Sequence[str], *, settings: Parameters | None = None
    ) -> None:
        with self._client() as client:
            client.insert(table, rows, columns, settings={**_WRITING, **(settings or {})})

    def insert_otlp(self, request: bytes) -> None:
        """Stores the spans of an `ExportTraceServiceRequest`, or of several joined byte to byte."""
        if request:
            with self._client() as client:
                client.raw_insert(otlp.TABLE, None, request, {**_WRITING, **otlp.SETTINGS}, otlp.FORMAT)

    def create_database(self) -> None:
        statement = f"CREATE DATABASE IF NOT EXISTS `{self.layout.database}`{self.layout.on_cluster}"
        with self._client() as client:
            if not client.command(f"EXISTS DATABASE `{self.layout.database}`", use_database=False):
                client.command(statement, use_database=False)

    def ping(self) -> None:
        """Raises `UnavailableError` unless ClickHouse answers."""
        self.query("SELECT 1")

    def close(self) -> None:
        """Waits for the calls in progress."""
        with self._pool:
            self._closed = True
            self._pool.wait_for(lambda: self._busy == 0)
            while self._idle:
                self._idle.pop().close()
        self.resources.close()

    @contextmanager
    def _client(self) -> Iterator[Client]:
        """A client runs one statement at a time, so each call has its own and none waits for another."""
        with self._pool:
            if self._closed:
                raise UnavailableError("The store is closed.")
            client = self._idle.pop() if self._idle else None
            self._busy += 1
        try:
            if client is None:
                client = self._connect()
                client.database = self.layout.database
            yield client
        except (ClickHouseError, StreamFailureError, OSError) as error:
            raise _translated(error) from error
        except UnicodeEncodeError:
            raise InputError("A name or value is not valid Unicode text.") from None
        finally:
            with self._pool:
                if client is not None:
                    self._idle.append(client)
                self._busy -= 1
                self._pool.notify_all()


def _checked(parameters: Parameters | None) -> dict[str, Any]:
    """Raises `UnicodeEncodeError` for half a surrogate pair, which chDB would take for its own failure."""
    for value in (parameters or {}).values():
        if isinstance(value, str):
            value.encode()
    return dict(parameters or {})


def _translated(error: Exception) -> TailspanError:
    """Gives the kind of failure only, since ClickHouse's own text may quote stored data or an address."""
    _log.debug("ClickHouse failed", exc_info=error)
    name = getattr(error, "name", None)
    if name in _UNREADABLE:
        return InputError(f"ClickHouse cannot decode the spans: {name}.")
    if name:
        return UnavailableError(f"ClickHouse failed with {name}.")
    if isinstance(error, OSError):
        return UnavailableError(f"ClickHouse could not be used: {error.strerror or type(error).__name__}.")
    if isinstance(error, OperationalError):
        return UnavailableError("ClickHouse does not answer. Check that the server at clickhouse_url is up.")
    return UnavailableError(f"ClickHouse failed with {type(error).__name__}.")
