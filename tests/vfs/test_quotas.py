from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import scopefs
from tests.agent import Agent, contents_of
from tests.durability.processes import race
from tests.watching import Watched, raising


def used(store, tenant="acme"):
    usage = store.usage(tenant)
    return usage.bytes, usage.files


@pytest.mark.parametrize("any_location", ["directory", "sqlite", "postgresql", "s3"], indirect=True)
def test_a_quota_counts_the_files_that_are_there_and_binds_every_process(any_location):
    with scopefs.open_store(any_location) as early:
        scope = early.scope("acme")
        scope.write_many({"a.md": "x" * 60, "b.md": "x" * 10})
        scopefs.open_store(any_location, quota_bytes=100).close()
        text = Agent(scope).fails("quota_exceeded", "write_file", path="c.md", content="x" * 31)
        assert "31 more bytes" in text
        assert "30 free" in text
        scope.write("c.md", "x" * 30)
        scope.move("c.md", "b.md", overwrite=True)
        assert (used(early), early.usage("acme").quota_bytes) == ((90, 2), 100)
        early.scope("other").write("a.md", "x" * 100)
        early.delete_tenant("acme")
        assert used(early) == (0, 0)


def test_a_tenant_over_its_limits_can_still_delete_shrink_and_move():
    store = scopefs.open_store()
    scope = store.scope("acme")
    scope.write_many({"a.md": "long text", "d/b.md": "bb", "d/c.md": "cc"})
    store.set_quota("acme", quota_bytes=1, quota_files=1)
    scope.edit("a.md", "long ", "")
    scope.write("a.md", "same")
    scope.move("d", "e")
    scope.delete("e/b.md")
    for growth in (lambda: scope.append("a.md", "!"), lambda: scope.write("empty.md", "")):
        with pytest.raises(scopefs.QuotaExceeded, match="0 free"):
            growth()
    scope.private("notes").write("a.md", "outside the quota")
    assert used(store) == (6, 2)


def test_a_tenants_own_limits_replace_the_stores_one_by_one():
    store = scopefs.open_store(quota_bytes=10, quota_files=5)

    def limits_after(**quotas):
        store.set_quota("acme", **quotas)
        return store.usage("acme").quota_bytes, store.usage("acme").quota_files

    assert limits_after(quota_bytes=0) == (0, 5)
    assert limits_after(quota_files=False) == (0, None)
    assert limits_after(quota_bytes=None) == (10, None)
    assert store.usage("other").quota_files == 5


@pytest.mark.parametrize("quotas", [{"quota_bytes": -1}, {"quota_files": True}, {"bytes": 1}])
def test_a_senseless_quota_is_refused(quotas):
    with pytest.raises((TypeError, ValueError)):
        scopefs.open_store(**quotas)
    with pytest.raises((TypeError, ValueError)):
        scopefs.open_store().set_quota("acme", **quotas)


@pytest.mark.parametrize("whose", ["store", "tenant"])
def test_what_was_written_while_a_quota_was_off_counts_when_it_is_on_again(whose):
    backend = Watched()
    store = scopefs.open_store(backend)
    for name, limit in (("a", 100), ("b", False), ("c", 100)):
        if whose == "store":
            scopefs.open_store(backend, quota_bytes=limit)
        else:
            store.set_quota("acme", quota_bytes=limit)
        store.scope("acme").write(name, "x")
    assert used(store) == (3, 3)


@pytest.mark.parametrize("any_location", ["directory", "sqlite", "postgresql", "s3"], indirect=True)
def test_eight_racing_processes_fill_a_quota_and_never_pass_it(any_location):
    scopefs.open_store(any_location, quota_bytes=205).close()

    def fill(number, barrier):
        with scopefs.open_store(any_location) as store:
            barrier.wait()
            for attempt in range(6):
                with suppress(scopefs.QuotaExceeded):
                    store.scope("acme").write(f"{number}-{attempt}.md", "x" * 10)

    race(8, fill)
    with scopefs.open_store(any_location) as store:
        assert (len(store.scope("acme").list()), used(store)) == (20, (200, 20))


PATHS = st.sampled_from(["a", "b", "a/b", "d/c"])
DATA = st.binary(max_size=8)
STEPS = st.one_of(
    st.tuples(st.sampled_from(["write", "append"]), PATHS, DATA),
    st.tuples(st.just("write_many"), st.dictionaries(PATHS, DATA)),
    st.tuples(st.just("delete"), PATHS, st.just(True)),
    st.tuples(st.just("move"), PATHS, PATHS, st.booleans()),
)


@settings(max_examples=60)
@given(st.lists(STEPS, max_size=20))
def test_the_count_is_always_that_of_the_files(steps):
    store = scopefs.open_store(quota_bytes=12, quota_files=2)
    scope = store.scope("acme")
    for method, *arguments in steps:
        with suppress(scopefs.Error):
            getattr(scope, method)(*arguments)
        sizes = list(map(len, contents_of(scope).values()))
        assert used(store) == (sum(sizes), len(sizes))
        assert sum(sizes) <= 12 and len(sizes) <= 2


@pytest.fixture
def backend():
    return Watched()


@pytest.fixture
def limited(backend, monkeypatch):
    monkeypatch.setattr("scopefs.vfs.quotas.HOLD_SECONDS", 0.0)
    store = scopefs.open_store(backend, quota_bytes=100)
    store.scope("acme").write("a.md", "x" * 10)
    return store


@pytest.mark.parametrize(
    ("failure", "counted"),
    [(scopefs.StorageError, 10), (scopefs.OutcomeUnknown, 15), (KeyboardInterrupt, 15)],
)
def test_a_failure_can_only_over_count_and_a_recount_mends_it(limited, backend, failure, counted):
    backend.once("before", "files", "put", raising(failure()))
    with pytest.raises(failure):
        limited.scope("acme").write("b.md", "x" * 5)
    assert limited.usage("acme").bytes == counted
    assert limited.recount("acme").bytes == 10


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_recount_in_the_middle_of_a_change_does_not_leave_a_wrong_count(limited, backend, moment):
    scope = limited.scope("acme")
    backend.once(moment, "files", "put", lambda: limited.recount("acme"))
    scope.write("b.md", "x" * 5)
    assert used(limited) == (15, 2)
    backend.once(moment, "files", "delete", lambda: limited.recount("acme"))
    scope.delete("b.md")
    assert used(limited) == (10, 1)


def test_a_dead_writers_hold_is_dropped_once_it_has_outlived_a_count(limited, backend, monkeypatch):
    monkeypatch.setattr("scopefs.vfs.quotas.DOUBT_AFTER_SECONDS", 0.0)
    scope = limited.scope("acme")
    backend.once("before", "files", "put", raising(KeyboardInterrupt()))
    for failure in (KeyboardInterrupt, scopefs.QuotaExceeded):
        with pytest.raises(failure):
            scope.write("b.md", "x" * 90)
    assert scope.write("b.md", "x" * 90).size == 90


def test_a_write_that_a_recounts_scan_misses_still_counts(limited, backend):
    backend.once("after", "files", "scan", lambda: limited.scope("acme").write("b.md", "x" * 5))
    assert limited.recount("acme").bytes == 15


def test_room_that_another_program_freed_is_found_before_a_refusal(tmp_path, monkeypatch):
    folder = scopefs.open_folder(tmp_path, quota_bytes=10)
    folder.write("a.md", "x" * 10)
    (tmp_path / "a.md").unlink()
    monkeypatch.setattr("scopefs.vfs.quotas.DOUBT_AFTER_SECONDS", 0.0)
    assert folder.write("b.md", "x" * 10).size == 10


def test_deleting_a_file_that_was_never_counted_does_not_take_the_count_below_zero(tmp_path):
    folder = scopefs.open_folder(tmp_path, quota_bytes=10)
    folder.write("a.md", "x")
    (tmp_path / "theirs.md").write_text("x" * 20)
    folder.delete("theirs.md")
    with pytest.raises(scopefs.QuotaExceeded, match="9 free"):
        folder.write("b.md", "x" * 10)
