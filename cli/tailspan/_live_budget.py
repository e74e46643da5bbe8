"""The current budgets, for code that runs inside someone else's app."""

import contextlib
import logging
import threading
from pathlib import Path

from tailspan_core.api_client import ApiClient
from tailspan_core.budget import Budget
from tailspan_core.budget_files import load_budget
from tailspan_core.errors import ConfigError, TailspanError
from tailspan_core.sections import check_url

_log = logging.getLogger("tailspan.client")
_POLL_TIMEOUT_S = 2


class LiveBudget:
    def __init__(self, file: Path | None, api_url: str | None, token: str | None, every_s: float) -> None:
        self.current = Budget(interactions=()) if file is None else load_budget(file).budget
        self._closed = threading.Event()
        self._failing = False
        if api_url is None:
            return
        try:
            api = ApiClient(check_url(api_url).rstrip("/"), token, _POLL_TIMEOUT_S)
        except ValueError as error:
            raise ConfigError(f"api_url: {error}.") from None
        self._poll(api)
        threading.Thread(target=self._follow, args=(api, every_s), name="tailspan", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _follow(self, api: ApiClient, every_s: float) -> None:
        with contextlib.closing(api):
            while not self._closed.wait(every_s):
                self._poll(api)

    def _poll(self, api: ApiClient) -> None:
        try:
            policy = api.policy()
        except TailspanError as error:
            if not self._failing:
                _log.warning("Keeping the last known budgets: %s", error)
            self._failing = True
            return
        self._failing = False
        if policy.revision:  # a Tailspan that has no budgets yet must not erase the file's
            self.current = policy.budget
