"""An ended request is freed at once, prompt and all. In a cycle it would wait for a long collection."""

import gc

import pytest

from tailspan_gateway.call import Call
from tests.support.gateway import run_gateway, settings_for
from tests.support.upstream import DROP, HANG, answer, failure, stream
from tests.support.waiting import wait_for
from tests.support.wire import ROLE, chunk


def slow_answer(request):
    return answer(request, wait=0.02)


@pytest.fixture
def live_calls():
    def count():
        return sum(type(each) is Call for each in gc.get_objects())

    gc.disable()
    before = count()
    yield lambda: count() - before
    gc.enable()


@pytest.mark.parametrize(
    ("script", "settings"),
    [
        pytest.param(slow_answer, {}, id="answered"),
        pytest.param(slow_answer, {"cache": {"mode": "exact"}}, id="cached"),
        pytest.param(slow_answer, {"hedge": "1h"}, id="ready to hedge"),
        pytest.param(stream(ROLE, HANG), {"hedge": "5ms"}, id="hedged"),
        pytest.param(failure(500), {}, id="fallback"),
        pytest.param(failure(500), {"hedge": "1h"}, id="fallback, ready to hedge"),
        pytest.param(failure(400), {}, id="refused upstream"),
        pytest.param(stream(ROLE, HANG), {"timeouts": {"first_token": "20ms", "reply": "50ms"}}, id="late"),
        pytest.param(stream(chunk(content="Hi"), 0.02, DROP), {}, id="broken"),
    ],
)
def test_an_ended_request_is_freed_without_a_collection(main, spare, script, settings, request):
    main.script = script
    with run_gateway(settings_for(main, spare, **settings)) as gateway:
        live_calls = request.getfixturevalue("live_calls")
        for streamed in (True, False, True):
            gateway.chat(stream=streamed)
        wait_for(lambda: live_calls() <= 0, "the requests to be freed", timeout_s=3)


@pytest.mark.parametrize("hedge", ["off", "1h"])
def test_an_abandoned_request_is_freed_without_a_collection(main, hedge, request):
    main.script = stream(chunk(content="Hi"), HANG)
    with run_gateway(settings_for(main, hedge=hedge)) as gateway:
        live_calls = request.getfixturevalue("live_calls")
        with gateway.open_chat():
            assert live_calls() == 1
        wait_for(lambda: live_calls() <= 0, "the request to be freed", timeout_s=3)
