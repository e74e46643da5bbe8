"""Who is calling: an API key, a JWT, or with neither configured the machine's own user."""

import hashlib

from tailspan_core.access import require_local
from tailspan_core.config.edge import ApiKey
from tailspan_core.config.gateway import GatewayConfig
from tailspan_core.errors import ConfigError, ForbiddenError, UnauthenticatedError, UnavailableError
from tailspan_gateway.call import ANONYMOUS, Identity
from tailspan_gateway.refusal import Refusal


class Authenticator:
    def __init__(self, config: GatewayConfig) -> None:
        if not config.has_auth and not config.listen.is_loopback:
            raise ConfigError(
                f"The gateway would be open to anyone who can reach {config.listen}. "
                "Add gateway.keys or gateway.jwt to tailspan.yaml, or listen on 127.0.0.1."
            )
        self._open = not config.has_auth
        # Looked up by digest, so that the time taken tells nothing about a key.
        self._keys = {_digest(entry.key.get_secret_value()): _identity(entry) for entry in config.keys}
        self._tokens = None
        if config.jwt:
            from tailspan_gateway.edge.tokens import TokenChecker

            self._tokens = TokenChecker(config.jwt)

    def start(self) -> None:
        if self._tokens:
            self._tokens.start()

    def close(self) -> None:
        if self._tokens:
            self._tokens.close()

    async def identify(self, headers: dict[str, str]) -> Identity:
        if self._open:
            try:
                require_local(headers.get("host"), headers.get("origin"))
            except ForbiddenError:
                message = "With no gateway.keys or gateway.jwt, only programs on this machine are served."
                raise Refusal(403, "not_local", message) from None
            return ANONYMOUS
        credential = _credential(headers)
        if identity := self._keys.get(_digest(credential)):
            return identity
        if not credential:
            raise _unauthenticated("Send an API key or a token as `Authorization: Bearer ...`.")
        if self._tokens is None or credential.count(".") != 2:
            raise _unauthenticated("The API key is not one that the gateway knows.")
        try:
            return await self._tokens.check(credential)
        except UnauthenticatedError as error:
            raise _unauthenticated(str(error)) from None
        except UnavailableError as error:
            raise Refusal(503, "keys_unavailable", str(error), retry_after_s=5) from None


def _credential(headers: dict[str, str]) -> str:
    """Where the OpenAI, Anthropic and Azure clients put it."""
    scheme, _, token = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return token.strip()
    return headers.get("x-api-key") or headers.get("api-key", "")


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()


def _identity(entry: ApiKey) -> Identity:
    user = entry.user or f"key-{_digest(entry.key.get_secret_value()).hex()[:16]}"
    return Identity(entry.tenant, entry.role, user, entry.locale, entry.priority)


def _unauthenticated(message: str) -> Refusal:
    return Refusal(401, "invalid_api_key", message, headers={"www-authenticate": "Bearer"})
