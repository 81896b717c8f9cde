import pytest

import scopefs
from tests.watching import Watched


@pytest.fixture
def backend():
    return Watched()


@pytest.fixture
def kept(backend):
    """A store in memory that has history."""
    return scopefs.open_store(backend, history=True)


@pytest.fixture
def scope(kept):
    return kept.scope("acme")


@pytest.fixture
def folder(tmp_path):
    return scopefs.open_folder(tmp_path, history=True)
