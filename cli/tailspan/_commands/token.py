"""`tailspan token`."""

import time
from pathlib import Path

import click
import jwt
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from tailspan._commands._options import INPUT_FILE, config_option
from tailspan_core.config import load_config
from tailspan_core.durations import parse_duration
from tailspan_core.errors import ConfigError, InputError


@click.command()
@click.option("--user", default="test-user", show_default=True, help="Who the token is for.")
@click.option("--tenant", default="default", show_default=True, help="The user's tenant.")
@click.option("--role", help="The user's role.")
@click.option("--locale", help="The user's locale, such as en-GB.")
@click.option("--priority", type=click.Choice(["realtime", "batch"]), help="[default: realtime]")
@click.option("--expires-in", metavar="DURATION", default="1h", show_default=True, help="How long it lasts.")
@click.option("--private-key", type=INPUT_FILE, help="Sign with this PEM key, not with gateway.jwt.secret.")
@click.option("--key-id", help="The key's `kid` in the JWKS.")
@config_option
def command(
    expires_in: str, private_key: Path | None, key_id: str | None, config_path: Path | None, **who: str | None
) -> None:
    """Print a JWT that the gateway of this configuration accepts."""
    try:
        lifetime_s = parse_duration(expires_in).total_seconds()
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--expires-in") from None
    settings = load_config(config_path).gateway.jwt
    if settings is None:
        raise ConfigError(
            'The gateway accepts no tokens. Add `jwt: {secret: "${JWT_SECRET}"}` under `gateway` in '
            "tailspan.yaml, with a secret from `openssl rand -hex 32`."
        )
    now_s = int(time.time())
    claims = {
        "iss": settings.issuer,
        "aud": settings.audience,
        "iat": now_s,
        "exp": now_s + round(lifetime_s),
    }
    claims |= {getattr(settings.claims, name): value for name, value in who.items()}
    key: str | rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey
    if private_key:
        key = _read_private_key(private_key)
        algorithm = "RS256" if isinstance(key, rsa.RSAPrivateKey) else "ES256"
    elif settings.secret:
        key, algorithm = settings.secret.get_secret_value(), "HS256"
    else:
        raise ConfigError("gateway.jwt has no secret to sign with. Give the issuer's key with --private-key.")
    given = {name: value for name, value in claims.items() if value is not None}
    click.echo(jwt.encode(given, key, algorithm, headers={"kid": key_id} if key_id else None))


def _read_private_key(path: Path) -> rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey:
    try:
        key = load_pem_private_key(path.read_bytes(), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if isinstance(key, rsa.RSAPrivateKey):
        return key
    if isinstance(key, ec.EllipticCurvePrivateKey) and isinstance(key.curve, ec.SECP256R1):
        return key
    raise InputError(f"{path} is not an RSA or P-256 private key in PEM form, without a password.")
