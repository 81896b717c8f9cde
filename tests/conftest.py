"""Stores of every kind, and settings that keep the tests on this machine."""

import os
import sys

import pytest
from hypothesis import HealthCheck, settings

import scopefs

pytest.register_assert_rewrite("tests.agent")

from tests.agent import Agent  # noqa: E402

pytest_plugins = ["tests.servers.postgresql", "tests.servers.s3"]

os.environ.update(
    AWS_ACCESS_KEY_ID="test",
    AWS_SECRET_ACCESS_KEY="test",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
    HF_HUB_DISABLE_TELEMETRY="1",
    LANGSMITH_TRACING="false",
    OPENAI_AGENTS_DISABLE_TRACING="1",
)
for key in ("ANTHROPIC_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY", "OPENAI_API_KEY"):
    os.environ.pop(key, None)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")

# These import, or start from, what only POSIX has: fork, signals, terminals and user ids.
NEED_POSIX = """
    backends/directory backends/sql cli/test_commands.py durability tools/host/shell
    integrations/frameworks/test_deepagents_suite.py transfer vfs/formats vfs/history
    vfs/test_leases.py vfs/test_quotas.py
"""
collect_ignore = NEED_POSIX.split() if sys.platform == "win32" else []

LOCAL_KINDS = ["memory", "directory", "sqlite"]


def new_location(request):
    """An empty place of the kind `request.param`, which other processes can open too."""
    if request.param == "directory" and sys.platform == "win32":
        pytest.skip("Windows has no directory backend")
    folder = request.getfixturevalue("tmp_path")
    local = {
        "memory": "memory://",
        "directory": str(folder / "store"),
        "sqlite": f"sqlite:///{folder / 'store.db'}",
    }
    return local.get(request.param) or request.getfixturevalue(f"{request.param}_url")


@pytest.fixture(params=LOCAL_KINDS)
def location(request):
    return new_location(request)


@pytest.fixture(params=[*LOCAL_KINDS, "postgresql", "s3"])
def any_location(request):
    return new_location(request)


@pytest.fixture
def store(location):
    with scopefs.open_store(location) as opened:
        yield opened


@pytest.fixture
def any_store(any_location):
    with scopefs.open_store(any_location) as opened:
        yield opened


@pytest.fixture
def scope():
    with scopefs.open_store() as opened:
        yield opened.scope("acme")


@pytest.fixture
def agent(store):
    return Agent(store.scope("acme"))
