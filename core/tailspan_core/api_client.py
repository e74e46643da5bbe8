"""The API as the CLI and the dashboard call it: one method for each route."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, ValidationError

from tailspan_core.budget import Objective
from tailspan_core.errors import TailspanError, UnavailableError
from tailspan_core.records.comparison import Comparison
from tailspan_core.records.report import Report
from tailspan_core.records.series import Savings, Series, SlowRequests
from tailspan_core.records.status import ServiceStatus
from tailspan_core.records.trace import TraceView
from tailspan_core.statuses import error_for_status
from tailspan_core.windows import Window

Reply = TypeVar("Reply", bound=BaseModel)


class ApiClient:
    def __init__(self, base_url: str, token: str | None = None, timeout_s: float = 120) -> None:
        headers = {b"Authorization": f"Bearer {token.strip()}".encode()} if token else {}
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

    def trace(self, trace_id: str, interaction: str | None = None) -> TraceView:
        return self._get(TraceView, f"/traces/{quote(trace_id, safe='')}", interaction=interaction)

    def compare(self, baseline: Window, current: Window) -> Comparison:
        before = {f"baseline_{key}": value for key, value in baseline.as_query().items()}
        return self._get(Comparison, "/compare", **before, **current.as_query())

    def _get(self, reply: type[Reply], path: str, **query: Any) -> Reply:
        return self._call(reply, "GET", path, params={k: v for k, v in query.items() if v is not None})

    def _call(self, reply: type[Reply], method: str, path: str, **request: Any) -> Reply:
        place = f"{self._http.base_url.scheme}://{self._http.base_url.netloc.decode()}"
        try:
            response = self._http.request(method, path, **request)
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


def _selection(
    window: Window, interaction: str | None, where: Mapping[str, str] | None = None
) -> dict[str, Any]:
    filters = [f"{key}={value}" for key, value in (where or {}).items()]
    return {**window.as_query(), "interaction": interaction, "where": filters}
