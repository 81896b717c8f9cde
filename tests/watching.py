"""A backend that lets a test step in around each thing that is asked of storage."""

import os
import signal
from itertools import count

import scopefs
from scopefs.backends.directory import DirectoryBackend
from scopefs.backends.memory import MemoryBackend
from scopefs.vfs.volume import Volume
from tests.durability.processes import FORK


class Watched(scopefs.Backend):
    """`before` and `after` get the volume ("files" or "books"), the method and the path."""

    may_hang = False

    def __init__(self, inner=None):
        self.inner = inner or MemoryBackend()
        self.before = self.after = lambda volume, method, path: None

    def files(self, tenant):
        return _WatchedVolume(self, "files", self.inner.files(tenant))

    def books(self, tenant):
        return _WatchedVolume(self, "books", self.inner.books(tenant))

    def tenants(self):
        return self.inner.tenants()

    def once(self, moment, volume, method, action):
        """Run `action` "before" or "after" the next such request."""

        def step_in(*request):
            if request[:2] == (volume, method):
                setattr(self, moment, lambda *request: None)
                action()

        setattr(self, moment, step_in)

    def stored(self, tenant):
        books = self.inner.books(tenant)
        return {file.path: books.read(file.path).data for file in books.scan()}


def _watching(method):
    def call(self, path="", *arguments):
        self.backend.before(self.name, method, path)
        result = getattr(self.inner, method)(path, *arguments)
        self.backend.after(self.name, method, path)
        return result

    return call


class _WatchedVolume(Volume):
    """A move is the default copy and delete, which is the harder case."""

    def __init__(self, backend, name, inner):
        self.backend, self.name, self.inner = backend, name, inner

    stat, read, scan, put, delete = map(_watching, ("stat", "read", "scan", "put", "delete"))

    def ensure_room(self, path):
        self.inner.ensure_room(path)


def raising(error):
    def action():
        raise error

    return action


def killed_at(step, folder, work):
    """Run `work(store)` in a process that gets SIGKILL at that change to storage, if it has one."""

    def run():
        backend, steps = Watched(DirectoryBackend(folder)), count()

        def die_on_cue(volume, method, path):
            if method in ("put", "delete") and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        backend.before = die_on_cue
        work(scopefs.open_store(backend))

    process = FORK.Process(target=run)
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0
