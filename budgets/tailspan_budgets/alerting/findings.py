"""What an alert says: the figures, the blame, and the link to its window."""

from urllib.parse import quote, urlencode

from tailspan_budgets.alerting.readings import CacheAlarm
from tailspan_core.budget import Interaction, Objective
from tailspan_core.durations import format_duration
from tailspan_core.records.alerts import Finding
from tailspan_core.records.report import ObjectiveReport
from tailspan_core.windows import Window
from tailspan_core.wording import counted, format_ms, format_percentile

_WORDS: dict[Objective, str] = {"total": "total time", "ttft": "TTFT"}
_MAX_VALUE_CHARACTERS = 100


class Findings:
    def __init__(self, dashboard_url: str) -> None:
        self._dashboard_url = dashboard_url

    def slow(
        self,
        interaction: Interaction,
        objective: Objective,
        figures: ObjectiveReport,
        window: Window,
        burn: tuple[float, str] | None = None,
    ) -> Finding:
        """Of the p99 rule, or with `burn` (the rate and its window's name) of a burn rule."""
        target = format_ms(interaction.target_ms(objective) or 0)
        sample = f"{counted(figures.requests, 'request')} in {format_duration(window.length)}"
        culprit, segment = figures.culprit, next(iter(figures.segments), None)
        sentences = [
            f"{interaction.name}: {format_percentile(figures.percentile)} of {_WORDS[objective]} is "
            f"{format_ms(figures.value_ms or 0)} against a target of {target} ({sample})."
        ]
        if burn:
            sentences.append(
                f"Its error budget burned {burn[0]:.1f}× as fast as allowed over the last {burn[1]}."
            )
        if culprit:
            share = culprit.overrun_ms / figures.overrun_ms
            sentences.append(
                f"{culprit.name} (owner: {culprit.owner}) accounts for {share:.0%} of the overrun."
            )
        if segment:
            attribute, value = (
                segment.attribute[:_MAX_VALUE_CHARACTERS],
                segment.value[:_MAX_VALUE_CHARACTERS],
            )
            sentences.append(
                f"{segment.share_of_slow:.0%} of the slow requests have {attribute} = {value}, "
                f"against {segment.share_of_all:.0%} of all."
            )
        blame = {
            "value_ms": figures.value_ms,
            "requests": figures.requests,
            "burn_rate": burn and burn[0],
            "stage": culprit and culprit.name,
            "owner": culprit and culprit.owner,
            "segment": segment,
        }
        return self._about(interaction, objective, window, " ".join(sentences)).model_copy(update=blame)

    def no_data(self, interaction: Interaction, objective: Objective, window: Window, served: int) -> Finding:
        length = format_duration(window.length)
        summary = (
            f"{interaction.name}: no first token was reported in {length} ({counted(served, 'request')})."
            if served
            else f"{interaction.name}: no requests were served in {length}. Traffic or tracing has stopped, "
            "or the budget matches no span."
        )
        return self._about(interaction, objective, window, summary)

    def cache_errors(self, alarm: CacheAlarm, owner: str | None, window: Window) -> Finding:
        return Finding(
            summary=_one_line(f"{alarm.interaction}: {alarm.summary}"),
            requests=alarm.requests,
            interaction_owner=owner,
            window_start=window.start,
            window_end=window.end,
            url=self._link("cache", window, interaction=alarm.interaction),
        )

    def _about(self, interaction: Interaction, objective: Objective, window: Window, summary: str) -> Finding:
        return Finding(
            summary=_one_line(summary),
            target_ms=interaction.target_ms(objective),
            interaction_owner=interaction.owner,
            window_start=window.start,
            window_end=window.end,
            url=self._link("attribution", window, interaction=interaction.name, objective=objective),
        )

    def _link(self, screen: str, window: Window, **query: str) -> str:
        encoded = urlencode(query | window.as_query(), quote_via=quote, safe=":")
        return f"{self._dashboard_url}/{screen}?{encoded}"


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
