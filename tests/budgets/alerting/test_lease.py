import pytest

from tailspan_budgets.alerting.book import AlertBook
from tailspan_budgets.lease import RENEW_EVERY_S, TERM_S, Lease
from tailspan_budgets.notifiers.posting import TIMEOUT_S
from tailspan_core.errors import ConflictError
from tests.support.budgets import START, FakeClock, alert


@pytest.fixture
def time():
    return FakeClock(1000.0)


@pytest.fixture
def leases(store, time):
    """Two processes on one server, whose clocks differ by a day. The first leads."""
    store.embedded = False
    first, second = Lease(store, FakeClock(), time), Lease(store, FakeClock(), lambda: time() + 86_400)
    first.renew()
    second.renew()
    return first, second


def test_a_standby_never_leads_while_the_holder_renews_and_learns_its_last_round(leases, time):
    first, second = leases
    first.evaluated_at = START
    for _ in range(2 * TERM_S // RENEW_EVERY_S):
        time.now += RENEW_EVERY_S
        first.renew()
        second.renew()
        assert (first.held, second.held) == (True, False)
    assert second.evaluated_at == START


def test_a_holder_that_is_cut_off_stops_before_a_standby_starts(leases, time):
    first, second = leases
    time.now += TERM_S - TIMEOUT_S
    second.renew()
    assert (first.held, second.held) == (False, False)
    time.now += TIMEOUT_S
    second.renew()
    first.renew()
    assert (first.held, second.held) == (False, True)


def test_a_clean_stop_hands_over_at_once(leases):
    first, second = leases
    first.release()
    second.renew()
    assert (first.held, second.held) == (False, True)


def test_of_two_evaluators_that_fire_the_same_alert_only_one_can_record_it(store):
    ours, theirs = AlertBook(store, FakeClock()), AlertBook(store, FakeClock())

    def overtaken(_):
        theirs.update(lambda _: [alert(id="theirs")])
        return [alert(id="ours")]

    with pytest.raises(ConflictError):
        ours.update(overtaken)
    assert [each.id for each in ours.open_alerts()] == ["theirs"]
