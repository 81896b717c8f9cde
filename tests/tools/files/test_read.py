import json
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import scopefs
from scopefs.tools.files import hints
from scopefs.vfs import chunks, pages, reading
from tests.agent import Agent

CUT = re.compile(r"\[line (\d+) is cut here; read on with offset (\d+) and column (\d+)\]$")
NEXT = re.compile(r"Read on with offset (\d+)\.\]$")


def read_whole(agent, path, **arguments):
    """The file's lines, gathered by doing what each page's text says."""
    lines, position = {}, {}
    while True:
        result = agent.ok("read_file", path=path, **position, **arguments)
        content = result.content["content"]
        assert len(json.dumps(content)) <= pages.PAGE_BYTES
        cut = CUT.search(content)
        for row in CUT.sub("", content).split("\n") if content else ():
            number, _, text = row.partition("\t")
            lines[int(number)] = lines.get(int(number), "") + text
        if not result.content["truncated"]:
            assert list(lines) == list(range(1, result.content["total_lines"] + 1))
            return list(lines.values())
        position = {"offset": cut[2], "column": cut[3]} if cut else {}
        position = position or {"offset": NEXT.search(result.text)[1]}


def test_a_file_is_shown_as_numbered_lines(agent):
    agent.scope.write("notes/a.csv", "one\ntwo\n")
    result = agent.ok("read_file", path="/notes//./a.csv")
    assert result.text == "1\tone\n2\ttwo"
    assert result.content == {
        "path": "notes/a.csv",
        "content": "1\tone\n2\ttwo",
        "content_type": "text/csv",
        "size": 8,
        "offset": 1,
        "total_lines": 2,
        "truncated": False,
    }


def test_a_page_stops_at_the_limit_and_says_how_to_go_on(agent):
    agent.scope.write("a", "x\n" * 2500)
    result = agent.ok("read_file", path="a", offset=3, limit=2)
    assert result.text == "3\tx\n4\tx\n[Shown to line 4 of 2500. Read on with offset 5.]"
    assert result.content["truncated"]
    for limit in ({}, {"limit": 10**9}):
        assert agent.ok("read_file", path="a", **limit).content["content"].endswith("\n2000\tx")


def test_an_offset_or_column_past_the_end_gives_the_real_length(agent):
    agent.scope.write("a", "héllo\nb\n")
    for offset in (3, 10**30):
        assert "2 lines" in agent.fails("invalid_arguments", "read_file", path="a", offset=offset)
    assert "6 bytes" in agent.fails("invalid_arguments", "read_file", path="a", column=9)
    agent.fails("invalid_arguments", "read_file", path="a", offset=-1)
    agent.fails("invalid_arguments", "read_file", path="a", limit=0)


def test_an_empty_file_is_no_error(agent):
    agent.scope.write("a", "")
    result = agent.ok("read_file", path="a")
    assert (result.content["content"], result.content["total_lines"]) == ("", 0)
    assert "empty" in result.text


def test_a_binary_file_and_a_folder_are_refused(agent):
    agent.scope.write("d/a.bin", b"a\0b")
    agent.fails("not_text", "read_file", path="d/a.bin")
    agent.fails("path_conflict", "read_file", path="d")


@pytest.mark.parametrize("asked", ["readme.md", "docs/README.md", "docs/redme.md"])
def test_a_missing_file_gets_a_suggestion(agent, asked):
    agent.scope.write("docs/readme.md", "")
    assert "Did you mean docs/readme.md?" in agent.fails("not_found", "read_file", path=asked)


def test_a_suggestion_comes_from_anywhere_in_a_large_tenant(scope):
    scope.write_many({f"a/{number}": "" for number in range(20_001)} | {"z/readme.md": ""})
    scope.list()
    for asked in ("readme.md", "z/redme.md"):
        assert "Did you mean z/readme.md?" in Agent(scope).call("read_file", path=asked).text


def test_a_missing_file_is_reported_without_waiting_for_a_slow_listing(tmp_path, monkeypatch):
    monkeypatch.setattr(hints, "HINT_SECONDS", 0)
    (tmp_path / "readme.md").touch()
    files = scopefs.open_folder(tmp_path)
    result = Agent(files).call("read_file", path="redme.md")
    assert result.text == "redme.md does not exist. List the files to find it."


@pytest.mark.parametrize(
    ("data", "lines"),
    [
        (b"a\r\nb\nc", ["a", "b", "c"]),
        (b"a\rb\r", ["a", "b"]),
        (b"\n\n", ["", ""]),
        ("a\x0cb\u2028c\x85d\n".encode(), ["a\x0cb\u2028c\x85d"]),
        (b"\xef\xbb\xbfa\n", ["a"]),
        (b"\xfe\xff" + "é\r\n😀".encode("utf-16-be"), ["é", "😀"]),
    ],
)
def test_lines_end_only_at_line_endings(scope, data, lines):
    scope.write("a", data)
    assert read_whole(Agent(scope), "a") == lines


@pytest.mark.parametrize(
    ("text", "codec", "name"),
    [
        ("Prix du café: £3, très bon marché", "cp1252", "windows-1252"),
        ("請求書の支払い期限は月末です。", "cp932", "Shift_JIS"),
        ("Срок оплаты счёта истекает в пятницу", "cp1251", "windows-1251"),
        ("发票的付款期限是月底，请按时支付。", "gbk", "gb18030"),
    ],
)
def test_a_guessed_encoding_is_named(scope, text, codec, name):
    scope.write("a", text.encode(codec))
    result = Agent(scope).ok("read_file", path="a")
    assert result.content["content"] == f"1\t{text}"
    assert name in result.text


def test_a_stated_legacy_encoding_is_no_guess(scope):
    scope.write_many({"old": "Łódź".encode("iso8859-2"), "new": "Łódź"})
    agent = Agent(scope.restrict(legacy_encoding="iso8859-2"))
    assert [agent.ok("read_file", path=path).text for path in ("old", "new")] == ["1\tŁódź"] * 2


def test_a_huge_line_can_be_read_to_its_end(scope):
    line = 'é"😀' * 40_000
    scope.write("a", f"short\n{line}\nlast")
    assert read_whole(Agent(scope), "a") == ["short", line, "last"]


@settings(max_examples=150)
@given(
    lines=st.lists(st.text('ab\t"é😀\x0c', max_size=80), max_size=12),
    ending=st.sampled_from(["\n", "\r\n"]),
    codec=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    limit=st.integers(1, 5),
    chunk=st.integers(12, 200),
)
def test_pages_join_up_to_the_whole(scope, monkeypatch, lines, ending, codec, limit, chunk):
    monkeypatch.setattr(pages, "PAGE_BYTES", 200)
    monkeypatch.setattr(chunks, "CHUNK_BYTES", chunk)
    monkeypatch.setattr(reading, "CHUNK_BYTES", chunk)
    scope.write("a", "".join(line + ending for line in lines).encode(codec))
    assert read_whole(Agent(scope), "a", limit=limit) == lines


def test_a_bom_in_the_middle_is_text_wherever_it_falls():
    scope = scopefs.open_store().scope("acme", max_file_bytes=4 << 20)
    scope.write("a", "x" * (chunks.CHUNK_BYTES - 1) + "\n" + "\ufeffid\n" * 200_000)
    assert scope.read_page("a", offset=2, limit=1).content == "2\t\ufeffid"
    assert scope.read_page("a").total_lines == 200_001


def test_the_next_page_of_a_large_file_is_not_found_from_the_start(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "COUNTED_BYTES", 1 << 20)
    (tmp_path / "a.log").write_bytes((b"x" * 99 + b"\n") * 100_000)
    agent = Agent(scopefs.open_folder(tmp_path))
    assert agent.ok("read_file", path="a.log").content["total_lines"] is None
    agent.ok("read_file", path="a.log", offset=90_000, limit=10)
    volume, starts = type(agent.scope.tree.home.volume), []
    read = volume.read
    monkeypatch.setattr(volume, "read", lambda *given: starts.append(given[2]) or read(*given))
    assert agent.ok("read_file", path="a.log", offset=90_010, limit=1).text.startswith("90010\t")
    assert len(starts) <= 2


PAGE_THROUGH = """
import re, sys, scopefs
tools = scopefs.Registry(scopefs.file_tools(scopefs.open_folder(sys.argv[1])))
for offset in range(1, 2**23, 2**19):
    page = tools.dispatch("read_file", {"path": "a.log", "offset": offset})
    assert page.text.startswith(f"{offset}\\t"), page.text
assert tools.dispatch("read_file", {"path": "a.log", "offset": 2**23}).content["total_lines"]
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_gibibyte_is_paged_through_in_under_100_megabytes(tmp_path):
    with (tmp_path / "a.log").open("wb") as log:
        for _ in range(1024):
            log.write((b"x" * 127 + b"\n") * 8192)
    try:
        peak_kib = subprocess.check_output([sys.executable, "-c", PAGE_THROUGH, tmp_path])
    finally:
        (tmp_path / "a.log").unlink()
    assert int(peak_kib) * 1024 < 100_000_000
