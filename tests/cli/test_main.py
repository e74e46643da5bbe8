import json
import os
import subprocess
import sys

import pytest

from tailspan._main import main
from tailspan_collector.formats import to_otlp
from tailspan_core.budget_files import load_budget
from tailspan_core.config import load_config
from tailspan_core.spans import Span
from tests.support.cli import tailspan
from tests.support.stack import TAILSPAN


def test_help_imports_no_command_and_no_heavy_library():
    code = "import sys, tailspan._main as m; m.main(['--help'], standalone_mode=False); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "Show percentiles against budgets" in output
    assert not set(output.split()) & {"pydantic", "numpy", "rich", "httpx", "tailspan._commands"}


@pytest.mark.parametrize("name", main.list_commands(None))
def test_every_listed_command_has_help(name):
    result = tailspan(name, "--help")
    assert (result.exit_code, name in result.stdout) == (0, True)


def test_init_writes_files_that_load_with_no_environment(tmp_path):
    assert tailspan("init", tmp_path / "new").exit_code == 0
    config = load_config(tmp_path / "new/tailspan.yaml", {})
    assert load_budget(config.budgets).budget.interaction("chat").target_ms("ttft") == 1500


def test_init_never_overwrites(tmp_path):
    (tmp_path / "budgets.yaml").write_text("mine")
    assert "Kept" in tailspan("init", tmp_path).stdout
    again = tailspan("init", tmp_path)
    assert (again.exit_code, "already exist" in again.stderr) == (2, True)
    assert (tmp_path / "budgets.yaml").read_text() == "mine"


def test_a_misspelt_service_is_named():
    result = tailspan("serve", "--only", "gateway,colector")
    assert (result.exit_code, "did you mean 'collector'" in result.stderr) == (2, True)


def test_a_bad_configuration_is_one_message_and_status_2(tmp_path):
    (tmp_path / "tailspan.yaml").write_text("gatway: {}")
    result = tailspan("serve", "-c", tmp_path / "tailspan.yaml")
    assert result.exit_code == 2
    assert (
        result.stderr
        == f"Error: {tmp_path}/tailspan.yaml, line 1: unknown key 'gatway'; did you mean 'gateway'?\n"
    )


def test_a_terminal_that_is_not_utf8_gets_text_and_exact_json(tmp_path):
    file = tmp_path / "trace.pb"
    file.write_bytes(to_otlp([Span("a" * 32, "b" * 16, "", "shop", "检索", 10**18, 10**18 + 10**6)]))
    command, environment = [*TAILSPAN, "trace", file], os.environ | {"PYTHONIOENCODING": "ascii"}
    assert b"shop" in subprocess.check_output(command, env=environment)
    (trace,) = json.loads(subprocess.check_output([*command, "--json"], env=environment))["traces"]
    assert trace["critical_path"][0]["name"] == "检索"
