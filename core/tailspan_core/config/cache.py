"""The gateway's keys for the cache, its tuner and the encoder."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Annotated, Literal

from pydantic import ByteSize, Field, SecretStr

from tailspan_core.config.edge import overridden
from tailspan_core.config.encoder import EncoderConfig
from tailspan_core.durations import Duration
from tailspan_core.sections import Section, Share

CacheMode = Literal["off", "exact", "strict", "learned"]
TunerMode = Literal["off", "recommend", "auto"]

_MIN_MEMORY_BYTES = 10_000


class CacheRules(Section):
    """What may differ between interactions."""

    mode: CacheMode = "off"
    ttl: Duration = timedelta(seconds=300)
    version: str = Field(default="1", max_length=128)
    max_wait: Duration = timedelta(seconds=30)
    threshold: float = Field(default=0.95, ge=0.5, le=1)
    floor: float | None = Field(default=None, ge=0.5, le=1)
    max_wrong: Annotated[Share, Field(gt=0, le=0.5)] = 0.02
    tuner: TunerMode | None = None
    shadow_rate: Annotated[Share, Field(gt=0, le=0.5)] | None = None

    @property
    def is_semantic(self) -> bool:
        return self.mode in ("strict", "learned")

    @property
    def lowest_threshold(self) -> float:
        return self.floor or self.threshold

    @property
    def first_threshold(self) -> float:
        return max(self.threshold, self.lowest_threshold)

    @property
    def tuner_mode(self) -> TunerMode:
        return self.tuner or ("auto" if self.mode == "learned" else "recommend")

    @property
    def shadow_share(self) -> float:
        return self.shadow_rate or (0.05 if self.mode == "learned" else 0.02)


class TuningConfig(Section):
    """All but `every` count requests."""

    every: Duration = timedelta(seconds=30)
    warm_up: int = Field(default=400, ge=50)
    refit: int = Field(default=200, ge=10)
    window: int = Field(default=4000, ge=200, le=1_000_000)


class CacheConfig(CacheRules):
    max_memory: Annotated[ByteSize, Field(ge=_MIN_MEMORY_BYTES)] = ByteSize(32 << 20)
    max_questions: int = Field(default=20_000, ge=1)
    remember: Duration = timedelta(hours=24)
    purge_token: SecretStr | None = Field(default=None, min_length=16)
    tuning: TuningConfig = Field(default_factory=TuningConfig)


class CacheSettings(Section):
    cache: CacheConfig = Field(default_factory=CacheConfig)
    encoder: EncoderConfig = Field(default_factory=EncoderConfig)


class CacheOverrides(Section):
    """What `gateway.interactions.NAME` may set."""

    cache: CacheRules | None = None


def rules_by_interaction(
    general: CacheRules, overrides: Mapping[str, CacheOverrides]
) -> dict[str, CacheRules]:
    return {name: overridden(general, own.cache) for name, own in overrides.items()}
