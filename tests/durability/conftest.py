"""`location` and `store` here are those that several processes can share."""

import pytest

import scopefs


@pytest.fixture
def directory_url(tmp_path):
    return str(tmp_path / "store")


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path / 'store.db'}"


@pytest.fixture(params=["directory", "sqlite", "postgresql", "minio"])
def kind(request):
    return request.param


@pytest.fixture
def location(request, kind):
    return request.getfixturevalue(f"{kind}_url")


@pytest.fixture
def store(location):
    """On S3 each child would spend most of its life loading certificates that it never uses."""
    options = {"storage_options": {"client_kwargs": {"verify": False}}}
    with scopefs.open_store(location, **options if location.startswith("s3:") else {}) as opened:
        opened.scope("acme").write("first", "x")  # This also finds what the server honours.
        opened.scope("acme").delete("first")
        yield opened


@pytest.fixture
def files(store):
    return store.scope("acme")


@pytest.fixture
def tools(files):
    return scopefs.Registry(scopefs.file_tools(files))
