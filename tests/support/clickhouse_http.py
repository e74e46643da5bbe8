"""ClickHouse's HTTP interface in front of chDB, so that the real HTTP client runs without a server.

    python -m tests.support.clickhouse_http PORT DIR

It checks no password. A test runs it as a `ClickHouseProcess`.
"""

import re
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import chdb
import httpx
import lz4.frame
import uvicorn
from clickhouse_connect.driver._backend.chdb_backend import CHDB_TRANSPORT_SETTINGS
from clickhouse_connect.driver.binding import format_str
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response
from starlette.routing import Route

from tests.support.ports import free_port
from tests.support.waiting import wait_for

# The cluster `alone` is this very process, which ClickHouse then queries without a connection.
_SETTINGS = """<clickhouse>
    <backups><allowed_path>{folder}/backups</allowed_path></backups>
    <tcp_port>{port}</tcp_port>
    <remote_servers><alone><shard>
        <replica><host>127.0.0.1</host><port>{port}</port></replica>
    </shard></alone></remote_servers>
</clickhouse>"""
_INSERT = re.compile(rb"(\s*INSERT INTO [^\n]*?) FORMAT (\w+)\n")


def create_app(connect):
    async def ping(request):
        return Response("Ok.\n")

    async def query(request):
        fields, body = dict(request.query_params), await request.body()
        if request.headers.get("content-type", "").startswith("multipart/"):
            async with request.form(max_part_size=64 << 20) as form:
                fields, body = {**fields, **form}, b""
        if request.headers.get("content-encoding") == "lz4":
            body = _decompressed(body)
        if "query" in fields:
            body = fields.pop("query").encode() + b"\n" + body
        try:
            return Response(await run_in_threadpool(_execute, connect, body, fields))
        except RuntimeError as error:
            code = re.search(r"Code: (\d+)", str(error))
            return Response(str(error), 500, {"X-ClickHouse-Exception-Code": code[1] if code else "1001"})

    return Starlette(routes=[Route("/ping", ping), Route("/", query, methods=["GET", "POST"])])


def _decompressed(body):
    """The client sends a frame for each block."""
    parts = []
    while body:
        part, used = lz4.frame.decompress(body, return_bytes_read=True)
        parts.append(part)
        body = body[used:]
    return b"".join(parts)


def _execute(connect, body, fields):
    parameters = {
        key.removeprefix("param_"): fields.pop(key) for key in list(fields) if key.startswith("param_")
    }
    settings = [
        f"{key} = {format_str(value)}" for key, value in fields.items() if key not in CHDB_TRANSPORT_SETTINGS
    ]
    with closing(connect()) as connection, tempfile.NamedTemporaryFile() as rows:
        if "database" in fields:
            connection.query(f"USE `{fields['database']}`")
        if settings:
            connection.query(f"SET {', '.join(settings)}")
        if insert := _INSERT.match(body):
            Path(rows.name).write_bytes(body[insert.end() :])
            body = b"%s FROM INFILE '%s' FORMAT %s" % (insert[1], rows.name.encode(), insert[2])
        return connection.query(body.decode(), "TabSeparated", params=parameters).bytes()


class ClickHouseProcess:
    """Keeps its port and its data from one start to the next."""

    def __init__(self, folder):
        self._folder = folder
        self._port = free_port()
        self._process = None
        self.url = f"http://127.0.0.1:{self._port}"

    def start(self):
        command = [sys.executable, "-m", __name__, str(self._port), str(self._folder)]
        self._process = subprocess.Popen(command, cwd=Path(__file__).parents[2])
        wait_for(self._answers)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def _answers(self):
        assert self._process.poll() is None, "the test server ended"
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/ping").is_success

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


def main(port, folder):
    folder = Path(folder).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    Path(folder, "settings.xml").write_text(_SETTINGS.format(folder=folder, port=port))
    address = f"{folder}?format_schema_path={folder}&config-file={folder}/settings.xml"
    with closing(chdb.connect(address)):  # the engine stops with its last connection
        app = create_app(lambda: chdb.connect(address))
        uvicorn.run(app, host="127.0.0.1", port=int(port), log_level="warning")


if __name__ == "__main__":
    main(*sys.argv[1:])
