"""Runs the nginx configuration that docs/routing.md shows."""

import contextlib
import re
import subprocess
import threading
from pathlib import Path

import httpx
import pytest

from tests.support import wire
from tests.support.gateway import KEY, QUESTION, run_gateway, settings_for
from tests.support.ports import free_port
from tests.support.programs import require
from tests.support.upstream import Upstream, json_reply, stream
from tests.support.waiting import wait_for

MANUAL = Path(__file__).parents[3] / "docs" / "routing.md"
FRAME = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off; {temporary}
    server {{ listen 127.0.0.1:{port}; location /v1/ {{ proxy_pass {gateway}; }} {locations} }}
}}
"""


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    nginx, folder, port = require("nginx"), tmp_path_factory.mktemp("nginx"), free_port()
    with (
        Upstream() as upstream,
        Upstream(json_reply({})) as app,
        run_gateway(settings_for(upstream)) as gateway,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=90) as http,
    ):
        locations = re.search(r"```nginx\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
        stand_ins = {"http://127.0.0.1:8400": gateway.url, "http://127.0.0.1:3000": app.url, "YOUR_KEY": KEY}
        locations = re.sub("|".join(map(re.escape, stand_ins)), lambda found: stand_ins[found[0]], locations)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        temporary = " ".join(f"{kind}_temp_path {kind};" for kind in kinds)
        text = FRAME.format(temporary=temporary, port=port, gateway=gateway.url, locations=locations)
        (folder / "nginx.conf").write_text(text)

        def listens():
            with contextlib.suppress(httpx.ConnectError):
                return http.get("/v1/models")

        with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "error.log"]) as process:
            try:
                wait_for(lambda: process.poll() is not None or listens(), "nginx")
                yield http, upstream, app
            finally:
                process.terminate()


@pytest.mark.parametrize(
    ("path", "intent"),
    [
        ("/search?page=2&q=buy+a+blue+kettle%20now", "transactional"),
        ("/search?q=best+kettles+compared", "commercial"),
        ("/search", "unknown"),
    ],
)
def test_auth_request_tags_a_request_and_a_visitor_cannot_set_the_tag(servers, path, intent):
    http, _, app = servers
    assert http.get(path, headers={"x-edge-intent": "mine"}).status_code == 200
    assert app.requests[-1].headers["x-edge-intent"] == intent
    assert 0 <= float(app.requests[-1].headers["x-intent-confidence"]) <= 1


def test_a_stream_through_default_nginx_is_not_buffered(servers):
    http, upstream, _ = servers
    release = threading.Event()
    upstream.script = stream(wire.chunk(content="First"), release, wire.STOP, wire.DONE)
    body = {"model": "chat", "messages": QUESTION, "stream": True}
    with http.stream("POST", "/v1/chat/completions", json=body, headers={"x-api-key": KEY}) as reply:
        lines = reply.iter_lines()
        assert "First" in next(lines)
        release.set()
        assert "data: [DONE]" in lines
