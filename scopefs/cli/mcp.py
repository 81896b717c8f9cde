"""`mcp`: serve the tools over stdio or HTTP. The SDK is imported only once the command runs."""

import ipaddress
import logging
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, echo

from scopefs.cli.opening import Target, takes_target
from scopefs.cli.tools import registry_for
from scopefs.locations import NotAFolder, open_store
from scopefs.tools import Registry
from scopefs.vfs.errors import Denied
from scopefs.vfs.policy import Options, parse_options
from scopefs.vfs.scope import Scope
from scopefs.vfs.store import Store

if TYPE_CHECKING:
    from scopefs.integrations.mcp import Access, JwtVerifier, TokenFile
    from scopefs.integrations.mcp.app import McpApp

    Verifier = TokenFile | JwtVerifier

KEY_VARIABLE = "SCOPEFS_JWT_KEY"
SHUTDOWN_SECONDS = 10


@takes_target
def mcp(
    target: Target,
    http: Annotated[bool, Option("--http", help="Serve at /mcp instead of over stdio.")] = False,
    host: Annotated[str, Option(help="Any but loopback needs tokens.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    allow_host: Annotated[
        list[str] | None, Option(help="A name that clients use. Repeat it.")
    ] = None,
    allow_origin: Annotated[
        list[str] | None, Option(help="A web page's origin. Repeat it.")
    ] = None,
    token_file: Annotated[Path | None, Option(help="A JSON list of tokens and tenants.")] = None,
    jwt_issuer: Annotated[str, Option(help="The iss that a JWT must have.")] = "",
    jwt_audience: Annotated[str, Option(help="The aud that a JWT must have.")] = "",
    jwt_key_file: Annotated[
        Path | None, Option(help=f"A public key or a secret. Or set {KEY_VARIABLE}.")
    ] = None,
    jwks_url: Annotated[str | None, Option(help="Where the issuer publishes its keys.")] = None,
    jwt_algorithm: Annotated[
        list[str] | None, Option(help="RS256 unless given. Repeat it.")
    ] = None,
    jwt_tenant_claim: Annotated[str, Option(help="The claim that names the tenant.")] = "tenant",
    folder: Annotated[bool, Option("--folder", help="LOCATION is a folder, not a store.")] = False,
) -> None:
    """Serve the tools to MCP clients. With tokens, each token names its tenant of the store."""
    from scopefs.integrations.mcp import JwtVerifier, TokenFile, mcp_app, serve_stdio
    from scopefs.integrations.mcp.app import LOOPBACK_HOSTS

    uses_jwts = any((jwt_issuer, jwt_audience, jwt_key_file, jwks_url, jwt_algorithm))
    _check(target, http, host, folder, token_file is not None, uses_jwts)
    logging.basicConfig(format="scopefs: %(message)s")  # A server has nobody else to tell.
    if not http:
        with _one_scope(target) as scope:
            serve_stdio(registry_for(scope))
        return
    verifier: Verifier | None = TokenFile(token_file) if token_file else None
    if uses_jwts:
        verifier = JwtVerifier(
            issuer=jwt_issuer,
            audience=jwt_audience,
            key=_key(jwt_key_file),
            jwks_url=jwks_url,
            algorithms=jwt_algorithm or ["RS256"],
            tenant_claim=jwt_tenant_claim,
        )
    own_names = [*LOOPBACK_HOSTS, _in_url(host)] if _is_loopback(host) else []
    hosts = [*own_names, *(allow_host or ())] or None
    with _served(target, verifier, folder) as served:
        _listen(
            mcp_app(served, allowed_hosts=hosts, allowed_origins=allow_origin or ()), host, port
        )


def _check(target: Target, http: bool, host: str, folder: bool, listed: bool, jwts: bool) -> None:
    if listed and jwts:
        raise ValueError("Verify tokens with --token-file or with JWTs, not both.")
    if (listed or jwts) and not http:
        raise ValueError("Tokens are verified only with --http.")
    if folder and target.tenant is not None:
        raise ValueError("A folder has no tenants. Leave out --folder or --tenant.")
    if not (listed or jwts or _is_loopback(host)):
        raise ValueError(
            f"Anyone who can reach {host!r} could use the files. Add --token-file or --jwt-issuer."
        )


@contextmanager
def _served(
    target: Target, verifier: "Verifier | None", folder: bool
) -> Iterator[Registry | Callable[[str], "Access | None"]]:
    """One scope's tools, or a function from a token to its own."""
    if verifier and target.tenant is None and not folder:
        with open_store(target.location) as store:
            parse_options(target.options)  # A bad flag fails now, and not on each request.
            yield partial(_authorize, verifier, partial(_any_tenant, store, target.options))
        return
    with _one_scope(target) as scope:
        if verifier:
            yield partial(_authorize, verifier, partial(_only, scope))
        else:
            yield registry_for(scope)


@contextmanager
def _one_scope(target: Target) -> Iterator[Scope]:
    try:
        with target.open(create=True) as scope:
            yield scope
    except NotAFolder:
        raise ValueError(
            "This is a store of many tenants. Name one with --tenant, or serve them all with "
            "--http and --token-file or --jwt-issuer."
        ) from None


def _authorize(
    verifier: "Verifier", scope_of: Callable[[str | None], Scope], token: str
) -> "Access | None":
    from scopefs.integrations.mcp import Access

    if (grant := verifier.verify(token)) is None:
        return None
    scope = scope_of(grant.tenant).restrict(**grant.options)
    return Access(registry_for(scope), tenant=scope.tenant, user=grant.user)


def _any_tenant(store: Store, options: Options, tenant: str | None) -> Scope:
    if tenant is None:
        raise Denied("The token names no tenant.")
    return store.scope(tenant, **options)


def _only(scope: Scope, tenant: str | None) -> Scope:
    if tenant != scope.tenant:
        raise Denied("The token is not for the files that are served here.")
    return scope


def _key(file: Path | None) -> bytes | None:
    key = file.read_bytes() if file else os.environb.get(KEY_VARIABLE.encode())
    return key.rstrip(b"\r\n") if key else None


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _listen(app: "McpApp", host: str, port: int) -> None:
    import uvicorn
    from starlette.applications import Starlette

    site = Starlette()
    app.add_to(site)
    config = uvicorn.Config(
        site, log_config=None, access_log=False, timeout_graceful_shutdown=SHUTDOWN_SECONDS
    )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    # Bound here, so that a busy port is one line, and port 0 can be reported.
    with socket.create_server((host, port), family=family) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        echo(f"Serving http://{_in_url(host)}:{listener.getsockname()[1]}/mcp", err=True)
        uvicorn.Server(config).run([listener])
