import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailspan_gateway.edge.slots import ShedError, Slots
from tests.support import wire
from tests.support.gateway import run_gateway, settings_for
from tests.support.upstream import DROP, HANG, Upstream, answer, failure, stream
from tests.support.waiting import wait_for

BATCH = {"x-tailspan-priority": "batch"}
ENDLESS = stream(wire.chunk(content="Hi"), HANG)


async def queued(slots, priority, patience_s=3600):
    task = asyncio.create_task(slots.acquire(priority, patience_s))
    await asyncio.sleep(0)
    return task


async def test_real_time_goes_before_batch_that_came_earlier():
    slots = Slots(1, 10, 1)
    first = await slots.acquire("batch", 1)
    batch, realtime = await queued(slots, "batch"), await queued(slots, "realtime")
    slots.release(first)
    second = await realtime
    assert not batch.done()
    slots.release(second)
    assert (await batch).priority == "batch"


async def test_a_full_queue_drops_its_newest_batch_request_for_a_real_time_one():
    slots = Slots(1, 2, 1)
    await slots.acquire("realtime", 1)
    older, newer, refused = [await queued(slots, "batch") for _ in range(3)]
    realtime = await queued(slots, "realtime")
    for shed in (refused, newer):
        with pytest.raises(ShedError, match="queue_full"):
            await shed
    assert (older.done(), realtime.done()) == (False, False)


async def test_what_cannot_make_its_deadline_is_shed_without_waiting():
    now_s = 0
    slots = Slots(1, 10, 1, lambda: now_s)
    slot = await slots.acquire("realtime", 1)
    now_s = 100
    slots.release(slot)
    await slots.acquire("realtime", 1)
    now_s = 170
    hopeless, hopeful = await queued(slots, "realtime", 20), await queued(slots, "realtime", 40)
    behind = await queued(slots, "realtime", 120)
    assert [(task.exception().reason, task.exception().wait_s) for task in (hopeless, behind)] == [
        ("deadline", 30),
        ("deadline", 130),
    ]
    assert not hopeful.done()


@given(
    st.lists(st.tuples(st.sampled_from(["realtime", "batch", "end", "cancel", "tick"]), st.integers(0, 9)))
)
async def test_no_order_of_arrivals_ends_and_cancellations_loses_or_doubles_a_slot(events):
    slots, requests = Slots(3, 4, 0.67), []

    async def request(priority, ended):
        slot = await slots.acquire(priority, 3600)
        try:
            await ended.wait()
        finally:
            slots.release(slot)

    for event, number in events:
        if event in ("realtime", "batch"):
            ended = asyncio.Event()
            requests.append((asyncio.create_task(request(event, ended)), ended))
        if event in ("end", "cancel") and requests:
            task, ended = requests[number % len(requests)]
            ended.set() if event == "end" else task.cancel()
        else:
            await asyncio.sleep(0)
        assert slots.held("batch") <= 2
        assert slots.held("batch") + slots.held("realtime") <= 3
        assert slots.waiting("batch") + slots.waiting("realtime") <= 4
    for _, ended in requests:
        ended.set()
    results = await asyncio.gather(*(task for task, _ in requests), return_exceptions=True)
    assert all(isinstance(result, ShedError | asyncio.CancelledError | None) for result in results)
    assert [count(each) for count in (slots.held, slots.waiting) for each in ("realtime", "batch")] == [0] * 4


@pytest.fixture(scope="module")
def upstream():
    with Upstream() as upstream:
        yield upstream


@pytest.fixture(scope="module")
def gateway(upstream):
    stages = [{"name": "wait", "span": "queue", "budget": "10ms", "timeout": "20ms", "owner": "sre"}]
    interactions = [
        {"name": "urgent", "owner": "sre", "ttft": "30ms"},
        {"name": "timed", "owner": "sre", "total": "1h", "stages": stages},
    ]
    policy = {"revision": 1, "budget": {"interactions": interactions}}
    with run_gateway(settings_for(upstream, admission={"max_concurrent": 1}), policy) as gateway:
        yield gateway


@pytest.mark.parametrize("script", [answer, ENDLESS, failure(500), stream(wire.chunk(content="Hi"), DROP)])
def test_the_only_slot_comes_back_however_a_request_ends(gateway, upstream, script):
    upstream.reset(script)
    with gateway.open_chat() as reply:
        next(reply.iter_raw())
    upstream.reset()
    assert gateway.chat().status_code == 200
    wait_for(lambda: gateway.metric("tailspan_gateway_admitted") == 0, "the slot")


@pytest.mark.parametrize("interaction", ["urgent", "timed"])
def test_the_budget_sets_the_deadline_of_a_wait(gateway, upstream, interaction):
    upstream.reset(ENDLESS)
    with gateway.open_chat():
        reply = gateway.chat({"x-tailspan-interaction": interaction})
    assert (reply.status_code, len(upstream.requests)) == (503, 1)
    assert reply.json()["error"]["code"] in ("shed_deadline", "shed_timeout")
    assert int(reply.headers["retry-after"]) >= 1


def test_batch_waits_in_a_span_of_its_own_while_real_time_passes(upstream):
    release = threading.Event()
    upstream.reset(lambda request: answer(request, wait=release if request.body.get("user") else 0))
    own = {"nightly": {"admission": {"priority": "batch"}}}
    settings = settings_for(upstream, admission={"max_concurrent": 2, "max_wait": "1h"}, interactions=own)
    with run_gateway(settings) as gateway, ThreadPoolExecutor(3) as pool:
        unraised = {"x-tailspan-interaction": "nightly", "x-tailspan-priority": "realtime"}
        flood = [pool.submit(gateway.chat, headers, user="flood") for headers in (BATCH, BATCH, unraised)]
        try:
            wait_for(lambda: gateway.metric("tailspan_gateway_queued", priority="batch") == 2, "the queue")
            (passed,) = [span for span in gateway.trace(gateway.chat()) if span.name == "queue"]
        finally:
            release.set()
        waits = [span for each in flood for span in gateway.trace(each.result()) if span.name == "queue"]
    assert [each.result().status_code for each in flood] == [200] * 3
    assert sum(wait.start_ns < passed.start_ns and passed.end_ns < wait.end_ns for wait in waits) == 2
