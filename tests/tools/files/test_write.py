import pytest

import scopefs
from tests.agent import Agent


def test_a_new_file_holds_exactly_the_utf8_of_its_content(agent):
    content = "\ufeffé\r\nno final newline"
    result = agent.ok("write_file", path="a/b.txt", content=content)
    assert result.content == {"path": "a/b.txt", "size": len(content.encode()), "created": True}
    assert agent.scope.read("a/b.txt") == content.encode()


@pytest.mark.parametrize(
    ("path", "given", "stored"),
    [("a.json", None, "application/json"), ("a.zzz", None, "text/markdown"), ("a", "x/y", "x/y")],
)
def test_the_content_type_comes_from_the_extension_unless_given(agent, path, given, stored):
    agent.ok("write_file", path=path, content="", content_type=given)
    assert agent.ok("read_file", path=path).content["content_type"] == stored


def test_a_replacement_says_how_much_it_replaced(agent):
    agent.scope.write("a", "12345")
    result = agent.ok("write_file", path="a", content="1")
    assert result.text == "Replaced the 5 bytes of a with 1 byte."
    assert not result.content["created"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (None, "é\n".encode()),
        (b"a\r\n", "a\r\né\r\n".encode()),
        (b"a\r", "a\ré\r".encode()),
        (b"no ending", "no endingé\n".encode()),
        ("déjà vu\r\n".encode("cp1252"), "déjà vu\r\né\r\n".encode("cp1252")),
        ("a\r\n".encode("utf-16"), "a\r\né\r\n".encode("utf-16")),
    ],
)
def test_appended_text_follows_the_file(agent, before, after):
    if before:
        agent.scope.write("a", before)
    agent.ok("write_file", path="a", content="é\n", append=True)
    assert agent.scope.read("a") == after


def test_text_is_not_appended_to_a_binary_file(agent):
    agent.scope.write("a", b"\0")
    agent.fails("not_text", "write_file", path="a", content="x", append=True)


def test_a_name_is_a_file_or_a_folder(agent):
    agent.scope.write("d/a", "")
    agent.fails("path_conflict", "write_file", path="d", content="")
    agent.fails("path_conflict", "write_file", path="d/a/b/c", content="")


class TestReplacingWhatWasNotSeen:
    @pytest.mark.parametrize("first", [("read_file", {}), ("write_file", {"content": "v1"})])
    def test_someone_elses_change_is_kept_until_it_is_read(self, agent, first):
        agent.scope.write("a", "v1")
        agent.ok(first[0], path="a", **first[1])
        agent.scope.write("a", "v2")
        assert "Read it again" in agent.fails("conflict", "write_file", path="a", content="mine")
        agent.ok("read_file", path="a")
        agent.ok("write_file", path="a", content="mine")

    def test_the_same_bytes_written_again_are_no_change(self, agent):
        agent.ok("write_file", path="a", content="v1")
        agent.scope.write("a", "v1")
        agent.ok("write_file", path="a", content="v2")

    def test_the_models_own_changes_are_not_someone_elses(self, agent):
        agent.ok("write_file", path="a", content="v1")
        agent.ok("edit_file", path="a", old_string="1", new_string="2")
        agent.ok("write_file", path="a", content="!", append=True)
        agent.ok("write_file", path="b", content="other")
        agent.ok("move_file", source="a", destination="b", overwrite=True)
        agent.ok("write_file", path="b", content="v3")

    def test_an_edit_or_move_does_not_excuse_an_unseen_change(self, agent):
        agent.ok("write_file", path="a", content="v1")
        agent.scope.append("a", " and theirs")
        agent.ok("edit_file", path="a", old_string="1", new_string="2")
        agent.ok("move_file", source="a", destination="b")
        agent.fails("conflict", "write_file", path="b", content="v3")

    def test_pages_add_up_to_the_whole(self, agent):
        agent.scope.write("a", "1\n2\n3\n")
        for offset in (3, 1):
            agent.ok("read_file", path="a", offset=offset, limit=1)
            assert "only part" in agent.fails("conflict", "write_file", path="a", content="")
        agent.ok("read_file", path="a", offset=2, limit=1)
        agent.ok("write_file", path="a", content="")

    def test_a_page_that_the_registry_cuts_was_not_seen(self, agent):
        agent.tools = scopefs.Registry(scopefs.file_tools(agent.scope), max_result_bytes=400)
        agent.scope.write("a", "line\n" * 60)
        assert agent.ok("read_file", path="a").truncated
        assert "only part" in agent.fails("conflict", "write_file", path="a", content="")
        for offset in (1, 31):
            assert not agent.ok("read_file", path="a", offset=offset, limit=30).truncated
        agent.ok("write_file", path="a", content="")

    def test_a_second_look_at_part_forgets_nothing(self, agent):
        agent.ok("write_file", path="a", content="1\n2\n")
        agent.ok("read_file", path="a", limit=1)
        agent.ok("write_file", path="a", content="")

    def test_a_session_remembers_across_requests_and_only_its_own_reads(self, store):
        files = store.scope("acme")
        for tenant in ("acme", "other"):
            store.scope(tenant).write("d/a", "v1")
        Agent(files, session="s").ok("read_file", path="d/a")
        files.write("d/a", "v2")
        again = Agent(store.scope("acme").subtree("d"), session="s")
        again.fails("conflict", "write_file", path="a", content="")
        Agent(store.scope("other"), session="s").ok("write_file", path="d/a", content="")
        Agent(files, session="t").ok("write_file", path="d/a", content="")

    def test_without_a_session_each_tool_list_remembers_for_itself(self, agent):
        agent.ok("write_file", path="a", content="v1")
        Agent(agent.scope).ok("write_file", path="a", content="v2")
        agent.fails("conflict", "write_file", path="a", content="v3")
