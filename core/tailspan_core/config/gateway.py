"""The `gateway` section."""

import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeInt,
    PlainSerializer,
    PlainValidator,
    PositiveInt,
    model_validator,
)

from tailspan_core.addresses import Address, Listen
from tailspan_core.budget import Name, OneOrMore
from tailspan_core.config.cache import CacheOverrides, CacheSettings
from tailspan_core.config.edge import EdgeOverrides, EdgeSettings, HeaderSecret
from tailspan_core.config.routing import Route, RoutingOverrides, RoutingSettings
from tailspan_core.config.services import ServiceConfig
from tailspan_core.durations import Duration, DurationOrZero, format_duration, parse_duration
from tailspan_core.sections import SecretUrl, Section, Share, Url, did_you_mean, parse_percentile, problem

ProtocolName = Literal["chat", "responses", "messages", "embeddings"]


@dataclass(frozen=True, slots=True)
class HedgePercentile:
    percentile: float


Hedge = HedgePercentile | timedelta | Literal["auto", "off"]


def _parse_hedge(value: object) -> Hedge:
    if isinstance(value, HedgePercentile | timedelta):
        return value
    text = str(value).strip().lower()
    if text == "auto":
        return "auto"
    if text in ("off", "false", "no", "none"):
        return "off"
    try:
        if text.startswith("p") or text.endswith(("%", "th")):
            return HedgePercentile(parse_percentile(text))
        return parse_duration(text)
    except ValueError:
        raise ValueError(f"{text[:40]!r} is not a hedge: write it like p75, 300ms, auto or off") from None


def _format_hedge(hedge: Hedge) -> str:
    if isinstance(hedge, HedgePercentile):
        return f"p{hedge.percentile:g}"
    return format_duration(hedge) if isinstance(hedge, timedelta) else hedge


def _check_header_name(name: str) -> str:
    if not re.fullmatch(r"[\w-]+", name, re.ASCII):
        raise ValueError("a header's name holds only letters, digits, - and _")
    return name.lower()


_Hedge = Annotated[Hedge, PlainValidator(_parse_hedge), PlainSerializer(_format_hedge, return_type=str)]
_HeaderName = Annotated[str, AfterValidator(_check_header_name)]


class UpstreamConfig(Section):
    api: Literal["openai", "azure", "anthropic"] = "openai"
    base_url: Url
    api_key: HeaderSecret | None = None
    api_version: str | None = None
    headers: dict[_HeaderName, HeaderSecret] = Field(default_factory=dict)
    proxy_url: SecretUrl | None = None
    protocols: tuple[ProtocolName, ...] | None = None
    region: str | None = None
    max_connections: PositiveInt = 1000
    warm_connections: Annotated[NonNegativeInt, Field(le=100)] | None = None
    stream_usage: bool = True
    prompt_caching: bool = False
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] | None = None

    @property
    def served(self) -> tuple[ProtocolName, ...]:
        if self.protocols is not None:
            return self.protocols
        return ("messages",) if self.api == "anthropic" else ("chat", "responses", "embeddings")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if re.search(r"[?#]|//[^/]*@", self.base_url):
            raise problem(
                "base_url takes no query or password: use api_version, api_key or headers", "base_url"
            )
        return self


class TargetConfig(Section):
    upstream: str
    model: Name | None = None  # the name that clients ask for, if left out


class ModelConfig(Section):
    targets: tuple[TargetConfig, ...] = ()
    hedge: _Hedge = "off"
    route: Route | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.targets) == bool(self.route):
            raise problem("a model needs either targets or a route")
        if self.route and self.hedge != "off":
            raise problem("set hedge on the models that the route leads to", "hedge")
        return self


class Timeouts(Section):
    """For each upstream attempt. A stage's `timeout` in the budget takes the place of these."""

    connect: Duration = timedelta(seconds=5)
    first_token: Duration = timedelta(minutes=2)
    stall: Duration = timedelta(minutes=2)
    reply: Duration = timedelta(minutes=10)


class Streaming(Section):
    coalesce: DurationOrZero = timedelta(0)
    early_comment: bool = False


class Hedging(Section):
    max_extra: Share = 0.3
    measure_losers: Share = 0


class Pause(Section):
    after_failures: PositiveInt = 5
    duration: Duration = timedelta(seconds=10)


class TenantConfig(Section):
    regions: OneOrMore


class InteractionOverrides(EdgeOverrides, RoutingOverrides, CacheOverrides):
    """Settings for the requests whose header names one interaction."""

    hedge: _Hedge | None = None
    timeouts: Timeouts | None = None
    streaming: Streaming | None = None


class GatewayConfig(ServiceConfig, EdgeSettings, RoutingSettings, CacheSettings):
    listen: Listen = Address("127.0.0.1", 8400)
    workers: PositiveInt = 1
    upstreams: dict[Name, UpstreamConfig] = Field(default_factory=dict)
    models: dict[Name, ModelConfig] = Field(default_factory=dict)
    tenants: dict[str, TenantConfig] = Field(default_factory=dict)
    timeouts: Timeouts = Field(default_factory=Timeouts)
    streaming: Streaming = Field(default_factory=Streaming)
    hedging: Hedging = Field(default_factory=Hedging)
    pause: Pause = Field(default_factory=Pause)
    interactions: dict[str, InteractionOverrides] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check_models(self) -> Self:
        direct = [name for name, model in self.models.items() if model.targets]
        for name, model in self.models.items():
            for index, target in enumerate(model.targets):
                if target.upstream not in self.upstreams:
                    message = f"no upstream is named {target.upstream!r}"
                    message += did_you_mean(target.upstream, self.upstreams)
                    raise problem(message, "models", name, "targets", index, "upstream")
            for wanted in model.route.models() if model.route else ():
                if wanted not in direct:
                    message = f"no model with targets is named {wanted!r}{did_you_mean(wanted, direct)}"
                    raise problem(message, "models", name, "route")
        return self

    @model_validator(mode="after")
    def _check_overrides(self) -> Self:
        for name, overrides in self.interactions.items():
            for key in ("admission", "retrieval"):
                if getattr(overrides, key) and not getattr(self, key):
                    raise problem(f"this needs gateway.{key} too", "interactions", name, key)
        return self

    @model_validator(mode="after")
    def _check_regions(self) -> Self:
        known = [upstream.region for upstream in self.upstreams.values() if upstream.region]
        for name, tenant in self.tenants.items():
            for region in tenant.regions:
                if region not in known:
                    message = f"no upstream has the region {region!r}{did_you_mean(region, known)}"
                    raise problem(message, "tenants", name, "regions")
        return self
