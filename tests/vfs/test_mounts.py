import pytest

import scopefs
from tests.agent import Agent, contents_of


@pytest.fixture
def manual():
    files = scopefs.open_store().scope("vendor")
    files.write_many({"guide.md": "walrus care", "key.pem": "walrus", "_draft.md": "walrus"})
    return files.restrict(read_only=True, allowed_extensions=["md"])


@pytest.fixture
def agent(store, manual):
    store.scope("acme").write_many(
        {"a.md": "walrus", "docs/covered.md": "walrus", "z.md": "walrus"}
    )
    return Agent(store.scope("acme", hide_hidden_paths=True).mount("docs", manual))


def test_every_tool_finds_files_across_mounts_under_both_policies(agent):
    paths = ["a.md", "docs/guide.md", "z.md"]
    assert agent.listed() == paths
    assert agent.ok("glob", pattern="**/*.*").content["paths"] == paths
    found = agent.ok("grep", pattern="walrus", output_mode="files_with_matches")
    assert found.content["matches"] == paths
    assert sorted(agent.ok("search", query="walrus").content["paths"]) == paths
    assert agent.ok("read_file", path="docs/guide.md").text == "1\twalrus care"
    for excluded in ("docs/key.pem", "docs/_draft.md"):
        agent.fails("not_allowed", "read_file", path=excluded)


def test_a_read_only_mount_cannot_be_changed_and_the_model_is_told(agent):
    agent.fails("read_only", "write_file", path="docs/new.md", content="")
    agent.fails("read_only", "delete_file", path="docs", recursive=True)
    agent.fails("read_only", "move_file", source="a.md", destination="docs/a.md")
    agent.fails("read_only", "move_file", source="docs/guide.md", destination="guide.md")
    agent.ok("write_file", path="b.md", content="")
    assert "Read-only: docs/" in agent.tools["write_file"].description


def test_a_writable_mount_is_written_in_its_own_store_and_moves_do_not_cross(scope):
    shared = scopefs.open_store().scope("team")
    agent = Agent(scope.mount("all/shared", shared))
    agent.ok("write_file", path="all/shared/a", content="x")
    agent.ok("move_file", source="all/shared/a", destination="all/shared/b")
    agent.fails("not_allowed", "move_file", source="all/shared/b", destination="b")
    agent.fails("not_allowed", "delete_file", path="all", recursive=True)
    agent.fails("path_conflict", "write_file", path="all", content="")
    assert (contents_of(shared), contents_of(scope)) == ({"b": b"x"}, {})


def test_a_read_only_scope_stays_so_whatever_is_mounted_in_it(scope):
    mounted = scope.restrict(read_only=True).mount("other", scopefs.open_store().scope("team"))
    with pytest.raises(scopefs.ReadOnly):
        mounted.write("other/a", "")


def test_a_folder_can_be_made_read_only_by_mounting_it_over_itself(scope):
    scope.write("uploads/a", "x")
    agent = Agent(scope.mount("uploads", scope.subtree("uploads").restrict(read_only=True)))
    agent.fails("read_only", "delete_file", path="uploads/a")
    assert agent.listed() == ["uploads/a"]


def test_a_shared_mount_is_fetched_once_for_all_tenants(manual, monkeypatch):
    volume, fetched = type(manual.tree.home.volume), []
    read_many = volume.read_many
    monkeypatch.setattr(
        volume, "read_many", lambda self, files: fetched.extend(files) or read_many(self, files)
    )
    store = scopefs.open_store()
    for tenant in range(3):
        files = store.scope(tenant, hide_hidden_paths=True).mount("docs", manual)
        assert len(files.grep("walrus")) == len(files.search("walrus")) == 1
    assert [file.path for file in fetched] == ["guide.md"]
