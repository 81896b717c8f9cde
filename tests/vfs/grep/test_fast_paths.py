"""Pieces, the index and chunks all give what asking about every line in turn gives."""

import re
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import scopefs
from scopefs.vfs import chunks
from scopefs.vfs.grep import Matcher, allowance, corpus, index, pieces, walk
from tests.agent import Agent

WORDS = ["cat", "CAT", "dog", "kiss", "\u212aiſs", "été", "ÉTÉ", "日本", "a_1", " ", " ", "-"]
ATOMS = [*WORDS, r"\w", r"\s", r"\W", ".", "[^c]", "[a-d]", r"\b", "^", "$"]

patterns = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: st.one_of(
        st.builds("{}{}".format, inner, inner),
        st.builds("(?:{}|{})".format, inner, inner),
        st.builds("(?:{}){}".format, inner, st.sampled_from(["?", "*", "+", "{2}"])),
        st.builds("{}{})".format, st.sampled_from(["(?i:", "(?=", "(?!"]), inner),
        st.sampled_from(["cats?", "do+g", "x*dog", "(?:cat|dog)", "(?i:kiss|dog|été)"]),
    ),
    max_leaves=5,
)
lines = st.lists(st.sampled_from(WORDS), max_size=5).map("".join)
texts = st.lists(lines, max_size=12).map("\n".join)
paths = st.sampled_from(["a", "b/a", "b/c", "b0", "c"])
files = st.dictionaries(paths, texts, min_size=1)
contexts = st.integers(0, 3)


def line_by_line(files, pattern, context):
    found = []
    for path, text in sorted(files.items()):
        lines = text.removesuffix("\n").split("\n") if text else []
        hits = [number for number, line in enumerate(lines, 1) if re.search(pattern, line)]
        found += [
            (path, number, line, number not in hits)
            for number, line in enumerate(lines, 1)
            if any(abs(number - hit) <= context for hit in hits)
        ]
    return found


def scope_with(files, **options):
    store = scopefs.open_store()
    store.scope("acme").write_many(files)
    return store.scope("acme", **options)


@pytest.fixture(autouse=True)
def tiny_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_LENGTH", 8)
    monkeypatch.setattr(pieces, "NARROWING", 2)
    monkeypatch.setattr(pieces, "STRIDE_LENGTH", 32)
    monkeypatch.setattr(index, "PIECE_LENGTH", 8)
    monkeypatch.setattr(index, "PIECES_AT_ONCE", 3)
    monkeypatch.setattr(index, "LONGEST_PIECE", 22)


@settings(max_examples=200)
@given(files, patterns, contexts)
def test_without_an_index(files, pattern, context):
    scope = scope_with(files)
    cold, cached = (scope.grep(pattern, context=context) for _ in range(2))
    assert cold == cached == line_by_line(files, pattern, context)


@settings(max_examples=200)
@given(texts, patterns)
def test_when_counting(text, pattern):
    result = Agent(scope_with({"a": text})).ok("grep", pattern=pattern, output_mode="count")
    count = len(line_by_line({"a": text}, pattern, 0))
    assert result.content["matches"] == ([f"a:{count}"] if count else [])


@settings(max_examples=200)
@given(files, st.lists(st.tuples(paths, st.none() | texts), max_size=3), patterns, contexts)
def test_with_an_index_and_changes_since(indexed, monkeypatch, files, changes, pattern, context):
    monkeypatch.setattr(corpus, "OUTDATED_SHARE", 100)
    scope = indexed(scope_with(files))
    grep = partial(scope.grep, pattern, context=context)
    assert grep() == line_by_line(files, pattern, context)
    for path, text in changes:
        if text is not None:
            scope.write(path, files.setdefault(path, "") + text)
            files[path] += text
        elif files.pop(path, None) is not None:
            scope.delete(path)
        expected = line_by_line(files, pattern, context)
        assert grep() == expected
        assert grep("b") == [found for found in expected if found[0].startswith("b/")]


@settings(max_examples=200)
@given(files, patterns, contexts, st.integers(1, 4), st.sampled_from([0, 0.7]))
def test_in_pages_with_an_index(indexed, monkeypatch, files, pattern, context, page, working_share):
    monkeypatch.setattr("scopefs.tools.files.grep.PAGE_ENTRIES", page)
    monkeypatch.setattr(allowance, "WORKING_SHARE", working_share)
    pages = Agent(indexed(scope_with(files))).pages("grep", pattern=pattern, context=context)
    assert [entry for page in pages for entry in page["matches"]] == [
        ("-" if is_context else ":").join([path, str(number), line])
        for path, number, line, is_context in line_by_line(files, pattern, context)
    ]


@settings(max_examples=200)
@given(texts, patterns, contexts)
def test_in_a_large_file(monkeypatch, text, pattern, context):
    for module in (chunks, walk):
        monkeypatch.setattr(module, "CHUNK_BYTES", 16)
    found = scope_with({"a": text}, max_file_bytes=0).grep(pattern, "a", context=context)
    assert found == line_by_line({"a": text}, pattern, context)


@settings(max_examples=200)
@given(
    st.lists(st.lists(st.sampled_from(WORDS), max_size=30).map("".join), max_size=3),
    st.sampled_from([r"\bcat\b", "^dog", "dog$", "été-", "(?<=-)cat(?! )", r"\Bdog\B", "^.{3}$"]),
)
def test_in_lines_too_long_to_hold(monkeypatch, lines, pattern):
    for module in (chunks, walk):
        monkeypatch.setattr(module, "CHUNK_BYTES", 16)
    monkeypatch.setattr(pieces, "LONGEST_HELD_LINE", 20)
    monkeypatch.setattr(pieces, "OVERLAP_LENGTH", 8)
    files = {"a": "\n".join(lines)}
    found = scope_with(files, max_file_bytes=0).grep(pattern, "a")
    assert [match.line for match in found] == [hit[1] for hit in line_by_line(files, pattern, 0)]


def test_the_quick_spelling_of_a_word_character_misses_none():
    characters = [chr(code) for code in range(0x20, 0x10000) if not 0xD800 <= code <= 0xDFFF]
    matcher = Matcher(r"\w")
    assert all(map(matcher.may_match, filter(matcher.confirms, characters)))


@settings(max_examples=200)
@given(lines, patterns)
def test_a_match_is_located_where_there_is_one(line, pattern):
    span, first = Matcher(pattern).find(line), re.search(pattern, line)
    assert (span is None) == (first is None)
    if span:
        assert re.compile(pattern).match(line, span[0])
        assert first.start() <= span[0] <= span[1]
        assert span[0] <= first.end()
