"""`tailspan.yaml`, with one module for each section."""

import os
from collections.abc import Mapping
from pathlib import Path

from pydantic import Field, SecretStr, field_validator

from tailspan_core.config.access import AccessConfig
from tailspan_core.config.alerts import AlertsConfig
from tailspan_core.config.collector import CollectorConfig
from tailspan_core.config.gateway import GatewayConfig
from tailspan_core.config.services import ApiConfig, DashboardConfig
from tailspan_core.config.storage import StorageSettings
from tailspan_core.sections import LocalPath
from tailspan_core.yaml_files import load_yaml

DEFAULT_FILE = Path("tailspan.yaml")


class Config(StorageSettings):
    redis_url: SecretStr | None = None
    budgets: LocalPath | None = None
    access: AccessConfig = Field(default_factory=AccessConfig)
    collector: CollectorConfig = Field(default_factory=CollectorConfig)
    api: ApiConfig = Field(default_factory=ApiConfig)
    dashboard: DashboardConfig = Field(default_factory=DashboardConfig)
    alerts: AlertsConfig = Field(default_factory=AlertsConfig)
    gateway: GatewayConfig = Field(default_factory=GatewayConfig)

    @field_validator("redis_url")
    @classmethod
    def _check_redis_url(cls, url: SecretStr | None) -> SecretStr | None:
        if url is not None and not url.get_secret_value().startswith(("redis://", "rediss://", "unix://")):
            raise ValueError("expected a URL that starts with redis://, rediss:// or unix://")
        return url


def load_config(path: Path | None, environment: Mapping[str, str] = os.environ) -> Config:
    """Without a path it reads `./tailspan.yaml`, and without that file it gives the defaults."""
    if path is None and not DEFAULT_FILE.exists():
        return Config()
    return load_yaml(path or DEFAULT_FILE, Config, environment)
