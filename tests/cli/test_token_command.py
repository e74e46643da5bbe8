import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

from tailspan_core.config import load_config
from tailspan_gateway.call import Identity
from tailspan_gateway.edge.auth import Authenticator
from tests.support.cli import tailspan


def configured(folder, settings):
    (folder / "tailspan.yaml").write_text(f"gateway:\n  jwt: {settings}\n")
    return folder / "tailspan.yaml"


async def identity_of(config, *arguments):
    token = tailspan("token", "-c", config, *arguments).stdout.strip()
    return await Authenticator(load_config(config).gateway).identify({"authorization": f"Bearer {token}"})


async def test_the_gateway_accepts_the_token(tmp_path):
    config = configured(
        tmp_path, f"{{secret: {'s' * 32}, issuer: me, audience: you, claims: {{tenant: org.id}}}}"
    )
    identity = await identity_of(
        config, "--tenant", "acme", "--role", "agent", "--locale", "fr", "--user", "u"
    )
    assert identity == Identity("acme", "agent", "u", "fr")


@pytest.mark.parametrize(
    "key", [rsa.generate_private_key(65537, 2048), ec.generate_private_key(ec.SECP256R1())]
)
async def test_it_signs_with_a_private_key(tmp_path, key):
    private = tmp_path / "private.pem"
    private.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    public = key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    (tmp_path / "public.pem").write_bytes(public)
    identity = await identity_of(configured(tmp_path, "{public_key: public.pem}"), "--private-key", private)
    assert identity.user == "test-user"


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ("", [], "accepts no tokens"),
        ("{public_key: public.pem}", [], "--private-key"),
        ("{public_key: public.pem}", ["--private-key", __file__], "not an RSA or P-256 private key"),
        ("", ["--expires-in", "60"], "has no unit"),
    ],
)
def test_it_says_what_is_missing(tmp_path, settings, arguments, message):
    result = tailspan("token", "-c", configured(tmp_path, settings), *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
