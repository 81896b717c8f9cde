import pytest

from tests.servers.models import model_server


@pytest.fixture(scope="module")
def model():
    with model_server() as server:
        yield server
