"""The gateway's keys for the cache."""

from datetime import timedelta
from typing import Literal

from pydantic import Field

from tailspan_core.durations import Duration
from tailspan_core.sections import Section

CacheMode = Literal["off", "exact", "strict", "learned"]


class CacheConfig(Section):
    mode: CacheMode = "off"
    ttl: Duration = timedelta(seconds=300)


class CacheSettings(Section):
    cache: CacheConfig = Field(default_factory=CacheConfig)


class CacheOverrides(Section):
    """What `gateway.interactions.NAME` may set."""
