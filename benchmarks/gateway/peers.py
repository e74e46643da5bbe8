"""LiteLLM and Portkey, each in an environment of its own under benchmarks/.peers."""

import json
import os
import subprocess
import sys
from pathlib import Path

import psutil
import yaml

from benchmarks.gateway.servers import KEY, Server, Servers
from benchmarks.processes import free_port

_FOLDER = Path(__file__).parents[1] / ".peers"
_LITELLM = _FOLDER / "litellm/bin/litellm"
_PORTKEY = _FOLDER / "portkey/node_modules/@portkey-ai/gateway/build/start-server.js"
_LITELLM_PACKAGES = (
    "litellm[proxy]==1.108.22",
    "opentelemetry-sdk==1.45.2",
    "opentelemetry-exporter-otlp-proto-http==1.45.2",
    "opentelemetry-instrumentation-fastapi==0.66b2",
)
_PORTKEY_PACKAGES = {
    "private": True,
    "dependencies": {"@portkey-ai/gateway": "1.15.2"},
    "overrides": {"@hono/node-server": "1.13.5"},
}
_NO_REMOTE_FETCHES = (
    "LITELLM_LOCAL_MODEL_COST_MAP",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS",
    "LITELLM_LOCAL_AUTOROUTER_PRESETS",
    "LITELLM_LOCAL_BLOG_POSTS",
    "LITELLM_LOCAL_POLICY_TEMPLATES",
    "LITELLM_TELEMETRY_DISABLED",
)


def install() -> None:
    if not _LITELLM.exists():
        subprocess.run([sys.executable, "-m", "venv", _FOLDER / "litellm"], check=True)
        subprocess.run([_LITELLM.with_name("pip"), "install", "--quiet", *_LITELLM_PACKAGES], check=True)
    if not _PORTKEY.exists():
        (_FOLDER / "portkey").mkdir(parents=True, exist_ok=True)
        (_FOLDER / "portkey/package.json").write_text(json.dumps(_PORTKEY_PACKAGES))
        subprocess.run(
            ["npm", "install", "--ignore-scripts", "--no-audit"], cwd=_FOLDER / "portkey", check=True
        )


def isolate() -> None:
    """Portkey listens on every interface, so the run restarts in a network namespace with only loopback."""
    if _is_isolated() or not _PORTKEY.exists():
        return
    unshare = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]
    command = [*unshare, "sh", "-c", 'PATH="$PATH:/usr/sbin" ip link set lo up && exec "$@"', "sh"]
    if subprocess.run([*command, "true"], check=False).returncode == 0:
        os.execvp(command[0], [*command, sys.executable, *sys.orig_argv[1:]])


def start(servers: Servers) -> list[Server]:
    started = []
    if _LITELLM.exists():
        started.append(_litellm(servers))
    if _PORTKEY.exists() and _is_isolated():
        started.append(_portkey(servers))
    if len(started) < 2:
        print(
            "A peer is left out: it needs --install-peers once, and Portkey needs `unshare --net`.",
            file=sys.stderr,
        )
    return started


def _is_isolated() -> bool:
    """Whether loopback is the only interface that is up."""
    return [name for name, stats in psutil.net_if_stats().items() if stats.isup] == ["lo"]


def _litellm(servers: Servers) -> Server:
    target = {"model": "openai/simulated", "api_base": f"{servers.direct.url}/v1", "api_key": "provider-key"}
    config = {
        "model_list": [{"model_name": "chat", "litellm_params": target}],
        "litellm_settings": {"callbacks": ["otel"]},
        "general_settings": {"master_key": KEY},
    }
    path, port = servers.folder / "litellm.yaml", free_port()
    path.write_text(yaml.safe_dump(config))
    environment = dict.fromkeys(_NO_REMOTE_FETCHES, "True") | {
        "LITELLM_OTEL_V2": "true",
        "OTEL_EXPORTER": "otlp_http",
        "OTEL_ENDPOINT": f"{servers.direct.url}/v1/traces",
    }
    command = [str(_LITELLM), "--config", str(path), "--host", "127.0.0.1", "--port", str(port)]
    server = servers.start("LiteLLM", command, port, environment)
    server.headers = {"authorization": f"Bearer {KEY}"}
    return server


def _portkey(servers: Servers) -> Server:
    port = free_port()
    server = servers.start("Portkey", ["node", str(_PORTKEY), "--headless", f"--port={port}"], port)
    server.headers = {
        "authorization": "Bearer provider-key",
        "x-portkey-provider": "openai",
        "x-portkey-custom-host": f"{servers.direct.url}/v1",
    }
    return server
