"""The configuration that the demo runs on."""

import contextlib
from pathlib import Path
from typing import Any

import yaml

from tailspan_core.addresses import Address
from tailspan_core.config import Config
from tailspan_core.listeners import bind

BUDGETS = Path(__file__).with_name("budgets.yaml")
_LISTENERS = (
    ("gateway", "listen"),
    ("collector", "listen"),
    ("collector", "grpc_listen"),
    ("api", "listen"),
    ("dashboard", "listen"),
)


def demo_settings(backends_url: str) -> dict[str, Any]:
    """Alerts and the tuner run on a faster clock than their defaults, so that the story fits in minutes."""
    upstream = {"api": "openai", "base_url": f"{backends_url}/v1"}
    route = {"trivial": "small", "factual_rag": "chat", "complex_reasoning": "large"}
    return {
        "budgets": str(BUDGETS),
        "alerts": {
            "every": "5s",
            "window": "30s",
            "for": "5s",
            "rules": ["p99", "cache_errors"],  # a burn rate's shortest window outlasts the incident
        },
        "gateway": {
            "upstreams": {"simulated-a": upstream, "simulated-b": dict(upstream)},
            "models": {
                "small": _model("simulated-small", hedge="120ms"),
                "chat": _model("simulated-medium", hedge="300ms"),
                "large": _model("simulated-large", hedge="550ms"),
                "auto": {"route": route},
            },
            "retrieval": {"url": f"{backends_url}/search", "when": "never", "ttl": "0s"},
            "hedging": {"measure_losers": "20%"},
            "cache": {"tuning": {"every": "10s"}},
            "interactions": {
                "support-chat": {"retrieval": {"when": "always"}},
                "faq": {"cache": {"mode": "learned", "max_wrong": "2%", "ttl": "60s"}},
            },
        },
    }


def send_to(settings: dict[str, Any], deployment: Config) -> None:
    """Points the demo's gateway at the services of a deployment."""
    settings["collector"] = {"url": deployment.collector.base_url}
    settings["api"] = {"url": deployment.api.base_url}
    settings["dashboard"] = {"url": deployment.dashboard.base_url}
    if token := deployment.access.ingest_token:
        settings["access"] = {"tokens": [{"token": token, "role": "ingest"}]}


def use_free_ports(settings: dict[str, Any]) -> None:
    with contextlib.ExitStack() as held:
        for section, key in _LISTENERS:
            listener = held.enter_context(bind(Address("127.0.0.1", 0)))
            settings.setdefault(section, {})[key] = f"127.0.0.1:{listener.getsockname()[1]}"


def write_settings(settings: dict[str, Any], folder: Path) -> Path:
    path = folder / "tailspan.yaml"
    path.write_text(yaml.safe_dump(settings, sort_keys=False), encoding="utf-8")
    return path


def _model(name: str, hedge: str) -> dict[str, Any]:
    targets = [{"upstream": upstream, "model": name} for upstream in ("simulated-a", "simulated-b")]
    return {"targets": targets, "hedge": hedge}
