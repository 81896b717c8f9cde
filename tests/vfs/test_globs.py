"""A glob's short cuts select what its full expression does."""

from hypothesis import given, settings
from hypothesis import strategies as st

from scopefs.vfs import globs

TEXTS = ["a", "b", "ab", ".md", "é", " ", ",", "$", "+", "(", "1..3"]
SIGNS = ["*", "*", "?", "/", "**/", "[ab]", "[", "{", "}", "\\a", "\\,"]


def joined(parts, separator="", **sizes):
    return st.lists(parts, **sizes).map(separator.join)


runs = joined(st.sampled_from(TEXTS + SIGNS), max_size=3)
choices = joined(runs, ",", min_size=2, max_size=3).map("{{{}}}".format)
patterns = joined(runs | choices, min_size=1, max_size=3)
names = joined(st.sampled_from([*TEXTS, "e\u0301", "\u00a0", "{", "}"]), min_size=1, max_size=3)
paths = st.lists(joined(names, "/", min_size=1, max_size=2), min_size=20, unique=True)


@settings(max_examples=300)
@given(patterns.filter(bool), paths)
def test_the_short_cuts_agree_with_the_expression(pattern, paths):
    assert globs.Glob(pattern).select(paths) == globs._general(pattern)(paths)
