"""Who may call: bearer tokens, or else the local user but not a web page in their browser."""

import hmac
from dataclasses import dataclass
from urllib.parse import urlsplit

from tailspan_core.addresses import Address, is_loopback_host
from tailspan_core.config.access import AccessConfig, Role
from tailspan_core.errors import ConfigError, ForbiddenError, UnauthenticatedError


@dataclass(frozen=True, slots=True)
class Caller:
    name: str
    role: Role
    owners: tuple[str, ...] = ()

    def require(self, *roles: Role) -> None:
        if self.role != "admin" and self.role not in roles:
            wanted = " or ".join((*roles, "admin"))
            raise ForbiddenError(f"This needs a token with the role {wanted}; yours is {self.role}.")

    def require_owner(self, owner: str | None, what: str) -> None:
        """An editor who is limited to named owners may touch nothing else."""
        if self.owners and owner not in self.owners:
            whose = f"belongs to {owner!r}" if owner else "has no single owner"
            raise ForbiddenError(f"Your token edits only for {', '.join(self.owners)}, and {what} {whose}.")

    def author(self, claimed: str | None) -> str:
        """Only the local user can choose a name: a token's own is its proof."""
        return claimed if claimed and self is LOCAL_USER else self.name


LOCAL_USER = Caller("local user", "admin")


def identify(access: AccessConfig, authorization: str | None, host: str | None, origin: str | None) -> Caller:
    """The caller behind a request's headers. gRPC has no browser to fear, and passes no host or origin."""
    if not access.tokens:
        require_local(host, origin)
        return LOCAL_USER
    scheme, _, token = (authorization or "").strip().partition(" ")
    presented = token.strip().encode(errors="replace") if scheme.lower() == "bearer" else b""
    for entry in access.tokens:
        if hmac.compare_digest(presented, entry.token.get_secret_value().encode()):
            return Caller(entry.name or entry.role, entry.role, entry.owners)
    raise UnauthenticatedError("Send a token from `access.tokens` as `Authorization: Bearer TOKEN`.")


def require_local(host: str | None, origin: str | None) -> None:
    """Host stops DNS rebinding, and Origin stops a request from another site's page."""
    try:
        local = host is None or is_loopback_host(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        local = False
    if not local:
        raise ForbiddenError("With no tokens configured, only requests to localhost are served.")
    if origin is not None and origin.partition("://")[2] != host:
        raise ForbiddenError("With no tokens configured, requests from other web pages are refused.")


def require_tokens_beyond_loopback(access: AccessConfig, service: str, *addresses: Address) -> None:
    for address in addresses:
        if not access.tokens and not address.is_loopback:
            raise ConfigError(
                f"The {service} would be open to anyone who can reach {address}. "
                "Add `access.tokens` to tailspan.yaml, or listen on 127.0.0.1."
            )
