"""`report` and `trace` give the same answers from a running server as from files."""

import json

import pytest

from tailspan_collector.formats import to_otlp
from tests.support.cli import tailspan
from tests.support.stack import Stack
from tests.support.traces import CHAT_BUDGET_TEXT, slow_retrieval, traffic

WINDOW = ("--from", "2026-02-25T00:00:00Z", "--to", "2026-02-26T00:00:00Z")


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stack")
    (folder / "traces.pb").write_bytes(to_otlp(traffic(slow_retrieval, 200)))
    with Stack(folder, budgets=CHAT_BUDGET_TEXT, only="collector,budgets") as running:
        assert tailspan("import", folder / "traces.pb", "-c", running.config).exit_code == 0
        yield running


def both_ways(stack, budgets, *arguments, on_server=()):
    from_server = tailspan(*arguments, *on_server, "--json", "-c", stack.config)
    from_file = tailspan(*arguments, stack.folder / "traces.pb", "--budgets", budgets, "--json")
    assert from_server.exit_code == from_file.exit_code == 0, from_server.stderr
    return json.loads(from_server.stdout), json.loads(from_file.stdout)


def test_a_report_is_the_same(stack):
    served, filed = both_ways(stack, stack.folder / "budgets.yaml", "report", *WINDOW, "--group-by", "region")

    assert served == filed
    assert served["interactions"][0]["total"]["stages"][0]["name"] == "retrieval"


def test_a_trace_is_the_same(stack):
    served, filed = both_ways(stack, stack.folder / "budgets.yaml", "trace", "--id", f"{25:032x}")

    assert served == filed
    assert served["traces"][0]["culprit_stage"] == "retrieval"


@pytest.mark.parametrize(("total", "status"), [("2000ms", "over"), ("5s", "ok")])
def test_stored_traffic_is_judged_by_a_budget_file_without_saving_it(stack, tmp_path, total, status):
    draft = tmp_path / "draft.yaml"
    draft.write_text(CHAT_BUDGET_TEXT.replace("2000ms", total))
    served, filed = both_ways(stack, draft, "report", *WINDOW, on_server=("--budgets", draft))

    assert served == filed
    assert served["interactions"][0]["total"]["status"] == status
    assert stack.get("/budgets")["revision"] == 1


def test_an_unknown_trace_is_one_message(stack):
    result = tailspan("trace", "--id", "f" * 32, "-c", stack.config)

    assert result.exit_code == 2
    assert "No trace has the id" in result.stderr
