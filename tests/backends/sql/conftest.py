from contextlib import ExitStack, closing

import pytest
import sqlalchemy as sa

from scopefs.backends.sql import SqlBackend


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path / 'store.db'}"


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request):
    return request.getfixturevalue(f"{request.param}_url")


@pytest.fixture
def open_backend():
    with ExitStack() as stack:
        yield lambda *given, **options: stack.enter_context(closing(SqlBackend(*given, **options)))


@pytest.fixture
def make_engine():
    with ExitStack() as stack:

        def make(url, **options):
            engine = sa.create_engine(url.replace("postgresql:", "postgresql+psycopg:"), **options)
            stack.callback(engine.dispose)
            return engine

        yield make
