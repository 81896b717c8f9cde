import pytest

from scopefs.testing import BackendContract


class TestSqliteFile(BackendContract):
    @pytest.fixture
    def backend(self, sqlite_url, open_backend):
        return open_backend(sqlite_url)


class TestSqliteInMemory(BackendContract):
    @pytest.fixture
    def backend(self, open_backend):
        return open_backend("sqlite://")


class TestPostgresql(BackendContract):
    @pytest.fixture
    def backend(self, postgresql_url, open_backend):
        return open_backend(postgresql_url)
