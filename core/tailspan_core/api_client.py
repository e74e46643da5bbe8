"""The API as the CLI and the dashboard call it: one method for each route."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, ValidationError

from tailspan_core.budget import Budget, Objective
from tailspan_core.durations import format_duration
from tailspan_core.errors import InputError, TailspanError, UnavailableError
from tailspan_core.records.alerts import Alerts, Rule, Silence
from tailspan_core.records.budgets import Budgets, History, Preview, Saved
from tailspan_core.records.cache import (
    CacheEdit,
    CacheRevert,
    CacheTuning,
    CacheTunings,
    TunerModeEdit,
    WrongHitReceipt,
)
from tailspan_core.records.comparison import Comparison
from tailspan_core.records.identity import Identity
from tailspan_core.records.policy import GatewayPolicy
from tailspan_core.records.report import Report
from tailspan_core.records.series import Savings, Series, SlowRequests
from tailspan_core.records.status import ServiceStatus
from tailspan_core.records.trace import Traces, TraceView
from tailspan_core.statuses import error_for_status
from tailspan_core.windows import Window

Reply = TypeVar("Reply", bound=BaseModel)


class ApiClient:
    def __init__(self, base_url: str, token: str | None = None, timeout_s: float = 120) -> None:
        headers = {b"Authorization": f"Bearer {token.strip()}".encode(errors="replace")} if token else {}
        timeout = httpx.Timeout(timeout_s, connect=5)
        self._http = httpx.Client(base_url=f"{base_url}/api/v1", headers=headers, timeout=timeout)

    def close(self) -> None:
        self._http.close()

    def status(self) -> ServiceStatus:
        return self._get(ServiceStatus, "/status")

    def report(
        self,
        window: Window,
        interaction: str | None = None,
        where: Mapping[str, str] | None = None,
        group_by: Sequence[str] = (),
    ) -> Report:
        return self._get(Report, "/report", **_selection(window, interaction, where), group_by=list(group_by))

    def series(self, window: Window, interaction: str, where: Mapping[str, str] | None = None) -> Series:
        return self._get(Series, "/series", **_selection(window, interaction, where))

    def slow_requests(
        self, window: Window, interaction: str, objective: Objective, where: Mapping[str, str] | None = None
    ) -> SlowRequests:
        query = _selection(window, interaction, where)
        return self._get(SlowRequests, "/slow-requests", **query, objective=objective)

    def savings(self, window: Window, interaction: str) -> Savings:
        return self._get(Savings, "/savings", **_selection(window, interaction))

    def trace(self, trace_id: str, interaction: str | None = None, stage: str | None = None) -> TraceView:
        path = f"/traces/{quote(trace_id, safe='')}"
        return self._get(Traces, path, interaction=interaction, stage=stage).traces[0]

    def compare(self, baseline: Window, current: Window) -> Comparison:
        before = {f"baseline_{key}": value for key, value in baseline.as_query().items()}
        return self._get(Comparison, "/compare", **before, **current.as_query())

    def policy(self) -> GatewayPolicy:
        return self._get(GatewayPolicy, "/policy")

    def whoami(self) -> Identity:
        return self._get(Identity, "/whoami")

    def budgets(self, revision: int | None = None) -> Budgets:
        return self._get(Budgets, "/budgets", revision=revision)

    def save_budgets(self, budget: Budget, base: int, reason: str, author: str | None = None) -> Saved:
        """Raises `ConflictError` unless `base` is still the current revision."""
        change = {"revision": base, "reason": reason, "author": author}
        return self._call(Saved, "PUT", "/budgets", json=_written(budget) | change)

    def revert_budgets(self, to: int, base: int, reason: str, author: str | None = None) -> Saved:
        revert = {"to": to, "revision": base, "reason": reason, "author": author}
        return self._call(Saved, "POST", "/budgets/revert", json=revert)

    def budget_history(self, limit: int = 50, before: int | None = None) -> History:
        return self._get(History, "/budgets/history", limit=limit, before=before)

    def preview_budgets(self, budget: Budget, window: Window) -> Preview:
        return self._call(
            Preview, "POST", "/budgets/preview", params=window.as_query(), json=_written(budget)
        )

    def suggest_budgets(self, window: Window) -> Budget:
        return self._get(Budget, "/budgets/suggestion", **window.as_query())

    def alerts(self, window: Window | None = None) -> Alerts:
        """`window` selects the resolved ones."""
        return self._get(Alerts, "/alerts", **(window.as_query() if window else {}))

    def silence(
        self,
        interaction: str | None,
        duration: timedelta,
        reason: str,
        rule: Rule | None = None,
        author: str | None = None,
    ) -> Silence:
        wanted = {"interaction": interaction, "rule": rule, "duration": format_duration(duration)}
        return self._call(Silence, "POST", "/silences", json={**wanted, "reason": reason, "author": author})

    def end_silence(self, silence_id: str) -> Silence:
        return self._call(Silence, "DELETE", f"/silences/{quote(silence_id, safe='')}")

    def cache_tunings(self) -> CacheTunings:
        return self._get(CacheTunings, "/cache")

    def set_tuner_mode(self, interaction: str, edit: TunerModeEdit) -> CacheTuning:
        return self._post(CacheTuning, "/cache/mode", edit, interaction=interaction)

    def apply_cache_recommendation(self, interaction: str, edit: CacheEdit) -> CacheTuning:
        return self._post(CacheTuning, "/cache/apply", edit, interaction=interaction)

    def revert_cache_policy(self, interaction: str, revert: CacheRevert) -> CacheTuning:
        return self._post(CacheTuning, "/cache/revert", revert, interaction=interaction)

    def report_wrong_hit(self, trace_id: str) -> WrongHitReceipt:
        return self._call(WrongHitReceipt, "POST", "/cache/wrong-hits", json={"trace_id": trace_id})

    def _post(self, reply: type[Reply], path: str, body: BaseModel, **query: str) -> Reply:
        return self._call(reply, "POST", path, params=query, json=body.model_dump(mode="json"))

    def _get(self, reply: type[Reply], path: str, **query: Any) -> Reply:
        return self._call(reply, "GET", path, params={k: v for k, v in query.items() if v is not None})

    def _call(self, reply: type[Reply], method: str, path: str, **request: Any) -> Reply:
        place = f"{self._http.base_url.scheme}://{self._http.base_url.netloc.decode()}"
        try:
            response = self._http.request(method, path, **request)
        except (UnicodeEncodeError, httpx.InvalidURL):
            raise InputError("A name or value is too long, or is not valid Unicode text.") from None
        except httpx.HTTPError as error:
            raise UnavailableError(
                f"Cannot reach the API at {place} ({type(error).__name__}). Is `tailspan serve` running?"
            ) from None
        try:
            if response.is_success:
                return reply.model_validate_json(response.content)
            raise error_for_status(
                response.status_code, _Failure.model_validate_json(response.content).detail
            )
        except ValidationError:
            raise TailspanError(
                f"{place} answered {response.status_code}, but not as Tailspan's API."
            ) from None


class _Failure(BaseModel):
    detail: str


def _written(budget: Budget) -> dict[str, Any]:
    return budget.model_dump(mode="json", exclude_defaults=True)


def _selection(
    window: Window, interaction: str | None, where: Mapping[str, str] | None = None
) -> dict[str, Any]:
    filters = [f"{key}={value}" for key, value in (where or {}).items()]
    return {**window.as_query(), "interaction": interaction, "where": filters}
