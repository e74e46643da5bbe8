import pytest

from tests.support.gateway import run_gateway, settings_for
from tests.support.upstream import Upstream


@pytest.fixture(scope="module")
def upstream_servers():
    with Upstream() as main, Upstream() as spare:
        yield main, spare


@pytest.fixture
def main(upstream_servers):
    upstream_servers[0].reset()
    return upstream_servers[0]


@pytest.fixture
def spare(upstream_servers):
    upstream_servers[1].reset()
    return upstream_servers[1]


@pytest.fixture(scope="module")
def gateway(upstream_servers):
    """`chat` has the main upstream alone, `both` has the spare behind it, and `claude` speaks Messages."""
    settings = settings_for(*upstream_servers, cache={"mode": "off"}, pause={"after_failures": 10_000})
    settings["upstreams"]["u0"]["api_key"] = "provider-secret"
    settings["upstreams"]["a"] = {
        "api": "anthropic",
        "base_url": upstream_servers[0].url,
        "api_key": "provider-secret",
    }
    targets = settings["models"]["chat"]["targets"]
    settings["models"] = {
        "chat": {"targets": targets[:1]},
        "both": {"targets": targets},
        "claude": {"targets": [{"upstream": "a"}]},
    }
    settings["interactions"] = {"cached": {"cache": {"mode": "exact"}}}
    with run_gateway(settings) as gateway:
        yield gateway
