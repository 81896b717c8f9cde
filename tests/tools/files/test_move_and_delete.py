import pytest

from tests.agent import Agent, contents_of


def test_a_file_moves_with_its_content_type(agent):
    agent.scope.write("a.md", b"\0", content_type="x/y")
    result = agent.ok("move_file", source="./a.md", destination="new//b.md")
    assert result.content == {"source": "a.md", "destination": "new/b.md"}
    assert contents_of(agent.scope) == {"new/b.md": b"\0"}
    assert agent.scope.stat("new/b.md").content_type == "x/y"


def test_a_move_replaces_only_with_overwrite(agent):
    agent.scope.write_many({"a": "A", "b": "B"})
    agent.fails("already_exists", "move_file", source="a", destination="b")
    agent.ok("move_file", source="a", destination="b", overwrite=True)
    assert contents_of(agent.scope) == {"b": b"A"}


@pytest.mark.parametrize(
    ("source", "destination", "code"),
    [
        ("d/a", "d/./a", "invalid_arguments"),
        ("d", "d/e", "invalid_arguments"),
        ("f", "d", "path_conflict"),
        ("d", "f", "path_conflict"),
        ("d/a", "f/a", "path_conflict"),
        ("missing", "g", "not_found"),
    ],
)
def test_a_move_that_makes_no_sense_is_refused(agent, source, destination, code):
    agent.scope.write_many({"d/a": "", "f": ""})
    agent.fails(code, "move_file", source=source, destination=destination, overwrite=True)


def test_a_folder_moves_with_its_visible_files(agent):
    agent.scope.write_many({"d/a": "A", "d/e/b": "B", "d/.hidden": "H", "d2/c": "C"})
    narrow = Agent(agent.scope.restrict(hide_hidden_paths=True))
    assert narrow.ok("move_file", source="d", destination="n").text == "Moved d/ (2 files) to n."
    assert list(contents_of(agent.scope)) == ["d/.hidden", "d2/c", "n/a", "n/e/b"]


def test_no_file_of_a_folder_moves_if_one_would_be_refused(agent):
    agent.scope.write_many({"d/a": "", "d/z": "12345", "taken/z": ""})
    agent.fails("already_exists", "move_file", source="d", destination="taken")
    denying = Agent(agent.scope.restrict(deny=["n/z"]))
    denying.fails("not_allowed", "move_file", source="d", destination="n")
    small = Agent(agent.scope.restrict(max_file_bytes=4))
    small.fails("too_large", "move_file", source="d", destination="n")


def test_a_file_is_deleted(agent):
    agent.scope.write_many({"[ab]": "", "a": ""})
    assert agent.ok("delete_file", path="/[ab]").content == {"path": "[ab]"}
    assert agent.listed() == ["a"]
    agent.fails("not_found", "delete_file", path="[ab]")


def test_a_folder_needs_recursive_and_keeps_its_excluded_files(agent):
    agent.scope.write_many({"d/a.md": "", "d/e/b.md": "", "d/k.pem": "", "d_/c.md": ""})
    narrow = Agent(agent.scope.restrict(allowed_extensions=["md"]))
    assert "recursive" in narrow.fails("path_conflict", "delete_file", path="d")
    assert narrow.ok("delete_file", path="d", recursive=True).text == "Deleted d/ (2 files)."
    assert agent.listed() == ["d/k.pem", "d_/c.md"]


@pytest.mark.parametrize("root", ["", "/", ".", "d/.."])
def test_the_root_cannot_be_deleted(agent, root):
    agent.scope.write("d/a", "")
    agent.fails("invalid_path", "delete_file", path=root, recursive=True)
