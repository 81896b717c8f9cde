"""Token files and JWTs."""

import json
import time

import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from starlette.responses import JSONResponse

from scopefs.integrations.mcp import Grant, JwtVerifier, TokenFile
from tests.integrations.mcp.serving import serving

SECRET = "s" * 64
PARTIES = {"issuer": "https://login.example", "audience": "files"}
KEY, OTHER_KEY = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
PUBLIC = KEY.public_key().public_bytes(
    serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
)


def signed(key=SECRET, algorithm="HS256", kid="one", **changes):
    claims = {"iss": PARTIES["issuer"], "aud": "files", "exp": time.time() + 600, "tenant": "acme"}
    claims = {name: value for name, value in (claims | changes).items() if value is not None}
    return jwt.encode(claims, key, algorithm, {"kid": kid})


def test_a_token_file_is_followed_as_it_changes(tmp_path):
    file = tmp_path / "tokens.json"
    file.write_text('[{"token": "one", "tenant": 7, "options": {"read_only": true}}]', "utf-8-sig")
    tokens = TokenFile(file)
    assert tokens.verify("one") == Grant(tenant="7", options={"read_only": True})
    assert [tokens.verify(wrong) for wrong in ("", "on", "one ", "öne")] == [None] * 4
    file.write_text('[{"token": "two", "tenant": "7"}]')
    assert (tokens.verify("one"), tokens.verify("two").tenant) == (None, "7")
    file.write_text("[")
    with pytest.raises(ValueError, match="not valid"):
        tokens.verify("two")


@pytest.mark.parametrize(
    "entries",
    [
        {"hunter2": "acme"},
        [{"hunter2": "acme"}],
        [{"token": ""}],
        [{"token": "hunter2", "tenant": ""}],
        [{"token": "hunter2", "tenant": True}],
        [{"token": "hunter2", "read_only": True}],
        [{"token": "hunter2", "options": {"readonly": True}}],
        [{"token": "hunter2", "tenant": "a"}, {"token": "hunter2", "tenant": "b"}],
    ],
)
def test_a_faulty_token_file_is_refused_without_showing_a_token(tmp_path, entries):
    (tmp_path / "tokens.json").write_text(json.dumps(entries))
    with pytest.raises(ValueError, match="token file") as raised:
        TokenFile(tmp_path / "tokens.json")
    assert "hunter2" not in str(raised.value)


def test_a_jwt_gives_its_tenant_user_and_options():
    verifier = JwtVerifier(**PARTIES, key=PUBLIC, algorithms=["ES256"], tenant_claim="org")
    token = signed(KEY, "ES256", org="globex", sub="kim", scopefs={"deny": ["hr"]})
    assert verifier.verify(token) == Grant(tenant="globex", user="kim", options={"deny": ["hr"]})


@pytest.mark.parametrize(
    "changes",
    [
        {"exp": None},
        {"exp": 1_000_000},
        {"nbf": 9_000_000_000},
        {"aud": None},
        {"aud": "other"},
        {"iss": None},
        {"iss": "https://login"},
        {"key": "t" * 64},
        {"algorithm": "HS512"},
        {"algorithm": "none", "key": None},
        {"tenant": ["acme"]},
        {"tenant": "x" * 256},
        {"scopefs": {"readonly": True}},
        {"scopefs": "read_only"},
    ],
    ids=str,
)
def test_a_jwt_that_is_wrong_in_any_way_is_refused(changes):
    verifier = JwtVerifier(**PARTIES, key=SECRET, algorithms=["HS256"])
    assert verifier.verify(signed()).tenant == "acme"
    assert verifier.verify(signed(**changes)) is None


def test_keys_can_come_from_a_jwks_url():
    published = {**jwt.algorithms.ECAlgorithm.to_jwk(KEY.public_key(), as_dict=True), "kid": "one"}
    with serving(JSONResponse({"keys": [published]})) as url:
        verifier = JwtVerifier(**PARTIES, jwks_url=url, algorithms=["ES256"])
        assert verifier.verify(signed(KEY, "ES256")).tenant == "acme"
        for token in (signed(OTHER_KEY, "ES256"), signed(KEY, "ES256", "two"), signed(), "a.b.ç"):
            assert verifier.verify(token) is None
    with pytest.raises(jwt.PyJWKClientConnectionError):
        JwtVerifier(**PARTIES, jwks_url=url, algorithms=["ES256"]).verify(signed(KEY, "ES256"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "a key or a JWKS URL"),
        ({"key": SECRET, "audience": ""}, "an audience"),
        ({"key": SECRET, "algorithms": ["none"]}, "no signing algorithm"),
        ({"key": "short", "algorithms": ["HS256"]}, "below the minimum"),
        ({"key": PUBLIC, "algorithms": ["ES256", "HS256"]}, "does not suit"),
        ({"key": SECRET}, "does not suit"),
        ({"jwks_url": "http://login.example/keys"}, "https"),
        ({"jwks_url": "https://login.example/keys", "algorithms": ["HS256"]}, "secret key"),
    ],
)
def test_unsafe_settings_are_refused_at_the_start(settings, message):
    with pytest.raises(ValueError, match=message):
        JwtVerifier(**PARTIES | settings)
