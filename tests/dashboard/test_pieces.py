"""The dashboard's parts that need no browser."""

import csv
from datetime import UTC, datetime, timedelta

import pytest

from tailspan_core.budget import Budget
from tailspan_core.config import Config
from tailspan_core.errors import ConfigError
from tailspan_core.records.report import Percentiles
from tailspan_core.records.series import Point, Series
from tailspan_core.windows import Window
from tailspan_dashboard import states
from tailspan_dashboard.charts.latency import percentiles_over_time
from tailspan_dashboard.colours import NEUTRAL, StageColours
from tailspan_dashboard.launch import run
from tailspan_dashboard.spreadsheet import to_csv
from tailspan_dashboard.view import View

NOW = datetime(2026, 3, 1, 12, tzinfo=UTC)


def test_beyond_loopback_it_refuses_to_start_without_tokens(monkeypatch):
    monkeypatch.setattr("tailspan_dashboard.launch.bind", lambda _: pytest.fail("it began to listen"))
    with pytest.raises(ConfigError, match=r"access\.tokens"):
        run(Config.model_validate({"dashboard": {"listen": "0.0.0.0:8501"}}))


def test_a_link_to_another_screen_keeps_the_window_and_drops_the_rest():
    view = View.parse("trace", {"since": "6h", "id": "abc", "token": "secret"}, NOW)

    assert view.link(span="1") == "trace?since=6h&id=abc&span=1"
    assert view.link("overview") == "./?since=6h"
    assert view.link("attribution", interaction="a&b") == "attribution?since=6h&interaction=a%26b"


@pytest.mark.parametrize(
    "query", [{"since": "-1h"}, {"since": "999d"}, {"from": "noon"}, {"since": "1h", "from": "2026-03-01"}]
)
def test_an_unusable_window_becomes_the_last_hour_with_a_complaint(query):
    view = View.parse("overview", query, NOW)

    assert view.window == Window(NOW - timedelta(hours=1), NOW)
    assert view.complaint
    assert view.link() == "./"


def test_only_a_window_that_ends_now_refreshes_unless_asked():
    assert View.parse("overview", {}, NOW).refresh == "15s"
    assert View.parse("overview", {"to": "2026-03-01"}, NOW).refresh == "off"
    assert View.parse("overview", {"to": "2026-03-01", "refresh": "5s"}, NOW).refresh == "5s"


def test_the_stages_of_an_interaction_differ_in_colour_however_many_names_the_budget_has():
    lists = [["shared", *(f"{group}{n}" for n in range(7))] for group in "abcde"]
    interactions = [
        {
            "name": stages[1],
            "owner": "team",
            "total": "1s",
            "stages": [{"name": name, "span": name, "budget": "1ms", "owner": "team"} for name in stages],
        }
        for stages in lists
    ]
    colour = StageColours(Budget.model_validate({"interactions": interactions}))

    assert [len({colour(name) for name in stages}) for stages in lists] == [8] * 5
    assert colour("other") == NEUTRAL


def test_only_a_measured_pass_is_green_and_each_state_has_its_own_word_and_icon():
    looks = states.STATUSES.values()

    assert [status for status, look in states.STATUSES.items() if look.tone == "good"] == ["ok"]
    assert len({look.label for look in looks}) == len({look.icon for look in looks}) == len(looks)


def test_a_step_with_no_requests_breaks_the_line():
    figures = Percentiles(requests=1, p50_ms=5, p95_ms=5, p99_ms=5)
    steps = [figures, Percentiles(requests=0), figures]
    points = [Point(start=NOW + timedelta(minutes=minute), total=step) for minute, step in enumerate(steps)]
    series = Series(interaction="chat", step_s=60, points=points)

    figure = percentiles_over_time(series, "total", 10, Window(NOW, NOW + timedelta(minutes=10)))

    assert figure.data[0].y == (5, None, 5)


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t1", "\r1", "\n=1", "＝1"])
def test_a_formula_in_a_csv_cell_is_made_text_and_a_number_is_not(text):
    lines = to_csv([[text, -1.5, 'a,"b"']]).decode("utf-8-sig").splitlines(keepends=True)

    assert list(csv.reader(lines)) == [[f"'{text}", "-1.5", 'a,"b"']]
