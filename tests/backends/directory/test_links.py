import os
import threading
from contextlib import suppress

import pytest

import scopefs
from tests.backends.directory.disk import call, listed, on_disk, served

SWAPS = 20_000


def assert_unusable(files, path):
    files.write("mine.md", "mine\n")
    for tool, arguments in [
        ("read_file", {"path": path}),
        ("write_file", {"path": path, "content": "x"}),
        ("write_file", {"path": path, "content": "x", "append": True}),
        ("edit_file", {"path": path, "old_string": "secret", "new_string": "x"}),
        ("delete_file", {"path": path}),
        ("move_file", {"source": path, "destination": "loot.md"}),
        ("move_file", {"source": "mine.md", "destination": path, "overwrite": True}),
    ]:
        result = call(files, tool, **arguments)
        assert result.error.code == "not_allowed", (tool, result.text)
        assert "acme" not in result.text.replace(path, "")
    with pytest.raises(scopefs.NotAllowed):
        files.write_many({path: "x"})
    assert listed(files) == ["mine.md"]
    assert call(files, "grep", pattern="secret").content["matches"] == []
    assert call(files, "search", query="secret").content["paths"] == []


@pytest.mark.parametrize(
    ("target", "path"),
    [
        ("../acme2/a.md", "link"),
        ("../acme2/missing.md", "link"),
        ("{outside}/a.md", "link"),
        ("../acme2", "link/a.md"),
        ("../acme2", "link/new/b.md"),
        ("..", "link/acme2/a.md"),
        ("../.scopefs/books/@/store", "link"),
        (".scopefs/notes", "link"),
        ("link", "link"),
        ("link", "link/a.md"),
        ("link/deeper", "link/a.md"),
    ],
)
def test_a_link_that_leads_outside_or_in_a_circle_is_of_no_use(files, root, outside, target, path):
    (root / "link").symlink_to(target.format(outside=outside))
    assert_unusable(files, path)
    assert on_disk(outside) == {"a.md": b"secret"}


@pytest.mark.parametrize(
    ("options", "hidden"),
    [
        ({"hide_hidden_paths": True}, "_private/a.md"),
        ({"deny": ["private"]}, "private/a.md"),
        ({"allowed_extensions": [".md"]}, "private/a.key"),
    ],
)
def test_links_do_not_reveal_an_excluded_file(files, root, options, hidden):
    files.write(hidden, "secret\n")
    (root / "direct.md").symlink_to(hidden)
    (root / "indirect.md").symlink_to("direct.md")
    (root / "folder").symlink_to(os.path.dirname(hidden))
    for path in ("direct.md", "indirect.md", f"folder/{os.path.basename(hidden)}"):
        assert_unusable(files.restrict(**options), path)
    assert files.read(hidden) == b"secret\n"


def test_a_link_does_not_lead_out_of_a_subtree(files, root):
    files.write_many({"a.md": "secret\n", "docs/mine.md": "mine\n"})
    (root / "docs/up.md").symlink_to("../a.md")
    assert_unusable(files.subtree("docs"), "up.md")
    assert files.read("docs/up.md") == b"secret\n"


def test_a_tenants_folder_that_is_a_link_is_not_followed(root, outside):
    (root.parent / "other").symlink_to(outside)
    with scopefs.open_store(root.parent) as store:
        with pytest.raises(scopefs.NotAllowed):
            store.scope("other").read("a.md")
        assert store.scope("other").list() == []
        store.delete_tenant("other")
    assert on_disk(outside) == {"a.md": b"secret"}


def test_deleting_a_folder_or_a_tenant_follows_no_link(root, outside):
    with scopefs.open_store(root.parent) as store:
        store.scope("acme").write("docs/a.md", "x")
        (root / "docs/out").symlink_to(outside)
        store.scope("acme").delete("docs", recursive=True)
        store.delete_tenant("acme")
    assert not root.exists()
    assert on_disk(outside) == {"a.md": b"secret"}


@pytest.mark.parametrize("target", ["docs/a.md", "{root}/docs/a.md", "../acme/docs/a.md", "hop"])
def test_a_link_inside_is_read_and_edited_and_stays_a_link(files, root, target):
    files.write("docs/a.md", "one\n")
    (root / "hop").symlink_to("docs/a.md")
    (root / "link.md").symlink_to(target.format(root=root))
    assert served(files)["link.md"] == b"one\n"
    files.edit("link.md", "one", "two")
    files.append("link.md", "three\n")
    assert call(files, "grep", pattern="two", path_glob="link.md").content["matches"] == [
        "link.md:1:two"
    ]
    files.write_many({"link.md": "four\n"})
    assert (root / "link.md").is_symlink()
    assert on_disk(root) == {"docs/a.md": b"four\n"}


def test_a_linked_folder_works_by_name_and_is_not_listed_twice(files, root):
    files.write("docs/a.md", "one\n")
    (root / "alias").symlink_to("docs")
    (root / "docs/up").symlink_to("..")
    files.edit("alias/a.md", "one", "two")
    files.write("alias/new/b.md", "b")
    assert served(files) == {"docs/a.md": b"two\n", "docs/new/b.md": b"b"}


def test_deleting_a_link_leaves_its_target(files, root):
    files.write("a.md", "a")
    (root / "link.md").symlink_to("a.md")
    files.delete("link.md")
    assert not (root / "link.md").is_symlink()
    assert served(files) == {"a.md": b"a"}


def test_a_moved_link_still_leads_to_its_target(files, root):
    files.write("a.md", "a")
    (root / "link.md").symlink_to("a.md")
    files.move("link.md", "deep/down/link.md")
    assert (root / "deep/down/link.md").is_symlink()
    assert served(files) == {"a.md": b"a", "deep/down/link.md": b"a"}


def test_links_in_a_moved_folder_keep_their_targets(files, root):
    files.write_many({"top.md": "top", "docs/a.md": "a"})
    (root / "docs/near.md").symlink_to("a.md")
    (root / "docs/far.md").symlink_to("../top.md")
    files.move("docs", "x/y")
    assert on_disk(root) == {"top.md": b"top", "x/y/a.md": b"a"}
    assert served(files) == on_disk(root) | {"x/y/near.md": b"a", "x/y/far.md": b"top"}


@pytest.mark.parametrize("ends", [("link.md", "a.md"), ("a.md", "link.md")])
def test_a_move_between_a_link_and_its_target_loses_nothing(files, root, ends):
    files.write("a.md", "a")
    (root / "link.md").symlink_to("a.md")
    with pytest.raises(scopefs.InvalidArguments):
        files.move(*ends, overwrite=True)
    assert served(files) == {"a.md": b"a", "link.md": b"a"}


def test_a_listed_link_follows_its_target_and_each_step_there(files, root):
    files.write_many({"v1/a.md": "1", "v2/a.md": "22"})
    (root / "current").symlink_to("v1")
    (root / "link.md").symlink_to("current/a.md")

    def size():
        return {file.path: file.size for file in files.list()}.get("link.md")

    assert size() == 1
    (root / "current").unlink()
    (root / "current").symlink_to("v2")
    assert size() == 2
    files.write("v2/a.md", "333")
    assert size() == 3
    files.delete("v2/a.md")
    assert size() is None


def test_an_edit_does_not_reach_through_a_hard_link(files, root, outside):
    os.link(outside / "a.md", root / "a.md")
    files.edit("a.md", "secret", "mine")
    assert served(files) == {"a.md": b"mine"}
    assert on_disk(outside) == {"a.md": b"secret"}


def test_a_move_onto_a_hard_link_of_itself_leaves_one_name(files, root):
    files.write("a.md", "a")
    os.link(root / "a.md", root / "b.md")
    with pytest.raises(scopefs.AlreadyExists):
        files.move("a.md", "b.md")
    files.move("a.md", "b.md", overwrite=True)
    assert on_disk(root) == {"b.md": b"a"}


@pytest.mark.parametrize("swapped", ["docs", "docs/a.md"])
def test_a_link_swapped_in_during_calls_never_leads_outside(root, outside, tmp_path, swapped):
    files = scopefs.open_folder(root)
    files.write_many({"docs/a.md": "mine\n", "docs/keep.md": "keep\n"})
    place, parked, link = root / swapped, tmp_path / "parked", tmp_path / "link"
    target = outside if swapped == "docs" else outside / "a.md"
    made_by_us = []

    def swap():
        link.symlink_to(target)
        swaps = 0
        while swaps < SWAPS:
            os.rename(place, parked)
            with suppress(IsADirectoryError):  # A write made the folder anew.
                os.rename(link, place)
                swaps += 1
                os.rename(place, link)
            if not link.is_symlink():  # A write replaced the link.
                link.unlink()
                link.symlink_to(target)
            while os.path.lexists(parked):
                try:
                    os.rename(parked, place)
                except OSError:
                    made_by_us.append(tmp_path / f"aside-{len(made_by_us)}")
                    with suppress(FileNotFoundError):
                        os.rename(place, made_by_us[-1])
        finished.set()

    finished, seen, refusals = threading.Event(), set(), 0
    swapper = threading.Thread(target=swap)
    swapper.start()
    while swapper.is_alive():
        for action in (
            *[lambda: seen.add(files.read("docs/a.md"))] * 8,
            lambda: files.write("docs/a.md", "mine\n"),
        ):
            try:
                action()
            except scopefs.Error as error:
                refusals += error.code == "not_allowed"
    assert finished.is_set() and refusals
    assert seen == {b"mine\n"}
    assert on_disk(outside) == {"a.md": b"secret"}
