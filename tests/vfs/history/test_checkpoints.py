import os
import shutil
from contextlib import suppress
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import scopefs
from scopefs.backends.directory import DirectoryBackend
from tests.agent import Agent, contents_of
from tests.watching import Watched, killed_at


def kinds(differences):
    return {difference.path: difference.kind for difference in differences}


def test_a_diff_shows_what_differs_and_a_restore_can_be_taken_back(scope):
    scope.write_many({"a.md": "one\n", "b.md": "b", "same.md": "same"})
    before, mark = contents_of(scope), scope.checkpoint()
    scope.write_many({"a.md": "two\n", "same.md": "other", "brief.md": ""})
    scope.write("same.md", "same")
    scope.delete("brief.md")
    scope.move("b.md", "c.md")
    after, later = contents_of(scope), scope.checkpoint()
    assert kinds(scope.diff(mark)) == {"a.md": "changed", "b.md": "deleted", "c.md": "added"}
    assert scope.diff(mark)[0].patch() == "--- a/a.md\n+++ b/a.md\n@@ -1,1 +1,1 @@\n-one\n+two\n"
    assert scope.diff(mark) == scope.restore(mark)
    assert (contents_of(scope), scope.restore(mark)) == (before, [])
    assert scope.history("a.md")[0].operation == "restore"
    scope.restore(later)
    assert contents_of(scope) == after


def test_a_checkpoint_reads_no_file_and_is_stored_once_while_nothing_changes(scope, backend):
    scope.write("a.md", "one")
    requests = []
    backend.before = lambda *request: requests.append(request[:2])
    assert scope.checkpoint() == scope.checkpoint()
    assert ("files", "read") not in requests


def test_clocks_that_disagree_do_not_matter(scope, monkeypatch):
    backwards = count(2_000_000_000, -1000)
    monkeypatch.setattr("time.time", lambda: next(backwards))
    scope.write("a.md", "one")
    scope.write("a.md", "two")
    mark = scope.checkpoint()
    scope.write("a.md", "three")
    scope.restore(mark)
    assert scope.read("a.md") == b"two"


def test_names_that_swapped_between_file_and_folder_are_restored(any_location):
    with scopefs.open_store(any_location, history=True) as store:
        scope = store.scope("acme")
        scope.write_many({"a": "file", "b/c/d": "deep"})
        before, mark = contents_of(scope), scope.checkpoint()
        scope.move("a", "x")
        scope.move("b", "a")
        scope.move("x", "b")
        scope.restore(mark)
        assert contents_of(scope) == before


PATHS = st.sampled_from(["a", "b", "a/b", "a/c", "b/a/c", "d"])
DATA = st.sampled_from([b"", b"x", b"y", b"xy"])
STEPS = st.one_of(
    st.tuples(st.just("write"), PATHS, DATA),
    st.tuples(st.just("append"), PATHS, DATA),
    st.tuples(st.just("delete"), PATHS, st.just(True)),
    st.tuples(st.just("move"), PATHS, PATHS, st.just(True)),
)


@settings(max_examples=120)
@given(st.lists(st.lists(STEPS, max_size=5), min_size=1, max_size=5), st.randoms(), st.data())
def test_any_checkpoint_is_restored_exactly_or_has_expired(rounds, random, data):
    most = data.draw(st.sampled_from([6, 1000]))
    scope = scopefs.open_store(history=True, history_versions=most).scope("acme")
    saved = []
    for steps in rounds:
        saved.append((scope.checkpoint(), contents_of(scope)))
        for method, *arguments in steps:
            with suppress(scopefs.NotFound, scopefs.PathConflict, scopefs.InvalidArguments):
                getattr(scope, method)(*arguments)
    for mark, expected in random.sample(saved, len(saved)):
        present = contents_of(scope)
        try:
            restored = scope.restore(mark)
        except scopefs.NotFound:
            assert (most, contents_of(scope)) == (6, present)
            continue
        assert contents_of(scope) == expected
        assert set(kinds(restored)) == {path for path, _ in present.items() ^ expected.items()}


def test_a_restore_does_not_push_out_the_versions_that_it_needs(backend):
    scope = scopefs.open_store(backend, history=True, history_versions=640).scope("acme")
    scope.write_many({f"{number}.md": "old" for number in range(600)})
    before, mark = contents_of(scope), scope.checkpoint()
    scope.write_many(dict.fromkeys(before, "new"))
    scope.restore(mark)
    assert contents_of(scope) == before
    assert len(backend.stored("acme")) <= 2 * 640 + 1


def test_a_mark_means_nothing_to_another_tenant(kept, scope):
    other = kept.scope("other")
    other.write("a.md", "theirs")
    other.checkpoint()
    with pytest.raises(scopefs.NotFound):
        other.restore(scope.checkpoint())
    for nonsense in ("", "../x", None, 3):
        with pytest.raises(scopefs.InvalidArguments):
            other.restore(nonsense)
    assert other.read("a.md") == b"theirs"


def test_a_scope_sees_and_restores_only_what_it_shows(scope):
    scope.write_many({"d/a.md": "old", "d/_b.md": "old", "c.md": "old"})
    narrow = scope.restrict(hide_hidden_paths=True).subtree("d")
    mark = scope.checkpoint()
    scope.write_many({"d/a.md": "new", "d/_b.md": "new", "c.md": "new", "d/_new.md": "new"})
    frozen = narrow.restrict(read_only=True)
    assert kinds(frozen.diff(mark)) == {"a.md": "changed"}
    with pytest.raises(scopefs.ReadOnly):
        frozen.restore(mark)
    narrow.restore(mark)
    assert [path for path, data in contents_of(scope).items() if data == b"old"] == ["d/a.md"]


def test_a_narrow_scopes_mark_costs_a_wider_one_no_file(scope):
    scope.write_many({"d/a.md": "old", "b.md": "old", "c.md": "old"})
    before, mark = contents_of(scope), scope.subtree("d").checkpoint()
    scope.write_many({"d/a.md": "new", "b.md": "new", "new.md": "new"})
    scope.restore(mark)
    assert contents_of(scope) == before


def test_an_excluded_file_in_the_way_stops_a_restore_before_it_starts(scope):
    scope.write_many({"a": "file", "b.md": "old"})
    mark = scope.checkpoint()
    scope.delete("a")
    scope.write_many({"a/_hidden": "", "b.md": "new"})
    with pytest.raises(scopefs.PathConflict) as refusal:
        scope.restrict(hide_hidden_paths=True).restore(mark)
    assert "_hidden" not in str(refusal.value)
    assert scope.read("b.md") == b"new"


def test_a_checkpoint_covers_each_mount_that_can_be_changed(kept, scope):
    team, manual = kept.scope("team"), scopefs.open_store().scope("manual")
    with pytest.raises(scopefs.InvalidArguments, match="manual/"):
        scope.mount("manual", manual).checkpoint()
    both = scope.mount("team", team).mount("manual", manual.restrict(read_only=True))
    both.write_many({"a.md": "old", "team/b.md": "old"})
    mark = both.checkpoint()
    both.write_many({"a.md": "new", "team/b.md": "new"})
    manual.write("c.md", "new")
    assert kinds(both.restore(mark)) == {"a.md": "changed", "team/b.md": "changed"}
    assert team.read("b.md") == b"old"


def test_files_of_one_name_in_two_mounts_are_restored_apart(tmp_path):
    with scopefs.open_store(tmp_path, history=True) as store:
        both = store.scope("acme").mount("team", store.scope("team"))
        both.write("a.md", "old")
        mark = both.checkpoint()
        both.write_many({"a.md": "new", "team/a.md": "new"})
        both.restore(mark)
        assert contents_of(both) == {"a.md": b"old"}


def test_a_restore_that_would_pass_the_quota_deletes_nothing(kept, scope):
    scope.write("a.md", "x" * 10)
    mark = scope.checkpoint()
    scope.delete("a.md")
    scope.write("b.md", "x" * 9)
    kept.set_quota("acme", quota_bytes=9)
    with pytest.raises(scopefs.QuotaExceeded):
        scope.restore(mark)
    assert list(contents_of(scope)) == ["b.md"]
    kept.set_quota("acme", quota_bytes=10)
    scope.restore(mark)
    assert list(contents_of(scope)) == ["a.md"]


def test_a_write_during_a_restore_is_not_overwritten(scope, backend):
    scope.write("a.md", "one")
    mark = scope.checkpoint()
    scope.write("a.md", "two")
    backend.once("before", "files", "put", lambda: scope.write("a.md", "rival"))
    with pytest.raises(scopefs.Conflict):
        scope.restore(mark)
    assert scope.read("a.md") == b"rival"


def test_what_another_program_overwrote_cannot_be_restored_and_says_so(folder, tmp_path):
    for name in ("edited.md", "both.md", "gone.md", "ours.md"):
        (tmp_path / name).write_text("old")
    mark = folder.checkpoint()
    for name in ("edited.md", "both.md", "added.md"):
        (tmp_path / name).write_text("theirs")
    (tmp_path / "gone.md").unlink()
    folder.write_many({"both.md": "ours", "ours.md": "ours"})
    before = contents_of(folder)
    with pytest.raises(scopefs.Conflict, match=r"both\.md.*edited\.md.*gone\.md"):
        folder.restore(mark)
    assert contents_of(folder) == before
    left = [one.path for one in folder.restore(mark, partial=True) if one.obstacle]
    assert left == ["both.md", "edited.md", "gone.md"]
    assert contents_of(folder) == {"both.md": b"ours", "edited.md": b"theirs", "ours.md": b"old"}
    assert folder.read_version("added.md", folder.history("added.md")[0]) == b"theirs"


def test_a_touch_or_a_chmod_is_no_change(folder, tmp_path):
    names = ("touched.md", "private.md", "edited.md")
    for name in names:
        (tmp_path / name).write_text("old")
    mark = folder.checkpoint()
    for name in names:
        os.utime(tmp_path / name, (1, 1))
    (tmp_path / "private.md").chmod(0o600)
    folder.write("edited.md", "new")
    assert kinds(folder.restore(mark)) == {"edited.md": "changed"}
    assert folder.read("edited.md") == b"old"


def test_a_rewrite_that_keeps_the_size_and_time_is_a_change(folder, tmp_path):
    (file := tmp_path / "a.md").write_text("old")
    os.utime(file, (1, 1))
    mark = folder.checkpoint()
    file.write_text("new")
    os.utime(file, (1, 1))
    assert kinds(folder.diff(mark)) == {"a.md": "changed"}


def test_checkpoints_on_a_disk_hash_each_version_once(tmp_path):
    backend, read = Watched(DirectoryBackend(tmp_path)), []
    backend.versions_last = False
    scope = scopefs.open_store(backend, history=True).scope("acme")
    scope.write_many({"a.md": "a", "b.md": "b"})
    scope.checkpoint()
    scope.write("b.md", "c")
    backend.before = lambda *request: read.append(request)
    scope.checkpoint()
    assert [path for *kind, path in read if kind == ["files", "read"]] == ["b.md"]


@pytest.mark.parametrize("location", ["directory", "sqlite"], indirect=True)
def test_what_changed_while_history_was_off_is_not_passed_off_as_restored(location):
    with scopefs.open_store(location, history=True) as store:
        scope = store.scope("acme")
        scope.write_many({"off.md": "old", "both.md": "old", "on.md": "old"})
        mark = scope.checkpoint()
        with scopefs.open_store(location, history=False) as without:
            without.scope("acme").write_many({"off.md": "off", "both.md": "off"})
        with scopefs.open_store(location, history=True):
            scope.write_many({"both.md": "new", "on.md": "new"})
            obstacles = {one.path: bool(one.obstacle) for one in scope.diff(mark)}
        assert obstacles == {"both.md": True, "off.md": True, "on.md": False}


def test_ignored_files_are_restored_if_changed_by_name_and_never_taken_for_new(folder, tmp_path):
    folder.write_many({".gitignore": "build/\n", "build/a": "old", "build/b": "old"})
    mark = folder.checkpoint()
    folder.write("build/a", "new")
    (tmp_path / "build/c").write_text("a compiler's")
    assert kinds(folder.diff(mark)) == {"build/a": "changed"}
    folder.delete(".gitignore")
    assert kinds(folder.restore(mark)) == {".gitignore": "deleted", "build/a": "changed"}
    assert sorted(os.listdir(tmp_path / "build")) == ["a", "b", "c"]


def test_links_come_back_as_links(folder, tmp_path):
    folder.write("d/a.md", "old")
    (tmp_path / "d/link.md").symlink_to("a.md")
    mark = folder.checkpoint()
    folder.write("d/link.md", "new")
    folder.move("d", "e")
    folder.restore(mark)
    assert contents_of(folder) == {"d/a.md": b"old", "d/link.md": b"old"}
    assert os.readlink(tmp_path / "d/link.md") == "a.md"
    assert not (tmp_path / "e").exists()


def test_a_restore_does_not_write_through_a_link_that_took_a_folders_place(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "out").mkdir()
    folder = scopefs.open_folder(tmp_path / "in", history=True)
    folder.write("d/a.md", "old")
    mark = folder.checkpoint()
    folder.delete("d/a.md")
    (tmp_path / "in/d").symlink_to(tmp_path / "out")
    with pytest.raises(scopefs.PathConflict):
        folder.restore(mark)
    assert os.listdir(tmp_path / "out") == []


def test_listeners_hear_of_each_landed_change_once_restores_included(backend):
    heard = []
    scope = scopefs.open_store(backend, history=True, on_change=heard.append).scope("acme")
    scope.write("a.md", "one")
    mark = scope.checkpoint()
    Agent(scope, session="s", turn="t").ok("move_file", source="a.md", destination="b.md")
    scope.restore(mark)
    assert heard == [
        scopefs.Change("acme", "a.md", "write", None, 3, None, None, None),
        scopefs.Change("acme", "b.md", "move", None, 3, "a.md", "s", "t"),
        scopefs.Change("acme", "b.md", "restore", 3, None, None, None, None),
        scopefs.Change("acme", "a.md", "restore", None, 3, None, None, None),
    ]


def all_bytes_of(scope, path):
    earlier = [scope.read_version(path, version) for version in scope.history(path)]
    return [scope.read(path), *earlier] if scope.exists(path) else earlier


@pytest.mark.parametrize("job", ["change", "restore"])
def test_a_kill_at_any_step_loses_no_version_and_a_restore_still_finishes(tmp_path, job):
    def change(store):
        store.scope("acme").write("a", "a2")
        store.scope("acme").move("b", "c/d")

    for step in count():
        shutil.rmtree(tmp_path)
        with scopefs.open_store(tmp_path, history=True, quota_bytes=100) as store:
            scope = store.scope("acme")
            scope.write_many({"a": "a1", "b": "b1"})
            mark = scope.checkpoint()
            if job == "restore":
                change(store)
                work = lambda store, mark=mark: store.scope("acme").restore(mark)  # noqa: E731
            was_killed = killed_at(step, tmp_path, change if job == "change" else work)
            a_was = all_bytes_of(scope, "a")
            expected = [[b"a1"], [b"a2", b"a1"], [b"a1", b"a2", b"a1"]]
            assert a_was in (expected[:2] if job == "change" else expected[1:])
            assert set(all_bytes_of(scope, "b")) == {b"b1"}
            assert store.usage("acme").bytes >= sum(file.size for file in scope.list())
            scope.restore(mark)
            assert contents_of(scope) == {"a": b"a1", "b": b"b1"}
        if not was_killed:
            break
    assert step > 10
