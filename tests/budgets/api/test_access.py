from contextlib import closing
from datetime import timedelta

import httpx
import pytest

from tailspan_budgets.app import create_app
from tailspan_core.api_client import ApiClient
from tailspan_core.budget import Budget
from tailspan_core.config import Config
from tailspan_core.errors import ConfigError, ForbiddenError, InputError
from tailspan_core.yaml_files import parse_yaml
from tests.support.budgets import budget, running_api
from tests.support.store import fresh_store

TOKENS = [
    *({"token": f"{role}-s3cret", "role": role} for role in ("viewer", "editor", "admin", "ingest")),
    {"token": "team-s3cret", "role": "editor", "name": "support-team", "owners": "support"},
]
FOR_EVERY_ROLE = {"/api/v1/whoami", "/api/v1/policy"}
READS = {"/api/v1/budgets/preview"}
OURS = budget().interactions[0]
THEIRS = budget(("name: chat", "name: find"), ("owner: support", "owner: search")).interactions[0]


@pytest.fixture(scope="module")
def store():
    with fresh_store() as opened:
        yield opened


@pytest.fixture(scope="module")
def guarded(store):
    with (
        running_api(store, access={"tokens": TOKENS}) as url,
        httpx.Client(base_url=url, timeout=60) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def local(store):
    with running_api(store) as url, httpx.Client(base_url=url, timeout=60) as client:
        yield client


@pytest.fixture
def team(guarded):
    """An editor for `support` only, with one interaction of its own and one of another owner."""
    url = str(guarded.base_url).rstrip("/")
    with closing(ApiClient(url, "admin-s3cret")) as admin, closing(ApiClient(url, "team-s3cret")) as client:
        admin.save_budgets(Budget(interactions=(OURS, THEIRS)), admin.budgets().revision, "Reset")
        yield client


def statuses(client, token):
    """Of every route, by (method, path)."""
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    paths = client.get("/openapi.json").json()["paths"]
    replies = {(m, p): client.request(m, p, headers=headers) for p, methods in paths.items() for m in methods}
    assert len(replies) > 15
    assert not any("s3cret" in reply.text for reply in replies.values())
    return {route: reply.status_code for route, reply in replies.items()}


@pytest.mark.parametrize("token", [None, "wrong-s3cret", "admin-s3cre"])
def test_every_route_needs_a_known_token(guarded, token):
    assert set(statuses(guarded, token).values()) == {401}


def test_a_viewer_reads_everything_and_changes_nothing(guarded):
    for (method, path), status in statuses(guarded, "viewer-s3cret").items():
        if path != "/api/v1/cache/wrong-hits":
            assert (status == 403) == (method != "get" and path not in READS), path


def test_an_ingest_token_reads_only_the_policy(guarded):
    for (_, path), status in statuses(guarded, "ingest-s3cret").items():
        if path != "/api/v1/cache/wrong-hits":
            assert status == (200 if path in FOR_EVERY_ROLE else 403), path


@pytest.mark.parametrize("path", ["/healthz", "/readyz", "/metrics", "/docs"])
def test_health_and_the_openapi_page_need_no_token(guarded, path):
    assert guarded.get(path).status_code == 200


def test_the_schema_asks_for_a_token_only_where_one_is_needed(guarded, local):
    reports = [api.get("/openapi.json").json()["paths"]["/api/v1/report"]["get"] for api in (guarded, local)]
    assert ["security" in operation for operation in reports] == [True, False]


def test_a_limited_editor_changes_its_own_and_cannot_pose_as_another_author(team):
    looser = OURS.model_copy(update={"total": timedelta(seconds=2)})
    team.save_budgets(
        Budget(interactions=(looser, THEIRS)), team.budgets().revision, "Looser", author="admin"
    )
    assert team.budget_history().revisions[0].author == "support-team"
    assert team.whoami().owners == ["support"]


@pytest.mark.parametrize(
    "interactions",
    [
        pytest.param((OURS, THEIRS.model_copy(update={"total": timedelta(seconds=2)})), id="change theirs"),
        pytest.param((OURS,), id="remove theirs"),
        pytest.param((OURS, THEIRS.model_copy(update={"owner": "support"})), id="take theirs"),
        pytest.param((OURS.model_copy(update={"owner": "search"}), THEIRS), id="give ours away"),
        pytest.param((OURS, THEIRS, THEIRS.model_copy(update={"name": "new"})), id="add one for them"),
    ],
)
def test_a_limited_editor_is_checked_on_both_sides_of_an_edit(team, interactions):
    base = team.budgets().revision
    with pytest.raises(ForbiddenError, match="edits only for support"):
        team.save_budgets(Budget(interactions=interactions), base, "Try")
    assert team.budgets().revision == base


def test_a_limited_editor_cannot_revert_or_silence_what_is_not_its_own(team, guarded):
    with pytest.raises(ForbiddenError):
        team.revert_budgets(0, team.budgets().revision, "Try")
    for interaction in ("find", None):
        with pytest.raises(ForbiddenError):
            team.silence(interaction, timedelta(hours=1), "Try")
    wanted = {"interaction": "find", "duration": "1h", "reason": "Deploy"}
    theirs = guarded.post("/api/v1/silences", json=wanted, headers={"Authorization": "Bearer editor-s3cret"})
    with pytest.raises(ForbiddenError):
        team.end_silence(theirs.json()["id"])
    team.end_silence(team.silence("chat", timedelta(hours=1), "Deploy").id)
    assert [silence.interaction for silence in team.alerts().silences] == ["find"]


@pytest.mark.parametrize("path", ["/api/v1/budgets", "/metrics"])
@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:8401", "Origin": "http://localhost:8401"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "127.0.0.1.rebound.example:8401"}, 403),
        ({"Origin": "https://site.example"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_without_tokens_it_is_open_to_the_local_user_but_not_to_a_web_page(local, path, headers, status):
    assert local.get(path, headers=headers).status_code == status


def test_it_refuses_to_start_beyond_loopback_without_tokens(store):
    with pytest.raises(ConfigError, match=r"access\.tokens"):
        create_app(Config.model_validate({"api": {"listen": "0.0.0.0:8401"}}), store)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("access: {tokens: [{token: s3cret, role: admin, owners: a}]}", "only an editor"),
        ("access: {tokens: [{token: s3cret, role: admin}, {token: s3cret, role: viewer}]}", "given twice"),
        ("access: {tokens: [{token: 's3cret two', role: admin}]}", "no spaces"),
        ("alerts: {receivers: [{type: slack, url: hooks.example/s3cret}]}", "http://"),
        ("alerts: {receivers: [{type: pagerduty}]}", "needs a routing_key"),
        ("alerts: {receivers: [{type: slack, url: 'http://a', routing_key: s3cret}]}", "only a pagerduty"),
    ],
)
def test_bad_access_or_receiver_settings_are_refused_without_the_secret(settings, message):
    with pytest.raises(InputError, match=f"line 1: .*{message}") as refusal:
        parse_yaml(settings.encode(), Config, "tailspan.yaml")
    assert "s3cret" not in str(refusal.value)
