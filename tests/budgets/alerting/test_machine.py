from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailspan_budgets.alerting.machine import advance
from tailspan_budgets.alerting.readings import Breach, Clear, Key
from tailspan_budgets.alerting.routing import is_finished, queue_messages
from tailspan_core.config.alerts import AlertsConfig
from tailspan_core.records.alerts import Finding, Silence
from tests.support.budgets import START

P99 = Key("chat", "total", "p99")
TTFT = Key("chat", "ttft", "p99")
FAST_BURN = Key("chat", "total", "burn_1h")
SLOW_BURN = Key("chat", "total", "burn_3d")
CLEAR = Clear("Recovered.")
HOOK = {"type": "webhook", "url": "http://127.0.0.1:1"}
SLACK = {**HOOK, "type": "slack"}
PAGERDUTY = {"type": "pagerduty", "url": "http://127.0.0.1:1", "routing_key": "k"}


def breach(severity="page", owner="search"):
    seen = {"window_start": START, "window_end": START, "url": "", "interaction_owner": "support"}
    return Breach(severity, lambda: Finding(summary="Slow.", owner=owner, **seen))


class Rounds:
    """Steps the machine every 30 s, with receivers that accept each message at once."""

    def __init__(self, *receivers, **settings):
        self.config = AlertsConfig.model_validate({"receivers": receivers or [HOOK], **settings})
        self.now, self.alerts, self.silences = START, [], []

    def step(self, readings, times=1):
        """The messages sent, as (receiver, event, rule)."""
        sent, receivers = [], self.config.receivers
        for _ in range(times):
            self.now += timedelta(seconds=30)
            alerts = [alert for alert in self.alerts if not is_finished(alert, receivers)]
            alerts = advance(alerts, readings, self.now, self.config)
            self.alerts = queue_messages(alerts, receivers, self.silences, self.now)
            for alert in self.alerts:
                for delivery in alert.deliveries:
                    if delivery.state == "pending":
                        delivery.state = "delivered"
                        sent.append((delivery.receiver, delivery.event, alert.rule))
        return sent

    @property
    def statuses(self):
        return [alert.status for alert in self.alerts]


def test_an_alert_is_pending_then_fires_once_then_resolves_once():
    rounds = Rounds()
    assert rounds.step({P99: breach()}, times=2) == []
    assert rounds.statuses == ["pending"]
    assert rounds.step({P99: breach()}) == [("webhook", "firing", "p99")]
    assert rounds.step({P99: breach()}, times=10) == []
    assert rounds.step({P99: CLEAR}, times=2) == []
    assert rounds.step({P99: CLEAR}) == [("webhook", "resolved", "p99")]
    assert rounds.step({P99: CLEAR}) == []
    assert rounds.alerts == []


@pytest.mark.parametrize("between", [CLEAR, "doubtful"])
def test_a_breach_that_comes_and_goes_never_fires(between):
    rounds = Rounds()
    assert [rounds.step({P99: reading}) for reading in [breach(), breach(), between] * 5] == [[]] * 15


@pytest.mark.parametrize("between", [breach(), "doubtful"])
def test_a_recovery_that_comes_and_goes_never_resolves(between):
    rounds = Rounds()
    rounds.step({P99: breach()}, times=3)
    assert [rounds.step({P99: reading}) for reading in [CLEAR, CLEAR, between] * 5] == [[]] * 15
    assert rounds.statuses == ["firing"]


def test_an_unread_rule_keeps_its_alert_as_it_is():
    rounds = Rounds()
    rounds.step({P99: breach()})
    before = rounds.alerts
    rounds.step({P99: "unread"}, times=5)
    assert rounds.alerts == before


def test_removing_a_budget_resolves_its_alerts_and_says_why():
    rounds = Rounds(**{"for": "0s"})
    rounds.step({P99: breach()})
    assert rounds.step({}) == [("webhook", "resolved", "p99")]
    assert "removed" in rounds.alerts[0].resolution


def test_one_incident_is_one_page_that_stays_open_until_its_last_paging_rule_clears():
    rounds = Rounds(PAGERDUTY, SLACK, **{"for": "0s"})
    incident = {SLOW_BURN: breach("ticket"), FAST_BURN: breach(), TTFT: breach(), P99: breach()}
    assert rounds.step(incident) == [("pagerduty", "firing", "p99"), ("slack", "firing", "p99")]
    assert rounds.step(incident | {P99: CLEAR, TTFT: CLEAR}, times=3) == []
    assert sorted(rounds.step({**dict.fromkeys(incident, CLEAR), SLOW_BURN: breach("ticket")})) == [
        ("pagerduty", "resolved", "p99"),
        ("slack", "firing", "burn_3d"),
        ("slack", "resolved", "p99"),
    ]


def test_a_webhook_gets_every_alert_and_the_later_ones_name_the_first():
    rounds = Rounds(**{"for": "0s"})
    rounds.step({FAST_BURN: breach()})
    assert rounds.step({FAST_BURN: breach(), P99: breach()}, times=2) == [("webhook", "firing", "p99")]
    p99, burn = rounds.alerts
    assert (p99.covered_by, burn.covered_by) == (burn.id, None)


@pytest.mark.parametrize("other", [Key("search", "total", "p99"), Key("chat", "total", "no_data")])
def test_a_page_does_not_hide_another_matter(other):
    rounds = Rounds(SLACK, **{"for": "0s"})
    assert len(rounds.step({P99: breach(), other: breach()})) == 2


def test_a_ticket_does_not_hide_a_page():
    rounds = Rounds(SLACK, **{"for": "0s"})
    rounds.step({SLOW_BURN: breach("ticket")})
    assert rounds.step({SLOW_BURN: breach("ticket"), P99: breach()}) == [("slack", "firing", "p99")]


@pytest.mark.parametrize(
    ("blamed", "told"),
    [("search", {"search", "all"}), (None, {"support", "all"}), ("inference", {"rest", "all"})],
)
def test_an_alert_goes_to_the_owner_to_blame(blamed, told):
    rounds = Rounds(
        {**HOOK, "name": "search", "owners": "search"},
        {**HOOK, "name": "support", "owners": ["support"]},
        {**HOOK, "name": "rest", "fallback": True},
        {**HOOK, "name": "all"},
    )
    assert {name for name, _, _ in rounds.step({P99: breach(owner=blamed)}, times=3)} == told


def test_a_silenced_alert_is_sent_when_the_silence_ends_and_its_resolution_is_never_held_back():
    rounds = Rounds(**{"for": "0s"})
    silence = Silence(id="s", interaction="chat", rule="p99", until=START, author="a", reason="r")
    rounds.silences = [silence]
    assert rounds.step({P99: breach(), FAST_BURN: breach()}) == [("webhook", "firing", "burn_1h")]
    rounds.silences = []
    assert rounds.step({P99: breach(), FAST_BURN: breach()}) == [("webhook", "firing", "p99")]
    rounds.silences = [silence]
    assert rounds.step({P99: CLEAR, FAST_BURN: breach()}) == [("webhook", "resolved", "p99")]


def test_an_alert_that_came_and_went_under_a_silence_is_never_sent():
    rounds = Rounds(**{"for": "0s"})
    rounds.silences = [Silence(id="s", until=START, author="a", reason="r")]
    assert rounds.step({P99: breach()}) + rounds.step({P99: CLEAR}, times=2) == []


def test_a_message_queued_for_a_receiver_that_was_removed_shows_as_failed():
    config = AlertsConfig.model_validate({"receivers": [HOOK], "for": "0s"})
    queued = queue_messages(advance([], {P99: breach()}, START, config), config.receivers, [], START)
    [delivery] = queue_messages(queued, [], [], START)[0].deliveries
    assert (delivery.state, delivery.error) == ("failed", "the receiver is no longer configured")


@given(st.lists(st.tuples(*[st.sampled_from([breach(), CLEAR, "doubtful", "unread"])] * 3), max_size=25))
def test_pages_open_and_close_by_turns_whatever_the_readings(history):
    rounds, keys = Rounds(PAGERDUTY, **{"for": "30s"}), (P99, TTFT, FAST_BURN)
    sent = [
        message for readings in history for message in rounds.step(dict(zip(keys, readings, strict=True)))
    ]
    sent += rounds.step(dict.fromkeys(keys, CLEAR), times=3)
    assert [event for _, event, _ in sent] == ["firing", "resolved"] * (len(sent) // 2)
    assert rounds.alerts == []
