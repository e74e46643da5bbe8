"""Group commit, with an insert that the test holds and releases."""

import asyncio
import threading

import pytest
from prometheus_client import CollectorRegistry

from tailspan_collector import commits
from tailspan_collector.checks import Batch
from tailspan_collector.commits import Committer
from tailspan_collector.metrics import Metrics
from tailspan_core.errors import InputError, UnavailableError


class HeldInsert:
    def __init__(self):
        self.entered, self.released = threading.Event(), threading.Event()
        self.stored = []

    def __call__(self, protobuf):
        self.entered.set()
        assert self.released.wait(60)
        if b"?" in protobuf:
            raise InputError("cannot parse")
        if b"!" in protobuf:
            raise RuntimeError("at http://user:hunter2@clickhouse")
        self.stored.append(protobuf)


@pytest.fixture
def insert():
    return HeldInsert()


def committer_for(insert, **options):
    return Committer(insert, Metrics(CollectorRegistry()), **options)


async def send_behind_a_commit(committer, insert, letters):
    """The first letter is being inserted while the others arrive."""
    sends = []
    for letter in letters:
        sends.append(asyncio.create_task(committer.commit(Batch(letter.encode(), 1, 1))))
        assert await asyncio.to_thread(insert.entered.wait, 60)
    return sends


async def test_nobody_is_acknowledged_before_the_insert_and_waiters_share_the_next(insert):
    committer = committer_for(insert)
    async with committer.running():
        sends = await send_behind_a_commit(committer, insert, "abcd")
        assert not any(send.done() for send in sends)
        insert.released.set()
        await asyncio.gather(*sends)
    assert insert.stored == [b"a", b"bcd"]


async def test_a_request_that_the_store_cannot_parse_fails_alone(insert):
    committer = committer_for(insert)
    async with committer.running():
        sends = await send_behind_a_commit(committer, insert, "ab?cd")
        insert.released.set()
        outcomes = await asyncio.gather(*sends, return_exceptions=True)
    assert [isinstance(outcome, InputError) for outcome in outcomes] == [False, False, True, False, False]
    assert b"".join(insert.stored) == b"abcd"


async def test_an_unforeseen_failure_is_retryable_and_its_text_stays_private(insert, caplog):
    committer = committer_for(insert)
    insert.released.set()
    async with committer.running():
        with pytest.raises(UnavailableError) as failure:
            await committer.commit(Batch(b"!", 1, 1))
        await committer.commit(Batch(b"a", 1, 1))
    assert "hunter2" not in str(failure.value) + caplog.text
    assert insert.stored == [b"a"]


async def test_a_store_that_hangs_turns_senders_away_and_keeps_nothing_of_theirs(insert):
    committer = committer_for(insert, timeout_s=0.2)
    async with committer.running():
        sends = await send_behind_a_commit(committer, insert, "abc")
        outcomes = await asyncio.gather(*sends, return_exceptions=True)
        insert.released.set()
    assert [type(outcome) for outcome in outcomes] == [UnavailableError] * 3
    assert insert.stored == [b"a"]


async def test_stopping_commits_what_is_queued_and_takes_no_more(insert):
    committer = committer_for(insert)
    async with committer.running():
        sends = await send_behind_a_commit(committer, insert, "abc")
        insert.released.set()
    assert insert.stored == [b"a", b"bc"]
    await asyncio.gather(*sends)
    with pytest.raises(UnavailableError):
        await committer.commit(Batch(b"d", 1, 1))


async def test_senders_that_take_turns_come_to_share_one_insert_and_a_lone_one_never_waits(
    insert, monkeypatch
):
    monkeypatch.setattr(commits, "_GATHER_S", 3600)
    committer = committer_for(insert)
    insert.released.set()
    async with committer.running():
        for letter in (b"x", b"y"):
            await committer.commit(Batch(letter, 1, 1))
        insert.entered.clear()
        insert.released.clear()
        first, second = await send_behind_a_commit(committer, insert, "ab")
        insert.released.set()
        await first
        await asyncio.gather(second, committer.commit(Batch(b"A", 1, 1)))
    assert insert.stored == [b"x", b"y", b"a", b"bA"]
