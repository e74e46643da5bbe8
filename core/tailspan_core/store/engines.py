"""Connections to the two engines: chDB in this process, or a server by URL."""

import tempfile
from pathlib import Path
from urllib.parse import unquote, urlsplit

import clickhouse_connect
from clickhouse_connect.driver import Client
from clickhouse_connect.driver.exceptions import ProgrammingError

from tailspan_core.errors import ConfigError

DEFAULT_DATABASE = "tailspan"
QUERY_TIMEOUT_S = 120
_CONNECT_TIMEOUT_S = 5
_CACHE_BYTES = 64 << 20


def connect_embedded(folder: Path) -> Client:
    if "?" in str(folder):
        raise ConfigError(
            f"Embedded ClickHouse cannot use {folder}: choose a data_dir with no ? in its path."
        )
    folder.mkdir(exist_ok=True)
    options = {
        # The default is the working directory. chDB cuts an option short at an ampersand.
        "format_schema_path": tempfile.gettempdir() if "&" in str(folder) else str(folder),
        # The default caches grow to gigabytes, in a process that also serves.
        "mark_cache_size": _CACHE_BYTES,
        "index_mark_cache_size": _CACHE_BYTES,
        "columns_cache_size": 0,
    }
    try:
        return clickhouse_connect.get_client(interface="chdb", path=str(folder), chdb_options=options)
    except ProgrammingError as error:
        raise ConfigError(f"Embedded ClickHouse cannot start in {folder}: {error.__cause__}") from error


def connect_server(url: str) -> Client:
    parts = urlsplit(url)
    return clickhouse_connect.get_client(
        # The database is left out, since it may not exist yet.
        dsn=parts._replace(path="").geturl(),
        interface=parts.scheme,
        autogenerate_session_id=False,
        connect_timeout=_CONNECT_TIMEOUT_S,
        send_receive_timeout=QUERY_TIMEOUT_S + _CONNECT_TIMEOUT_S,
        client_name="tailspan",
    )


def database_of(url: str) -> str:
    name = unquote(urlsplit(url).path.strip("/")) or DEFAULT_DATABASE
    if not (name.isascii() and name.replace("_", "").replace("-", "").isalnum()):
        raise ConfigError("The path of clickhouse_url names the database: use only letters, digits, _ and -.")
    return name
