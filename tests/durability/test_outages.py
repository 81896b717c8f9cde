"""A store outlives its server's troubles, and says so in time and without secrets."""

import time

import pytest

import scopefs
from tests.backends.sql.proxy import Proxy
from tests.servers.s3 import ACCESS_KEY, BUCKET, SECRET_KEY

LIMIT_SECONDS = 0.5
PASSWORD = "hunter2"
CALLS = {
    "read_file": {"path": "a.md"},
    "list_files": {},
    "grep": {"pattern": "one"},
    "search": {"query": "one"},
    "edit_file": {"path": "a.md", "old_string": "one", "new_string": "lost"},
}

pytestmark = pytest.mark.parametrize("kind", ["postgresql", "minio"])


@pytest.fixture(autouse=True)
def slack_for_a_busy_machine(monkeypatch):
    """Far shorter than the wait of a call that ignored its limit."""
    monkeypatch.setattr("scopefs.tools.waiting.GRACE_SECONDS", 3)


@pytest.fixture
def server(request, kind):
    return request.getfixturevalue(f"{kind}_server")


@pytest.fixture
def proxy(server):
    with Proxy(server.port) as running:
        yield running


@pytest.fixture
def store(location, kind, proxy):
    if kind == "postgresql":
        url = proxy.in_front_of(location).replace("postgres@", f"postgres:{PASSWORD}@")
        opened = scopefs.open_store(url)
    else:
        endpoint = f"http://127.0.0.1:{proxy.server_address[1]}"
        opened = scopefs.open_store(location, storage_options={"endpoint_url": endpoint})
    with opened:
        opened.scope("acme").write("a.md", "one\n")
        opened.scope("acme").warm()
        yield opened


def assert_outage(tools, caplog):
    for tool, arguments in CALLS.items():
        # Past its limit, a call would give `timeout`, and one that heeded no limit would hang.
        context = scopefs.ToolContext(deadline=time.monotonic() + LIMIT_SECONDS)
        result = tools.dispatch(tool, arguments, context)
        assert result.error.code == "storage_error", result.text
        for word in ("127.0.0.1", "postgres", "SELECT", BUCKET, ACCESS_KEY):
            assert word not in result.text
        for secret in (PASSWORD, SECRET_KEY):
            assert secret not in f"{result.text} {result.error} {caplog.text}"


def assert_recovered(files, tools):
    assert not tools.dispatch("write_file", {"path": "a.md", "content": "2", "append": True}).error
    assert files.read("a.md") == b"one\n2"
    assert tools.dispatch("grep", {"pattern": "2"}).content["matches"] == ["a.md:2:2"]


def test_a_server_that_is_down_is_reported_and_the_next_call_works(server, files, tools, caplog):
    server.stop()
    try:
        assert_outage(tools, caplog)
    finally:
        server.start()
    assert_recovered(files, tools)


def test_a_silent_server_is_reported_in_time_and_the_next_call_works(proxy, files, tools, caplog):
    proxy.silent = True
    assert_outage(tools, caplog)
    proxy.silent = False
    assert_recovered(files, tools)


def test_a_crash_between_calls_goes_unnoticed_and_loses_nothing(server, kind, files, tools):
    server.restart(*["immediate"] * (kind == "postgresql"))
    assert_recovered(files, tools)


def test_a_connection_dropped_at_any_step_applies_an_append_once_or_says_not(proxy, files, tools):
    before = proxy.requests
    files.append("a.md", "first\n")
    for step in range(1, proxy.requests - before + 1):
        proxy.on_request_number(step, "lose request")
        arguments = {"path": "a.md", "content": f"<{step}>\n", "append": True}
        result = tools.dispatch("write_file", arguments)
        proxy.on_request(b"", None)
        assert not result.is_error or result.error.code == "storage_error"
        assert files.read("a.md").count(b"<%d>" % step) == (not result.is_error)
