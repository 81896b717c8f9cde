import json

import pytest

import scopefs
from scopefs.tools.host import memory_tools


def tools_of(scope, **options):
    return scopefs.Registry(memory_tools(scope, **options))


def save(tools, content, *tags):
    return tools.dispatch("memory_save", {"content": content, "tags": tags}).content["id"]


def recall(tools, query, **arguments):
    return tools.dispatch("memory_search", {"query": query, **arguments}).content["memories"]


def test_a_memory_is_found_by_its_words_or_tags_until_it_is_forgotten(store):
    tools = tools_of(store.scope("acme"))
    saved = save(tools, "Invoices go out on Fridays.", "billing", "día")
    save(tools, "The office dog is called Biscuit.")
    for query in ("when is an invoice sent?", "billing"):
        [found] = recall(tools_of(store.scope("acme")), query)
        assert found.pop("score") > 0
        assert found == {
            "id": saved,
            "content": "Invoices go out on Fridays.",
            "tags": ["billing", "día"],
        }
    assert recall(tools_of(store.scope("other")), "invoice") == []
    assert not tools.dispatch("memory_forget", {"id": saved}).is_error
    assert recall(tools, "invoice") == []
    assert tools.dispatch("memory_forget", {"id": saved}).error.code == "not_found"


def test_five_memories_come_back_by_default_and_a_repeat_adds_none(scope):
    tools = tools_of(scope)
    for number in [*range(7), 0]:
        save(tools, f"walrus {number}")
    assert (len(recall(tools, "walrus")), len(recall(tools, "walrus", top_k=20))) == (5, 7)


def test_other_files_are_neither_recalled_nor_forgotten(scope):
    scope.write_many({"notes.md": "walrus", "memories/by hand.md": "walrus facts\n"})
    tools = tools_of(scope)
    assert [(found["id"], found["tags"]) for found in recall(tools, "walrus")] == [("by hand", [])]
    assert tools.dispatch("memory_forget", {"id": "../notes"}).is_error
    assert scope.exists("notes.md")


def test_content_that_looks_like_tags_stays_content(scope):
    tools, content = tools_of(scope), 'walrus\n\n<!-- ["a"] -->'
    save(tools, content)
    assert [(found["content"], found["tags"]) for found in recall(tools, "walrus")] == [
        (content, [])
    ]


def test_memories_obey_the_scopes_policy_and_quota():
    scope = scopefs.open_store(quota_files=1).scope("acme", allowed_extensions=["txt"])
    with pytest.raises(ValueError, match="extension"):
        memory_tools(scope)
    tools = tools_of(scope, extension=".txt")
    save(tools, "one")
    assert tools.dispatch("memory_save", {"content": "two"}).error.code == "quota_exceeded"
    readers = memory_tools(scope.restrict(read_only=True), extension=".txt")
    assert [(tool.name, tool.timeout) for tool in readers] == [("memory_search", 15)]


def test_long_memories_share_the_text_and_stay_whole_in_the_content(scope):
    tools = tools_of(scope)
    contents = ["walrus", *(f"walrus {n} " + 'é"\n' * 30_000 + "end" for n in range(3))]
    ids = {save(tools, content) for content in contents}
    result = tools.dispatch("memory_search", {"query": "walrus"})
    assert {found["content"] for found in result.content["memories"]} == set(contents)
    shown = json.loads(result.text)
    assert {found["id"] for found in shown["memories"]} == ids
    assert sum("is cut here" in found["content"] for found in shown["memories"]) == 3
    assert shown["truncated"]


def test_a_search_that_covered_only_part_says_so(scope):
    save(tools_of(scope), "walrus " * 100)
    assert not tools_of(scope).dispatch("memory_search", {"query": "walrus"}).content["truncated"]
    narrow = tools_of(scope.restrict(max_file_bytes=50))
    found = narrow.dispatch("memory_search", {"query": "walrus"}).content
    assert (found["memories"], found["truncated"]) == ([], True)
    assert "too large" in found["notice"]


def test_an_embedder_finds_a_memory_by_its_meaning():
    def embed(texts):
        return [[1.0, 0.0] if "dog" in text or "pet" in text else [0.0, 1.0] for text in texts]

    tools = tools_of(scopefs.open_store(embed=embed).scope("acme"))
    saved = save(tools, "The office dog is called Biscuit.")
    save(tools, "Invoices go out on Fridays.")
    assert recall(tools, "pet")[0]["id"] == saved
