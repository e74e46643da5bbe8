import re

import pytest

from tailspan_core.config import load_config
from tailspan_core.errors import InputError


@pytest.fixture
def load(tmp_path):
    def load(text, **environment):
        (tmp_path / "tailspan.yaml").write_text(text)
        return load_config(tmp_path / "tailspan.yaml", environment)

    return load


def test_an_empty_file_binds_everything_to_loopback(load):
    config = load("")
    services = (config.gateway, config.collector, config.api, config.dashboard)
    assert [str(service.listen) for service in services] == [
        f"127.0.0.1:{p}" for p in (8400, 4318, 8401, 8501)
    ]


def test_paths_start_at_the_files_folder(load, tmp_path):
    config = load("budgets: team/budgets.yaml")
    assert (config.budgets, config.data_dir) == (tmp_path / "team/budgets.yaml", tmp_path / ".tailspan")


def test_a_variable_is_a_value_and_never_yaml(load):
    config = load('gateway: {keys: [{key: "${KEY}", tenant: "t-${N:-1}"}]}', KEY="a: [b, ${c}")
    assert (config.gateway.keys[0].key.get_secret_value(), config.gateway.keys[0].tenant) == (
        "a: [b, ${c}",
        "t-1",
    )


def test_a_variable_with_an_empty_default_leaves_its_key_out(load):
    assert load("redis_url: ${REDIS_URL:-}").redis_url is None


def test_off_is_a_cache_mode_and_not_a_boolean(load):
    assert load("gateway: {cache: {mode: off}}").gateway.cache.mode == "off"


def test_a_service_is_found_at_its_listen_address_unless_given_a_url(load):
    config = load('api: {listen: "0.0.0.0:9000"}\ncollector: {url: "https://otel.internal/"}')
    assert (config.api.base_url, config.collector.base_url) == (
        "http://127.0.0.1:9000",
        "https://otel.internal",
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nredis_url: ${REDIS_URL}", "line 2: the environment variable REDIS_URL is not set"),
        ("gateway:\n  upstream: {}", "line 2: unknown key 'upstream'; did you mean 'upstreams'?"),
        ("alerts:\n  every: 30", "line 2: every: '30' has no unit"),
        ("data_dir: ~ t", "line 1: data_dir: the path starts with ~"),
        ('budgets: "a\\0"', "line 1: budgets: a path cannot hold"),
        ("api: {listen: nowhere}", "line 1: listen: expected a host and a port"),
        ("clickhouse_url: ${SECRET}", "line 1: clickhouse_url: expected a URL"),
        ("gateway: {keys: ['${SECRET}']}", "line 1: keys: expected keys with values"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_without_the_secret(load, text, message):
    with pytest.raises(InputError, match=re.escape(f"tailspan.yaml, {message}")) as caught:
        load(text, SECRET="hunter2")
    assert "hunter2" not in str(caught.value)
