import errno
import os

import pytest

from scopefs.backends.directory import DirectoryBackend
from scopefs.testing import BackendContract


class TestDirectory(BackendContract):
    racers = 8
    rounds = 25

    @pytest.fixture
    def backend(self, tmp_path):
        return DirectoryBackend(tmp_path)

    @pytest.fixture
    def second_backend(self, tmp_path):
        return DirectoryBackend(tmp_path)


class TestDirectoryWithoutExtendedAttributes(TestDirectory):
    racers = 4
    rounds = 5

    @pytest.fixture(autouse=True)
    def no_extended_attributes(self, monkeypatch):
        def unsupported(*arguments):
            raise OSError(errno.ENOTSUP, "Operation not supported")

        for name in ("getxattr", "setxattr", "listxattr"):
            monkeypatch.setattr(os, name, unsupported, raising=False)
