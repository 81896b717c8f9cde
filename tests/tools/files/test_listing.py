import json
from datetime import UTC, datetime, timedelta

from tests.agent import Agent


def test_files_are_listed_by_code_point_with_size_and_time(agent):
    agent.scope.write_many(dict.fromkeys(["b", "B2", "é", "a/z", "a-z", "😀", "\uff21"], "abc"))
    files = agent.ok("list_files").content["files"]
    assert [file["path"] for file in files] == ["B2", "a-z", "a/z", "b", "é", "\uff21", "😀"]
    assert files[0]["size"] == 3
    updated = datetime.fromisoformat(files[0]["updated_at"])
    assert updated.utcoffset() == timedelta(0)
    assert abs(updated - datetime.now(UTC)) < timedelta(minutes=5)


def test_deeper_files_show_only_as_their_folder(agent):
    agent.scope.write_many({"a": "", "d/b": "12", "d/e/c": "", "d/e/f/g": ""})
    result = agent.ok("list_files", path="d", max_depth=1)
    assert result.text == "d/b\t2\nd/e/"
    assert result.content["directories"] == ["d/e/"]


def test_an_empty_scope_is_listed_but_an_empty_folder_is_not_found(agent):
    assert agent.ok("list_files").content == {"files": [], "directories": [], "truncated": False}
    agent.fails("not_found", "list_files", path="d")
    agent.scope.write("a.md", "")
    agent.fails("path_conflict", "list_files", path="a.md")


def test_pages_give_every_entry_once_within_both_limits(scope):
    paths = sorted(f"{number:04}{'/é' * 20 * (number % 2)}" for number in range(2500))
    scope.write_many(dict.fromkeys(paths, ""))
    agent = Agent(scope)
    assert agent.listed() == paths
    pages = agent.pages("list_files", max_depth=1)
    assert [page["truncated"] for page in pages] == [True] * (len(pages) - 1) + [False]
    assert all(len(json.dumps(page["files"])) <= 40 << 10 for page in pages)
    folders = [folder for page in pages for folder in page["directories"]]
    assert folders == [f"{number:04}/" for number in range(1, 2500, 2)]


def test_a_cursor_goes_on_from_its_place_whatever_has_changed(scope):
    scope.write_many({f"{number:04}": "" for number in range(1200)})
    agent = Agent(scope)
    first = agent.ok("list_files")
    cursor, last = first.content["cursor"], first.content["files"][-1]["path"]
    assert cursor in first.text
    scope.delete(last)
    following = agent.ok("list_files", cursor=cursor).content["files"]
    assert following[0]["path"] == f"{int(last) + 1:04}"
    agent.fails("invalid_arguments", "list_files", cursor=cursor[1:])
