import json
import time
import tracemalloc
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import scopefs
from scopefs.tools.files import grep
from scopefs.vfs import chunks
from scopefs.vfs.grep import allowance, walk
from tests.agent import Agent
from tests.fetches import watched_store

NAMES = "files_with_matches"


def agent_with(files, **options):
    return Agent(watched_store(files)[1].scope("acme", **options))


def matches(agent, pattern, **arguments):
    pages = agent.pages("grep", pattern=pattern, **arguments)
    return [entry for page in pages for entry in page["matches"]]


@pytest.fixture
def hurried(monkeypatch):
    """Time is short whenever grep looks."""
    monkeypatch.setattr(allowance, "WORKING_SHARE", 0)


def test_each_mode_on_every_backend(any_store):
    scope = any_store.scope("acme")
    scope.write_many({"b.md": "hit hit\nmiss\nhit", "a/z.md": "a hit\r\n", "c.md": "miss"})
    agent = Agent(scope)
    result = agent.ok("grep", pattern="hit")
    entries = ["a/z.md:1:a hit", "b.md:1:hit hit", "b.md:3:hit"]
    assert result.content == {"matches": entries, "skipped": [], "truncated": False}
    assert result.text == "\n".join(entries)
    assert matches(agent, "hit", output_mode=NAMES) == ["a/z.md", "b.md"]
    assert matches(agent, "hit", output_mode="count", context=2) == ["a/z.md:1", "b.md:2"]
    assert agent.ok("grep", pattern="absent").text == "No matches."


def test_context_lines_come_once():
    agent = agent_with({"a": "1\nhit\n3\nhit\n5\n6\n7\nhit"})
    expected = ["a-1-1", "a:2:hit", "a-3-3", "a:4:hit", "a-5-5", "a-7-7", "a:8:hit"]
    assert matches(agent, "hit", context=1) == expected


def test_details_let_a_host_highlight_the_hits():
    result = agent_with({"a": "F(x"}).ok("grep", pattern="f(", literal=True, case_insensitive=True)
    assert result.content["matches"] == ["a:1:F(x"]
    asked = {"pattern": "f(", "literal": True, "case_insensitive": True, "output_mode": "content"}
    assert result.details == {**asked, "places": [("a", 1)]}


@pytest.mark.parametrize(
    "arguments",
    [{"context": 6}, {"context": -1}, {"output_mode": "all"}, {"cursor": "x"}, {"pattern": "f("}],
)
def test_bad_arguments_are_refused(arguments):
    agent_with({"a": "x"}).fails("invalid_arguments", "grep", **{"pattern": "x", **arguments})


@pytest.mark.parametrize(
    ("path_glob", "paths"),
    [
        ("*.md", ["a.md", "docs/a.md", "docs/deep/b.md"]),
        ("a.md", ["a.md", "docs/a.md"]),
        ("/a.md", ["a.md"]),
        ("docs", ["docs/a.md", "docs/deep/b.md"]),
        ("docs/deep/", ["docs/deep/b.md"]),
        ("docs/*", ["docs/a.md"]),
        ("docs/a.md", ["docs/a.md"]),
        ("app/[id]/x.ts", ["app/[id]/x.ts", "app/i/x.ts"]),
        ("missing/a.md", []),
    ],
)
def test_path_glob_picks_the_files(path_glob, paths):
    names = ["a.md", "docs/a.md", "docs/deep/b.md", "docs2/c.txt", "app/[id]/x.ts", "app/i/x.ts"]
    agent = agent_with(dict.fromkeys(names, "hit"))
    assert matches(agent, "hit", path_glob=path_glob, output_mode=NAMES) == paths


def test_an_excluded_file_is_never_fetched_or_named():
    backend, store = watched_store({"a.md": "hit", "secret.md": "hit", "secret.log": "hit" * 99})
    agent = Agent(store.scope("acme", deny=["secret.*"], max_file_bytes=100))
    for path_glob in (None, "secret.md", "/secret.log"):
        assert "secret" not in agent.ok("grep", pattern="hit", path_glob=path_glob).text
    assert backend.fetched == ["a.md"]


def test_a_gitignored_file_is_searched_only_by_name():
    agent = agent_with({".gitignore": "*.log", "a.log": "hit", "b": "hit"}, respect_gitignore=True)
    assert matches(agent, "hit") == ["b:1:hit"]
    assert matches(agent, "hit", path_glob="a.log") == ["a.log:1:hit"]


def test_mounts_come_in_path_order(monkeypatch):
    monkeypatch.setattr(grep, "PAGE_ENTRIES", 2)
    _, store = watched_store(dict.fromkeys(["a", "m.txt", "m/hidden", "m0", "z"], "hit"))
    other = store.scope("other")
    other.write_many({"x": "hit", "y/z": "hit"})
    agent = Agent(store.scope("acme", max_scan_bytes=1).mount("m", other))
    assert matches(agent, "hit", output_mode=NAMES) == ["a", "m.txt", "m/x", "m/y/z", "m0", "z"]
    assert matches(agent, "hit", path_glob="m/y") == ["m/y/z:1:hit"]


@pytest.mark.parametrize(("count", "sizes"), [(200, [200]), (201, [200, 1]), (450, [200, 200, 50])])
def test_there_is_a_cursor_exactly_when_more_remains(count, sizes):
    pages = agent_with({"a": "hit\n" * count, "b": "miss"}).pages("grep", pattern="hit")
    assert [len(page["matches"]) for page in pages] == sizes
    assert [page["truncated"] for page in pages] == [True] * (len(sizes) - 1) + [False]


def test_a_page_holds_40_kib_of_json():
    pages = agent_with({"a": f"{'語' * 400}\n" * 50}).pages("grep", pattern="語")
    assert all(len(json.dumps(page["matches"])) <= 40 << 10 for page in pages)
    assert [int(entry.split(":")[1]) for page in pages for entry in page["matches"]] == [
        *range(1, 51)
    ]


def test_a_full_page_stops_the_work():
    backend, store = watched_store({f"{number:04}": "hit" for number in range(2000)})
    result = Agent(store.scope("acme")).ok("grep", pattern="hit")
    assert result.content["cursor"] in result.text
    assert len(backend.fetched) == 201


@given(
    st.dictionaries(
        st.sampled_from(["a", "a.b", "b/c", "big"]),
        st.lists(st.sampled_from(["hit", "miss", "miss", ""]), max_size=20).map("\n".join),
    ),
    st.sampled_from([None, "big"]),
    st.integers(0, 3),
    st.integers(1, 4),
    st.sampled_from([0, 0.7]),
)
def test_pages_join_up_to_the_whole(monkeypatch, files, path_glob, context, page, working_share):
    monkeypatch.setattr(grep, "PAGE_ENTRIES", page)
    monkeypatch.setattr(allowance, "WORKING_SHARE", working_share)
    for module in (chunks, walk):
        monkeypatch.setattr(module, "CHUNK_BYTES", 16)
    options = {"max_file_bytes": 40, "max_scan_bytes": 30}
    whole = agent_with(files, **options).scope.grep("hit", path_glob, context=context)
    agent = agent_with(files, **options)
    pages = agent.pages("grep", pattern="hit", path_glob=path_glob, context=context)
    assert [entry for page in pages for entry in page["matches"]] == [
        ("-" if match.is_context else ":").join(map(str, match[:3])) for match in whole
    ]
    assert [path for page in pages for path in page["skipped"]] == whole.skipped


@pytest.mark.parametrize("pattern", ["NEEDLE", r"\bN\w+", "(?<= )NEEDLE", "NEE.*", "NEEDLE|é$"])
@pytest.mark.parametrize("before", [0, 300, 493, 494, 497, 9000])
@pytest.mark.parametrize("after", [0, 600])
def test_a_long_line_is_cut_with_its_first_match_in_view(pattern, before, after):
    line = f"{'é' * before} NEEDLE{'é' * after}"
    [entry] = matches(agent_with({"a": line}), pattern)
    shown = entry.removeprefix("a:1:")
    assert len(shown) == min(500, len(line))
    assert "NEEDLE" in shown
    assert shown.strip("…") in line


def test_binary_files_are_passed_over_and_large_ones_named():
    files = {"a.bin": b"\0hit", "big.log": "hit\n" * 50, "s.log": "hit"}
    agent = agent_with(files, max_file_bytes=100)
    result = agent.ok("grep", pattern="hit")
    assert result.content == {"matches": ["s.log:1:hit"], "skipped": ["big.log"], "truncated": True}
    assert "big.log" in result.text
    assert "path_glob" in result.text
    assert matches(agent, "hit", path_glob="big.log", output_mode="count") == ["big.log:50"]
    assert agent.ok("grep", pattern="hit", path_glob="b*.log").content["skipped"] == ["big.log"]


def test_a_match_too_long_to_see_in_a_huge_line_is_not_denied():
    agent = agent_with({"a": f"start end\nstart{'x' * (5 << 20)}end"}, max_file_bytes=100)
    result = agent.ok("grep", pattern="start.*end", path_glob="a")
    assert result.content == {"matches": ["a:1:start end"], "skipped": ["a"], "truncated": True}
    assert "without * or +" in result.text
    for sure in ("start.?end", "absent.*end", "x+end"):
        assert not agent.ok("grep", pattern=sure, path_glob="a").content["truncated"]


def test_many_skipped_files_come_in_pages_and_do_not_flood_the_text():
    paths = [f"{number:04}{'x' * 100}" for number in range(1000)]
    agent = agent_with(dict.fromkeys(paths, "hit"), max_file_bytes=1)
    assert [path for page in agent.pages("grep", pattern="h") for path in page["skipped"]] == paths
    assert len(agent.ok("grep", pattern="h").text) < 2000


def test_a_file_that_fails_to_load_is_named_and_tried_again():
    backend, store = watched_store({"a": "hit", "b": "hit", "c": "hit"})
    agent = Agent(store.scope("acme"))

    def fail_on_b(path):
        if path == "b":
            raise scopefs.StorageError("The disk failed.")

    backend.on_fetch = fail_on_b
    content = agent.ok("grep", pattern="hit", output_mode=NAMES).content
    assert content == {"matches": ["a", "c"], "skipped": ["b"], "truncated": True}
    backend.on_fetch = lambda path: None
    assert matches(agent, "hit", output_mode=NAMES) == ["a", "b", "c"]


def test_max_scan_bytes_bounds_what_is_fetched_and_cached_text_is_free():
    backend, store = watched_store({f"{number}": "x" * 99 + f"{number}" for number in range(10)})
    agent = Agent(store.scope("acme", max_scan_bytes=350))
    first = agent.ok("grep", pattern="9", output_mode=NAMES)
    assert first.content["matches"] == []
    assert "so far" in first.text
    assert backend.take_fetched() == ["0", "1", "2"]
    assert matches(agent, "9", output_mode=NAMES, path_glob=None) == ["9"]
    assert backend.take_fetched() == [*"3456789"]
    assert "cursor" not in agent.ok("grep", pattern="9").content


def test_the_host_is_bound_by_neither_pages_nor_max_scan_bytes():
    scope = agent_with({f"{number}": "hit\n" * 99 for number in range(9)}, max_scan_bytes=1).scope
    assert len(scope.grep("hit")) == 9 * 99


def test_when_time_is_short_each_page_still_gets_further(hurried):
    pages = agent_with({"a": "hit", "b": "miss", "c": "hit"}).pages("grep", pattern="hit")
    assert [page["matches"] for page in pages] == [[], ["a:1:hit"], [], ["c:1:hit"]]


def test_a_deadline_that_nears_gives_a_cursor(monkeypatch):
    backend, store = watched_store({"a": "hit", "b": "hit", "c": "hit"})
    clock = SimpleNamespace(monotonic=lambda: 4.0 * len(backend.fetched))
    monkeypatch.setattr(allowance, "time", clock)
    pages = Agent(store.scope("acme")).pages("grep", pattern="hit", output_mode=NAMES)
    assert [page["matches"] for page in pages] == [["a", "b"], ["c"]]


def test_runaway_backtracking_hands_over_what_was_found_and_then_times_out():
    agent = agent_with({"a": "aa", "b": "a" * 200 + "!"})

    def call(**arguments):
        agent.context = scopefs.ToolContext(deadline=time.monotonic() + 0.5)
        return agent.call("grep", pattern=r"^(a|aa)+\1(?!a|!)", **arguments)

    first = call().content
    assert first["matches"] == ["a:1:aa"]
    assert call(cursor=first["cursor"]).error.code == "timeout"


@pytest.mark.parametrize("ending", ["\n", " "], ids=["many lines", "one line"])
def test_a_named_file_of_any_size_is_searched_in_bounded_memory(tmp_path, ending):
    filler = f"{'x' * 99}{ending}" * 10_000
    with (tmp_path / "big.log").open("w") as file:
        file.writelines([filler] * 40 + ["the needle"] + [filler] * 2)
    agent = Agent(scopefs.open_folder(tmp_path))
    tracemalloc.start()
    try:
        [entry] = matches(agent, r"\bneedle", path_glob="big.log")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert entry.startswith("big.log:400001:the needle" if ending == "\n" else "big.log:1:…")
    assert "the needle" in entry
    assert peak < 20 << 20


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        ("café", "But a.md has this text with accents as separate marks, which \\p{M} matches."),
        ("5 km", "But a.md has this text with no-break spaces, which \\s matches."),
        ("thé vert", ""),
    ],
)
def test_a_miss_names_a_difference_that_cannot_be_seen(pattern, text):
    agent = agent_with({"a.md": "cafe\u0301 at 5\u00a0km"})
    result = agent.ok("grep", pattern=pattern, path_glob="*.md")
    assert (result.content["matches"], result.text) == ([], f"No matches. {text}".strip())
