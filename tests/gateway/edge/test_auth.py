import base64
import hmac
import json
import time

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from tailspan_core.config.gateway import GatewayConfig
from tailspan_core.errors import ConfigError, UnavailableError
from tailspan_gateway.call import Identity
from tailspan_gateway.edge.auth import Authenticator
from tailspan_gateway.edge.jwks import KeySet
from tailspan_gateway.refusal import Refusal
from tests.support.gateway import KEY, run_gateway, settings_for
from tests.support.upstream import Upstream, failure, json_reply
from tests.support.waiting import wait_for

SECRET = "s" * 32
RSA, OTHER_RSA = (rsa.generate_private_key(65537, 2048) for _ in range(2))
EC = ec.generate_private_key(ec.SECP256R1())
PUBLIC_PEM = RSA.public_key().public_bytes(
    serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
)


def claims(**changes):
    usual = {"sub": "u1", "tenant": "globex", "iss": "idp", "aud": "gateway", "exp": int(time.time()) + 3600}
    return {name: value for name, value in (usual | changes).items() if value is not None}


def token(key=SECRET, algorithm="HS256", kid=None, **changes):
    return jwt.encode(claims(**changes), key, algorithm, headers={"kid": kid} if kid else None)


def assembled(header, payload, secret=None):
    """For the tokens that PyJWT refuses to make."""

    def encoded(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    signed = b".".join(encoded(json.dumps(part).encode()) for part in (header, payload))
    return (signed + b"." + (encoded(hmac.digest(secret, signed, "sha256")) if secret else b"")).decode()


def jwks(**keys):
    def jwk(key):
        algorithm = jwt.get_algorithm_by_name("ES256" if key is EC else "RS256")
        return algorithm.to_jwk(key.public_key(), as_dict=True)

    return json_reply({"keys": [jwk(key) | {"kid": kid} for kid, key in keys.items()]})


def bearer(credential):
    return {"authorization": f"Bearer {credential}"}


@pytest.fixture(scope="module")
def upstream():
    with Upstream() as upstream:
        yield upstream


@pytest.fixture(scope="module")
def gateway(upstream, tmp_path_factory):
    pem = tmp_path_factory.mktemp("keys") / "public.pem"
    pem.write_bytes(PUBLIC_PEM)
    with Upstream(jwks(ec=EC, rsa=RSA)) as provider:
        checks = {"secret": SECRET, "public_key": pem, "jwks_url": provider.url}
        checks |= {"issuer": "idp", "audience": "gateway"}
        with run_gateway(settings_for(upstream, jwt=checks)) as gateway:
            yield gateway


@pytest.mark.parametrize("signing", [(SECRET, "HS256"), (RSA, "RS256"), (EC, "ES256", "ec"), (EC, "ES256")])
def test_a_valid_token_gives_its_tenant_and_role(gateway, signing):
    reply = gateway.chat(bearer(token(*signing, role="editor")))
    request, *steps = gateway.trace(reply)
    assert reply.status_code == 200
    assert (request.attributes["tailspan.tenant"], request.attributes["tailspan.role"]) == (
        "globex",
        "editor",
    )
    assert steps[0].name == "auth"


BAD_TOKENS = {
    "forged with another secret": token("x" * 32),
    "forged with another key": token(OTHER_RSA, "RS256", "rsa"),
    "payload changed": assembled({"alg": "HS256", "typ": "JWT"}, claims(tenant="acme"))
    + token().split(".")[2],
    "expired": token(exp=int(time.time()) - 1),
    "no expiry": token(exp=None),
    "expiry is not a number": assembled({"alg": "HS256"}, claims(exp=[1]), SECRET.encode()),
    "not yet valid": token(nbf=int(time.time()) + 3000),
    "wrong audience": token(aud="another-service"),
    "no audience": token(aud=None),
    "wrong issuer": token(iss="id"),
    "alg none": assembled({"alg": "none"}, claims()),
    "alg None": assembled({"alg": "None"}, claims()),
    "alg is a list": assembled({"alg": ["HS256"]}, claims(), SECRET.encode()),
    "alg not offered": assembled({"alg": "HS512"}, claims(), SECRET.encode()),
    "public key as the secret": assembled({"alg": "HS256", "kid": "rsa"}, claims(), PUBLIC_PEM),
    "secret under RS256": assembled({"alg": "RS256"}, claims(), SECRET.encode()),
    "EC signature under the RSA key's id": token(EC, "ES256", "rsa"),
    "no signature": assembled({"alg": "HS256"}, claims()),
    "tenant is an object": token(tenant={"id": 1}),
    "not a token": "a.b.c",
    "unknown key": "sk-unknown",
}


@pytest.mark.parametrize("name", BAD_TOKENS)
def test_a_bad_credential_gets_401_and_reaches_no_upstream(gateway, upstream, name):
    upstream.reset()
    reply = gateway.chat(bearer(BAD_TOKENS[name]))
    assert (reply.status_code, reply.headers["www-authenticate"]) == (401, "Bearer")
    assert BAD_TOKENS[name] not in reply.text
    assert not upstream.requests


def test_a_remembered_token_still_expires(gateway):
    def accepted():
        headers = bearer(token(exp=int(time.time()) + 1))
        return gateway.chat(headers).status_code == 200 and headers

    headers = wait_for(accepted)
    assert "expired" in wait_for(lambda: gateway.chat(headers).json().get("error"))["message"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"x-api-key": KEY}, 200),
        ({"api-key": KEY}, 200),
        ({"authorization": f"bearer {KEY}"}, 200),
        ({}, 401),
    ],
)
def test_a_key_is_read_where_each_sdk_puts_it(gateway, headers, status):
    assert httpx.get(f"{gateway.url}/v1/models", headers=headers).status_code == status


async def test_claims_may_be_renamed_nested_or_lists():
    names = {"tenant": "https://example.com/org", "role": "realm.roles"}
    auth = Authenticator(GatewayConfig(jwt={"secret": SECRET, "audience": "gateway", "claims": names}))
    signed = token(
        **{"https://example.com/org": 7}, realm={"roles": ["b", "a"]}, locale="de", priority="batch"
    )
    assert await auth.identify(bearer(signed)) == Identity("7", "a,b", "u1", "de", "batch")


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.sampled_from(["HS256", "RS256", "b64", ""]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=3,
)


@settings(max_examples=100)
@given(
    st.dictionaries(st.sampled_from(["alg", "kid", "crit", "b64", "typ"]), JSON, max_size=2),
    st.dictionaries(st.sampled_from(["exp", "nbf", "iat", "aud", "iss", "sub", "role"]), JSON, max_size=3),
)
async def test_no_header_or_claim_causes_anything_but_an_identity_or_401(header, changes):
    auth = Authenticator(GatewayConfig(jwt={"secret": SECRET, "audience": "gateway", "issuer": "idp"}))
    signed = assembled({"alg": "HS256"} | header, claims() | changes, SECRET.encode())
    try:
        outcome = (await auth.identify(bearer(signed))).tenant
    except Refusal as refusal:
        outcome = refusal.status
    assert outcome in ("globex", 401)


def test_a_new_key_works_at_once_and_its_fetch_withdraws_the_old_one(upstream):
    old, new = bearer(token(RSA, "RS256", "old")), bearer(token(OTHER_RSA, "RS256", "new"))
    with (
        Upstream(jwks(old=RSA)) as provider,
        run_gateway(settings_for(upstream, jwt={"jwks_url": provider.url, "audience": "gateway"})) as gateway,
    ):
        assert [gateway.chat(old).status_code for _ in range(3)] == [200] * 3
        assert len(provider.requests) == 1
        provider.script = jwks(new=OTHER_RSA)
        assert (gateway.chat(new).status_code, gateway.chat(old).status_code) == (200, 401)


def test_a_withdrawn_key_stops_working_at_the_next_refresh(upstream):
    headers = bearer(token(RSA, "RS256", "old"))
    with Upstream(jwks(old=RSA)) as provider:
        checks = {"jwks_url": provider.url, "jwks_refresh": "50ms", "audience": "gateway"}
        with run_gateway(settings_for(upstream, jwt=checks)) as gateway:
            assert gateway.chat(headers).status_code == 200
            provider.script = jwks()
            wait_for(lambda: gateway.chat(headers).status_code == 401, "the key to be dropped")


async def test_made_up_key_ids_cause_one_fetch_and_an_outage_keeps_the_last_keys():
    now_s = 0
    with Upstream(failure(500)) as provider:
        keys = KeySet(provider.url, 300, on_change=lambda: None, clock=lambda: now_s)
        with pytest.raises(UnavailableError):
            await keys.find("a", "RS256")
        now_s, provider.script = 10, jwks(a=RSA)
        assert await keys.find("a", "RS256")
        provider.reset(json_reply(["not", "keys"]))
        assert [await keys.find(f"made-up-{n}", "RS256") for n in range(20)] == [[]] * 20
        assert len(provider.requests) == 1
        assert await keys.find("a", "RS256")


def test_without_auth_it_refuses_to_listen_beyond_loopback():
    with pytest.raises(ConfigError, match=r"gateway\.keys"):
        Authenticator(GatewayConfig(listen="0.0.0.0:8400"))


def test_without_auth_it_serves_local_programs_but_not_web_pages(upstream):
    with run_gateway(settings_for(upstream, keys=[])) as gateway:
        assert gateway.chat().status_code == 200
        for headers in ({"origin": "https://example.com"}, {"origin": "null"}, {"host": "example.com:8400"}):
            assert gateway.chat(headers).status_code == 403


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"jwt": {"secret": "short"}}, "32 bytes"),
        ({"jwt": {"secret": PUBLIC_PEM.decode()}}, "public_key"),
        ({"jwt": {"issuer": "idp"}}, "needs secret"),
        ({"keys": [{"key": " "}]}, "not empty"),
        ({"keys": [{"key": "k", "tenant": "a"}, {"key": "k", "tenant": "b"}]}, "twice"),
    ],
)
def test_unsafe_settings_are_refused(section, message):
    with pytest.raises(ValidationError, match=message):
        GatewayConfig(**section)
