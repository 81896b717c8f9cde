import pytest

from tests.agent import Agent

PATHS = [".ci/job.md", "a.md", "a{b}.txt", "app/(shop)/x.tsx", "app/[id]/x.tsx", "app/i/x.tsx"]
PATHS += ["docs/b.md", "docs/deep/c.txt", "star*.txt"]


@pytest.fixture
def agent(scope):
    scope.write_many(dict.fromkeys(PATHS, ""))
    return Agent(scope)


@pytest.mark.parametrize(
    ("pattern", "paths"),
    [
        ("*.md", ["a.md"]),
        ("?.md", ["a.md"]),
        ("*.MD", []),
        ("docs?b.md", []),
        ("**", sorted(PATHS)),
        ("**/*.md", [".ci/job.md", "a.md", "docs/b.md"]),
        ("**.md", [".ci/job.md", "a.md", "docs/b.md"]),
        ("*/*.md", [".ci/job.md", "docs/b.md"]),
        ("/docs/*", ["docs/b.md"]),
        ("./docs/**/*.{md,txt}", ["docs/b.md", "docs/deep/c.txt"]),
        ("{docs,.ci}/*.md", [".ci/job.md", "docs/b.md"]),
        ("app/[id]/*.tsx", ["app/[id]/x.tsx", "app/i/x.tsx"]),
        (r"app/\[id\]/*.tsx", ["app/[id]/x.tsx"]),
        ("app/(shop)/*", ["app/(shop)/x.tsx"]),
        (r"star\*.txt", ["star*.txt"]),
        ("a{b}.txt", ["a{b}.txt"]),
        ("[!b-z].md", ["a.md"]),
    ],
)
def test_the_dialect(agent, pattern, paths):
    assert agent.ok("glob", pattern=pattern).content == {"paths": paths, "truncated": False}
    assert agent.scope.glob(pattern) == paths


def test_a_pattern_that_would_match_deeper_is_pointed_out(agent):
    assert "**/*.tsx matches 3 files" in agent.ok("glob", pattern="*.tsx").text
    assert "docs/** matches 2 files" in agent.ok("glob", pattern="docs").text
    assert agent.ok("glob", pattern="*.rs").text == "No files match."


@pytest.mark.parametrize("pattern", ["", "{a,b}" * 30, "{1..99999999}", "a" * 5000, "{" * 1000])
def test_an_empty_or_explosive_pattern_is_refused(agent, pattern):
    agent.fails("invalid_arguments", "glob", pattern=pattern)


def test_pages_hold_at_most_500_paths(scope):
    paths = [f"{number:04}" for number in range(1001)]
    scope.write_many(dict.fromkeys(paths, ""))
    pages = [page["paths"] for page in Agent(scope).pages("glob", pattern="*")]
    assert pages == [paths[:500], paths[500:1000], paths[1000:]]
