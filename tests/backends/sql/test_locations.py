import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from scopefs.backends.sql import SqlBackend
from scopefs.vfs.errors import StorageError
from tests.backends.sql.steps import put
from tests.servers.postgresql import execute


def test_the_constructor_touches_nothing(tmp_path):
    SqlBackend(f"sqlite:///{tmp_path}/store.db").files("acme").follow()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("scheme", ["postgres", "postgresql+psycopg", "postgresql+psycopg2"])
def test_every_usual_spelling_of_postgresql_works(scheme, postgresql_url, open_backend):
    backend = open_backend(postgresql_url.replace("postgresql", scheme))
    assert put(backend.files("acme"), "a").size == 4


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ("sqlite+aiosqlite:///app.db", "sqlite:///app.db"),
        ("postgresql+asyncpg://me:hunter2@127.0.0.1/app", "psycopg://me:***@127.0.0.1/app"),
        ("postgresql+asyncpg://127.0.0.1/app?password=hunter2", "psycopg://127.0.0.1/app"),
        ("mysql://me:hunter2@127.0.0.1/app", "not mysql"),
        ("postgresql://me:a@hunter2@127.0.0.1/app", "percent-encoded"),
        ("postgresql://me:hunter2/app", "cannot be read"),
        ("sqlite://app.db", "three slashes"),
    ],
)
def test_a_refused_url_gets_advice_without_its_password(given, advice):
    with pytest.raises(ValueError) as refusal:
        SqlBackend(given)
    assert advice in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


def test_an_async_engine_is_refused_with_the_url_to_use():
    engine = sa.create_engine("postgresql+psycopg_async://me:hunter2@127.0.0.1/app")
    with pytest.raises(ValueError, match=r"postgresql\+psycopg://me:\*\*\*@127.0.0.1/app"):
        SqlBackend(SimpleNamespace(sync_engine=engine, url=engine.url))


def test_a_missing_psycopg_gives_the_install_command():
    script = """
import sys
sys.modules["psycopg"] = None
from scopefs.backends.sql import SqlBackend
SqlBackend("postgresql://127.0.0.1/app")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install 'scopefs[postgres]'" in done.stderr


@pytest.mark.parametrize("kind", ["url", "engine", "static engine"])
def test_threads_share_a_database_in_memory(kind, open_backend, make_engine):
    static = {"poolclass": sa.StaticPool, "connect_args": {"check_same_thread": False}}
    engine = make_engine("sqlite://", **(static if kind == "static engine" else {}))
    volume = open_backend("sqlite://" if kind == "url" else engine).files("acme")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: put(volume, str(number)), range(40)))
    assert len(volume.scan()) == 40
    assert len(open_backend(engine).files("acme").scan()) == (0 if kind == "url" else 40)


def test_an_engine_whose_creator_opens_a_file_stores_there(
    tmp_path, sqlite_url, open_backend, make_engine
):
    engine = make_engine("sqlite://", creator=lambda: sqlite3.connect(tmp_path / "store.db"))
    put(open_backend(engine).files("acme"), "a")
    assert open_backend(sqlite_url).tenants() == ["acme"]


def test_an_apps_sqlite_engine_keeps_its_settings(sqlite_url, make_engine):
    engine = make_engine(sqlite_url)

    def settings():
        with engine.connect() as connection:
            names = ("journal_mode", "synchronous", "busy_timeout")
            values = [connection.exec_driver_sql(f"PRAGMA {name}").scalar() for name in names]
            return connection.connection.driver_connection, values

    before = settings()
    backend = SqlBackend(engine)
    put(backend.files("acme"), "a")
    backend.close()
    assert settings() == before
    assert "scopefs_files" in sa.inspect(engine).get_table_names()


def test_an_apps_postgresql_connection_goes_back_as_it_came(postgresql_url, make_engine):
    engine = make_engine(
        postgresql_url, pool_size=1, max_overflow=0, isolation_level="SERIALIZABLE"
    )

    def settings():
        with engine.connect() as connection:
            raw = connection.connection.driver_connection
            client = raw.autocommit, raw.prepare_threshold, raw.isolation_level, raw.wait
            return raw, client, connection.exec_driver_sql("SHOW ALL").all()

    before = settings()
    backend = SqlBackend(engine)
    put(backend.files("acme"), "a")
    assert engine.pool.checkedout() == 0
    backend.close()
    assert settings() == before


def test_prefixes_keep_stores_apart(url, open_backend):
    put(open_backend(url, table_prefix='Odd "%s:x').files("acme"), "a")
    assert open_backend(url).tenants() == []
    assert open_backend(url, table_prefix='Odd "%s:x').tenants() == ["acme"]


def test_a_schema_is_made_if_missing(postgresql_url, open_backend, make_engine):
    put(open_backend(postgresql_url, schema="My 100%").files("acme"), "a")
    assert execute(postgresql_url, 'SELECT key FROM "My 100%".scopefs_files') == [("files/acme/a",)]
    mapped = make_engine(postgresql_url).execution_options(schema_translate_map={None: "My 100%"})
    assert open_backend(mapped).tenants() == ["acme"]


def test_an_apps_own_table_is_never_adopted(url, open_backend, make_engine):
    with make_engine(url).begin() as connection:
        connection.exec_driver_sql("CREATE TABLE files (id integer)")
    with pytest.raises(StorageError, match="already exists"):
        open_backend(url, table_prefix="").tenants()


@pytest.mark.parametrize("options", [{"table_prefix": "x" * 49}, {"schema": "agents"}])
def test_options_that_cannot_be_honoured_are_refused(options):
    with pytest.raises(ValueError, match="table_prefix"):
        SqlBackend("sqlite://", **options)
