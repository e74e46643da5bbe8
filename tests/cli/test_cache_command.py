import csv
import json
import random

import pytest

from tests.support.cache import QUESTION, REWORDED, ask, result, support_log
from tests.support.cli import tailspan
from tests.support.gateway import KEY, run_gateway, settings_for
from tests.support.upstream import Upstream

ROWS = [
    (QUESTION, "Use the link."),
    (QUESTION, "Use the link."),
    (REWORDED, "Use the link."),
    ("how do i reset my password", "Phone us."),
    ("Where is order 12?", "In Oslo."),
    ("Where is order 21?", "In Rome."),
]


def saved(folder, rows, header=("text", "answer")):
    with (folder / "log.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return folder / "log.csv"


def replayed(path, *options):
    done = tailspan("cache", "replay", path, "--json", *options)
    assert done.exit_code == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("options", "hits", "wrong"),
    [
        (["--mode", "exact"], 1, 0),
        (["--mode", "strict"], 3, 1),
        (["--mode", "strict", "--expire-after", 1], 2, 1),
    ],
)
def test_rates_are_shares_of_all_requests(tmp_path, options, hits, wrong):
    figures = replayed(saved(tmp_path, ROWS), *options)
    assert (figures["requests"], figures["hit_rate"], figures["wrong_rate"]) == (6, hits / 6, wrong / 6)


def test_the_table_shows_each_threshold(tmp_path):
    path = saved(tmp_path, ROWS, ("Asked", "Got"))
    shown = tailspan("cache", "replay", path, "--text-column", "asked", "--answer-column", "got").stdout
    assert "50.0% of 6 requests are hits" in shown
    assert "strict at 0.95" in shown


def test_the_model_judge_accepts_an_answer_in_other_words(tmp_path):
    rows = [
        (QUESTION, "Click Forgot password to get a link."),
        (REWORDED, "Choose Forgot password for a link."),
    ]
    path = saved(tmp_path, rows)
    assert [replayed(path, "--judge", judge)["wrong_rate"] for judge in ("equal", "model")] == [0.5, 0]


def test_learned_mode_beats_strict_within_the_budget_and_backs_off_when_answers_change(tmp_path):
    rows = support_log()
    random.Random(0).shuffle(rows)
    (tmp_path / "t.yaml").write_text("gateway: {cache: {tuning: {warm_up: 100, refit: 50}}}")
    figures = replayed(saved(tmp_path, rows), "-c", tmp_path / "t.yaml")
    assert figures["hit_rate"] > 0.3 > figures["thresholds"][-1]["hit_rate"]
    assert figures["wrong_rate"] <= 0.02
    assert figures["rollbacks"] == 0
    changed = rows[:700] + [(text, f"new {topic}") for text, topic in rows[700:]]
    assert replayed(saved(tmp_path, changed), "-c", tmp_path / "t.yaml")["rollbacks"] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--max-wrong", "2"], "write it like 2%"),
        (["--threshold", "95"], "--threshold"),
        (["--text-column", "x"], "no column 'x'"),
    ],
)
def test_bad_input_gets_a_message(tmp_path, options, message):
    done = tailspan("cache", "replay", saved(tmp_path, ROWS), *options)
    assert (done.exit_code, message in done.stderr) == (2, True)


def test_purge_needs_a_selection_and_a_right():
    cache = {"mode": "exact", "purge_token": "purge-token-for-tests"}
    with Upstream() as upstream, run_gateway(settings_for(upstream, cache=cache)) as gateway:
        ask(gateway)
        purge = ("cache", "purge", "--gateway", gateway.url, "--key")
        assert "--all" in tailspan(*purge, cache["purge_token"]).stderr
        assert "refused" in tailspan(*purge, KEY, "--all").stderr
        assert "removed: 1" in tailspan(*purge, cache["purge_token"], "--tenant", "acme").stdout
        assert result(ask(gateway)) == "miss"
