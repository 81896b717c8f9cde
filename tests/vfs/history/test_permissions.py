"""On a disk, history shows a file to nobody new, and brings it back with its permissions."""

import os
import stat
import subprocess

import pytest

import scopefs
from tests.agent import Agent
from tests.programs import require_program


@pytest.fixture(autouse=True)
def umask(request):
    before = os.umask(getattr(request, "param", 0o022))
    yield
    os.umask(before)


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def put(folder, **modes):
    folder.mkdir(exist_ok=True)
    for name, mode in modes.items():
        (folder / name).write_text(name)
        (folder / name).chmod(mode)


@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o700), (0o002, 0o770)], indirect=["umask"])
def test_only_those_who_write_the_history_can_look_into_it(tmp_path, mode):
    with scopefs.open_store(tmp_path, history=True) as store:
        store.scope("acme").write("a.md", "x")
        store.scope("acme").private("notes").write("a.md", "x")
    books = tmp_path / ".scopefs/books"
    assert [mode_of(books / "acme" / name) for name in ("history", "private")] == [mode, mode]
    assert mode_of(books / "@") & mode_of(books / "@/store") & stat.S_IROTH


@pytest.mark.parametrize("umask", [0o002], indirect=True)
def test_a_group_can_read_the_copies_of_just_the_files_that_it_could_read(folder, tmp_path):
    put(tmp_path, secret=0o600, shared=0o660)
    put(tmp_path / "closed", enclosed=0o664)
    (tmp_path / "closed").chmod(0o700)
    folder.write_many(dict.fromkeys(["secret", "shared", "closed/enclosed"], "new"))
    copies = {copy.read_text(): mode_of(copy) for copy in tmp_path.rglob("*.bytes")}
    assert copies == {"secret": 0o600, "shared": 0o640, "enclosed": 0o600}


@pytest.mark.parametrize("way", ["restore", "undo", "restore_version"])
def test_files_come_back_with_their_modes(folder, tmp_path, way):
    modes = {"script": 0o755, "secret": 0o600, "moved": 0o644, "overwritten": 0o600}
    put(tmp_path, **modes)
    mark, agent = folder.checkpoint(), Agent(folder, turn="t")
    agent.ok("delete_file", path="script")
    agent.ok("delete_file", path="secret")
    agent.ok("write_file", path="secret", content="a namesake")
    agent.ok("move_file", source="moved", destination="overwritten", overwrite=True)
    if way == "restore_version":
        for name in modes:
            folder.restore_version(name, folder.history(name)[0])
    else:
        getattr(folder, way)(mark if way == "restore" else "t")
    assert {name: mode_of(tmp_path / name) for name in modes} == modes


def test_undoing_an_edit_leaves_a_later_chmod_alone(folder, tmp_path):
    put(tmp_path, notes=0o644)
    Agent(folder, turn="t").ok("write_file", path="notes", content="more", append=True)
    (tmp_path / "notes").chmod(0o600)
    folder.undo("t")
    assert (folder.read("notes"), mode_of(tmp_path / "notes")) == (b"notes", 0o600)


def test_git_sees_nothing_of_the_history(folder, tmp_path):
    require_program("git")
    folder.write("a.md", "one")
    folder.write("a.md", "two")
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=tmp_path) == b"?? a.md\n"
