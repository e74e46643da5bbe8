from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import httpx
import pytest

from tailspan_budgets.clock import wall_clock
from tailspan_core.api_client import ApiClient
from tailspan_core.budget import Budget
from tailspan_core.errors import ConflictError, NotFoundError
from tailspan_core.windows import Window
from tests.support.budgets import budget, running_api, traffic
from tests.support.store import fresh_store


@pytest.fixture(scope="module")
def url():
    with fresh_store() as store, running_api(store) as started:
        store.insert_otlp(traffic(wall_clock(), 100, 1500))
        yield started


@pytest.fixture
def api(url):
    with closing(ApiClient(url)) as client:
        yield client


@pytest.fixture
def base(api):
    """The revision at which the budgets are the usual ones."""
    return api.save_budgets(budget(), api.budgets().revision, "Reset").revision


@pytest.fixture
def window():
    return Window(wall_clock() - timedelta(hours=1), wall_clock())


def test_an_edit_is_a_revision_with_author_reason_and_diff_and_reaches_the_policy(api, base):
    saved = api.save_budgets(budget(("timeout: 600ms", "timeout: 450ms")), base, "Fail sooner", "ada")
    latest = api.budget_history(limit=1).revisions[0]

    assert (latest.revision, latest.author, latest.reason, latest.changed) == (
        base + 1,
        "ada",
        "Fail sooner",
        ["chat"],
    )
    assert latest.diff == saved.diff
    assert [line for line in saved.diff.splitlines() if line.startswith(("- ", "+ "))] == [
        "-    timeout: 600ms",
        "+    timeout: 450ms",
    ]
    assert "name: retrieval" in saved.diff
    assert api.policy().budget.interactions[0].stages[0].timeout == timedelta(milliseconds=450)
    assert api.budgets(base).budget == budget()


def test_what_get_gives_can_be_put_back_and_makes_no_revision(url, base):
    current = httpx.get(f"{url}/api/v1/budgets").json()
    reply = httpx.put(f"{url}/api/v1/budgets", json={**current, "reason": "Nothing"})
    assert reply.json() == {"revision": base, "diff": ""}


def test_a_stale_edit_or_revert_is_refused_and_says_who_came_first(api, base):
    api.save_budgets(budget(("1000ms", "2s")), base, "Looser", "ada")
    with pytest.raises(ConflictError, match=rf"revision {base + 1}, by ada \(Looser\)"):
        api.save_budgets(budget(("1000ms", "3s")), base, "Looser still")
    with pytest.raises(ConflictError):
        api.revert_budgets(0, base, "Undo")
    assert api.budgets().budget == budget(("1000ms", "2s"))


def test_of_concurrent_saves_exactly_one_wins(api, base):
    def save(seconds):
        try:
            api.save_budgets(budget(("1000ms", f"{seconds}s")), base, "Race")
        except ConflictError:
            return None
        return seconds

    with ThreadPoolExecutor(8) as pool:
        [winner] = filter(None, pool.map(save, range(2, 10)))
    assert (api.budgets().revision, api.budgets().budget) == (base + 1, budget(("1000ms", f"{winner}s")))


def test_revert_is_one_step_and_a_revision_itself(api, base):
    api.save_budgets(Budget(interactions=()), base, "Remove all")
    assert api.revert_budgets(base, base + 1, "Undo").revision == base + 2
    assert api.budgets().budget == budget()
    assert [r.source for r in api.budget_history(limit=2).revisions] == ["revert", "api"]
    assert api.budget_history(limit=1, before=base + 2).revisions[0].reason == "Remove all"
    with pytest.raises(NotFoundError):
        api.revert_budgets(base + 9, base + 2, "Undo")


def test_a_new_order_alone_is_saved_with_a_diff(api, base):
    first, second = budget().interactions + budget(("name: chat", "name: search")).interactions
    api.save_budgets(Budget(interactions=(first, second)), base, "Add")
    assert (
        "+- name: 'search'" in api.save_budgets(Budget(interactions=(second, first)), base + 1, "Sort").diff
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"total": "800ms"}, "body.interactions[0]: the stages of 'chat' add up to 900ms"),
        ({"total": 800}, "total: '800' has no unit"),
        ({"totl": "1s"}, "did you mean 'total'?"),
        ({"owner": " "}, "owner:"),
    ],
)
def test_the_api_validates_as_a_file_does(url, api, base, change, message):
    interaction = budget().model_dump(mode="json")["interactions"][0] | change
    edit = {"interactions": [interaction], "revision": base, "reason": "Try"}
    reply = httpx.put(f"{url}/api/v1/budgets", json=edit)
    assert (reply.status_code, api.budgets().revision) == (400, base)
    assert message in reply.json()["detail"]


def test_a_preview_judges_the_same_traffic_twice_and_saves_nothing(api, base, window):
    preview = api.preview_budgets(budget(("1000ms", "2s")), window)
    assert [report.interactions[0].total.status for report in (preview.before, preview.after)] == [
        "over",
        "ok",
    ]
    assert "+  total: 2000ms" in preview.diff
    assert api.budgets().revision == base


def test_the_reports_follow_the_current_budgets(api, base, window):
    total = api.report(window, group_by=["region"]).interactions[0].total
    trace = api.trace(total.culprit.examples[0], "chat", stage="answer")

    assert (total.overrun_ms, total.culprit.name) == (500, "retrieval")
    assert (trace.duration_ms, trace.culprit_stage) == (1500, "answer")
    assert api.report(window, where={"region": "nowhere"}).interactions[0].requests == 0
    assert sum(point.total.requests for point in api.series(window, "chat").points) == 100
    assert api.savings(window, "chat").requests == 100
    assert api.slow_requests(window, "chat", "total").above_ms == 1500
    assert [suspect.service for suspect in api.compare(window, window).suspects] == ["chat-api"]
    with pytest.raises(NotFoundError):
        api.series(window, "nothing")


def test_a_suggestion_can_be_saved_and_is_kept_by_the_traffic_that_it_came_from(api, base, window):
    api.save_budgets(api.suggest_budgets(window), base, "Draft")
    assert [(i.requests, i.total.status) for i in api.report(window).interactions] == [(100, "ok")]
