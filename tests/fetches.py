"""A store in memory that notes which files are fetched, and can spoil or delay that."""

import scopefs
from scopefs.backends.memory import MemoryBackend


class WatchedBackend(MemoryBackend):
    def __init__(self):
        super().__init__()
        self.fetched = []
        self.on_fetch = lambda path: None

    def files(self, tenant):
        volume = super().files(tenant)
        read = volume.read

        def watched_read(path, start=0, length=None):
            self.fetched.append(path)
            self.on_fetch(path)
            return read(path, start, length)

        volume.read = watched_read
        return volume

    def take_fetched(self):
        fetched, self.fetched = self.fetched, []
        return fetched


def watched_store(files, **settings):
    """The backend, and a store on it in which the tenant acme has these files."""
    backend = WatchedBackend()
    store = scopefs.open_store(backend, **settings)
    store.scope("acme", max_file_bytes=1 << 30).write_many(files)
    backend.take_fetched()
    return backend, store
