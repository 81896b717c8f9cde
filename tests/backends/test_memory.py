import pytest

from scopefs.backends.memory import MemoryBackend
from scopefs.testing import BackendContract


class TestMemory(BackendContract):
    @pytest.fixture
    def backend(self):
        return MemoryBackend()
