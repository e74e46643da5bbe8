"""With no Docker engine: Compose resolves the file, and each Tailspan service runs as a process."""

import contextlib
import json
import os
import re
import secrets
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.support.gateway import QUESTION
from tests.support.ports import free_port
from tests.support.programs import require
from tests.support.stack import Stack
from tests.support.upstream import Upstream
from tests.support.waiting import wait_for

ROOT = Path(__file__).parents[2]
SECRETS = ("CLICKHOUSE_PASSWORD", "VALKEY_PASSWORD", "ADMIN_TOKEN", "INGEST_TOKEN", "GATEWAY_KEY")
PORTS = (8123, 6379, 4317, 4318, 8400, 8401, 8501)


def compose_config(variables):
    standalone = shutil.which("docker-compose")
    command = [standalone] if standalone else [shutil.which("docker") or "false", "compose"]
    if subprocess.run([*command, "version"], capture_output=True, check=False).returncode:
        require("docker-compose")
    options = ["--env-file", "deploy/env.example", "--profile", "demo", "config", "--format", "json"]
    return subprocess.run(
        [*command, *options],
        cwd=ROOT,
        env=os.environ | variables,
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(missing):
    result = compose_config({name: "" if name == missing else "x" for name in SECRETS})
    assert (result.returncode != 0, missing in result.stderr) == (True, True)


class Deployment(contextlib.ExitStack):
    """Every container's address becomes a free port on loopback."""

    def __init__(self, services):
        super().__init__()
        self.services = services
        self.ports = {str(port): free_port() for port in PORTS}

    def local(self, text):
        text = re.sub(rf"[\w.]+:({'|'.join(self.ports)})\b", lambda m: f"127.0.0.1:{self.ports[m[1]]}", text)
        return text.replace("/etc/tailspan", str(ROOT / "deploy"))

    def popen(self, command, **options):
        process = self.enter_context(subprocess.Popen(command, **options))
        self.callback(process.terminate)
        return process

    def start(self, name, *more):
        service = self.services[name]
        environment = {key: self.local(value) for key, value in service["environment"].items()}
        command = [sys.executable, "-m", *map(self.local, service["command"]), *more]
        return self.popen(command, env=os.environ | environment)

    def wait_until_healthy(self, name):
        check = [sys.executable, *map(self.local, self.services[name]["healthcheck"]["test"][2:])]
        wait_for(
            lambda: subprocess.run(check, capture_output=True, check=False).returncode == 0, name, every_s=1
        )


def test_each_services_own_command_and_environment_make_a_working_deployment(tmp_path):
    secret = {name: secrets.token_hex(24) for name in SECRETS}
    with Upstream() as upstream:
        services = json.loads(compose_config(secret | {"UPSTREAM_URL": upstream.base_url}).stdout)["services"]
        with Deployment(services) as deployment:
            ports = {inner: str(outer) for inner, outer in deployment.ports.items()}
            store = [sys.executable, "-m", "tests.support.clickhouse_http", ports["8123"], tmp_path / "ch"]
            deployment.popen(store, cwd=ROOT)
            valkey = [require("valkey-server", "redis-server"), *services["valkey"]["command"][1:]]
            deployment.popen([*valkey, "--bind", "127.0.0.1", "--port", ports["6379"]], cwd=tmp_path)
            wait_for(lambda: Stack.answers(deployment.local("http://clickhouse:8123")), "ClickHouse")
            for wave in (["collector", "gateway", "dashboard"], ["budgets"]):
                for name in wave:
                    deployment.start(name)
                for name in wave:
                    deployment.wait_until_healthy(name)

            request = {
                "json": {"model": "chat", "messages": QUESTION},
                "headers": {"x-api-key": secret["GATEWAY_KEY"]},
            }
            replies = [
                httpx.post(deployment.local("http://gateway:8400/v1/chat/completions"), **request)
                for _ in "ab"
            ]
            assert [reply.headers["x-tailspan-cache"] for reply in replies] == ["miss", "hit"]
            assert deployment.start("demo", "--duration", "2s").wait(120) == 0

            api, admin = deployment.local("http://budgets:8401/api/v1"), f"Bearer {secret['ADMIN_TOKEN']}"
            assert httpx.get(f"{api}/report").status_code == 401
            with httpx.Client(base_url=api, headers={"Authorization": admin}, timeout=60) as http:
                assert http.get(f"/traces/{replies[0].headers['x-tailspan-trace-id']}").is_success
                assert sum(item["requests"] for item in http.get("/report").json()["interactions"]) > 10
