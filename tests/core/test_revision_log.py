from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from tailspan_core.errors import ConflictError, NotFoundError
from tailspan_core.store.revisions import Checkpoints, Entry, RevisionLog

AT = datetime(2026, 3, 1, 12, 0, 0, 123456, tzinfo=UTC)


def test_entries_come_back_as_written_and_series_stay_apart(store):
    text = "it's \\ {x:String} ); DROP TABLE revisions; -- \n\t日本"
    log = RevisionLog(store, text)
    log.append("one", base=0, at=AT)
    log.append(text, base=1, at=AT, author=text, reason=text, source="file")

    assert log.latest() == Entry(2, AT, text, text, "file", text)
    assert log.get(1).body == "one"
    assert [entry.number for entry in log.history(before=2)] == [1]
    assert RevisionLog(store, "other").latest() is None
    with pytest.raises(NotFoundError, match="newest is 2"):
        log.get(3)


@pytest.mark.parametrize("base", [0, 2])
def test_a_base_that_is_not_the_newest_is_refused(store, base):
    log = RevisionLog(store, "budgets")
    log.append("one", base=0, at=AT)
    with pytest.raises(ConflictError):
        log.append("two", base=base, at=AT)
    assert [entry.body for entry in log.history()] == ["one"]


@pytest.mark.parametrize("kind", [RevisionLog, Checkpoints])
def test_one_of_several_writers_that_share_no_lock_wins(store, kind):
    def write(body):
        log = kind(store, "raced")
        log.latest_number = lambda: 0  # all have passed the first check
        try:
            return log.append(body, base=0, at=AT).body
        except ConflictError:
            return None

    with ThreadPoolExecutor(6) as pool:
        winners = [body for body in pool.map(write, "abcdef") if body]
    assert len(winners) == 1
    assert [entry.body for entry in kind(store, "raced").history()] == winners


def test_a_token_that_a_crash_spent_without_its_row_does_not_block_the_series(store):
    spent = {"insert_deduplication_token": "budgets/1/0"}
    store.insert("revisions", [("elsewhere",)], ["Series"], settings=spent)
    assert RevisionLog(store, "budgets").append("one", base=0, at=AT).number == 1
