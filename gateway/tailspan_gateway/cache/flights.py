"""Identical requests in flight: the first goes upstream, and the others wait for its answer."""

import asyncio


class Flights:
    def __init__(self) -> None:
        self._landings: dict[str, asyncio.Future[bool]] = {}
        self.waiting = 0

    def lead(self, key: str) -> bool:
        """Whether the caller is the first. If so, it must call `land`."""
        if key in self._landings:
            return False
        self._landings[key] = asyncio.get_running_loop().create_future()
        return True

    async def wait(self, key: str) -> bool:
        """Whether the leader was abandoned, so that another should take its place."""
        self.waiting += 1
        try:
            return await asyncio.shield(self._landings[key])
        finally:
            self.waiting -= 1

    def land(self, key: str, *, abandoned: bool) -> None:
        self._landings.pop(key).set_result(abandoned)
