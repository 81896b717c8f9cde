"""Whatever goes wrong on the way to the server, the result tells the truth."""

import itertools
import time

import pytest

import scopefs
from scopefs.backends.s3 import client
from tests.backends.s3.proxy import drop_reply, drop_request, hang, refuse, relay
from tests.servers.s3 import ACCESS_KEY, BUCKET, SECRET_KEY, MinIO

BEFORE = {"a.md": b"one\n"}
EDIT = {"path": "a.md", "old_string": "one", "new_string": "one, two"}
APPEND = {"path": "a.md", "content": "two\n", "append": True}
CALLS = {
    "create": ("write_file", {"path": "b.md", "content": "new"}, BEFORE | {"b.md": b"new"}),
    "replace": ("write_file", {"path": "a.md", "content": "new"}, {"a.md": b"new"}),
    "append": ("write_file", APPEND, {"a.md": b"one\ntwo\n"}),
    "edit": ("edit_file", EDIT, {"a.md": b"one, two\n"}),
    "delete": ("delete_file", {"path": "a.md"}, {}),
    "move": ("move_file", {"source": "a.md", "destination": "b.md"}, {"b.md": b"one\n"}),
}
PASSING = {"dropped reply": drop_reply, "503": refuse(503, "ServiceUnavailable")}
REFUSALS = {"permission": refuse(403, "AccessDenied"), "full": refuse(507, "XMinioStorageFull")}

on_minio = pytest.mark.parametrize("server", ["minio"], indirect=True)


def tools_for(scope):
    return scopefs.Registry(scopefs.file_tools(scope))


def assert_discreet(result):
    assert not any(word in result.text for word in (BUCKET, "s3:", "127.0.0.1", "http"))
    assert not any(key in f"{result.text} {result.error}" for key in (ACCESS_KEY, SECRET_KEY))


@pytest.fixture
def at_each_step(proxied_store, proxy, objects):
    """Makes a call once for each of its requests, and gives the results and what was left."""

    def run(call, fault, *, lasting):
        name, arguments, _ = CALLS[call]
        for step in itertools.count():
            tenant = f"t{next(serial)}"
            objects.put(f"{tenant}/a.md", BEFORE["a.md"])

            def behaviour(exchange, step=step):
                spoilt = exchange.number >= step if lasting else exchange.number == step
                (fault if spoilt else relay)(exchange)

            proxy.reset(behaviour)
            result = tools_for(proxied_store.scope(tenant)).dispatch(name, arguments)
            if len(proxy.requests) <= step:
                assert step >= 2
                return
            keys = [key for key in objects.keys() if key.startswith(f"{tenant}/")]  # noqa: SIM118
            yield result, {key.partition("/")[2]: objects.get(key) for key in keys}

    serial = itertools.count()
    return run


@on_minio
@pytest.mark.parametrize("call", CALLS)
def test_one_passing_fault_at_any_step_is_ridden_out_and_applies_once(at_each_step, call):
    for fault in PASSING.values():
        for result, left in at_each_step(call, fault, lasting=False):
            assert not result.is_error, result.text
            assert left == CALLS[call][2]


@on_minio
@pytest.mark.parametrize("call", CALLS)
def test_a_refusal_at_any_step_says_why_and_what_is_left(at_each_step, call):
    for cause, fault in REFUSALS.items():
        for result, left in at_each_step(call, fault, lasting=True):
            if not result.is_error:  # Only giving back the lease failed.
                assert (call, left) == ("move", CALLS[call][2])
                continue
            assert result.error.code == "storage_error"
            assert cause in result.text
            assert_discreet(result)
            assert left == (BEFORE | CALLS[call][2] if "both exist" in result.text else BEFORE)


@on_minio
@pytest.mark.parametrize("call", CALLS)
def test_an_outage_from_any_step_on_changes_nothing_or_says_that_it_may_have(
    at_each_step, call, monkeypatch
):
    monkeypatch.setattr(client, "RETRY_SECONDS", 0)
    after = CALLS[call][2]
    for fault in PASSING.values():
        for result, left in at_each_step(call, fault, lasting=True):
            if not result.is_error:
                assert (call, left) == ("move", after)
                continue
            assert result.error.code == "storage_error"
            assert_discreet(result)
            if "both exist" in result.text:
                assert left == BEFORE | after
            elif " may " in result.text:
                assert left in (BEFORE, after, BEFORE | after)
            else:
                assert left == BEFORE


def test_a_write_that_never_arrived_is_sent_again(proxied_store, proxy, objects):
    objects.put("acme/a.md", b"one\n")
    proxy.spoil_first("PUT", "a.md", drop_request)
    proxied_store.scope("acme").append("a.md", "two\n")
    assert objects.get("acme/a.md") == b"one\ntwo\n"


def test_a_write_that_lands_just_before_its_repeat_is_applied_once(proxied_store, proxy, objects):
    def hold_back(first):
        def overtake(second):
            first.forward()
            relay(second)

        proxy.spoil_first("PUT", "a.md", overtake)
        drop_request(first)

    objects.put("acme/a.md", b"one\n")
    proxy.spoil_first("PUT", "a.md", hold_back)
    proxied_store.scope("acme").append("a.md", "two\n")
    assert objects.get("acme/a.md") == b"one\ntwo\n"


def test_a_lost_reply_under_a_rivals_write_is_unknown_and_not_repeated(
    proxied_store, proxy, objects
):
    def overwrite_and_drop(exchange):
        drop_reply(exchange)
        objects.put("acme/a.md", objects.get("acme/a.md") + b"rival\n")

    objects.put("acme/a.md", b"one\n")
    proxy.spoil_first("PUT", "a.md", overwrite_and_drop)
    result = tools_for(proxied_store.scope("acme")).dispatch("write_file", APPEND)
    assert "may or may not" in result.text
    assert objects.get("acme/a.md") == b"one\ntwo\nrival\n"


def test_a_download_that_breaks_off_is_never_served_short(proxied_store, proxy, objects):
    def cut_short(exchange):
        status, headers, body = exchange.forward()
        exchange.answer(status, headers, body[:10])
        exchange.close_connection = True

    objects.put("acme/a.md", b"x" * 1000)
    proxy.spoil_first("GET", "a.md", cut_short)
    assert proxied_store.scope("acme").read("a.md") == b"x" * 1000


@pytest.mark.parametrize("outage", [hang, drop_request, PASSING["503"]])
def test_an_outage_is_a_storage_error_within_the_time_limit_and_then_passes(
    proxied_store, proxy, objects, outage, monkeypatch
):
    monkeypatch.setattr("scopefs.tools.waiting.GRACE_SECONDS", 3)  # For a busy machine.
    objects.put("acme/a.md", b"one\n")
    proxy.reset(outage)
    context = scopefs.ToolContext(deadline=time.monotonic() + 1.5)
    result = tools_for(proxied_store.scope("acme")).dispatch("edit_file", EDIT, context)
    assert result.error.code == "storage_error"
    assert_discreet(result)
    proxy.reset()
    assert not tools_for(proxied_store.scope("acme")).dispatch("edit_file", EDIT).is_error


def test_a_store_opens_while_the_server_is_down_and_works_once_it_is_up(tmp_path):
    server = MinIO(tmp_path)
    options = {"endpoint_url": server.endpoint, "key": ACCESS_KEY, "secret": SECRET_KEY}
    with scopefs.open_store(server.new_url(), storage_options=options) as store:
        files = store.scope("acme")
        with pytest.raises(scopefs.StorageError, match="not answering"):
            files.write("a.md", "one")
        with server:
            files.write("a.md", "one")
            server.restart()
            files.append("a.md", ", two")
            assert files.read("a.md") == b"one, two"
