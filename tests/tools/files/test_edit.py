from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.agent import Agent


def replacing(old, new, **more):
    return {"old_string": old, "new_string": new, **more}


def test_an_edit_shows_the_changed_lines_and_gives_the_host_a_diff(agent):
    agent.scope.write("a", "".join(f"line {number}\n" for number in range(1, 21)))
    result = agent.ok("edit_file", path="a", **replacing("line 10\n", "ten\nand more\n"))
    assert result.content == {"path": "a", "replacements": 1}
    assert "9\tline 9\n10\tten\n11\tand more\n12\tline 11" in result.text
    assert "line 20" not in result.text
    assert "@@ -7,7 +7,8 @@\n" in result.details["diff"]
    assert "\n-line 10\n+ten\n+and more\n" in result.details["diff"]


def test_a_change_to_many_lines_is_shown_in_part(agent):
    agent.scope.write("a", "x\n" * 50_000)
    result = agent.ok("edit_file", path="a", **replacing("x", "y", replace_all=True))
    assert result.content["replacements"] == 50_000
    assert result.text.endswith("Read the file to see them.]")


def test_a_change_deep_in_a_long_line_is_in_view(agent):
    agent.scope.write("a", f"{'x' * 9000}old{'x' * 9000}")
    assert "xNEWx" in agent.ok("edit_file", path="a", **replacing("old", "NEW")).text


def test_both_strings_are_literal(agent):
    agent.scope.write("a", "a.*b")
    agent.ok("edit_file", path="a", **replacing(".*", r"\1$&\n"))
    assert agent.scope.read("a") == rb"a\1$&\nb"


def test_several_places_are_ambiguous_and_named(agent):
    agent.scope.write("a", "x\ny\nx\naaa")
    text = agent.fails("ambiguous_match", "edit_file", path="a", **replacing("x", ""))
    assert "lines 1, 3" in text
    agent.fails("ambiguous_match", "edit_file", path="a", **replacing("aa", ""))


@pytest.mark.parametrize(
    ("old", "cause"),
    [
        ('    say("hi")', "white space"),
        ("\tsay(“hi”)", "curly quotes"),
        ('2\t\tsay("hi")', "line numbers"),
        ('\tsay("h\u200bi")', "invisible characters"),
        ('\tsay("hi")\rend', "lone CR"),
        ('\tsay("ho")', "nearest text"),
    ],
)
def test_a_near_miss_is_explained_and_never_applied(agent, old, cause):
    agent.scope.write("a", 'start\n\tsay("hi")\nend\n')
    text = agent.fails("no_match", "edit_file", path="a", **replacing(old, "x"))
    assert cause in text
    assert '2\t\tsay("hi")' in text


def test_an_edit_needs_a_text_file_and_a_change(agent):
    agent.scope.write_many({"a": "x", "b": b"x\0"})
    agent.fails("invalid_arguments", "edit_file", path="a", **replacing("", "y"))
    agent.fails("invalid_arguments", "edit_file", path="a", **replacing("x", "x"))
    agent.fails("not_text", "edit_file", path="b", **replacing("x", "y"))
    agent.fails("not_found", "edit_file", path="c", **replacing("x", "y"))


@pytest.mark.parametrize("old", ["a\nb", "a\r\nb"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_either_line_ending_matches_and_new_lines_follow_the_place(scope, old, ending):
    scope.write("a", f"top\r\n\na{ending}b{ending}end")
    scope.edit("a", old, "A\nnew\r\nB")
    assert scope.read("a").decode() == f"top\r\n\nA{ending}new{ending}B{ending}end"


def test_text_that_the_encoding_cannot_hold_is_refused(agent):
    agent.scope.write("a", "déjà vu".encode("cp1252"))
    agent.fails("not_text", "edit_file", path="a", **replacing("vu", "見た"))


def test_bytes_that_do_not_survive_decoding_survive_an_edit(scope):
    # Both pairs decode to characters that cp932 encodes differently.
    data = "価格は百円です。".encode("cp932") + b"\x87\x90\xfa\x54 old"
    scope.write("a", data)
    scope.restrict(legacy_encoding="cp932").edit("a", "old", "new")
    assert scope.read("a") == data.replace(b"old", b"new")


def test_a_stray_byte_in_utf8_is_replaced_as_the_mark_that_shows_it(scope):
    scope.write("a", "né ".encode() + b"\xff \xfe")
    edits = [replacing("é \ufffd", "è !"), replacing("n", "N")]
    scope.restrict(legacy_encoding="utf-8").multi_edit("a", edits)
    assert scope.read("a") == "Nè ! ".encode() + b"\xfe"


def test_each_new_line_takes_the_ending_of_the_line_that_it_replaces(scope):
    scope.write("a", b"a\r\r\nb\nc\r\nd\re")
    scope.multi_edit("a", [replacing("a\nb\nc\nd", "1\n2\n3\n4\n5"), replacing("e", "e\n")])
    assert scope.read("a") == b"1\r\r\n2\n3\r\n4\r\n5\re\r\n"


def test_the_content_type_survives(agent):
    agent.scope.write("a.md", "x", content_type="text/x-notes")
    agent.ok("edit_file", path="a.md", **replacing("x", "y"))
    assert agent.scope.stat("a.md").content_type == "text/x-notes"


AROUND = st.lists(st.sampled_from(["a", "é", " ", "\n", "\r\n", "\x0c", "€"])).map("".join)


@settings(max_examples=300)
@given(
    head=AROUND,
    tail=AROUND,
    new=st.text("bé€ "),
    encoding=st.sampled_from(
        [
            ("utf-8", b""),
            ("utf-8", b"\xef\xbb\xbf"),
            ("utf-16-le", b"\xff\xfe"),
            ("utf-16-be", b"\xfe\xff"),
            ("cp1252", b""),
        ]
    ),
)
def test_an_edit_changes_no_other_byte(scope, head, tail, new, encoding):
    codec, bom = encoding
    assume(codec != "cp1252" or not (head + tail).isascii())
    scope.write("a", bom + f"{head}<OLD>{tail}".encode(codec))
    scope.restrict(legacy_encoding="cp1252").edit("a", "OLD", new)
    assert scope.read("a") == bom + f"{head}<{new}>{tail}".encode(codec)


@settings(max_examples=300)
@given(text=AROUND, data=st.data(), new=st.text("b\n"))
def test_an_edit_of_any_stretch_reads_back_as_that_replacement(scope, text, data, new):
    shown = f"{text}.".replace("\r\n", "\n")
    start = data.draw(st.integers(0, len(shown) - 1))
    old = shown[start : data.draw(st.integers(start + 1, len(shown)))]
    assume(old != new)
    scope.write("a", f"{text}.")
    edited = scope.edit("a", old, new, replace_all=True)
    assert edited.replacements == shown.count(old)
    assert scope.read("a").decode().replace("\r\n", "\n") == shown.replace(old, new)


def test_eight_threads_making_25_edits_each_lose_none(store):
    marks = [[f"<{thread}.{number}>" for number in range(25)] for thread in range(8)]
    store.scope("acme").write("a", "\n".join(mark for own in marks for mark in own))

    def edit_all(own):
        agent = Agent(store.scope("acme"))
        for mark in own:
            agent.ok("edit_file", path="a", **replacing(mark, "done"))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(edit_all, marks))
    assert store.scope("acme").read("a").split() == [b"done"] * 200


class TestMultiEdit:
    def test_each_edit_works_on_the_result_of_the_one_before(self, agent):
        agent.scope.write("a", "a a b")
        edits = [replacing("a", "c", replace_all=True), replacing("c b", "d")]
        assert agent.ok("multi_edit", path="a", edits=edits).content["replacements"] == 3
        assert agent.scope.read("a") == b"c d"

    def test_a_failure_applies_none_and_says_which(self, agent):
        agent.scope.write("a", "a b")
        edits = [replacing("a", "c"), replacing("a", "d")]
        assert "Edit 2 of 2" in agent.fails("no_match", "multi_edit", path="a", edits=edits)

    def test_growth_is_refused_before_it_is_built(self, agent):
        agent.scope.write("a", "x" * 1000)
        edits = [replacing("x", "x" * 1000, replace_all=True)] * 6
        assert "Edit 2 of 6" in agent.fails("too_large", "multi_edit", path="a", edits=edits)

    @pytest.mark.parametrize("count", [0, 1001])
    def test_the_number_of_edits_is_bounded(self, agent, count):
        agent.scope.write("a", "x")
        agent.fails(
            "invalid_arguments", "multi_edit", path="a", edits=[replacing("x", "xx")] * count
        )
