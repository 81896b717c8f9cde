import json
import subprocess
import sys
import time

import scopefs
from scopefs.backends.memory import MemoryBackend
from scopefs.vfs.call import check_call


def tools_of(scope):
    return scopefs.Registry(scopefs.file_tools(scope))


def search(scope, query, **arguments):
    return tools_of(scope).dispatch("search", {"query": query, **arguments})


def definition(scope):
    return tools_of(scope).definitions(["search"])[0]


def test_hits_are_shown_as_path_line_and_snippet(scope):
    scope.write_many({"a.md": "# Money\n\nRefunds take 14 days.", "b.md": "Parcels go daily."})
    result = search(scope, "How long does a refund take?")
    assert result.text == "a.md:3: Refunds take 14 days."
    assert result.content["hits"][0].pop("score") > 0
    assert result.content == {
        "paths": ["a.md"],
        "hits": [{"path": "a.md", "line": 3, "snippet": "Refunds take 14 days."}],
        "skipped": [],
        "truncated": False,
    }
    assert result.details == {"highlights": ["Refunds", "take"]}


def test_ten_hits_come_by_default_and_a_hundred_at_most(scope):
    scope.write_many({f"{n}.md": "walrus" for n in range(120)})
    assert len(search(scope, "walrus").content["paths"]) == 10
    assert not search(scope, "walrus", limit=100).content["truncated"]
    most = search(scope, "walrus", limit=10**30)
    assert (len(most.content["paths"]), most.content["truncated"]) == (100, True)
    assert "These are the best 100" in most.text


def test_wide_hits_are_cut_to_a_page(scope):
    scope.write_many({f"{n}.md": "退款政策" * 99 for n in range(100)})
    result = search(scope, "退款", limit=100)
    assert result.content["truncated"]
    assert len(json.dumps(result.text)) < 41 << 10


def test_no_hits_is_no_error_and_says_what_to_try(scope):
    result = search(scope, '"a walrus"', path_glob="*.md")
    assert (result.is_error, result.content["paths"]) == (False, [])
    assert result.text == "No files match. Try other words, or no quotes, or no path_glob."


def test_files_that_were_left_out_are_named(scope):
    scope.write_many({f"{n:02}.log": "walrus walrus" for n in range(30)})
    result = search(scope.restrict(max_file_bytes=9), "walrus")
    assert result.content["truncated"]
    assert "Left out 30 files, too large or unreadable: 00.log, 01.log" in result.text
    assert "29.log" not in result.text


def test_a_failed_embedder_is_reported_without_its_words():
    def embed(texts):
        raise ConnectionError("https://key@embedder.internal")

    scope = scopefs.open_store(embed=embed).scope("acme")
    scope.write("a.md", "walrus")
    result = search(scope, "walrus")
    assert (result.content["paths"], result.content["truncated"]) == (["a.md"], True)
    assert "by words alone" in result.text
    assert "internal" not in result.text


def test_the_description_gives_the_syntax_of_whoever_searches(scope):
    def searcher(tenant, query, limit):
        return []

    searcher.syntax = "Use AND, OR and NEAR."
    hosted = scopefs.open_store(searcher=searcher).scope("acme")
    assert "quoted phrase" in definition(scope)["description"]
    assert definition(hosted)["description"].endswith("snippet. Use AND, OR and NEAR.")
    assert "In docs/: Use AND" in definition(scope.mount("docs", hosted))["description"]


def test_the_definition_is_short(scope):
    assert len(json.dumps(definition(scope))) < 600


def test_numpy_is_not_imported_until_a_search_needs_it():
    program = "import scopefs, sys; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


class StallingBackend(MemoryBackend):
    """Never gives the bytes of b.md."""

    def files(self, tenant):
        volume = super().files(tenant)
        read_many = volume.read_many

        def stalling(files):
            for file in files:
                while file.path == "b.md":
                    check_call()
                    time.sleep(0.01)
                yield from read_many([file])

        volume.read_many = stalling
        return volume


def test_the_tool_answers_with_what_it_has_before_its_time_is_up():
    scope = scopefs.open_store(StallingBackend()).scope("acme")
    scope.write("a.md", "walrus")
    scope.warm()
    scope.write("b.md", "walrus")
    context = scopefs.ToolContext(deadline=time.monotonic() + 2)
    result = tools_of(scope).dispatch("search", {"query": "walrus"}, context)
    assert (result.content["paths"], result.content["truncated"]) == (["a.md"], True)
    assert "covers only 1 of 2 files. Search again" in result.text
