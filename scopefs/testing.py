"""What every backend must do, as a pytest suite. It needs pytest, and nothing else imports it.

class TestMine(BackendContract):
    @pytest.fixture
    def backend(self):
        return MyBackend()
"""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from random import Random

import pytest

from scopefs.vfs.errors import Conflict, NotFound, PathConflict
from scopefs.vfs.volume import Backend, Blob, Delete, Expect, Feed, FileInfo, Move, Put, Volume

ODD_NAMES = (
    *("[id].tsx", "i.tsx", "*", "a?versionId=1", "a", "{x,y}", "100%", "a%2Fb", "a_b", "a-b"),
    *("#1", "~", "c:d", "a+b", "a b", " padded ", "it's", 'say "hi"', "<&>", "-rf", "...", "dot."),
    *(".hidden/_x", "café/日本語 🙂.md", "n" * 255, "/".join(["deep"] * 64)),
    "/".join(["long" * 58] * 3),
)
ODD_TENANTS = ("acme", "acme2", "acm", "%41cme", "acme%2Fx", "%2E%2E", "a_c", "a-c", "t" * 255)
CLOCK_SLACK_SECONDS = 300


def _write(volume: Volume, path: str, data: bytes = b"x") -> FileInfo:
    return volume.put(path, data, None, Expect.ANYTHING)


def _create(volume: Volume, path: str) -> FileInfo:
    """As `Scope` makes a new file."""
    volume.ensure_room(path)
    return volume.put(path, b"x", None, Expect.ABSENT)


def _paths(volume: Volume, folder: str = "") -> list[str]:
    return sorted(file.path for file in volume.scan(folder))


def _contents(volume: Volume) -> dict[str, bytes]:
    return {path: volume.read(path).data for path in _paths(volume)}


def _versions(volume: Volume) -> dict[str, str]:
    return {file.path: file.version for file in volume.scan()}


def _catch_up(feed: Feed, versions: dict[str, str]) -> dict[str, str]:
    changes = feed.poll()
    kept = {} if changes.complete else {p: v for p, v in versions.items() if p not in changes.files}
    return kept | {path: file.version for path, file in changes.files.items() if file}


class BackendContract:
    """Subclass it under a name that starts with `Test`, and supply an empty `backend`."""

    racers = 4
    """How many threads race in the tests of atomicity."""
    rounds = 10
    """How many changes each of them makes."""

    @pytest.fixture
    def backend(self) -> Backend:
        raise NotImplementedError("Define a `backend` fixture that gives an empty backend.")

    @pytest.fixture
    def second_backend(self, backend: Backend) -> Backend:
        """Override this to open the same storage again, as another process would."""
        return backend

    @pytest.fixture
    def volume(self, backend: Backend) -> Volume:
        return backend.files("acme")

    @pytest.fixture
    def second_volume(self, second_backend: Backend) -> Volume:
        return second_backend.files("acme")

    def _race(self, volumes: tuple[Volume, Volume], work: Callable[[Volume, int], object]) -> None:
        with ThreadPoolExecutor(self.racers) as pool:
            list(pool.map(lambda number: work(volumes[number % 2], number), range(self.racers)))

    # Reading

    def test_a_new_volume_is_empty(self, volume: Volume) -> None:
        assert _paths(volume) == []
        assert volume.stat("a") is None
        with pytest.raises(NotFound):
            volume.read("a")

    @pytest.mark.parametrize(
        "data", [b"", b"a\r\nb", bytes(range(256)) * 5000], ids=["empty", "text", "binary"]
    )
    def test_every_method_describes_the_same_file(self, volume: Volume, data: bytes) -> None:
        written = _write(volume, "docs/a", data)
        blob = volume.read("docs/a")
        assert blob.data == data
        [scanned] = volume.scan()
        for file in (written, blob.info, volume.stat("docs/a"), scanned):
            assert file is not None
            assert (file.path, file.size, file.version) == ("docs/a", len(data), written.version)
            assert abs(file.modified - time.time()) < CLOCK_SLACK_SECONDS

    @pytest.mark.parametrize("data", [b"", b"0123456789"], ids=["empty", "digits"])
    def test_a_range_is_cut_at_the_end_of_the_file(self, volume: Volume, data: bytes) -> None:
        version = _write(volume, "a", data).version
        for start, length in [(0, 4), (3, 4), (3, None), (8, 99), (10, 1), (99, None), (2, 0)]:
            info, piece = volume.read("a", start, length)
            assert piece == data[start:][:length]
            assert (info.size, info.version) == (len(data), version)
        with pytest.raises(NotFound):
            volume.read("missing", 2, 0)

    def test_neither_a_folder_nor_a_path_below_a_file_is_a_file(self, volume: Volume) -> None:
        _write(volume, "docs/a")
        for path in ("docs", "docs/a/b"):
            assert volume.stat(path) is None
            with pytest.raises(NotFound):
                volume.read(path)
            volume.delete(path, Expect.ANYTHING)
        assert _paths(volume) == ["docs/a"]

    def test_read_many_gives_present_bytes_and_failures_in_order(self, volume: Volume) -> None:
        files = [_write(volume, name, name.encode()) for name in ("c", "a", "b")]
        newer = _write(volume, "b", b"newer")
        volume.delete("a", Expect.ANYTHING)
        first, second, third = volume.read_many(files)
        assert isinstance(first, Blob) and first.data == b"c"
        assert isinstance(second, NotFound)
        assert isinstance(third, Blob)
        assert (third.data, third.info.version) == (b"newer", newer.version)
        assert list(volume.read_many([])) == []

    def test_a_scan_gives_exactly_what_is_below_its_folder(self, volume: Volume) -> None:
        inside = ["a_b/c/d", "a_b/e"]
        for path in (*inside, "a-b/f", "a_b.txt", "a_b0", "a_bc/g", "z/a_b/h"):
            _write(volume, path)
        assert _paths(volume, "a_b") == inside
        assert _paths(volume, "a_b/c") == ["a_b/c/d"]
        assert _paths(volume, "a_b/e") == _paths(volume, "a%") == _paths(volume, "a") == []

    def test_a_scan_leaves_out_no_more_than_it_may_skip(self, volume: Volume) -> None:
        for path in ("build/a", "builder/b", "src/build"):
            _write(volume, path)
        found = {file.path for file in volume.scan("", lambda path: path.endswith("build"))}
        assert found - {"build/a"} == {"builder/b", "src/build"}

    def test_nothing_in_a_name_is_special(self, volume: Volume) -> None:
        expected = {name: name.encode() for name in ODD_NAMES}
        for name, data in expected.items():
            volume.put(name, data, None, Expect.ABSENT)
        assert _contents(volume) == expected
        for name in ODD_NAMES:
            volume.delete(name, Expect.ANYTHING)
            del expected[name]
            assert _paths(volume) == sorted(expected)

    # Changing

    def test_the_content_type_is_that_of_the_last_put(self, volume: Volume) -> None:
        for content_type in ("text/csv; charset=utf-8", "application/x-mine"):
            assert volume.put("a", b"x", content_type, Expect.ANYTHING).content_type == content_type
            for file in (volume.stat("a"), volume.read("a").info):
                assert file and file.content_type == content_type

    def test_no_content_type_is_made_up_or_kept(self, volume: Volume) -> None:
        volume.put("a.csv", b"x", "text/csv", Expect.ANYTHING)
        _write(volume, "a.csv", b"y")
        assert volume.read("a.csv").info.content_type is None

    def test_versions_differ_whenever_the_bytes_do(self, volume: Volume) -> None:
        versions = set()
        for number in range(12):
            versions.add(_write(volume, "a", b"%02d" % number).version)
            if number % 3 == 0:
                volume.delete("a", Expect.ANYTHING)
        assert len(versions) == 12

    def test_put_heeds_what_is_expected(self, volume: Volume) -> None:
        first = volume.put("a", b"1", None, Expect.ABSENT)
        volume.put("a", b"2", None, first.version)
        for expect in (Expect.ABSENT, first.version, "nonsense"):
            with pytest.raises(Conflict):
                volume.put("a", b"3", None, expect)
        assert _contents(volume) == {"a": b"2"}

    def test_put_at_a_version_never_brings_a_deleted_file_back(self, volume: Volume) -> None:
        file = _write(volume, "docs/a")
        volume.delete("docs/a", Expect.ANYTHING)
        with pytest.raises(Conflict):
            volume.put("docs/a", b"back", None, file.version)
        assert _paths(volume) == []

    def test_delete_heeds_what_is_expected(self, volume: Volume) -> None:
        old, new = _write(volume, "a", b"1"), _write(volume, "a", b"2")
        with pytest.raises(Conflict):
            volume.delete("a", old.version)
        assert _contents(volume) == {"a": b"2"}
        volume.delete("a", new.version)
        assert _paths(volume) == []

    def test_deleting_a_missing_file_fails_only_at_a_version(self, volume: Volume) -> None:
        file = _write(volume, "docs/a")
        volume.delete("docs/a", Expect.ANYTHING)
        volume.delete("docs/a", Expect.ANYTHING)
        with pytest.raises(Conflict):
            volume.delete("docs/a", file.version)

    def test_a_name_is_never_both_a_file_and_a_folder(self, volume: Volume) -> None:
        _create(volume, "a/b/c")
        other = _create(volume, "a/bc")
        for path in ("a", "a/b", "a/b/c/d", "a/b/c/d/e"):
            with pytest.raises(PathConflict):
                _create(volume, path)
            with pytest.raises(PathConflict):
                volume.ensure_room(path)
                volume.move(other, path, Expect.ABSENT)
        assert _paths(volume) == ["a/b/c", "a/bc"]

    def test_a_folder_goes_with_its_last_file(self, volume: Volume) -> None:
        volume.delete("a/b/c", _create(volume, "a/b/c").version)
        _create(volume, "a")
        assert _paths(volume) == ["a"]

    def test_a_move_takes_bytes_and_content_type_along(self, volume: Volume) -> None:
        volume.put("old/a", b"data", "application/x-mine", Expect.ABSENT)
        [source] = volume.scan()
        moved = volume.move(source, "new/b", Expect.ABSENT)
        assert _contents(volume) == {"new/b": b"data"}
        stored = volume.read("new/b").info
        assert (moved.path, moved.size, moved.version) == ("new/b", 4, stored.version)
        assert stored.content_type == "application/x-mine"

    def test_a_move_heeds_what_is_expected_at_both_ends(self, volume: Volume) -> None:
        stale_source, source = _write(volume, "a", b"1"), _write(volume, "a", b"2")
        stale_target, target = _write(volume, "b", b"3"), _write(volume, "b", b"4")
        for step in (
            Move(stale_source, "c", Expect.ABSENT),
            Move(source._replace(path="missing"), "c", Expect.ABSENT),
            Move(source, "b", Expect.ABSENT),
            Move(source, "b", stale_target.version),
        ):
            with pytest.raises(Conflict):
                volume.move(*step)
        assert _contents(volume) == {"a": b"2", "b": b"4"}
        volume.move(source, "b", target.version)
        assert _contents(volume) == {"b": b"2"}

    def test_a_move_can_change_letter_case_alone(self, volume: Volume) -> None:
        source = _write(volume, "readme", b"data")
        assert volume.is_alias("readme", "README") == (volume.stat("README") is not None)
        volume.move(source, "README", Expect.ABSENT)
        assert _contents(volume) == {"README": b"data"}

    def test_apply_gives_each_step_its_own_outcome(self, volume: Volume) -> None:
        _, doomed, source = (_write(volume, name, name.encode()) for name in "abc")
        refused, deleted, created, moved = volume.apply(
            [
                Put("a", b"no", None, Expect.ABSENT),
                Delete("b", doomed.version),
                Put("d", b"d", "text/csv", Expect.ABSENT),
                Move(source, "e", Expect.ABSENT),
            ]
        )
        assert isinstance(refused, Conflict) and deleted is None
        assert isinstance(created, FileInfo) and isinstance(moved, FileInfo)
        assert _contents(volume) == {"a": b"a", "d": b"d", "e": b"c"}
        assert _versions(volume).items() > {("d", created.version), ("e", moved.version)}
        assert volume.read("d").info.content_type == "text/csv"
        assert volume.apply([]) == []

    def test_apply_takes_a_big_batch(self, volume: Volume) -> None:
        puts = [Put(f"{n % 2}/{n}", b"%d" % n, None, Expect.ABSENT) for n in range(150)]
        files = [outcome for outcome in volume.apply(puts) if isinstance(outcome, FileInfo)]
        assert [file.path for file in files] == [put.path for put in puts]
        assert _versions(volume) == {file.path: file.version for file in files}
        blobs = volume.read_many(files)
        assert [blob.data for blob in blobs if isinstance(blob, Blob)] == [put.data for put in puts]

    def test_a_link_is_listed_with_its_target_and_deleted_by_itself(self, volume: Volume) -> None:
        _write(volume, "docs/a")
        try:
            volume.put_link("links/b", "docs/a")
        except NotImplementedError:
            assert [file.link for file in volume.scan()] == [None]
            return
        links = {file.path: file.link for file in volume.scan()}
        assert links == {"docs/a": None, "links/b": "docs/a"}
        with pytest.raises(Conflict):
            volume.put_link("docs/a", "links/b")
        volume.delete("links/b", Expect.ANYTHING)
        assert _paths(volume) == ["docs/a"]

    # Tenants

    def test_tenants_and_their_books_never_meet(self, backend: Backend) -> None:
        volumes = [kind(name) for name in ODD_TENANTS for kind in (backend.files, backend.books)]
        volumes.append(backend.books(""))
        for number, volume in enumerate(volumes):
            volume.put("x/a", b"%d" % number, None, Expect.ABSENT)
        for number, volume in enumerate(volumes):
            assert _contents(volume) == {"x/a": b"%d" % number}
        assert sorted(backend.tenants()) == sorted(ODD_TENANTS)

    def test_only_tenants_with_files_are_listed(self, backend: Backend) -> None:
        assert list(backend.tenants()) == []
        _write(backend.files("full"), "a")
        _write(backend.books("booked"), "a")
        _write(backend.files("emptied"), "docs/a")
        backend.files("emptied").delete("docs/a", Expect.ANYTHING)
        assert _paths(backend.files("reader")) == []
        assert list(backend.tenants()) == ["full"]

    def test_delete_tenant_removes_exactly_one(self, backend: Backend) -> None:
        doomed = [backend.files("acme"), backend.books("acme")]
        spared = [backend.files("acme2"), backend.books("acme2"), backend.books("")]
        for volume in doomed + spared:
            _write(volume, "docs/a")
        backend.delete_tenant("acme")
        backend.delete_tenant("unknown")
        assert [_paths(volume) for volume in doomed] == [[]] * 2
        assert [_paths(volume) for volume in spared] == [["docs/a"]] * 3
        assert list(backend.tenants()) == ["acme2"]

    def test_a_deleted_tenant_starts_afresh(self, backend: Backend, volume: Volume) -> None:
        old = _write(volume, "a", b"1")
        backend.delete_tenant("acme")
        assert volume.put("a", b"2", None, Expect.ABSENT).version != old.version

    # Two handles

    def test_another_handle_sees_a_change_at_once(
        self, volume: Volume, second_volume: Volume
    ) -> None:
        for data in (b"1", b"2"):
            file = _write(volume, "a", data)
            assert second_volume.read("a").data == data
            assert _versions(second_volume) == {"a": file.version}
        volume.delete("a", Expect.ANYTHING)
        assert second_volume.stat("a") is None

    def test_a_racing_counter_loses_no_update(self, volume: Volume, second_volume: Volume) -> None:
        def count(volume: Volume, _: int) -> None:
            done = 0
            while done < self.rounds:
                info, data = volume.read("counter")
                with suppress(Conflict):
                    volume.put("counter", b"%d" % (int(data) + 1), None, info.version)
                    done += 1

        _write(volume, "counter", b"0")
        self._race((volume, second_volume), count)
        assert int(volume.read("counter").data) == self.racers * self.rounds

    def test_of_racing_creations_one_wins(self, volume: Volume, second_volume: Volume) -> None:
        def create(volume: Volume, number: int) -> None:
            with suppress(Conflict):
                volume.put("new/a", b"%d" % number, None, Expect.ABSENT)
                winners.append(b"%d" % number)

        winners: list[bytes] = []
        self._race((volume, second_volume), create)
        assert winners == [volume.read("new/a").data]

    def test_of_racing_moves_onto_one_name_one_wins(
        self, volume: Volume, second_volume: Volume
    ) -> None:
        def move(volume: Volume, number: int) -> None:
            with suppress(Conflict):
                volume.move(sources[number], "prize", Expect.ABSENT)

        data = [b"%d" % number for number in range(self.racers)]
        sources = [_write(volume, f"from/{each.decode()}", each) for each in data]
        self._race((volume, second_volume), move)
        contents = _contents(volume)
        assert "prize" in contents
        assert sorted(contents.values()) == sorted(data)

    def test_a_reader_never_sees_half_a_write(self, volume: Volume, second_volume: Volume) -> None:
        def write_and_read(volume: Volume, number: int) -> None:
            for _ in range(self.rounds):
                if number < 2:
                    _write(volume, "a", bytes([number]) * 50_000)
                info, data = volume.read("a")
                assert data == data[:1] * 50_000
                assert seen.setdefault(info.version, data[0]) == data[0]

        seen: dict[str, int] = {}
        _write(volume, "a", b"x" * 50_000)
        self._race((volume, second_volume), write_and_read)

    def test_a_feed_agrees_with_a_scan(
        self, volume: Volume, second_volume: Volume, second_backend: Backend
    ) -> None:
        feed, idle_feed = volume.follow(), volume.follow()
        if feed is None or idle_feed is None:
            pytest.skip("This backend has no feed, and is scanned for every listing.")
        assert idle_feed.poll() == ({}, True)
        _write(volume, "before")
        random, versions = Random(0), {"stale": "version"}
        for turn in range(60):
            versions = _catch_up(feed, versions)
            assert versions == _versions(volume)
            writer = random.choice([volume, second_volume])
            path, other = random.sample(["a", "b", "d/a", "d/b", "d/e/a"], 2)
            file = writer.stat(path)
            if turn % 25 == 24:
                second_backend.delete_tenant("acme")
                _write(writer, other, b"again")
            elif file is None or turn % 3 == 0:
                _write(writer, path, b"%d" % turn)
            elif turn % 3 == 1:
                writer.move(file, other, Expect.ANYTHING)
            else:
                writer.delete(path, Expect.ANYTHING)
        assert _catch_up(idle_feed, {}) == _versions(volume)
