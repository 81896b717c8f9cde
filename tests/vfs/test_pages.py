"""The quick ways to measure and number a page agree with the plain ones."""

import json

from hypothesis import given
from hypothesis import strategies as st

from scopefs.vfs.pages import PAGE_LINES, fitting, json_size, numbered

texts = st.text(st.characters(max_codepoint=127)) | st.text()


@given(texts)
def test_a_text_is_measured_as_json(text):
    assert json_size(text) == len(json.dumps(text))


@given(st.lists(texts, min_size=1))
def test_entries_fit_exactly_as_a_list_in_json(entries):
    size = len(json.dumps(entries))
    assert (fitting(entries, size), fitting(entries, size - 1)) == (len(entries), len(entries) - 1)


@given(st.lists(texts), st.integers(1, 9) | st.integers(PAGE_LINES - 9, PAGE_LINES + 9))
def test_lines_are_numbered_from_the_first(lines, first):
    rows = [f"{number}\t{line}" for number, line in enumerate(lines, first)]
    assert numbered(lines, first) == "\n".join(rows)
