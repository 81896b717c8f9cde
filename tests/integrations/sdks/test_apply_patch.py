"""OpenAI's `apply_patch`."""

import codecs
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import scopefs
from scopefs.integrations.openai import apply_patch_tool
from tests.agent import Agent, contents_of

CODE = """\
class A:
    def run(self):
        x = 1
        return x

    def stop(self):
        x = 1
        return x

class B:
    def run(self):
        x = 1
        x = 1
        return x
"""
PROSE = "# Terms\n## Refunds\nAsk us.\n## Returns\nAsk us.\nReally.\nAsk us.\n"
ONE = "-        x = 1\n+        new\n"


class Patcher(Agent):
    def __init__(self, scope):
        super().__init__(scope)
        self.tools.register(apply_patch_tool(scope))

    def update(self, diff, **more):
        return self.ok("apply_patch", type="update_file", path="a", diff=diff, **more)

    def refuses(self, code, diff, **more):
        return self.fails(code, "apply_patch", type="update_file", path="a", diff=diff, **more)


@pytest.fixture
def patcher(scope):
    return Patcher(scope)


def test_a_file_is_created_updated_moved_and_deleted(store):
    patcher = Patcher(scope := store.scope("acme"))
    patcher.ok("apply_patch", type="create_file", path="a", diff="+one\n+\n+two\n")
    result = patcher.update("@@\n one\n\n-two\n+2\n*** End of File\n*** End Patch\n", move_to="d/b")
    assert result.text == "Made 1 change in a:\n1\tone\n2\t\n3\t2\nMoved a to d/b."
    assert "-two\n+2\n" in result.details["diff"]
    patcher.ok("apply_patch", type="update_file", path="d/b", diff="", move_to="d/c")
    assert contents_of(scope) == {"d/c": b"one\n\n2\n"}
    patcher.fails("path_conflict", "apply_patch", type="delete_file", path="d")
    patcher.fails("path_conflict", "apply_patch", type="update_file", path="d", move_to="e")
    patcher.fails("already_exists", "apply_patch", type="create_file", path="d/c", diff="+x")
    patcher.fails("invalid_arguments", "apply_patch", type="create_file", path="e", diff="x")
    patcher.ok("apply_patch", type="delete_file", path="d/c")
    assert scope.list() == []


@pytest.mark.parametrize(
    ("text", "diff", "lines"),
    [
        (CODE, f"@@ def stop(self):\n{ONE}", [7]),
        (CODE, f"@@ def stop\n     def stop(self):\n{ONE}", [7]),
        (CODE, f"@@ class A\n@@     def run(self):\n{ONE}", [3]),
        (CODE, f"@@ class A:\n@@ def run\n{ONE}@@ class A:\n@@ def stop\n{ONE}", [3, 7]),
        (CODE, f"@@ -1,2 +1,2 @@\n         x = 1\n{ONE}", [13]),
        (CODE, "@@\n-        return x\n+new\n*** End of File", [14]),
        (CODE, "@@ class B:\n+new", [11]),
        (CODE, "@@\n+new\n*** End of File", [15]),
        (PROSE, "@@ ## Refunds\r\n-Ask us.\r\n+new\r\n", [3]),
        ("", "+new", [1]),
        (CODE, f"@@ def stop(self): @@\n{ONE}", [7]),
        ("x\nx\n\n", "@@\n-x\n+new\n\n*** End of File\n\n*** End Patch", [2]),
        ("x\nx\n", "@@\n-x\n+new\n\n*** End of File", [2]),
        ("x\r\nx\r\n", "@@\n-x\n+new\n \n", [2]),
    ],
)
def test_headers_and_context_say_where_a_change_goes(patcher, scope, text, diff, lines):
    scope.write("a", text)
    patcher.update(diff)
    assert [match.line for match in scope.grep("new")] == lines


@pytest.mark.parametrize(
    ("text", "diff", "code", "cause"),
    [
        (CODE, f"@@\n{ONE}", "ambiguous_match", "line 3 and at line 7"),
        (CODE, f"@@ class A:\n{ONE}", "ambiguous_match", "line 3 and at line 7"),
        (CODE, f"@@ def run(self):\n{ONE}", "ambiguous_match", "line 3 and at line 12"),
        (CODE, f"@@ class B:\n@@ def run\n{ONE}", "ambiguous_match", "line 12 and at line 13"),
        (PROSE, "@@ ## Returns\n-Ask us.\n", "ambiguous_match", "line 5 and at line 7"),
        (CODE, "@@\n+new", "ambiguous_match", "no context"),
        (CODE, "@@ def run\n+new", "ambiguous_match", "no context"),
        (CODE, f"@@ def sto\n{ONE}", "no_match", "starts with 'def sto'"),
        (CODE, "@@\n-\tdef stop(self):\n", "no_match", "white space"),
        (CODE, "@@\n-class B:\n \n", "no_match", "not in the file"),
        (CODE, "@@\n-class\n", "no_match", "not in the file"),
        (CODE, "@@\n-class B:\n@@\n-class A:\n", "no_match", "Hunk 2 of 2"),
        (CODE, "@@\n-class B:\n*** End of File", "no_match", "not at the end"),
        (CODE, "@@\n class B:\n", "invalid_arguments", "no + or - line"),
        (CODE, "@@\n-class B:\n*** Update File: b\n", "invalid_arguments", "Line 3 of the diff"),
    ],
)
def test_a_patch_that_is_unclear_or_does_not_fit_is_refused(
    patcher, scope, text, diff, code, cause
):
    scope.write("a", text)
    assert cause in patcher.refuses(code, diff)


def test_a_patch_is_the_models_own_change_to_what_it_has_read(patcher, scope):
    scope.write("a", "one\n")
    patcher.ok("read_file", path="a")
    patcher.update("-one\n+two")
    patcher.ok("write_file", path="a", content="three\n")
    patcher.update("-three\n+four", move_to="b")
    scope.append("b", "theirs\n")
    patcher.fails("conflict", "write_file", path="b", content="")


def test_a_legacy_encoding_is_kept_or_the_patch_refused(patcher, scope):
    scope.write("a", "Le café est prêt.\r\nÀ bientôt.".encode("cp1252"))
    patcher.refuses("not_text", "-À bientôt.\n+さようなら")
    patcher.update("-À bientôt.\n+Voilà.\n+Adieu.")
    assert scope.read("a") == "Le café est prêt.\r\nVoilà.\r\nAdieu.".encode("cp1252")


def test_the_scopes_policy_binds_a_patch_and_its_move(scope):
    scope.write_many({"a": "one\n", "b": ""})
    patcher = Patcher(scope.restrict(max_file_bytes=8, deny=["*.key"]))
    patcher.refuses("too_large", "-one\n+far too long", move_to="c")
    patcher.refuses("not_allowed", "-one\n+two", move_to="a.key")
    patcher.refuses("already_exists", "-one\n+two", move_to="b")
    Patcher(scope.restrict(read_only=True)).refuses("read_only", "-one\n+two")


@pytest.mark.parametrize(
    ("intrusion", "code", "left"),
    [({"b": "theirs"}, "already_exists", b"one\n"), ({"b": "", "a": "3"}, "storage_error", b"3")],
)
def test_a_patch_whose_move_loses_a_race_is_taken_back_or_owned_up_to(intrusion, code, left):
    def intrude(change):
        if change.operation == "edit" and not scope.exists("b"):
            scope.write_many(intrusion)

    scope = scopefs.open_store(on_change=intrude).scope("acme")
    scope.write("a", "one\n")
    patch = {"type": "update_file", "path": "a", "diff": "-one\n+two", "move_to": "b"}
    assert Patcher(scope).call("apply_patch", **patch).error.code == code
    assert scope.read("a") == left


def test_racing_patches_all_land(store):
    writers, rounds = 4, 10
    scope, start = store.scope("acme"), threading.Barrier(writers)
    scope.write("a", "".join(f"{writer}: 0\n" for writer in range(writers)))

    def count_up(writer):
        patcher = Patcher(scope)
        start.wait()
        for done in range(rounds):
            patcher.update(f"@@\n-{writer}: {done}\n+{writer}: {done + 1}")

    with ThreadPoolExecutor(writers) as pool:
        list(pool.map(count_up, range(writers)))
    assert scope.read("a").decode() == "".join(f"{writer}: {rounds}\n" for writer in range(writers))


def test_thousands_of_hunks_apply_to_a_large_file(patcher, scope):
    numbers = range(20_000)
    scope.write("a", "".join(f"def f{n}():\n    pass\n" for n in numbers))
    patcher.update("".join(f"@@ def f{n}\n-    pass\n+    done\n" for n in numbers[::10]))
    expected = (f"def f{n}():\n    {'pass' if n % 10 else 'done'}\n" for n in numbers)
    assert scope.read("a").decode() == "".join(expected)


ROWS = st.one_of(
    st.sampled_from(["@@", "@@ a", "@@ b", "@@  a b", "", "*** End of File", "*** End Patch"]),
    st.builds(str.__add__, st.sampled_from(" +-"), st.sampled_from(["a", " a b", "b", "", "\r"])),
    st.text(max_size=4),
)


@settings(max_examples=400)
@given(text=st.text("ab \n\r", max_size=16), rows=st.lists(ROWS, max_size=7))
def test_any_diff_applies_or_is_refused_with_nothing_changed(patcher, scope, text, rows):
    scope.write("a", text)
    result = patcher.call("apply_patch", type="update_file", path="a", diff="\n".join(rows))
    if result.is_error:
        assert result.error.code in ("invalid_arguments", "no_match", "ambiguous_match", "not_text")
        assert scope.read("a") == text.encode()


WORDS = st.text("ab é@+-*\t\f\u2028", max_size=3)
LINES = st.tuples(WORDS, st.sampled_from(" -"), st.lists(WORDS, max_size=2), st.booleans())
ENCODINGS = [(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_BE, "utf-16-be")]


@settings(max_examples=300)
@given(
    lines=st.lists(LINES, min_size=1, max_size=6),
    ending=st.sampled_from(["\n", "\r\n"]),
    is_ended=st.booleans(),
    encoding=st.sampled_from(ENCODINGS),
)
def test_a_generated_patch_applies_and_changes_no_other_byte(
    patcher, scope, lines, ending, is_ended, encoding
):
    assume(is_ended or len(lines) > 1)  # Otherwise the file shows no ending to follow.
    old, new, rows = [], [], []
    for number, (words, mark, added, opens_hunk) in enumerate(lines):
        old.append(line := f"{words}{number}")
        new += [line] * (mark == " ") + added
        rows += ["@@"] * opens_hunk + [mark + line] + [f"+{each}" for each in added]
    assume(old != new)

    def stored(lines):
        text = ending.join(lines) + ending * (is_ended and bool(lines))
        return encoding[0] + text.encode(encoding[1])

    scope.write("a", stored(old))
    patcher.update("\n".join(rows))
    assert scope.read("a") == stored(new)


@given(endings=st.lists(st.sampled_from(["\n", "\r\n"]), min_size=1, max_size=6), data=st.data())
def test_every_line_keeps_its_own_ending(patcher, scope, endings, data):
    lines = [f"line {number}{ending}" for number, ending in enumerate(endings)]
    changed = sorted(data.draw(st.sets(st.sampled_from(range(len(lines))), min_size=1)))
    scope.write("a", "".join(lines))
    patcher.update("".join(f"@@\n-line {number}\n+new\n" for number in changed))
    for number in changed:
        lines[number] = f"new{endings[number]}"
    assert scope.read("a").decode() == "".join(lines)
