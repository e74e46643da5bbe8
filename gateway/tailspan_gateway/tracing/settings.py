"""The standard `OTEL_*` settings, with the project's own collector as the default destination."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import metadata

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider, sampling
from opentelemetry.util.re import parse_env_headers

from tailspan_core import names
from tailspan_core.config import Config
from tailspan_core.errors import ConfigError


@dataclass(frozen=True, slots=True)
class ExportSettings:
    endpoint: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    grpc: bool
    insecure: bool
    compression: str
    timeout_s: float
    certificate: str | None
    client_certificate: str | None
    client_key: str | None
    delay_s: float
    max_queued_spans: int
    max_batch_spans: int


def read_export_settings(config: Config, environment: Mapping[str, str]) -> ExportSettings:
    def variable(suffix: str) -> str:
        specific = f"OTEL_EXPORTER_OTLP_TRACES_{suffix}"
        return specific if environment.get(specific) else f"OTEL_EXPORTER_OTLP_{suffix}"

    def setting(suffix: str) -> str | None:
        return environment.get(variable(suffix), "").strip() or None

    grpc = _choice(environment, variable("PROTOCOL"), "http/protobuf", "grpc") == "grpc"
    collector = config.collector.grpc_listen.url if grpc else config.collector.base_url
    endpoint = setting("ENDPOINT") or collector
    headers = dict(parse_env_headers(setting("HEADERS") or "", liberal=True))
    if config.access.ingest_token and endpoint.rstrip("/").removesuffix("/v1/traces") == collector:
        headers.setdefault("authorization", f"Bearer {config.access.ingest_token}")
    if not grpc and not environment.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"):
        endpoint = endpoint.rstrip("/") + "/v1/traces"
    if not grpc and not endpoint.startswith(("http://", "https://")):
        raise ConfigError(f"{variable('ENDPOINT')} must start with http:// or https://.")
    plain = _choice(environment, variable("INSECURE"), "false", "true") == "true"
    return ExportSettings(
        endpoint=endpoint,
        headers=headers,
        grpc=grpc,
        insecure=endpoint.startswith("http://") or (plain and not endpoint.startswith("https://")),
        compression=_choice(environment, variable("COMPRESSION"), "none", "gzip", "deflate"),
        timeout_s=_number(environment, variable("TIMEOUT"), 10),
        certificate=setting("CERTIFICATE"),
        client_certificate=setting("CLIENT_CERTIFICATE"),
        client_key=setting("CLIENT_KEY"),
        delay_s=_number(environment, "OTEL_BSP_SCHEDULE_DELAY", 500) / 1000,
        max_queued_spans=int(_number(environment, "OTEL_BSP_MAX_QUEUE_SIZE", 65_536)),
        max_batch_spans=int(_number(environment, "OTEL_BSP_MAX_EXPORT_BATCH_SIZE", 8192)),
    )


def read_resource() -> dict[str, str]:
    """Budgets select the gateway by its service name, so `OTEL_SERVICE_NAME` does not change that."""
    own = Resource.create({names.SERVICE_NAME: names.GATEWAY_SERVICE}).attributes
    return {names.SERVICE_VERSION: metadata.version("tailspan")} | {key: str(own[key]) for key in own}


def read_sampler(environment: Mapping[str, str]) -> sampling.Sampler:
    disabled = environment.get("OTEL_SDK_DISABLED", "").strip().lower() == "true"
    if disabled or environment.get("OTEL_TRACES_EXPORTER", "").strip().lower() == "none":
        return sampling.ALWAYS_OFF
    try:
        return TracerProvider(shutdown_on_exit=False).sampler
    except ValueError as error:
        raise ConfigError(f"An OTEL_* variable is wrong: {error}") from None


def _choice(environment: Mapping[str, str], name: str, default: str, *others: str) -> str:
    value = environment.get(name, "").strip().lower() or default
    if value not in (default, *others):
        raise ConfigError(f"{name} is {value[:40]!r}; the gateway takes {' or '.join((default, *others))}.")
    return value


def _number(environment: Mapping[str, str], name: str, default: float) -> float:
    try:
        number = float(environment.get(name, "").strip() or default)
    except ValueError:
        number = 0
    if not 0 < number < 1e12:
        raise ConfigError(f"{name} must be a number above zero.")
    return number
