"""A real PostgreSQL server on loopback, and an empty database on it for each test."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest

from tests.programs import require_program


class PostgresqlServer:
    """Use it with `with`, which starts it, and at the end stops it and removes its data."""

    def __init__(self, *, fsync=True):
        self._fsync = fsync
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self._programs = Path(require_program("initdb", also_in=debian)).resolve().parent
        self._folder = Path(tempfile.mkdtemp(prefix="scopefs-postgresql-"))
        self._names = itertools.count()
        # The server refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop("immediate")
        shutil.rmtree(self._folder)

    def start(self):
        if not (self._folder / "data").exists():
            # ICU, like most production databases, does not sort by bytes, so collation faults show.
            collation = ["--locale=C", "--locale-provider=icu", "--icu-locale=en-US"]
            self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "-N", *collation)
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        options += f" -c fsync={self._fsync}"
        self._run("pg_ctl", "start", "-w", "-l", "server.log", "-o", options)

    def stop(self, mode="fast"):
        """The mode "immediate" is a crash."""
        if (self._folder / "data" / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "-w", "-m", mode)

    def restart(self, mode="fast"):
        self.stop(mode)
        self.start()

    def url(self, database="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def create_database(self):
        """The URL of a new, empty database."""
        name = f"test_{next(self._names)}"
        execute(self.url(), f"CREATE DATABASE {name}")
        return self.url(name)

    def _run(self, program, *arguments):
        done = subprocess.run(
            [self._programs / program, "-D", "data", *arguments],
            cwd=self._folder,
            user=self._user,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            log = self._folder / "server.log"
            raise RuntimeError(done.stderr + (log.read_text() if log.exists() else ""))


def execute(url, statement):
    """Run SQL on a connection of its own, and give the rows if there are any."""
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


@pytest.fixture(scope="session")
def postgresql_server():
    """Tests crash the server, never the machine, so its syncs would only cost time."""
    with PostgresqlServer(fsync=False) as server:
        yield server


@pytest.fixture
def postgresql_url(postgresql_server):
    """Dropped at once, its hundreds of files seldom reach the disk."""
    url = postgresql_server.create_database()
    yield url
    execute(postgresql_server.url(), f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")
