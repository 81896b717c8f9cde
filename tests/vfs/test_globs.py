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


def test_pages_of_a_glob_add_up_to_the_whole_of_it(agent, monkeypatch):
    monkeypatch.setattr(globs, "SLICE_PATHS", 3)
    monkeypatch.setattr("scopefs.tools.files.glob.PAGE_PATHS", 4)
    agent.scope.write_many({f"{number}.{'md' if number % 3 else 'py'}": "" for number in range(30)})
    page = agent.ok("glob", pattern="*.md").content
    found = page["paths"]
    while cursor := page.get("cursor"):
        page = agent.ok("glob", pattern="*.md", cursor=cursor).content
        found += page["paths"]
    assert found == sorted(f"{number}.md" for number in range(30) if number % 3)
