"""What several routes take: the service, a time window, filters, and a turn at the heavy queries."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import Depends, Query, Request

from tailspan_budgets.service import Service
from tailspan_core.dimensions import parse_filters
from tailspan_core.errors import UnavailableError
from tailspan_core.windows import Window, parse_window

REPORTS_AT_ONCE = 2
REPORTS_WAITING = 64


class Turns:
    """Reports wait on the event loop, where they hold no thread that a policy poll or an edit needs."""

    def __init__(self) -> None:
        self._running = asyncio.Semaphore(REPORTS_AT_ONCE)
        self._admitted = 0

    @asynccontextmanager
    async def take(self, request: Request) -> AsyncIterator[None]:
        if self._admitted >= REPORTS_AT_ONCE + REPORTS_WAITING:
            raise UnavailableError(f"{REPORTS_WAITING} reports are waiting already. Try again shortly.")
        self._admitted += 1
        try:
            async with self._running:
                if await request.is_disconnected():
                    raise UnavailableError("The caller left while waiting.")
                yield
        finally:
            self._admitted -= 1


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _turn(request: Request) -> AsyncIterator[None]:
    turns: Turns = request.app.state.turns
    async with turns.take(request):
        yield


Parts = Annotated[Service, Depends(_service)]
Turn = Annotated[None, Depends(_turn, scope="function")]


async def _window(
    service: Parts,
    since: Annotated[
        str | None, Query(description="How far back, such as `15m`. The default is `1h`.")
    ] = None,
    start: Annotated[str | None, Query(alias="from", description="ISO 8601 or Unix seconds.")] = None,
    end: Annotated[str | None, Query(alias="to", description="The default is now.")] = None,
) -> Window:
    return parse_window(since, start, end, service.clock())


async def _filters(
    where: Annotated[tuple[str, ...], Query(description="`KEY=VALUE`, such as `region=eu-west-1`.")] = (),
) -> dict[str, str]:
    return parse_filters(where)


Period = Annotated[Window, Depends(_window)]
Filters = Annotated[dict[str, str], Depends(_filters)]
