import pytest

import scopefs
from scopefs.backends.memory import MemoryBackend


class WatchedBackend(MemoryBackend):
    """Records which files are fetched, and lets a test step in before each."""

    def __init__(self):
        super().__init__()
        self.fetched = []
        self.given_as_failures = scopefs.StorageError
        self.before_fetch = lambda path: None

    def files(self, tenant):
        volume = super().files(tenant)
        read_many = volume.read_many

        def watched(files):
            for file in files:
                try:
                    self.before_fetch(file.path)
                except self.given_as_failures as error:
                    yield error
                    continue
                self.fetched.append(file.path)
                yield from read_many([file])

        volume.read_many = watched
        return volume

    def allow_fetches(self, count):
        """After this many more, the time for fetching is up."""
        end = len(self.fetched) + count

        def expire(path):
            if len(self.fetched) == end:
                raise scopefs.Timeout("Storage did not answer in time.")

        self.before_fetch = expire


@pytest.fixture
def backend():
    return WatchedBackend()


@pytest.fixture
def found():
    return lambda scope, *query, **options: [hit.path for hit in scope.search(*query, **options)]
