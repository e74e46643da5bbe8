"""The `gateway` section."""

from typing import Literal

from pydantic import Field, PositiveInt, SecretStr

from tailspan_core.addresses import Address, Listen
from tailspan_core.config.cache import CacheOverrides, CacheSettings
from tailspan_core.config.edge import EdgeOverrides, EdgeSettings
from tailspan_core.config.routing import RoutingOverrides, RoutingSettings
from tailspan_core.config.services import ServiceConfig
from tailspan_core.sections import Section, Url


class UpstreamConfig(Section):
    api: Literal["openai", "azure", "anthropic"] = "openai"
    base_url: Url
    api_key: SecretStr | None = None


class TargetConfig(Section):
    upstream: str
    model: str


class ModelConfig(Section):
    targets: tuple[TargetConfig, ...]


class InteractionOverrides(EdgeOverrides, RoutingOverrides, CacheOverrides):
    """Settings for the requests whose header names one interaction."""


class GatewayConfig(ServiceConfig, EdgeSettings, RoutingSettings, CacheSettings):
    listen: Listen = Address("127.0.0.1", 8400)
    workers: PositiveInt = 1
    upstreams: dict[str, UpstreamConfig] = Field(default_factory=dict)
    models: dict[str, ModelConfig] = Field(default_factory=dict)
    interactions: dict[str, InteractionOverrides] = Field(default_factory=dict)
