"""Picks the driver for a URL or an engine, or says what to use instead."""

from sqlalchemy import URL, Engine, make_url
from sqlalchemy.exc import ArgumentError

from scopefs.backends.sql.driver import Driver
from scopefs.vfs.extras import needs_extra

_SECRET_OPTIONS = ("password", "sslpassword")
_SQLITE = ("sqlite", "sqlite+pysqlite")
_POSTGRESQL = ("postgres", "postgresql", "postgres+psycopg", "postgresql+psycopg")
_SAME_OPTIONS_AS_PSYCOPG = ("postgresql+psycopg2", "postgresql+psycopg_async")
_USABLE_SCHEMES = {
    "sqlite": "sqlite",
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
}


def driver_for(location: str | Engine) -> Driver:
    engine = None if isinstance(location, str) else getattr(location, "sync_engine", location)
    url = _parse(location) if isinstance(location, str) else location.url
    if engine is None:
        scheme = "postgresql" if url.drivername in _SAME_OPTIONS_AS_PSYCOPG else url.drivername
    elif engine.dialect.is_async:
        raise _refusal(url)
    else:
        scheme = f"{engine.dialect.name}+{engine.dialect.driver}"

    if scheme in _SQLITE:
        from scopefs.backends.sql.sqlite import sqlite_driver

        return sqlite_driver(url, engine)
    if scheme in _POSTGRESQL:
        with needs_extra("postgres"):
            from scopefs.backends.sql.postgresql import PostgresqlDriver

        return PostgresqlDriver(url, engine, secrets=_secrets_in(url))
    raise _refusal(url)


def _parse(text: str) -> URL:
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        url = None
    # After a bare @ in a password, the rest of it passes for the host, which errors would show.
    if url is None or "@" in (url.host or ""):
        raise ValueError(
            "The database URL cannot be read. Write it as sqlite:///path or "
            "postgresql://user:password@host/database, with the password percent-encoded."
        )
    return url


def _secrets_in(url: URL) -> list[str]:
    options = [value for name in _SECRET_OPTIONS for value in url.normalized_query.get(name, ())]
    return [str(secret) for secret in (url.password, *options) if secret]


def _refusal(url: URL) -> ValueError:
    dialect = url.get_backend_name()
    if dialect not in _USABLE_SCHEMES:
        return ValueError(f"The SQL backend supports SQLite and PostgreSQL, not {dialect}.")
    usable = url.set(drivername=_USABLE_SCHEMES[dialect]).difference_update_query(_SECRET_OPTIONS)
    return ValueError(
        "The SQL backend needs a synchronous engine on sqlite3 or psycopg 3, and serves async apps "
        f"through it too. Use this URL instead: {usable.render_as_string(hide_password=True)}"
    )
