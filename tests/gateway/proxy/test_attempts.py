"""Fallbacks, hedges, pauses and regions."""

import threading

import pytest

from tailspan_core import names
from tests.support.gateway import run_gateway, settings_for
from tests.support.ports import free_port
from tests.support.upstream import HANG, answer, failure, stream
from tests.support.waiting import wait_for
from tests.support.wire import DONE, ROLE, STOP, chunk

STALLED = stream(ROLE, HANG)


def history(gateway, reply):
    keys = (names.UPSTREAM, names.ATTEMPT_KIND, names.ATTEMPT_RESULT)
    return [" ".join(span.attributes[key] for key in keys) for span in gateway.attempts(reply)]


@pytest.mark.parametrize("status", [401, 404, 429, 500, 529])
def test_an_upstreams_failure_falls_back(gateway, main, spare, status):
    main.script = failure(status)
    reply = gateway.chat(model="both")
    assert history(gateway, reply) == ["u0 first failed", "u1 fallback won"]
    assert spare.requests[0].body["model"] == "model-u1"


def test_the_callers_own_mistake_does_not_fall_back(gateway, main, spare):
    main.script = failure(400)
    reply = gateway.chat(model="both")
    assert (reply.status_code, spare.requests) == (400, [])
    assert gateway.trace(reply)[0].attributes[names.OUTCOME] == "refused"


def test_a_429_is_reported_in_preference_to_a_dead_spare(main, spare):
    settings = settings_for(main, spare)
    settings["upstreams"]["u1"]["base_url"] = f"http://127.0.0.1:{free_port()}/v1"
    main.script = failure(429, headers={"retry-after": "3"})
    with run_gateway(settings) as gateway:
        reply = gateway.chat()
        assert (reply.status_code, reply.headers["retry-after"]) == (429, "3")
        assert history(gateway, reply) == ["u0 first failed", "u1 fallback failed"]


@pytest.mark.parametrize("streamed", [True, False])
def test_a_hedge_beats_a_stalled_attempt_which_is_cancelled(main, spare, streamed):
    main.script = STALLED
    with run_gateway(settings_for(main, spare, hedge="50ms")) as gateway:
        reply = gateway.chat(stream=streamed)
        assert "Hello" in reply.text
        assert history(gateway, reply) == ["u0 first lost", "u1 hedge won"]
        first, hedge = gateway.attempts(reply)
        assert hedge.start_ns - first.start_ns >= 0.04e9
        assert first.status != "Error"
        assert gateway.trace(reply)[0].attributes[names.HEDGE_RESULT] == "won"
        assert gateway.metric("tailspan_gateway_hedges_total", result="won") == 1
        assert all(request.closed.wait(60) for request in main.requests)


def test_a_hedge_that_loses_is_cancelled(main, spare):
    hedged = threading.Event()
    main.script = stream(ROLE, hedged, chunk(content="main"), STOP, DONE)
    spare.script = lambda _: hedged.set() or STALLED
    with run_gateway(settings_for(main, spare, hedge="1ms")) as gateway:
        reply = gateway.chat(stream=True)
        assert history(gateway, reply) == ["u0 first won", "u1 hedge lost"]
        assert spare.requests[0].closed.wait(60)


def test_a_failed_hedge_leaves_the_first_attempt_running(main, spare):
    spare.script = failure(400)
    with run_gateway(settings_for(main, spare, hedge="1ms")) as gateway:
        failed = threading.Event()
        main.script = stream(failed, chunk(content="main"), STOP, DONE)
        metric = lambda: gateway.metric("tailspan_gateway_attempts_total", result="failed")  # noqa: E731
        threading.Thread(target=lambda: wait_for(metric) and failed.set()).start()
        assert history(gateway, gateway.chat(stream=True)) == ["u0 first won", "u1 hedge failed"]


def test_no_hedge_is_sent_once_output_has_begun(main, spare):
    main.script = stream(chunk(content="quick"), 0.05, STOP, DONE)
    with run_gateway(settings_for(main, spare, hedge="1h")) as gateway:
        assert history(gateway, gateway.chat(stream=True)) == ["u0 first won"]


def test_a_percentile_hedge_learns_its_delay_and_measures_its_gain(main, spare):
    settings = settings_for(main, spare, hedge="p75", hedging={"measure_losers": "100%"})
    with run_gateway(settings) as gateway:
        for _ in range(20):
            gateway.chat(stream=True)
        assert spare.requests == []
        release = threading.Event()
        main.script = stream(ROLE, release, 0.5, chunk(content="late"), HANG)
        assert history(gateway, gateway.chat(stream=True)) == ["u0 first lost", "u1 hedge won"]
        release.set()
        wait_for(lambda: len(main.requests) == 21 and main.requests[-1].closed.is_set())
        assert main.requests[-1].sent_bytes > len(ROLE)
        main.script = STALLED
        assert float(gateway.trace(gateway.chat(stream=True))[0].attributes[names.HEDGE_SAVED_S]) > 0
        assert gateway.metric("tailspan_gateway_hedge_saved_seconds_total") > 0


def test_hedges_are_capped_when_every_request_is_slow(main, spare):
    main.script = lambda request: answer(request, wait=0.015)
    spare.script = STALLED
    with run_gateway(settings_for(main, spare, hedge="1ms", hedging={"max_extra": "10%"})) as gateway:
        for _ in range(40):
            gateway.chat().raise_for_status()
        assert 10 <= gateway.metric("tailspan_gateway_attempts_total", kind="hedge") <= 14
        assert gateway.metric("tailspan_gateway_hedges_total", result="capped") > 0


def test_a_target_that_keeps_failing_is_paused(main, spare):
    main.script = failure(500)
    with run_gateway(settings_for(main, spare, pause={"after_failures": 3, "duration": "1h"})) as gateway:
        assert all(gateway.chat().status_code == 200 for _ in range(6))
        assert len(main.requests) == 3
        assert gateway.metric("tailspan_gateway_target_paused", upstream="u0") == 1
        main.script, spare.script = answer, failure(500)
        assert history(gateway, gateway.chat()) == ["u1 first failed", "u0 fallback won"]
        assert gateway.metric("tailspan_gateway_target_paused", upstream="u0") == 0


def test_a_tenants_hedges_and_fallbacks_stay_in_its_region(main, spare):
    settings = settings_for(main, spare, hedge="1ms", tenants={"acme": {"regions": "eu"}})
    settings["upstreams"]["u0"]["region"], settings["upstreams"]["u1"]["region"] = "us", "eu"
    settings["models"]["abroad"] = {"targets": [{"upstream": "u0"}]}
    with run_gateway(settings) as gateway:
        spare.script = lambda request: answer(request) if len(spare.requests) > 1 else STALLED
        assert [line[:2] for line in history(gateway, gateway.chat())] == ["u1", "u1"]
        spare.script = failure(500)
        assert gateway.chat().status_code == 500
        assert gateway.chat(model="abroad").json()["error"]["code"] == "no_upstream_in_region"
    assert main.requests == []


def test_a_continued_response_goes_only_to_the_target_that_holds_it(gateway, main, spare):
    main.script = failure(500)
    first = gateway.openai.responses.create(model="both", input="Hi")
    main.reset()
    spare.script = failure(500)
    body = {"model": "both", "input": "More", "previous_response_id": first.id}
    assert gateway.http.post("/v1/responses", json=body).status_code == 500
    assert main.requests == []
