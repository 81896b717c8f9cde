"""Stores that earlier releases wrote open whole. A failure here is never mended in the fixtures.

Unpacking the directory gives every file a new version, as restoring a backup does.
"""

import json
import shutil
import subprocess
from dataclasses import astuple
from pathlib import Path

import pytest

import scopefs
from scopefs.vfs.settings import FORMAT
from tests.agent import contents_of
from tests.fixtures.make_stores import TENANTS
from tests.programs import require_program

FIXTURES = Path(__file__).with_name("fixtures")


@pytest.fixture(params=range(1, FORMAT + 1), ids="format-{}".format)
def fixtures(request):
    return FIXTURES / f"format-{request.param}"


@pytest.fixture(params=["sqlite", "directory"])
def kind(request):
    return request.param


@pytest.fixture
def store(fixtures, kind, tmp_path):
    if kind == "sqlite":
        location = f"sqlite:///{shutil.copy(fixtures / 'store.db', tmp_path)}"
    else:
        require_program("tar")
        location = tmp_path
        unpack = ["tar", "--xattrs", "-xzf", fixtures / "store.tar.gz", "-C", tmp_path]
        subprocess.run(unpack, check=True)
    with scopefs.open_store(location) as opened:
        yield opened


def files_on(day, tenant, others):
    plan = f"{tenant}: {day}\r\n".encode()
    unchanged = {"before history.md": b"never changed", "café.dat": b"\0\xff"}
    return {"notes/plan.md": plan, **unchanged, **others}


def test_every_tenant_has_its_files_and_their_past(store):
    assert store.tenants() == sorted(TENANTS)
    for tenant in TENANTS:
        files = store.scope(tenant)
        assert contents_of(files) == files_on("Friday", tenant, {"archive/new name.md": b"moved"})
        assert files.stat("café.dat").content_type == "application/x-custom"
        assert files.private("notes").read("a.md") == b"private"
        assert [
            (files.read_version("notes/plan.md", old).decode(), old.session_id, old.turn_id)
            for old in files.history("notes/plan.md")
        ] == [(f"{tenant}: Tuesday\r\n", "chat", "1"), (f"{tenant}: Monday\r\n", None, None)]


def test_a_turn_can_be_undone(store):
    for tenant in TENANTS:
        store.scope(tenant).undo("1", session_id="chat")
        brought_back = {"old name.md": b"moved", "gone.md": b"deleted"}
        assert contents_of(store.scope(tenant)) == files_on("Tuesday", tenant, brought_back)


def test_a_checkpoint_takes_back_both_old_and_new_changes(store, fixtures, kind):
    for tenant, mark in json.loads((fixtures / "marks.json").read_text())[kind].items():
        files = store.scope(tenant)
        files.write("café.dat", "new", content_type="text/plain")
        assert len(files.restore(mark)) == 5
        brought_back = {"old name.md": b"moved", "gone.md": b"deleted"}
        assert contents_of(files) == files_on("Monday", tenant, brought_back)
        assert files.stat("café.dat").content_type == "application/x-custom"


def test_quotas_still_bind(store):
    for tenant, most_files in zip(TENANTS, (5, None), strict=True):
        size = sum(map(len, contents_of(store.scope(tenant)).values()))
        assert astuple(store.usage(tenant)) == (size, 4, 1000, most_files)
        with pytest.raises(scopefs.QuotaExceeded):
            store.scope(tenant).write("large.md", "x" * (1001 - size))
