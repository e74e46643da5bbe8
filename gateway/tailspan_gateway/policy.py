"""The budget and cache policy in force: polled from the API, and kept when the API cannot answer."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Mapping

import aiohttp
from prometheus_client import CollectorRegistry, Gauge
from pydantic import ValidationError

from tailspan_core.budget import Budget
from tailspan_core.budget_files import load_budget
from tailspan_core.config import Config
from tailspan_core.errors import TailspanError
from tailspan_core.records.policy import GatewayPolicy
from tailspan_gateway.side_calls import BadReplyError, describe, open_session, read_json
from tailspan_gateway.stages import Stages

_log = logging.getLogger(__name__)

POLL_EVERY_S = 2.0
_POLL_TIMEOUT = aiohttp.ClientTimeout(total=5)
_MAX_POLICY_BYTES = 16 * 2**20


class Policies:
    def __init__(self, config: Config, resource: Mapping[str, str], registry: CollectorRegistry) -> None:
        self._url = f"{config.api.base_url}/api/v1/policy"
        token = config.access.ingest_token
        self._headers = {"authorization": f"Bearer {token}"} if token else {}
        self._resource = resource
        self._path = config.budgets
        self._file_changed_ns = self._path.stat().st_mtime_ns if self._path and self._path.exists() else 0
        self._from_file = load_budget(config.budgets).budget if config.budgets else Budget(interactions=())
        self._no_stages = Stages(None, resource)
        self._last_reply: object = None
        self.problem: str | None = None
        self._adopt(GatewayPolicy(revision=0, budget=self._from_file))
        revision = Gauge(
            "tailspan_gateway_budget_revision", "The budget in force; 0 is the file's.", registry=registry
        )
        revision.set_function(lambda: self._current.revision)

    def current(self) -> GatewayPolicy:
        return self._current

    def stages(self, interaction: str | None) -> Stages:
        return self._stages.get(interaction or "", self._no_stages)

    @contextlib.asynccontextmanager
    async def polling(self) -> AsyncIterator[None]:
        async with open_session() as session:
            task = asyncio.create_task(self._poll_for_ever(session))
            try:
                yield
            finally:
                task.cancel()

    async def _poll_for_ever(self, session: aiohttp.ClientSession) -> None:
        while True:
            try:
                await self._poll(session)
                self.problem = None
            except (aiohttp.ClientError, TimeoutError, BadReplyError, ValidationError) as error:
                # The first poll may simply have come before the API was up.
                if self.problem is None and self._last_reply is not None:
                    _log.warning(
                        "The API gives no policy (%s). The last one stays in force.", describe(error)
                    )
                self.problem = describe(error)
            if self._current.revision == 0:
                self._follow_file()
            await asyncio.sleep(POLL_EVERY_S)

    def _follow_file(self) -> None:
        """For a gateway that runs without the API."""
        try:
            if self._path and (changed_ns := self._path.stat().st_mtime_ns) != self._file_changed_ns:
                self._file_changed_ns = changed_ns
                self._from_file = load_budget(self._path).budget
                self._adopt(self._current)
        except OSError:
            pass  # an editor may be replacing it
        except TailspanError as error:
            _log.warning("%s The last good budget stays in force.", error)

    async def _poll(self, session: aiohttp.ClientSession) -> None:
        request = session.get(self._url, headers=self._headers, timeout=_POLL_TIMEOUT, allow_redirects=False)
        async with request as response:
            reply = await read_json(response, _MAX_POLICY_BYTES)
        if reply != self._last_reply:
            self._adopt(GatewayPolicy.model_validate(reply))
            self._last_reply = reply

    def _adopt(self, policy: GatewayPolicy) -> None:
        if policy.revision == 0:  # the API has no budget of its own yet
            policy = policy.model_copy(update={"budget": self._from_file})
        self._current = policy
        self._stages = {each.name: Stages(each, self._resource) for each in policy.budget.interactions}
