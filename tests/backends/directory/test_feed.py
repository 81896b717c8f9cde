"""Listings follow the kernel's events, and always agree with the disk."""

import gc
import mmap
import os
import shutil
import sys
import threading
from contextlib import suppress
from pathlib import Path
from random import Random

import pytest

import scopefs
from scopefs.backends.directory import inotify, linux
from tests.backends.directory.disk import call, listed, on_disk, spy
from tests.durability.processes import finish, start

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")


def put(path, text="x"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    os.utime(path, ns=(1, 1))  # A file with a fresh time is waited for.


def assert_current(files, root):
    expected = sorted(on_disk(root).items())
    assert [(file.path, file.size) for file in files.list()] == [(p, len(d)) for p, d in expected]
    matches = call(files, "grep", pattern=".").content["matches"]
    assert matches == [f"{path}:1:{data.decode()}" for path, data in expected if data]


def watch_count():
    descriptors = (Path("/proc/self/fdinfo", name) for name in os.listdir("/proc/self/fd"))
    return sum(path.read_text().count("inotify wd:") for path in descriptors if path.exists())


@pytest.fixture(params=["events", "too few watches", "network disk"])
def any_watching(request, monkeypatch):
    if request.param == "too few watches":
        scopefs.open_folder(Path(__file__).parent).list()
        gc.collect()
        monkeypatch.setattr(inotify.INOTIFY, "_allowance", watch_count() + 4)
    elif request.param == "network disk":
        monkeypatch.setattr(linux, "_LOCAL_FILE_SYSTEMS", {})
        monkeypatch.delattr(inotify.Inotify, "watch")


def test_listings_agree_with_the_disk_whatever_other_programs_do(
    any_watching, files, root, tmp_path
):
    random, away = Random(1), tmp_path / "away"
    away.mkdir()

    def anywhere():
        return random.choice([root, root, away]).joinpath(
            *random.choices("abc", k=random.randint(1, 3))
        )

    changes = [
        *[lambda: put(anywhere(), str(random.random()))] * 4,
        *[lambda: anywhere().rename(anywhere())] * 5,
        lambda: os.link(anywhere(), anywhere()),
        lambda: anywhere().unlink(),
        lambda: anywhere().mkdir(),
        lambda: shutil.rmtree(anywhere()),
    ]
    for _ in range(200):
        for change in random.choices(changes, k=random.randint(1, 8)):
            with suppress(OSError):
                change()
        assert_current(files, root)


def test_a_listing_looks_only_at_what_changed(files, root, monkeypatch):
    for number in range(50):
        put(root / f"docs/{number}.md")
    files.list()
    put(root / "docs/7.md", "longer")
    looked_at = []
    spy(monkeypatch, ["lstat", "listdir"], lambda _, given: looked_at.append(str(given[0])))
    assert len(files.list()) == 50
    assert [name for name in looked_at if not name.startswith("/")] == ["7.md"]


def flood(root):
    """More events than the kernel queues. Two files take turns, or they would be merged."""
    for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 1):
        os.utime(root / "ab"[number % 2], ns=(1, 1))


def test_changes_after_an_overflow_show_for_every_tenant(files, root, outside):
    neighbour = scopefs.open_folder(outside)
    files.write_many({"a": "a", "b": "b"})
    files.list(), neighbour.list()
    flood(root)
    put(root / "new/c")
    put(outside / "d")
    assert_current(files, root)
    assert_current(neighbour, outside)


@pytest.mark.parametrize("overflow", [False, True])
def test_a_folder_shows_once_gitignore_lets_it(any_watching, root, overflow):
    for path in ("a", "b", "c", "d", "build/out"):
        put(root / path)
    put(root / ".gitignore", "build/")
    files = scopefs.open_folder(root)
    assert "build/out" not in listed(files)
    if overflow:
        flood(root)
    (root / ".gitignore").unlink()
    assert "build/out" in listed(files)


@pytest.mark.parametrize("replaced", ["deleted", "renamed", "parent renamed"])
def test_a_replaced_root_is_served_afresh(files, root, tmp_path, replaced):
    put(root / "old")
    assert_current(files, root)
    if replaced == "deleted":
        shutil.rmtree(root)
    else:
        (root if replaced == "renamed" else root.parent).rename(tmp_path / "aside")
    for name in ("new", "newer"):
        put(root / name)
        assert_current(files, root)


def test_a_write_through_a_memory_map_shows_once_it_is_closed(files, root):
    put(root / "a", "old")
    assert_current(files, root)
    with open(root / "a", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[:] = b"new"
    assert_current(files, root)


def test_a_child_neither_misses_changes_nor_takes_its_parents(files, root):
    def child():
        for name in ("b", "c"):
            put(root / name)
            assert_current(files, root)

    put(root / "a")
    assert_current(files, root)
    finish([start(child)])
    assert listed(files) == ["a", "b", "c"]


def test_descriptors_threads_and_watches_stay_flat_over_many_tenants(root):
    def in_use():
        return len(os.listdir("/proc/self/fd")), threading.active_count()

    tenants = [f"t{number}" for number in range(10_000)]
    put(root / "a")
    for tenant in tenants:
        (root.parent / tenant).mkdir()
        os.link(root / "a", root.parent / tenant / "a")
    gc.collect()
    watches = watch_count()
    with scopefs.open_store(root.parent, cache_bytes=1 << 20) as store:
        store.scope("acme").list()
        before = in_use()
        for tenant in tenants:
            assert listed(store.scope(tenant)) == ["a"]
        assert in_use() <= before
        assert watch_count() < watches + 1000
    gc.collect()
    assert watch_count() == watches
