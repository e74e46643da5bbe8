"""The `alerts` section."""

from datetime import timedelta

from pydantic import Field, PositiveInt

from tailspan_core.durations import Duration, DurationOrZero
from tailspan_core.sections import Section


class AlertsConfig(Section):
    every: Duration = timedelta(seconds=30)
    window: Duration = timedelta(minutes=5)
    pending_for: DurationOrZero = Field(default=timedelta(minutes=1), alias="for")
    min_requests: PositiveInt = 100
