"""Holds the stages of your own app to their budgets. This module is Tailspan's whole Python API.

budgets = Budgets("budgets.yaml", api_url="http://127.0.0.1:8401")
chat = budgets.interaction("support-chat")
order = await chat.run("execute_tool order_status", order_status(number), fallback=None)
if order.timed_out: ...
"""

import asyncio
import concurrent.futures
import contextlib
import contextvars
import os
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Self, TypeVar

from opentelemetry import propagate, trace

from tailspan._live_budget import LiveBudget
from tailspan_core import names
from tailspan_core.errors import TailspanError
from tailspan_core.spans import Span

__all__ = ["Budgets", "Interaction", "Outcome", "TailspanError"]

_Value = TypeVar("_Value", covariant=True)
_Result = TypeVar("_Result")
_Fallback = TypeVar("_Fallback")


@dataclass(frozen=True)
class Outcome(Generic[_Value]):
    """The work's result, or the fallback if the stage's timeout passed first."""

    value: _Value
    timed_out: bool


class Budgets:
    """Budgets from a file, from a running Tailspan, or from the file until Tailspan answers.

    With `api_url`, a background thread follows edits and keeps the last good budgets while the API is down.
    A file that cannot be read raises `TailspanError`.
    """

    def __init__(
        self,
        file: str | os.PathLike[str] | None = None,
        *,
        api_url: str | None = None,
        token: str | None = None,
        poll_every_s: float = 5,
        tracer_provider: trace.TracerProvider | None = None,
    ) -> None:
        if file is None and api_url is None:
            raise TailspanError("Budgets needs a file, an api_url, or both.")
        self._live = LiveBudget(None if file is None else Path(file), api_url, token, poll_every_s)
        self._tracer = trace.get_tracer("tailspan.client", tracer_provider=tracer_provider)

    def interaction(self, name: str) -> "Interaction":
        """The interaction need not exist yet. Until it does, its work is traced but has no timeout."""
        return Interaction(name, self._live, self._tracer)

    def close(self) -> None:
        self._live.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Interaction:
    """One interaction's budget. Get it from `Budgets.interaction`."""

    def __init__(self, name: str, live: LiveBudget, tracer: trace.Tracer) -> None:
        self.name = name
        self._live = live
        self._tracer = tracer

    def headers(self) -> dict[str, str]:
        """For a call to the gateway: they name this interaction and continue the current trace."""
        headers = {names.INTERACTION_HEADER: self.name}
        propagate.inject(headers)
        return headers

    async def run(
        self,
        span: str,
        work: Awaitable[_Result],
        *,
        fallback: _Fallback,
        attributes: Mapping[str, str] | None = None,
    ) -> Outcome[_Result | _Fallback]:
        """Awaits `work` in a span of that name, and cancels it at the timeout of the span's stage.

        An exception from `work`, its own `TimeoutError` too, is raised as usual.
        """
        with self._stage(span, attributes or {}) as stage:
            try:
                async with asyncio.timeout(stage.timeout_s) as deadline:
                    return Outcome(await work, timed_out=False)
            except TimeoutError:
                if not deadline.expired():
                    raise
            return stage.give_up(fallback)

    def run_sync(
        self,
        span: str,
        work: Callable[[], _Result],
        *,
        fallback: _Fallback,
        attributes: Mapping[str, str] | None = None,
    ) -> Outcome[_Result | _Fallback]:
        """As `run`, for blocking work. It runs in a thread, which goes on to its end after a timeout."""
        with self._stage(span, attributes or {}) as stage:
            if stage.timeout_s is None:
                return Outcome(work(), timed_out=False)
            pool = concurrent.futures.ThreadPoolExecutor(max_workers=1)
            future = pool.submit(contextvars.copy_context().run, work)
            pool.shutdown(wait=False)
            if concurrent.futures.wait([future], stage.timeout_s).done:
                return Outcome(future.result(), timed_out=False)
            return stage.give_up(fallback)

    @contextlib.contextmanager
    def _stage(self, name: str, attributes: Mapping[str, str]) -> Iterator["_OpenStage"]:
        # An exception's text may hold a prompt, so only its type is recorded.
        with self._tracer.start_as_current_span(
            name, attributes=attributes, record_exception=False, set_status_on_exception=False
        ) as span:
            try:
                yield self._open_stage(span, name, attributes)
            except Exception as error:
                _mark_failed(span, type(error).__qualname__)
                raise

    def _open_stage(self, span: trace.Span, name: str, attributes: Mapping[str, str]) -> "_OpenStage":
        # A span that is not sampled has no resource of its own, but the SDK's tracer has.
        source = getattr(span, "resource", None) or getattr(self._tracer, "resource", None)
        resource = {key: str(value) for key, value in source.attributes.items()} if source else {}
        service = resource.get(names.SERVICE_NAME, "")
        candidate = Span("", "", "", service, name, 0, 0, attributes=attributes, resource=resource)
        interaction = self._live.current.interaction(self.name)
        for stage in interaction.stages if interaction else ():
            if stage.phase is None and stage.selects(candidate):
                return _OpenStage(span, stage.name, stage.timeout.total_seconds() if stage.timeout else None)
        return _OpenStage(span, names.OTHER_STAGE, None)


@dataclass(frozen=True)
class _OpenStage:
    span: trace.Span
    name: str
    timeout_s: float | None

    def give_up(self, fallback: _Fallback) -> Outcome[_Fallback]:
        self.span.set_attribute(names.DEGRADED, self.name)
        _mark_failed(self.span, "timeout")
        return Outcome(fallback, timed_out=True)


def _mark_failed(span: trace.Span, error_type: str) -> None:
    span.set_attribute(names.ERROR_TYPE, error_type)
    span.set_status(trace.StatusCode.ERROR)
