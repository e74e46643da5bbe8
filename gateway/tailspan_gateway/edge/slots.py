"""A fixed number of slots behind a bounded queue in which real-time work goes first."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from tailspan_core.config.edge import Priority

_NEWEST_WEIGHT = 0.2

Reason = Literal["queue_full", "deadline", "timeout"]


class ShedError(Exception):
    def __init__(self, reason: Reason, wait_s: float) -> None:
        super().__init__(reason)
        self.reason = reason
        self.wait_s = wait_s


@dataclass(slots=True, eq=False)
class Slot:
    priority: Priority
    start_s: float = 0.0


class Slots:
    """Batch work never holds more than its share, so the rest is free when a real-time request comes."""

    def __init__(
        self, size: int, max_queue: int, batch_share: float, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._size = size
        self._batch_size = max(1, int(size * batch_share))
        self._max_queue = max_queue
        self._clock = clock
        self._held: dict[Priority, dict[Slot, None]] = {"realtime": {}, "batch": {}}
        self._waiting: dict[Priority, OrderedDict[Slot, asyncio.Future[bool]]] = {
            "realtime": OrderedDict(),
            "batch": OrderedDict(),
        }
        self._typical_hold_s: dict[Priority, float] = {"realtime": 0.0, "batch": 0.0}

    def held(self, priority: Priority) -> int:
        return len(self._held[priority])

    def waiting(self, priority: Priority) -> int:
        return len(self._waiting[priority])

    async def acquire(self, priority: Priority, patience_s: float) -> Slot:
        """Raises `ShedError`: at once, unless the wait turns out longer than was expected."""
        slot = Slot(priority)
        if self._has_room(priority):
            self._grant(slot)
            return slot
        expected_s = self._expected_wait_s(priority)
        if expected_s >= patience_s:
            raise ShedError("deadline", expected_s)
        if not self._make_room_in_queue(priority):
            raise ShedError("queue_full", expected_s)
        turn = self._waiting[priority][slot] = asyncio.get_running_loop().create_future()
        try:
            async with asyncio.timeout(patience_s):
                granted = await turn
        except BaseException as error:
            # The slot may have been granted in the same instant.
            self._waiting[priority].pop(slot, None)
            self._free(slot)
            if isinstance(error, TimeoutError):
                raise ShedError("timeout", expected_s) from None
            raise
        if not granted:
            raise ShedError("queue_full", expected_s)
        return slot

    def release(self, slot: Slot) -> None:
        """A second release of the same slot does nothing."""
        if slot in self._held[slot.priority]:
            held_s = self._clock() - slot.start_s
            typical_s = self._typical_hold_s[slot.priority] or held_s
            # One very long answer must not make the queue look hopeless.
            change_s = min(held_s, 3 * typical_s) - typical_s
            self._typical_hold_s[slot.priority] = typical_s + _NEWEST_WEIGHT * change_s
            self._free(slot)

    def _has_room(self, priority: Priority) -> bool:
        batch = self.held("batch")
        if batch + self.held("realtime") >= self._size:
            return False
        return priority == "realtime" or batch < self._batch_size

    def _grant(self, slot: Slot) -> None:
        slot.start_s = self._clock()
        self._held[slot.priority][slot] = None

    def _free(self, slot: Slot) -> None:
        self._held[slot.priority].pop(slot, None)
        for priority, queue in self._waiting.items():
            while queue and self._has_room(priority):
                following, turn = queue.popitem(last=False)
                if not turn.done():
                    self._grant(following)
                    turn.set_result(True)

    def _make_room_in_queue(self, priority: Priority) -> bool:
        if self.waiting("realtime") + self.waiting("batch") < self._max_queue:
            return True
        if priority == "batch" or not self._waiting["batch"]:
            return False
        _, newest = self._waiting["batch"].popitem()
        if not newest.done():
            newest.set_result(False)
        return True

    def _expected_wait_s(self, priority: Priority) -> float:
        """When the slot that this request would get comes free, if each is held for the typical time."""
        rounds, place = divmod(
            self.waiting(priority), self._size if priority == "realtime" else self._batch_size
        )
        typical_s = self._typical_hold_s[priority]
        holder = next(islice(self._held[priority], place, None), None)
        left_s = 0.0 if holder is None else max(0.0, holder.start_s + typical_s - self._clock())
        return rounds * typical_s + left_s
