"""Empty places for stores of every kind. A server starts on loopback when it is first needed."""

import os
import tempfile
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from benchmarks.downloads import CACHE, put_on_path
from tests.servers.postgresql import PostgresqlServer
from tests.servers.s3 import MinIO

BACKENDS = ["memory", "directory", "sqlite", "postgresql", "s3"]


class Locations(ExitStack):
    """Use it with `with`, which at the end stops the servers and removes all data."""

    def new(self, backend):
        match backend:
            case "memory":
                return "memory://"
            case "directory":
                return str(self.new_folder())
            case "sqlite":
                return f"sqlite:///{self.new_folder()}/files.db"
            case "postgresql":
                return self.postgresql.create_database()
            case "s3":
                return self.s3.new_url()
        raise ValueError(f"No such backend: {backend}")

    def new_folder(self):
        """Not in /tmp, which may be memory, where a sync is free."""
        CACHE.mkdir(exist_ok=True)
        return Path(self.enter_context(tempfile.TemporaryDirectory(dir=CACHE)))

    @cached_property
    def postgresql(self):
        return self.enter_context(PostgresqlServer(fsync=True))

    @cached_property
    def s3(self):
        put_on_path("minio", "minio-server")
        server = MinIO(self.new_folder())
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            del os.environ[name]  # A profile or an endpoint of the user's could lead elsewhere.
        os.environ.update(server.environment)
        return self.enter_context(server)


def fill(store, location, tenant, files):
    """A directory is filled as another program would, which spares a durable write for each."""
    if not location.startswith("/"):
        store.scope(tenant).write_many(files)
        return
    for path, text in files.items():
        file = Path(location, str(tenant), path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())
