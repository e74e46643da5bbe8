"""Tells the terminal what the API sees: verdicts, alerts and the cache's tuning, each when it changes."""

import time
from datetime import UTC, datetime, timedelta

from rich.console import Console
from rich.text import Text

from tailspan._terminal import printable
from tailspan_core.api_client import ApiClient
from tailspan_core.errors import TailspanError
from tailspan_core.windows import Window

_RECENT = timedelta(seconds=30)


class Narrator:
    def __init__(self, api: ApiClient, console: Console) -> None:
        self._api = api
        self._console = console
        self._started_at = datetime.now(UTC)
        self._started_s = time.monotonic()
        self._told: dict[tuple[str, str], object] = {}

    def say(self, label: str, text: str, style: str = "bold") -> None:
        minutes, seconds = divmod(int(time.monotonic() - self._started_s), 60)
        line = Text.assemble((f"{minutes}:{seconds:02}  ", "dim"), (f"{label:<10}", style), printable(text))
        self._console.print(line, soft_wrap=True)

    def so_far(self) -> Window:
        return Window(self._started_at, datetime.now(UTC))

    def catch_up(self) -> None:
        try:
            self._verdicts()
            self._alerts()
            self._tunings()
        except TailspanError as error:
            if self._is_news("api", "", str(error)):
                self.say("api", str(error), "yellow")

    def _verdicts(self) -> None:
        now = datetime.now(UTC)
        for interaction in self._api.report(Window(now - _RECENT, now)).interactions:
            worst = interaction.worst
            if worst.status not in ("ok", "over", "critical"):
                continue
            if self._is_news("verdict", interaction.name, worst.culprit and worst.culprit.name):
                self.say(worst.status, interaction.verdict, "green" if worst.status == "ok" else "bold red")

    def _alerts(self) -> None:
        alerts = self._api.alerts(self.so_far())
        for alert in (*alerts.alerts, *alerts.resolved):
            if (
                alert.status == "pending"
                or alert.covered_by
                or not self._is_news("alert", alert.id, alert.status)
            ):
                continue
            if alert.status == "firing":
                self.say("alert", f"{alert.summary} {alert.url}", "bold red")
            else:
                self.say("resolved", f"The alert on {alert.interaction} has ended.", "green")

    def _tunings(self) -> None:
        for tuning in self._api.cache_tunings().interactions:
            if tuning.history and self._is_news("cache", tuning.interaction, tuning.revision):
                self.say("cache", f"{tuning.interaction}: {tuning.history[0].reason}", "cyan")

    def _is_news(self, kind: str, subject: str, state: object) -> bool:
        key = (kind, subject)
        news = key not in self._told or self._told[key] != state
        self._told[key] = state
        return news
