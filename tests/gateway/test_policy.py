import yaml

from tailspan_core import names
from tests.support.gateway import run_gateway, settings_for
from tests.support.upstream import HANG, Upstream, stream
from tests.support.waiting import wait_for


def budget(stage):
    stages = [{"name": stage, "span": "chat *", "budget": "10ms", "timeout": "20ms", "owner": "team"}]
    return {"interactions": [{"name": "support", "owner": "team", "total": "1s", "stages": stages}]}


def test_the_file_holds_until_the_api_answers_and_its_last_good_answer_holds_after(tmp_path, monkeypatch):
    def stage_in_force():
        return gateway.chat({names.INTERACTION_HEADER: "support"}).json()["error"]["message"].split("'")[1]

    def after_polls():
        before = gateway.backend.polls
        wait_for(lambda: gateway.backend.polls >= before + 2, every_s=0.005)
        return stage_in_force()

    monkeypatch.setattr("tailspan_gateway.policy.POLL_EVERY_S", 0.01)
    path = tmp_path / "budgets.yaml"
    path.write_text(yaml.safe_dump(budget("from-file")))
    with Upstream(stream(HANG)) as upstream, run_gateway(settings_for(upstream), budgets=path) as gateway:
        assert stage_in_force() == "from-file"
        gateway.backend.policy = {"revision": 0, "budget": {"interactions": []}}
        assert after_polls() == "from-file"
        path.write_text(yaml.safe_dump(budget("file-edited")))
        assert after_polls() == "file-edited"
        path.write_text("interactions: [")
        assert after_polls() == "file-edited"
        gateway.backend.policy = {"revision": 2, "budget": budget("edited")}
        assert after_polls() == "edited"
        gateway.backend.policy = {"revision": 3, "budget": "garbled"}
        assert after_polls() == "edited"
        gateway.backend.up = False
        assert after_polls() == "edited"
        assert gateway.http.get("/readyz").raise_for_status().json()["policy"] == "status 503"
