"""Who may call the gateway, how often, with what, and how many at once."""

from datetime import timedelta
from typing import Annotated, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    ByteSize,
    Field,
    IPvAnyNetwork,
    PositiveInt,
    SecretStr,
    TypeAdapter,
    ValidationInfo,
    field_validator,
    model_validator,
)

from tailspan_core.durations import Duration, DurationOrZero
from tailspan_core.sections import LocalPath, SecretUrl, Section, Share

Priority = Literal["realtime", "batch"]
PiiKind = Literal["email", "card", "iban", "ssn", "phone", "ip"]
PII_KINDS: tuple[PiiKind, ...] = ("email", "card", "iban", "ssn", "phone", "ip")

_MIN_SECRET_BYTES = 32
_S = TypeVar("_S", bound=Section)


def _fit_for_a_header(secret: SecretStr) -> SecretStr:
    text = secret.get_secret_value().strip()
    if not (text and text.isascii() and text.isprintable()):
        raise ValueError("this goes into a header, so it must be printable ASCII, and not empty")
    return SecretStr(text)


HeaderSecret = Annotated[SecretStr, AfterValidator(_fit_for_a_header)]


class ApiKey(Section):
    key: HeaderSecret
    tenant: str = Field(default="default", min_length=1)
    role: str = ""
    user: str = ""
    locale: str = ""
    priority: Priority = "realtime"


class Claims(Section):
    """Which claim holds what. A name with dots also reaches into a nested claim."""

    user: str = "sub"
    tenant: str = "tenant"
    role: str = "role"
    locale: str = "locale"
    priority: str = "priority"


class Jwt(Section):
    secret: SecretStr | None = None
    public_key: LocalPath | None = None
    jwks_url: SecretUrl | None = None
    jwks_refresh: Duration = timedelta(minutes=5)
    issuer: str | None = None
    audience: str | None = None
    leeway: DurationOrZero = timedelta(0)
    claims: Claims = Field(default_factory=Claims)

    @field_validator("secret")
    @classmethod
    def _hard_to_guess(cls, secret: SecretStr | None) -> SecretStr | None:
        if secret is not None and len(secret.get_secret_value().encode()) < _MIN_SECRET_BYTES:
            raise ValueError(
                f"it needs {_MIN_SECRET_BYTES} bytes or more: make one with `openssl rand -hex 32`"
            )
        if secret is not None and secret.get_secret_value().lstrip().startswith(("-----BEGIN", "ssh-")):
            raise ValueError("this is a key file's text, not a secret: give the file as public_key")
        return secret

    @model_validator(mode="after")
    def _has_a_key(self) -> Self:
        if not (self.secret or self.public_key or self.jwks_url):
            raise ValueError("jwt needs secret, public_key or jwks_url")
        return self


class Rate(Section):
    requests: PositiveInt
    per: Duration = timedelta(seconds=60)


class RateLimit(Section):
    """`requests` and `per` limit each user; `tenant` and `ip` limit each of those."""

    requests: PositiveInt | None = None
    per: Duration = timedelta(seconds=60)
    tenant: Rate | None = None
    ip: Rate | None = None

    @model_validator(mode="after")
    def _limits_something(self) -> Self:
        if not self.rates():
            raise ValueError("give requests (for each user), tenant or ip")
        return self

    def rates(self) -> dict[str, Rate]:
        user = None if self.requests is None else Rate(requests=self.requests, per=self.per)
        scopes = {"user": user, "tenant": self.tenant, "ip": self.ip}
        return {scope: rate for scope, rate in scopes.items() if rate is not None}


class ShapingRules(Section):
    max_body: ByteSize = Field(default=ByteSize(10 * 2**20), gt=0)
    max_input_tokens: PositiveInt | None = None
    max_output_tokens: PositiveInt | None = None
    max_history_tokens: PositiveInt | None = None
    flag_system_tokens: PositiveInt = 4000
    detect_language: bool = False
    pii: Literal["off", "tag", "redact", "refuse"] = "off"
    pii_kinds: tuple[PiiKind, ...] = PII_KINDS


class Shaping(ShapingRules):
    tokenizer: str = "openai-community/gpt2"

    @field_validator("tokenizer")
    @classmethod
    def _from_files_folder(cls, source: str, info: ValidationInfo) -> str:
        if not source.endswith(".json"):
            return source
        return str(TypeAdapter(LocalPath).validate_python(source, context=info.context))


class AdmissionRules(Section):
    priority: Priority = "realtime"
    max_wait: Duration = timedelta(seconds=30)
    shed_over_budget: bool = True


class Admission(AdmissionRules):
    max_concurrent: PositiveInt
    max_queue: int = Field(default=1000, ge=0)
    batch_share: Share = 0.5


class EdgeSettings(Section):
    keys: tuple[ApiKey, ...] = ()
    jwt: Jwt | None = None
    trusted_proxies: tuple[IPvAnyNetwork, ...] = ()
    rate_limit: RateLimit | None = None
    shaping: Shaping = Field(default_factory=Shaping)
    admission: Admission | None = None

    @field_validator("keys")
    @classmethod
    def _each_once(cls, keys: tuple[ApiKey, ...]) -> tuple[ApiKey, ...]:
        if len({entry.key.get_secret_value() for entry in keys}) < len(keys):
            raise ValueError("the same key is listed twice: give each caller its own")
        return keys

    @property
    def has_auth(self) -> bool:
        return bool(self.keys or self.jwt)


class EdgeOverrides(Section):
    # It counts on top of the general limit, since the caller chooses which interaction to name.
    rate_limit: RateLimit | None = None
    shaping: ShapingRules | None = None
    admission: AdmissionRules | None = None


def overridden(general: _S, override: Section | None) -> _S:
    """The general settings, with whichever keys one interaction sets."""
    if override is None:
        return general
    return general.model_copy(update={name: getattr(override, name) for name in override.model_fields_set})
