import io
import json

import pytest
from rich.cells import cell_len
from rich.console import Console

from tailspan._report_view import print_report
from tailspan._trace_view import print_trace
from tailspan_budgets.analysis.report import build_report
from tailspan_budgets.analysis.trace_view import trace_views
from tailspan_collector.formats import to_otlp
from tailspan_core import names
from tests.support.cli import tailspan
from tests.support.ports import free_port
from tests.support.traces import CHAT_BUDGET, CHAT_BUDGET_TEXT, chat, slow_retrieval, span, trace, traffic

SLOW_ID = f"{25:032x}"


def regional(rng, number):
    request = slow_retrieval(rng, number)
    request.fields["resource"] = {names.REGION: "eu-west-1" if number % 5 == 0 else "us-east-1"}
    return request


@pytest.fixture
def budgets(tmp_path):
    (tmp_path / "budgets.yaml").write_text(CHAT_BUDGET_TEXT)
    return tmp_path / "budgets.yaml"


@pytest.fixture
def saved(tmp_path):
    def save(spans):
        (tmp_path / "traces.pb").write_bytes(to_otlp(spans))
        return tmp_path / "traces.pb"

    return save


def printed(render, record):
    console = Console(file=io.StringIO(), width=80, markup=False)
    render(console, record)
    return console.file.getvalue().splitlines()


def test_a_report_opens_with_its_verdict_and_says_what_to_do(saved, budgets):
    result = tailspan("report", saved(traffic(regional, 400)), "--budgets", budgets)
    first_line = result.stdout.splitlines()[0]

    assert (result.exit_code, result.stderr) == (0, "")
    assert first_line.startswith("support-chat TTFT p99 is 1,")
    assert first_line.endswith("ms over; retrieval (owner: search) accounts for 100%.")
    for expected in ("vector.query in search-api", "Lower top k", "eu-west-1: 100% of them, 20% of all"):
        assert expected in result.stdout


def test_json_has_the_published_shape_and_warnings_stay_out_of_it(saved, budgets):
    result = tailspan("report", saved(traffic(regional, 400) * 2), "--budgets", budgets, "--json")
    (interaction,) = json.loads(result.stdout)["interactions"]
    total = interaction["total"]
    stage = total["stages"][0]

    assert (interaction["name"], interaction["owner"], interaction["requests"]) == (
        "support-chat",
        "support",
        400,
    )
    assert (total["status"], total["percentile"], total["target_ms"]) == ("over", 99, 2000)
    assert total["p50_ms"] < total["p95_ms"] < total["p99_ms"] == total["value_ms"]
    assert (stage["name"], stage["owner"], stage["budget_ms"]) == ("retrieval", "search", 300)
    assert stage["overrun_ms"] == pytest.approx(total["overrun_ms"])
    assert stage["if_fixed_ms"] < 2000
    assert stage["spans"][0].keys() >= {"service", "name", "overrun_ms"}
    assert total["segments"][0].keys() >= {"attribute", "value", "share_of_slow", "share_of_all"}
    assert interaction["ttft"].keys() == total.keys()
    assert "Repeated spans were counted once" in result.stderr


@pytest.mark.parametrize(
    ("make", "count", "status"),
    [(lambda rng, _: chat(rng), 100, 0), (lambda rng, _: chat(rng), 99, 1), (slow_retrieval, 100, 1)],
)
def test_check_passes_only_a_budget_that_is_shown_to_be_kept(saved, budgets, make, count, status):
    assert (
        tailspan("report", saved(traffic(make, count)), "--budgets", budgets, "--check").exit_code == status
    )


def test_a_report_needs_no_budget(saved):
    result = tailspan("report", saved(traffic(slow_retrieval, 100)), "--check")

    assert result.exit_code == 0
    assert "with no target; retrieval accounts for" in result.stdout.splitlines()[0]


def test_a_report_is_filtered_and_grouped(saved, budgets):
    arguments = ("report", saved(traffic(regional, 100)), "--budgets", budgets)
    filtered = json.loads(tailspan(*arguments, "--where", "region=eu-west-1", "--json").stdout)
    grouped = tailspan(*arguments, "--group-by", "region").stdout.splitlines()

    assert filtered["interactions"][0]["requests"] == 20
    assert [line.split()[:2] for line in grouped[-2:]] == [["us-east-1", "80"], ["eu-west-1", "20"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["report", "--where", "region"], "is not KEY=VALUE"),
        (["report", "--interaction", "POST /cha"], "did you mean 'POST /chat'?"),
        (["report", "--since", "5"], "has no unit"),
        (["trace", "--id", "abc"], "The files hold no trace abc"),
    ],
)
def test_a_bad_argument_is_one_message_and_status_2(saved, arguments, message):
    result = tailspan(*arguments, saved(traffic(slow_retrieval, 3)))

    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize("arguments", [["report"], ["trace", "--id", SLOW_ID]])
def test_without_files_or_a_server_the_commands_say_so(arguments):
    result = tailspan(*arguments, "--api", f"http://127.0.0.1:{free_port()}")

    assert result.exit_code == 2
    assert "Is `tailspan serve` running?" in result.stderr


def test_trace_gives_each_traces_path_as_json(saved):
    traces = json.loads(tailspan("trace", saved(traffic(slow_retrieval, 3)), "--json").stdout)["traces"]

    assert [(each["trace_id"], each["spans"]) for each in traces] == [(f"{n:032x}", 8) for n in (1, 2, 3)]
    assert sum(part["ms"] for part in traces[0]["critical_path"]) == pytest.approx(traces[0]["duration_ms"])
    assert traces[0]["critical_path"][0].keys() == {"service", "name", "ms"}
    assert 0 < traces[0]["ttft_ms"] < traces[0]["duration_ms"]


def test_a_waterfall_marks_the_culprit_of_a_budget(saved, budgets):
    lines = tailspan(
        "trace", saved(traffic(slow_retrieval, 25)), "--id", SLOW_ID, "--budgets", budgets
    ).stdout
    lines = [line.strip() for line in lines.splitlines()]

    assert lines[1].startswith("retrieval (owner: search) is 1,")
    assert lines[lines.index("(culprit)") - 1].startswith("vector.query [search-api]")


def test_a_stage_can_be_asked_for_and_a_model_span_is_split_at_its_first_token():
    (view,) = trace_views(traffic(slow_retrieval, 25)[-8:], CHAT_BUDGET, stage="first-token")
    (row,) = [row for row in view.waterfall if row.span_id == view.culprit_span_id]

    assert (row.name, row.on_path_stages) == ("chat large", ["first-token", "generation"])
    assert row.on_path_ms[0][1] == pytest.approx(view.ttft_ms)


def test_a_long_waterfall_shows_its_longest_spans_unless_asked_for_all(saved):
    path = saved(trace(span("root", 0, 100, *(span("step", n, n + 1) for n in range(99)))))

    assert "60 shorter spans not shown" in tailspan("trace", path).stdout
    assert tailspan("trace", path, "--all").stdout.count(" step ") == 100


def test_output_fits_80_columns():
    spans = traffic(regional, 400)
    report = printed(print_report, build_report(spans, CHAT_BUDGET, group_by=["region"]))
    long_names = trace(span("検索" * 60, 0, 100, span("x" * 300, 0, 50)))

    assert max(map(cell_len, report[2:] + printed(print_trace, trace_views(long_names)[0]))) <= 80
    assert not any(line.endswith(" ") or "…" in line for line in report)


@pytest.mark.parametrize("command", ["report", "trace"])
def test_a_name_stays_text_in_the_terminal(saved, command):
    name = "[red]x[/bold]\x1b[2J:smile:"
    output = tailspan(command, saved(trace(span(name, 0, 9, span(name, 1, 8, service=name))))).stdout

    assert "[red]x[/bold]\ufffd[2J:smile:" in output
    assert "\x1b" not in output
