"""Where the dialect goes beyond ripgrep's, and what it refuses."""

import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import scopefs
from scopefs.vfs.call import Call
from scopefs.vfs.grep import Matcher


def finds(scope, pattern, text, **options):
    scope.write("a.txt", text)
    return [match.text for match in scope.grep(pattern, **options)]


@pytest.mark.parametrize(
    ("pattern", "line", "other"),
    [
        ("interface{}", "x interface{}", "interface"),
        ("{name}", "Dear {name},", "name"),
        ("{0} of {1,", "{0} of {1, 2}", " of "),
        ("cat{e}", "cat{e}", "cot"),
        ("(?=c)cat{e<=1}", "cat{e<=1}", "cot"),
        ("a{,2}", "a{,2}", "aa"),
        (r"\Qa.b(*\E!", "a.b(*!", "axb(*!"),
        (r"^\Qa.\E+$", "a...", "a.a."),
        (r"x\Q[", "x[", "x"),
        (r"[\Q^]\E]", "]", "a"),
        (r"^[^[\]]+$", "abc", "a[c"),
        (r"[[]", "[", "]"),
        (r"^[\w-.]+$", "a-b.c", "a,b"),
        (r"\p{^Greek}", "a", "β"),
        (r"end\Z", "the end", "ends"),
        (r"\/\"\-\ \_", '/"- _', "/"),
        (r"(?P<c>\w)(?P=c)", "éé", "ab"),
        (r"(?<=a+)[[:alpha:]]$", "aab", "aaé"),
        (r"(?i)(?=s)strasse", "STRASSE", "straße"),
        (r"(?<=\d{2})\>", "a12 b", "a12b"),
    ],
)
def test_a_pattern_tells_two_lines_apart(scope, pattern, line, other):
    assert finds(scope, pattern, f"{other}\n{line}\n{other}\n") == [line]


@pytest.mark.parametrize("pattern", [r"a\sb", "a[^x]b", "(?s)a.b", r"a\Wb", r"a(?=\s)", r"a[\n]b"])
def test_nothing_crosses_a_line_ending(scope, pattern):
    assert finds(scope, pattern, "a\nb\n") == []


@pytest.mark.parametrize(
    ("text", "empty_lines"), [("", 0), ("\n", 1), ("a\n", 0), ("a\n\n", 1), ("\r\n\r\na", 2)]
)
def test_a_final_line_ending_starts_no_line(scope, text, empty_lines):
    assert finds(scope, "^$", text) == [""] * empty_lines


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("run(", "never closed"),
        ("a)", "no ( before"),
        ("[a", "never closed"),
        ("*.py", "nothing before it"),
        ("a\\", "ends too early"),
        (r"\y", "not a known escape"),
        (r"\p{Elvish}", "not found"),
        ("[z-a]", "backwards"),
        ("a{3,2}", "backwards"),
        (r"\x{d800}", "not a character"),
        ("(?R:a)(?1)", "no known kind of group"),
        (r"(a)\2", "group"),
        (r"a\nb", "one line at a time"),
        ("(a{1000}){1000}", "repeats"),
        ("(?=a)((a{1000}){1000}){1000}", "repeats"),
        ("(((){1000}){1000}){1000}", "repeats"),
        (r"\w{5000}", "repeats"),
        ("(" * 2000 + ")" * 2000, "nests"),
        ("a" + "*" * 5000, "nests"),
        ("(?i)" + r"\p{Any}" * 1000, "large classes"),
        ("(?i)" + "[a-\U0010ffff]" * 1000, "large classes"),
        ("a" * 10_001, "10,000 characters"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_pattern_is_refused_even_with_nothing_to_search(scope, pattern, cause):
    with pytest.raises(scopefs.InvalidArguments) as raised:
        scope.grep(pattern)
    assert cause in raised.value.message


@pytest.mark.parametrize("pattern", ["(a+)+b", "(a|aa)*$b", r"(\w*)*\bb", "(.*){20}b"])
def test_patterns_that_ruin_a_backtracking_engine_finish(scope, pattern):
    line = "a" * 20_000
    with Call(deadline=time.monotonic() + 60):
        assert finds(scope, f"{pattern}|!", f"{line}\n{line}!") == [f"{line}!"]
        assert Matcher(f"{pattern}|!").find(f"{line}!") == (20_000, 20_001)


def test_a_large_repetition_in_a_long_line_stops_at_the_time_limit(scope):
    with Call(deadline=time.monotonic() + 0.1), pytest.raises(scopefs.Timeout):
        finds(scope, "[ab ]{9000}[xy]", "ab " * 300_000)


def test_a_large_repetition_is_found_anywhere_in_a_long_line(scope):
    scope.write("a", f"short\n{'a' * 200_000}{'0' * 1000}{'a' * 200_000}\n{'0a' * 200_000}\nend")
    with Call(deadline=time.monotonic() + 200):
        assert [match.line for match in scope.grep("[0-9]{1000}")] == [2]
        assert [match.line for match in scope.grep("^.{1000,}$")] == [2, 3]


def test_runaway_backtracking_stops_at_the_time_limit(scope):
    with Call(deadline=time.monotonic() + 0.3), pytest.raises(scopefs.Timeout):
        finds(scope, r"^(a|aa)+\1(?!a|!)", "a" * 200 + "!")


def test_spans_give_each_match_in_a_line(scope):
    assert scope.grep(r"\bé\w*|x*", case_insensitive=True).spans("Été aé é") == [(0, 3), (7, 8)]


SCRAPS = [*r"ab()[]{}|*+?^$.-&~,:1\ #é", "(?", "(?i)", "(?x)", "(?=", r"\b", r"\w", r"\Q", "{2}"]


@settings(max_examples=1000)
@given(st.lists(st.sampled_from(SCRAPS), max_size=8).map("".join))
def test_any_pattern_is_refused_or_means_the_same_to_both_engines(pattern):
    try:
        linear = Matcher(pattern)
        backtracking = Matcher(f"(?=){pattern}")
    except scopefs.InvalidArguments:
        return
    for line in ["", "ab", "aab B", "É-é", "[a]{2}", "1,&~ #"]:
        verdict = linear.may_match(line) and linear.confirms(line)
        assert (linear.find(line) is not None) == verdict
        if not pattern.startswith(("{", "*", "+", "?")):
            assert (backtracking.find(line) is not None) == verdict


@given(st.text(st.characters(codec="utf-8", exclude_characters="\n"), max_size=12))
def test_a_literal_finds_itself(text):
    assert Matcher(text, literal=True).find(f"{text}.") == (0, len(text))
