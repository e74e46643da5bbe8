import json

import pytest

from tailspan_budgets.clock import wall_clock
from tests.support.budget_text import parse_budget
from tests.support.budgets import BUDGET_YAML, budget, running_api, traffic
from tests.support.cli import tailspan
from tests.support.ports import free_port


@pytest.fixture
def file(tmp_path):
    (tmp_path / "budgets.yaml").write_text(BUDGET_YAML)
    return tmp_path / "budgets.yaml"


@pytest.fixture
def budgets(store):
    with running_api(store) as url:
        yield lambda *arguments: tailspan("budgets", *arguments, "--api", url, env={"USER": "ada"})


def test_check_needs_no_server_and_reports_every_bad_file(file, tmp_path):
    (tmp_path / "typo.yaml").write_text(BUDGET_YAML.replace("total", "totl"))
    (tmp_path / "tight.yaml").write_text(BUDGET_YAML.replace("1000ms", "800ms"))
    result = tailspan(
        "budgets", "check", *(tmp_path / f"{name}.yaml" for name in ("typo", "gone", "budgets", "tight"))
    )

    assert (result.exit_code, result.stdout) == (2, f"{file}: ok (1 interaction, 2 stages)\n")
    for words in ("typo.yaml, line 5", "gone.yaml: No such file", "tight.yaml, line 5"):
        assert words in result.stderr
    assert tailspan("budgets", "check", file).exit_code == 0


def test_export_edit_apply_and_a_stale_copy_is_refused(budgets, file, tmp_path):
    assert "Saved as revision 1." in budgets("apply", file).stdout
    assert "Nothing changed" in budgets("apply", file).stdout
    exported = budgets("export").stdout
    assert parse_budget(exported) == (budget(), 1)

    file.write_text(exported.replace("1000ms", "2s"))
    assert "+  total: 2000ms" in budgets("apply", file, "-m", "Looser").stdout
    file.write_text(exported.replace("1000ms", "3s"))
    for flags in ([], ["--dry-run"]):
        stale = budgets("apply", file, *flags)
        assert (stale.exit_code, "stale" in stale.stderr) == (2, True)
    assert "Saved as revision 3." in budgets("apply", file, "--force").stdout

    budgets("export", "--revision", 2, "-o", tmp_path / "old.yaml")
    assert parse_budget((tmp_path / "old.yaml").read_text()) == (budget(("1000ms", "2s")), 2)


def test_history_shows_text_as_text_and_revert_undoes_the_last_change(budgets, file):
    budgets("apply", file)
    assert budgets("revert").exit_code == 2
    assert "not valid Unicode" in budgets("apply", file, "-m", "caf\udce9").stderr
    file.write_text(BUDGET_YAML.replace("1000ms", "2s"))
    budgets("apply", file, "-m", "[red]Looser\x1b[2J", "--author", "grace")
    assert "Saved as revision 3." in budgets("revert").stdout
    assert parse_budget(budgets("export").stdout).budget == budget()

    shown = budgets("history").stdout
    assert "grace  [red]Looser\ufffd[2J" in shown
    assert "-  total: 1000ms" in shown
    listed = json.loads(budgets("history", "--json").stdout)["revisions"]
    assert [(r["revision"], r["author"]) for r in listed] == [(3, "ada"), (2, "grace"), (1, "ada")]


def test_suggest_reads_files_or_the_api_and_a_dry_run_saves_nothing(budgets, store, file, tmp_path):
    spans = traffic(wall_clock(), 100, 1500)
    (tmp_path / "spans.pb").write_bytes(spans)
    store.insert_otlp(spans)
    from_files = tailspan("budgets", "suggest", tmp_path / "spans.pb").stdout
    assert parse_budget(from_files).budget.interactions[0].match.span == ("POST /chat",)
    assert budgets("suggest").stdout == from_files

    assert "retrieval" in budgets("apply", file, "--dry-run").stdout.split("With this file: ")[1]
    assert parse_budget(budgets("export").stdout).revision == 0


def test_an_api_that_is_down_is_one_message():
    result = tailspan("budgets", "export", "--api", f"http://127.0.0.1:{free_port()}")
    assert (result.exit_code, "Is `tailspan serve` running?" in result.stderr) == (2, True)
