import os
from collections import Counter
from datetime import UTC, datetime

import pytest

import scopefs
from tests.agent import Agent, contents_of
from tests.durability.processes import race
from tests.watching import raising


def past_of(scope, path):
    return [scope.read_version(path, version.id) for version in scope.history(path)]


@pytest.mark.parametrize("any_location", ["directory", "sqlite", "postgresql", "s3"], indirect=True)
def test_history_checkpoints_and_undo_outlast_the_store_that_made_them(any_location):
    with scopefs.open_store(any_location, history=True) as store:
        scope = store.scope("acme")
        scope.write("a.md", b"one\r\n", content_type="text/x-odd")
        scope.write_many({"d/b.md": "b", "d/empty.md": ""})
        mark = scope.checkpoint()
        agent = Agent(scope, session="s", turn="t")
        agent.ok("edit_file", path="a.md", old_string="one", new_string="two")
        agent.ok("move_file", source="a.md", destination="c.md")
        agent.ok("delete_file", path="d", recursive=True)
    with scopefs.open_store(any_location) as store:
        scope = store.scope("acme")
        assert past_of(scope, "a.md") == [b"two\r\n", b"one\r\n"]
        assert len(scope.undo("t")) == 4
        assert scope.diff(mark) == []
        scope.write("a.md", "three")
        scope.restore(mark)
        assert contents_of(scope) == {"a.md": b"one\r\n", "d/b.md": b"b", "d/empty.md": b""}
        assert scope.stat("a.md").content_type == "text/x-odd"
        assert store.scope("acme2").history("a.md") == []
        store.delete_tenant("acme")
        assert scope.history("a.md") == []
        with pytest.raises(scopefs.NotFound):
            scope.restore(mark)


def test_a_version_tells_of_the_change_that_ended_it(scope):
    scope.write("a.md", "one", content_type="text/x-odd")
    started = datetime.now(UTC)
    Agent(scope, session="s", turn="t").ok("write_file", path="a.md", content="four")
    scope.delete("a.md")
    newest, oldest = scope.history("a.md")
    assert (newest.operation, newest.size, newest.turn_id) == ("delete", 4, None)
    assert (oldest.operation, oldest.session_id, oldest.turn_id) == ("write", "s", "t")
    assert started <= oldest.time <= newest.time
    assert scope.restore_version("a.md", oldest).content_type == "text/x-odd"
    assert scope.read("a.md") == b"one"


def test_a_files_past_follows_it_through_moves_but_not_a_namesakes(scope):
    scope.write("a.md", "namesake")
    scope.delete("a.md")
    scope.write("a.md", "one")
    scope.write("a.md", "two")
    scope.move("a.md", "b.md")
    scope.write("c.md", "overwritten")
    scope.move("b.md", "c.md", overwrite=True)
    assert past_of(scope, "c.md") == [b"overwritten", b"one"]
    assert [version.path for version in scope.history("c.md")] == ["c.md", "a.md"]
    assert past_of(scope, "a.md") == [b"two", b"one", b"namesake"]


def test_policy_applies_to_the_past(scope):
    for path in ("_secret.md", "d/a.md", "big.md"):
        scope.write_many({path: "old text"})
        scope.write(path, "new")
    [secret] = scope.history("_secret.md")
    scope.move("_secret.md", "shown.md")
    narrow = scope.restrict(hide_hidden_paths=True, max_file_bytes=4)
    assert narrow.history("shown.md") == []
    for path in ("_secret.md", "_never.md"):
        for attempt in (narrow.history, narrow.purge):
            with pytest.raises(scopefs.NotAllowed):
                attempt(path)
    with pytest.raises(scopefs.NotFound):
        narrow.read_version("shown.md", secret)
    with pytest.raises(scopefs.TooLarge):
        narrow.restore_version("big.md", narrow.history("big.md")[0])
    frozen = scope.subtree("d").restrict(read_only=True)
    assert past_of(frozen, "a.md") == [b"old text"]
    with pytest.raises(scopefs.ReadOnly):
        frozen.restore_version("a.md", frozen.history("a.md")[0])
    with pytest.raises(scopefs.ReadOnly):
        frozen.purge("a.md")


def test_purge_leaves_no_old_bytes_even_under_an_earlier_name(scope, backend):
    scope.write("a.md", "SECRET one")
    scope.write("a.md", "SECRET two")
    mark = scope.checkpoint()
    scope.move("a.md", "b.md")
    scope.write("b.md", "clean")
    scope.write_many({"other.md": "kept"})
    scope.delete("other.md")
    assert scope.purge("b.md") == 3
    assert not any(b"SECRET" in data for data in backend.stored("acme").values())
    assert (scope.history("a.md"), scope.history("b.md")) == ([], [])
    assert (scope.read("b.md"), past_of(scope, "other.md")) == (b"clean", [b"kept"])
    with pytest.raises(scopefs.Conflict, match=r"a\.md"):
        scope.restore(mark)


def test_purge_takes_a_folder_that_is_gone_and_spares_what_is_excluded(scope):
    scope.write_many({"d/a.md": "a", "d/b.txt": "b", "d2/c.md": "c"})
    scope.delete("d", recursive=True)
    scope.delete("d2/c.md")
    assert scope.restrict(allowed_extensions=[".md"]).purge("d") == 1
    with pytest.raises(scopefs.InvalidPath):
        scope.purge("")
    assert scope.purge("/") == 2


def test_a_process_opened_earlier_cannot_write_past_history(backend):
    early = scopefs.open_store(backend).scope("acme")
    early.write("a.md", "one")
    with pytest.raises(scopefs.InvalidArguments, match="history=True"):
        early.history("a.md")
    scopefs.open_store(backend, history=True)
    early.write("a.md", "two")
    assert past_of(early, "a.md") == [b"one"]
    scopefs.open_store(backend, history=False)
    before = backend.stored("acme")
    early.write("a.md", "three")
    assert backend.stored("acme") == before


def test_private_files_leave_no_history(scope, backend):
    scope.private("notes").write("a.md", "one")
    scope.private("notes").write("a.md", "two")
    assert list(backend.stored("acme")) == ["private/notes/a.md"]


@pytest.mark.parametrize(
    "settings", [{"history": "yes"}, {"history_versions": 0}, {"history_bytes": 1.5}]
)
def test_a_senseless_setting_is_refused(settings):
    with pytest.raises((TypeError, ValueError), match="history"):
        scopefs.open_store(**settings)


def test_a_folder_gets_bookkeeping_only_when_asked(tmp_path):
    (tmp_path / "a.md").write_text("one")
    plain = scopefs.open_folder(tmp_path)
    plain.write("a.md", "two")
    assert plain.purge("a.md") == 0
    assert os.listdir(tmp_path) == ["a.md"]
    scopefs.open_folder(tmp_path, history=True)
    plain.write("a.md", "three")
    assert (past_of(plain, "a.md"), list(contents_of(plain))) == ([b"two"], ["a.md"])


def test_a_write_that_fails_leaves_no_version(scope, backend):
    scope.write("a.md", "one")
    before = backend.stored("acme")
    backend.once("before", "files", "put", raising(scopefs.StorageError("Down.")))
    Agent(scope, turn="t").fails("storage_error", "write_file", path="a.md", content="two")
    assert backend.stored("acme") == before


@pytest.mark.parametrize("landed", [False, True])
def test_a_write_of_unknown_outcome_is_judged_by_the_file(scope, backend, landed):
    scope.write("a.md", "one")
    lost = raising(scopefs.OutcomeUnknown("Lost."))
    backend.once("after" if landed else "before", "files", "put", lost)
    assert Agent(scope, turn="t").call("write_file", path="a.md", content="two").is_error
    assert past_of(scope, "a.md") == [b"one"] * landed
    scope.write("a.md", "three")
    assert past_of(scope, "a.md") == [b"two"] * landed + [b"one"]
    with pytest.raises(scopefs.Conflict if landed else scopefs.NotFound):
        scope.undo("t")


def test_a_file_is_not_replaced_unless_its_old_bytes_were_stored(scope, backend):
    scope.write("a.md", "one")

    def lose_old_bytes(volume, method, path):
        if method == "put" and path.endswith(".bytes"):
            raise scopefs.OutcomeUnknown("Lost.")

    backend.before = lose_old_bytes
    with pytest.raises(scopefs.StorageError, match="nothing was changed"):
        scope.write("a.md", "two")
    assert (scope.read("a.md"), scope.history("a.md")) == (b"one", [])


def test_a_write_that_landed_succeeds_even_if_its_bookkeeping_fails_afterwards(scope, backend):
    scope.write("a.md", "one")
    down = raising(scopefs.StorageError("Down."))
    backend.once("after", "files", "put", lambda: backend.once("before", "books", "put", down))
    scope.write("a.md", "two")
    assert past_of(scope, "a.md") == [b"one"]


def test_a_write_that_loses_a_race_keeps_the_winners_bytes_once(scope, backend):
    scope.write("a.md", "one")
    rival = scopefs.open_store(backend).scope("acme")
    backend.once("before", "files", "put", lambda: rival.write("a.md", "rival"))
    scope.append("a.md", b"!")
    assert past_of(scope, "a.md") == [b"rival", b"one"]


@pytest.mark.parametrize("location", ["directory", "sqlite"], indirect=True)
def test_racing_processes_leave_every_version_in_order(location):
    with scopefs.open_store(location, history=True) as store:
        store.scope("acme").write("count.md", "0")

    def count_up(number, barrier):
        with scopefs.open_store(location) as store:
            barrier.wait()
            for _ in range(6):
                store.scope("acme").update("count.md", lambda old: str(int(old) + 1))

    race(4, count_up)
    with scopefs.open_store(location) as store:
        assert list(map(int, past_of(store.scope("acme"), "count.md"))) == [*range(23, -1, -1)]


@pytest.mark.parametrize(
    ("limit", "least", "most"),
    [
        ({"history_versions": 3}, 3, 3),
        ({"history_versions": 160}, 150, 160),
        ({"history_bytes": 100}, 1, 1),
        ({"history_bytes": 5000}, 46, 50),
    ],
)
def test_only_the_newest_versions_are_kept(backend, limit, least, most):
    scope = scopefs.open_store(backend, history=True, **limit).scope("acme")
    for number in range(400):
        scope.write("a.md", f"{number:100}")
    versions = scope.history("a.md")
    assert least <= len(versions) <= most
    assert int(scope.read_version("a.md", versions[0])) == 398
    assert int(scope.read_version("a.md", versions[-1])) == 399 - len(versions)
    assert len(backend.stored("acme")) == 2 * len(versions) + 1


def test_a_file_larger_than_the_history_can_be_deleted_and_pushes_nothing_out(backend, caplog):
    scope = scopefs.open_store(backend, history=True, history_bytes=50).scope("acme")
    scope.write_many({"big.md": "x" * 51, "a.md": "one"})
    scope.write("a.md", "two")
    Agent(scope, turn="t").ok("delete_file", path="big.md")
    assert (scope.history("big.md"), past_of(scope, "a.md")) == ([], [b"one"])
    assert "big.md" in caplog.text
    with pytest.raises(scopefs.Conflict, match="for its size"):
        scope.undo("t")


def requests_of_a_write(scope, backend):
    requests = Counter()
    backend.before = lambda volume, method, path: requests.update([(volume, method)])
    scope.write("a.md", "text")
    return dict(requests)


def test_a_write_asks_no_more_of_storage_as_files_and_versions_pile_up(scope, backend):
    scope.write("a.md", "text")
    at_first = requests_of_a_write(scope, backend)
    for number in range(300):
        scope.write_many({f"{number}.md": "", "a.md": "text"})
    assert requests_of_a_write(scope, backend) == at_first
    assert ("books", "scan") not in at_first
    assert max(map(len, backend.stored("acme").values())) < 500


def test_with_everything_off_a_write_only_reads_the_stores_record(backend):
    requests = requests_of_a_write(scopefs.open_store(backend).scope("acme"), backend)
    assert requests == {("files", "stat"): 1, ("books", "read"): 1, ("files", "put"): 1}


def test_a_damaged_copy_is_never_served(scope, backend):
    scope.write("a.md", "one")
    scope.write("a.md", "two")
    books = backend.inner.books("acme")
    [copy] = [file for file in books.scan() if file.path.endswith(".bytes")]
    books.put(copy.path, b"eno", None, copy.version)
    with pytest.raises(scopefs.StorageError, match="damaged"):
        past_of(scope, "a.md")
