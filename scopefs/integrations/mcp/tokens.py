"""Two ways to verify a bearer token: a file that lists them, and JWTs."""

import hashlib
import logging
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, cast
from urllib.parse import urlsplit

import jwt
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
)

from scopefs.vfs.policy import Options, parse_options, texts_of
from scopefs.vfs.tenants import encode_tenant, tenant_text

logger = logging.getLogger(__name__)

JWKS_SECONDS = 5.0
CLOCK_SKEW_SECONDS = 5
TENANT_CLAIM = "tenant"
OPTIONS_CLAIM = "scopefs"


def _checked_tenant(tenant: object) -> str:
    if isinstance(tenant, bool) or not isinstance(tenant, str | int):
        raise ValueError("a tenant is a string or a whole number")
    text = tenant_text(tenant)
    encode_tenant(text)
    return text


def _checked_options(options: dict[str, Any]) -> dict[str, Any]:
    try:
        parse_options(cast(Options, options))
    except (TypeError, LookupError) as error:
        raise ValueError(str(error)) from None
    return options


class Grant(BaseModel):
    """What a verified token says."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    tenant: Annotated[str, BeforeValidator(_checked_tenant)] | None = None
    user: str | None = None
    options: Annotated[dict[str, Any], AfterValidator(_checked_options)] = {}
    """For `Scope.restrict`, so that they can only narrow."""


class _Entry(Grant):
    token: str = Field(pattern=r"^[!-~]+$", repr=False)


_ENTRIES = TypeAdapter(list[_Entry])


class TokenFile:
    """A JSON list of objects with `token`, `tenant`, `user` and `options`.

    It is read for every request, so a token stops working as soon as it is taken out.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path).absolute()
        data = self._path.read_bytes()
        self._parsed = data, _grants_in(data)

    def verify(self, token: str) -> Grant | None:
        data, parsed = self._path.read_bytes(), self._parsed
        if data != parsed[0]:
            parsed = self._parsed = data, _grants_in(data)
        return parsed[1].get(_digest(token))


def _grants_in(data: bytes) -> dict[bytes, Grant]:
    try:
        entries = _ENTRIES.validate_json(data.decode("utf-8-sig"))
    except ValidationError as error:
        # Neither pydantic's own message nor a field's name is shown: either may hold a token.
        problem = error.errors()[0]
        place = f"Entry {int(problem['loc'][0]) + 1} of the" if problem["loc"] else "The"
        raise ValueError(
            f"{place} token file is not valid: {problem['msg']}. The file is a list like "
            '[{"token": "...", "tenant": "acme", "options": {"read_only": true}}]'
        ) from None
    grants = {
        _digest(entry.token): Grant(**entry.model_dump(exclude={"token"})) for entry in entries
    }
    if len(grants) < len(entries):
        raise ValueError("The token file lists a token twice.")
    return grants


def _digest(token: str) -> bytes:
    """Only digests are compared, so the time taken says nothing of how near a guess was."""
    return hashlib.sha256(token.encode(errors="surrogatepass")).digest()


class JwtVerifier:
    """Accepts a JWT that has an expiry, and this issuer, audience and one of these algorithms."""

    def __init__(
        self,
        *,
        issuer: str,
        audience: str,
        key: str | bytes | None = None,
        jwks_url: str | None = None,
        algorithms: Iterable[str] = ("RS256",),
        tenant_claim: str = TENANT_CLAIM,
    ) -> None:
        if not issuer or not audience:
            raise ValueError("Verifying JWTs needs an issuer and an audience.")
        if (key is None) == (jwks_url is None):
            raise ValueError("Verifying JWTs needs a key or a JWKS URL, and not both.")
        self._issuer, self._audience, self._tenant_claim = issuer, audience, tenant_claim
        self._algorithms = texts_of("algorithms", algorithms)
        for algorithm in self._algorithms:
            _check_algorithm(algorithm, key)
        self._key = key or b""
        self._key_set = None if jwks_url is None else _key_set(jwks_url)

    def verify(self, token: str) -> Grant | None:
        """Raises if the keys cannot be fetched, since that says nothing about the token."""
        try:
            claims = jwt.decode(
                token,
                self._key_set.get_signing_key_from_jwt(token) if self._key_set else self._key,
                self._algorithms,
                options={"require": ["exp", "iss", "aud"]},
                issuer=self._issuer,
                audience=self._audience,
                leeway=CLOCK_SKEW_SECONDS,
            )
            return Grant(
                tenant=claims.get(self._tenant_claim),
                user=claims.get("sub"),
                options=claims.get(OPTIONS_CLAIM, {}),
            )
        except jwt.PyJWKClientConnectionError:
            raise
        except (jwt.PyJWTError, ValidationError) as error:
            logger.info("A JWT was refused: %s", type(error).__name__)
            return None


def _check_algorithm(name: str, key: str | bytes | None) -> None:
    """Refuse at the start what would fail, or be unsafe, on every request."""
    known = jwt.algorithms.get_default_algorithms()
    if name == "none" or name not in known:
        raise ValueError(f"{name!r} is no signing algorithm. Use one such as RS256 or HS256.")
    if key is None:
        if name.startswith("HS"):
            raise ValueError(f"{name} needs a secret key, and a JWKS URL gives public ones.")
        return
    try:
        prepared = known[name].prepare_key(key)
    except (jwt.PyJWTError, ValueError, TypeError):
        raise ValueError(f"The key does not suit the algorithm {name}.") from None
    if hasattr(prepared, "public_key"):
        raise ValueError("This is a private key. Verifying needs its public key.")
    if weakness := known[name].check_key_length(prepared):
        raise ValueError(weakness)


def _key_set(url: str) -> jwt.PyJWKClient:
    parts = urlsplit(url)
    is_local = parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1")
    if parts.scheme != "https" and not is_local:
        raise ValueError("A JWKS URL must use https, unless it is on this machine.")
    return jwt.PyJWKClient(url, timeout=JWKS_SECONDS)
