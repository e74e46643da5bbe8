"""Rounds on a real store, with a fake clock."""

from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest

from tailspan_budgets.alerting import tallies
from tailspan_budgets.alerting.book import AlertBook
from tailspan_budgets.alerting.evaluator import Evaluator
from tailspan_budgets.alerting.readings import CacheAlarm
from tailspan_budgets.alerting.silences import Silences
from tailspan_budgets.clock import wall_clock
from tailspan_budgets.reporting import Reports
from tailspan_core.config import Config
from tailspan_core.errors import TooLargeError
from tailspan_core.records.alerts import NewSilence
from tailspan_core.windows import Window, parse_window
from tests.support.budgets import FakeClock, budget, traffic

HOOK = {"type": "webhook", "url": "http://127.0.0.1:1"}


class Site:
    def __init__(self, store, clock=None, **alerts):
        self.store, self.clock, self.budget, self.alarms = store, clock or FakeClock(), budget(), []
        self.config = Config.model_validate({"alerts": {"receivers": [HOOK], "for": "0s", **alerts}})
        self.restart()

    def restart(self):
        self.reports = Reports(self.store)
        self.book, self.silences = AlertBook(self.store, self.clock), Silences(self.store, self.clock)
        self.evaluator = Evaluator(self.config, self.reports, self.book, self.silences, lambda _: self.alarms)

    def send(self, count, total_ms, ago=timedelta(), **more):
        self.store.insert_otlp(traffic(self.clock() - ago, count, total_ms, **more))

    def round(self, **after):
        """The status of each rule's alert."""
        self.clock.advance(**after)
        self.last = self.evaluator.round(self.budget, self.clock())
        return {alert.rule: alert.status for alert in self.last.alerts}

    @property
    def queued(self):
        return [(alert.id, d.event) for alert in self.book.open_alerts() for d in alert.deliveries]


def test_an_alert_names_the_figures_the_culprit_and_the_segment_and_links_to_its_window(store):
    site = Site(store, rules=["p99"])
    site.send(180, 700)
    site.send(20, 4000, region="eu-west-1")
    assert site.round() == {"p99": "firing"}

    [alert] = site.last.alerts
    assert (alert.severity, alert.value_ms, alert.target_ms, alert.requests) == ("page", 4000, 1000, 200)
    assert (alert.stage, alert.owner, alert.segment.value) == ("retrieval", "search", "eu-west-1")
    for words in ("chat", "4,000 ms", "1,000 ms", "200 requests", "retrieval (owner: search)", "eu-west-1"):
        assert words in alert.summary
    link = {key: value for key, [value] in parse_qs(urlsplit(alert.url).query).items()}
    window = parse_window(None, link["from"], link["to"], site.clock())
    assert alert.url.startswith("http://127.0.0.1:8501/attribution?interaction=chat&objective=total&")
    assert window == Window(site.clock() - timedelta(minutes=5), site.clock())


def test_pending_firing_and_resolved_each_survive_a_restart_and_queue_one_message(store):
    site = Site(store, rules=["p99"], **{"for": "1m"})
    site.send(100, 2500)
    assert site.round() == {"p99": "pending"}
    [first] = site.last.alerts
    site.restart()
    assert site.round(seconds=30) == {"p99": "pending"}
    site.restart()
    assert site.round(seconds=30) == {"p99": "firing"}
    site.restart()
    assert site.round(seconds=30) == {"p99": "firing"}
    assert site.queued == [(first.id, "firing")]

    site.clock.advance(minutes=5)
    site.send(100, 700)
    assert site.round() == {"p99": "firing"}
    site.restart()
    assert site.round(minutes=1) == {"p99": "resolved"}
    site.restart()
    site.round(seconds=30)
    assert site.queued == [(first.id, "firing"), (first.id, "resolved")]


def test_a_finished_alert_moves_to_the_archive(store):
    site = Site(store, rules=["p99"], receivers=[])
    site.send(100, 2500)
    site.round()
    site.round(minutes=6)
    assert site.round(seconds=30) == {}
    [past] = site.book.resolved_alerts(Window(site.clock() - timedelta(hours=1), site.clock()))
    assert (past.value_ms, past.resolution) == (2500, "No requests were measured in the last 5m.")


def test_too_few_requests_never_alert_however_slow(store):
    site = Site(store)
    site.send(99, 60_000)
    assert site.round() == {}


def test_p99_must_be_above_twice_the_target_and_a_hover_below_does_not_resolve_it(store):
    site = Site(store, rules=["p99"])
    statuses = []
    for total_ms in (2000, 2001, 1950, 1700):
        site.clock.advance(minutes=6)
        site.send(100, total_ms)
        statuses.append(site.round().get("p99"))
    assert statuses == [None, "firing", "firing", "resolved"]


def test_a_steady_overrun_under_twice_the_target_pages_by_burn_rate(store):
    site = Site(store)
    site.send(100, 1900)
    site.round()
    assert [(a.rule, a.severity, a.burn_rate, a.stage) for a in site.last.alerts] == [
        ("burn_1h", "page", 100, "retrieval"),
        ("burn_6h", "page", 100, "retrieval"),
        ("burn_1d", "ticket", 100, "retrieval"),
        ("burn_3d", "ticket", 100, "retrieval"),
    ]


@pytest.mark.parametrize(
    ("slow", "ago", "rules"),
    [
        (2, "0", set()),
        (3, "0", {"burn_3d"}),
        (7, "0", {"burn_3d", "burn_1d"}),
        (13, "0", {"burn_3d", "burn_1d", "burn_6h"}),
        (100, "10", {"burn_3d", "burn_1d", "burn_6h"}),
        (100, "180", {"burn_3d"}),
    ],
)
def test_both_windows_of_a_burn_rule_must_pass(store, slow, ago, rules):
    site = Site(store)
    site.send(200 - slow, 700)
    site.send(slow, 1500, ago=timedelta(minutes=int(ago)))
    assert set(site.round()) == rules
    assert all(alert.stage == "retrieval" and alert.requests >= 100 for alert in site.last.alerts)


def test_a_round_reads_only_new_minutes_but_sees_old_spans_that_arrive_late(store, monkeypatch):
    site = Site(store, FakeClock(wall_clock()), rules=["burn_3d"])
    site.send(100, 700)
    assert site.round() == {}
    read, over_target = [], site.reports.over_target
    monkeypatch.setattr(site.reports, "over_target", lambda i, w: read.append(w.length) or over_target(i, w))
    site.send(50, 1500, ago=timedelta(hours=4))

    assert site.round(seconds=1) == {"burn_3d": "firing"}
    assert site.last.alerts[0].burn_rate == pytest.approx(100 / 3)
    assert sum(read, timedelta()) < timedelta(minutes=10)


def test_an_edit_judges_the_same_history_again(store):
    site = Site(store, rules=["p99", "burn_3d"])
    site.send(100, 2500)
    assert set(site.round().values()) == {"firing"}
    site.budget = budget(("1000ms", "3s"))
    assert set(site.round().values()) == {"resolved"}


def test_no_data_waits_for_a_whole_window_is_a_ticket_and_survives_a_restart(store):
    site = Site(store)
    assert site.round() == {}
    assert site.round(minutes=5) == {"no_data": "firing"}
    assert site.last.alerts[0].severity == "ticket"
    site.restart()
    assert site.round(seconds=30) == {"no_data": "firing"}
    site.send(1, 700)
    assert site.round() == {"no_data": "resolved"}


def test_missing_traffic_is_one_alert_and_missing_first_tokens_another(store):
    site = Site(store, rules=["no_data"])
    site.budget = budget(("total: 1000ms", "total: 1000ms\n    ttft: 1000ms"))
    site.round()
    site.round(minutes=5)
    assert [(a.objective, a.status) for a in site.last.alerts] == [("total", "firing")]
    site.send(3, 700)
    site.round()
    assert [(a.objective, a.status) for a in site.last.alerts] == [("ttft", "firing"), ("total", "resolved")]


def test_the_tuners_alarm_fires_cache_errors_at_once(store):
    site = Site(store, rules=["cache_errors"], **{"for": "1m"})
    site.alarms = [CacheAlarm("chat", "Rolled back.", 400)]
    assert site.round() == {"cache_errors": "firing"}
    assert (site.last.alerts[0].summary, site.last.alerts[0].interaction_owner) == (
        "chat: Rolled back.",
        "support",
    )
    site.alarms = []
    site.round(seconds=30)
    assert site.round(minutes=1) == {"cache_errors": "resolved"}


def test_a_silence_survives_a_restart_and_runs_out(store):
    site = Site(store, rules=["p99"])
    site.silences.add(NewSilence(interaction="chat", duration="2m", reason="Deploying"), "sre")
    site.restart()
    site.send(100, 2500)
    assert (site.round(), site.queued) == ({"p99": "firing"}, [])
    site.round(minutes=2)
    assert [event for _, event in site.queued] == ["firing"]


@pytest.mark.parametrize(("query", "expected"), [("report", "firing"), ("over_target", "resolved")])
def test_a_failing_query_is_reported_and_resolves_nothing_that_depends_on_it(
    store, monkeypatch, query, expected
):
    def fail(*_):
        raise TooLargeError("Too much.")

    site = Site(store, rules=["p99", "burn_1h"])
    site.send(100, 2500)
    site.round()
    monkeypatch.setattr(site.reports, query, fail)
    assert site.round(minutes=10) == {"p99": expected, "burn_1h": "firing"}
    assert "Too much." in next(iter(site.last.problems))


def test_a_fault_in_the_tuner_does_not_stop_a_page(store):
    site = Site(store, rules=["p99", "cache_errors"])
    site.send(100, 2500)
    site.alarms = None
    assert site.round() == {"p99": "firing"}
    assert [type(error) for error in site.last.problems.values()] == [TypeError]


def test_a_long_history_is_read_over_several_rounds_and_each_rule_waits_for_its_own(store, monkeypatch):
    monkeypatch.setattr(tallies, "REQUESTS_A_ROUND", 100)
    monkeypatch.setattr(tallies, "_FIRST_SLICE_MINUTES", 20 * 60)
    site = Site(store)
    monkeypatch.setattr(site.reports, "changed_minutes", lambda _: [])  # it all arrived long ago
    for hours in range(0, 72, 20):
        site.send(100, 1500, ago=timedelta(hours=hours, minutes=2))
    assert [sorted(site.round(seconds=1)) for _ in range(3)] == [
        ["burn_1d", "burn_1h", "burn_6h"],
        ["burn_1d", "burn_1h", "burn_6h"],
        ["burn_1d", "burn_1h", "burn_3d", "burn_6h"],
    ]


def test_p99_is_blamed_even_where_the_budgets_own_percentile_holds(store):
    site = Site(store)
    site.budget = budget(("total:", "percentile: 90\n    total:"))
    site.send(97, 700)
    site.send(3, 2500)
    assert site.round() == {"p99": "firing"}
    assert (site.last.alerts[0].value_ms, site.last.alerts[0].stage) == (2500, "retrieval")
