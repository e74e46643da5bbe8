"""JWTs, checked offline."""

import asyncio
import hashlib
import time
from pathlib import Path
from typing import Any, NamedTuple

import jwt
from cachetools import LRUCache
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import load_pem_public_key

from tailspan_core.config.edge import Jwt
from tailspan_core.errors import ConfigError, UnauthenticatedError
from tailspan_gateway.call import Identity
from tailspan_gateway.edge.jwks import KeySet

_ALGORITHMS = ("HS256", "RS256", "ES256")
_MAX_CLAIM_CHARACTERS = 256
_PROBLEMS: dict[type[Exception], str] = {
    jwt.ExpiredSignatureError: "has expired",
    jwt.ImmatureSignatureError: "is not valid yet",
    jwt.InvalidAudienceError: "is for another audience than gateway.jwt.audience",
    jwt.InvalidIssuerError: "is from another issuer than gateway.jwt.issuer",
}


class _Verified(NamedTuple):
    identity: Identity
    expires_s: float


class TokenChecker:
    """Each key serves one algorithm, so a token cannot choose how a key is used."""

    def __init__(self, config: Jwt) -> None:
        self._config = config
        self._keys: dict[str, Any] = {}
        if config.secret:
            self._keys["HS256"] = config.secret.get_secret_value()
        if config.public_key:
            self._keys.update(_read_public_key(config.public_key))
        self._verified: LRUCache[bytes, _Verified] = LRUCache(10_000)
        self._key_set: KeySet | None = None
        self._following: asyncio.Task[None] | None = None

    def start(self) -> None:
        if url := self._config.jwks_url:
            refresh_s = self._config.jwks_refresh.total_seconds()
            self._key_set = KeySet(url.get_secret_value(), refresh_s, self._verified.clear)
            self._following = asyncio.create_task(self._key_set.follow())

    def close(self) -> None:
        if self._following:
            self._following.cancel()

    async def check(self, token: str) -> Identity:
        """Raises `UnauthenticatedError`, or `UnavailableError` if the keys have never been fetched."""
        digest = hashlib.sha256(token.encode()).digest()
        known = self._verified.get(digest)
        if known is None or known.expires_s <= time.time():
            claims = await self._decode(token)
            known = self._verified[digest] = _Verified(self._identity(claims), int(claims["exp"]))
        return known.identity

    async def _decode(self, token: str) -> dict[str, Any]:
        try:
            header = jwt.get_unverified_header(token)
            algorithm = header.get("alg")
            if algorithm not in _ALGORITHMS:
                raise UnauthenticatedError(f"The token must be signed with one of {', '.join(_ALGORITHMS)}.")
            if algorithm in self._keys and (claims := self._verify(token, self._keys[algorithm], algorithm)):
                return claims
            if self._key_set and algorithm != "HS256":
                for key in await self._key_set.find(header.get("kid"), algorithm):
                    if claims := self._verify(token, key, algorithm):
                        return claims
        except jwt.MissingRequiredClaimError as error:
            raise UnauthenticatedError(f"The token lacks the claim {error.claim!r}.") from None
        except (jwt.PyJWTError, TypeError, ValueError, OverflowError, RecursionError) as error:
            raise UnauthenticatedError(f"The token {_PROBLEMS.get(type(error), 'is malformed')}.") from None
        raise UnauthenticatedError("The token is not signed by a key that the gateway knows.")

    def _verify(self, token: str, key: Any, algorithm: str) -> dict[str, Any] | None:
        try:
            return jwt.decode(
                token,
                key,
                algorithms=[algorithm],
                issuer=self._config.issuer,
                audience=self._config.audience,
                leeway=self._config.leeway,
                # A token fresh from an issuer whose clock runs a moment ahead is still good.
                options={"require": ["exp"], "verify_iat": False, "verify_sub": False},
            )
        except jwt.InvalidSignatureError:
            return None

    def _identity(self, claims: dict[str, Any]) -> Identity:
        names = self._config.claims
        return Identity(
            tenant=_claim(claims, names.tenant) or "default",
            role=_claim(claims, names.role),
            user=_claim(claims, names.user),
            locale=_claim(claims, names.locale),
            priority="batch" if _claim(claims, names.priority) == "batch" else "realtime",
        )


def _claim(claims: dict[str, Any], name: str) -> str:
    """An unreadable claim is refused: cut short or left empty, it could put two tenants together."""
    value: Any = claims
    for part in [name] if name in claims else name.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    if value is None:
        return ""
    values = value if isinstance(value, list) else [value]
    if all(isinstance(item, str | int) for item in values):
        text = ",".join(sorted(map(str, values)))
        if len(text) <= _MAX_CLAIM_CHARACTERS and text.isprintable():
            return text
    raise UnauthenticatedError(f"The token's claim {name!r} is not a short text, a number or a list of them.")


def _read_public_key(path: Path) -> dict[str, Any]:
    try:
        key = load_pem_public_key(path.read_bytes())
    except OSError as error:
        raise ConfigError(f"gateway.jwt.public_key: cannot read {path}: {error.strerror}.") from None
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if isinstance(key, rsa.RSAPublicKey):
        return {"RS256": key}
    if isinstance(key, ec.EllipticCurvePublicKey) and isinstance(key.curve, ec.SECP256R1):
        return {"ES256": key}
    raise ConfigError(
        f"gateway.jwt.public_key: {path} is not an RSA or P-256 public key in PEM form. "
        "Make one from the private key with `openssl pkey -pubout`."
    )
