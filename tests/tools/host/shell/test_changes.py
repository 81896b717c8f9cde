import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import scopefs


def refusals(result):
    return {entry["path"]: entry["code"] for entry in result.content["refused"]}


def test_a_script_turns_a_tenants_csv_into_a_file_that_can_be_undone(run, any_location, files):
    script = (
        "import csv\n"
        "total = sum(int(row['price']) for row in csv.DictReader(open('orders.csv')))\n"
        "print(total, file=open('total.txt', 'w'))\n"
    )
    before = {"orders.csv": "item,price\r\ntea,3\r\npot,20\r\n", "total.py": script}
    with scopefs.open_store(any_location, history=True) as store:
        acme, other = store.scope("acme"), store.scope("other")
        acme.write_many(before)
        other.write("orders.csv", "item,price\ncar,9000\n")
        turn = scopefs.ToolContext(turn_id="turn-1")
        result = run(acme, "python3 total.py", context=turn)
        assert result.content["changed"] == [{"path": "total.txt", "change": "created"}]
        assert files(acme) == {**before, "total.txt": "23\n"}
        assert not other.exists("total.txt")
        acme.undo("turn-1")
        assert files(acme) == before


def test_every_kind_of_change_is_stored_listed_and_undone(run, location, files):
    before = {"edit.txt": "1", "gone.txt": "2", "old.txt": "3", "same.txt": "4"}
    with scopefs.open_store(location, history=True) as store:
        scope = store.scope("acme")
        scope.write_many(before)
        untouched = scope.stat("same.txt")
        command = """
            cp -p edit.txt /tmp/t; printf 9 > edit.txt; touch -r /tmp/t edit.txt
            rm gone.txt; mkdir -p 'a b/empty'; mv old.txt 'a b/é*.txt'; touch new.txt same.txt
        """
        result = run(scope, command, context=scopefs.ToolContext(turn_id="t"))
        assert result.content["changed"] == [
            {"path": "a b/é*.txt", "change": "moved", "source": "old.txt"},
            {"path": "edit.txt", "change": "modified"},
            {"path": "gone.txt", "change": "deleted"},
            {"path": "new.txt", "change": "created"},
        ]
        assert files(scope) == {"a b/é*.txt": "3", "edit.txt": "9", "new.txt": "", "same.txt": "4"}
        assert scope.stat("same.txt") == untouched
        scope.undo("t")
        assert files(scope) == before


def test_a_changed_file_keeps_its_content_type(run, scope):
    scope.write("a.txt", "a", content_type="text/x-mine")
    run(scope, "sed -i s/a/b/ a.txt")
    assert (scope.read("a.txt"), scope.stat("a.txt").content_type) == (b"b", "text/x-mine")


def test_a_script_can_be_run_when_it_is_made_and_in_a_later_call(run, scope):
    command = r"printf '#!/bin/sh\necho hi' > go; chmod +x go; ./go"
    assert run(scope, command).content["stdout"] == "hi\n"
    assert run(scope, "./go").content["stdout"] == "hi\n"


def test_policy_refuses_some_changes_and_the_rest_are_stored(run, store, files):
    everything = store.scope("acme")
    everything.write(".secret.md", "mine")
    scope = everything.restrict(allowed_extensions=["md"], hide_hidden_paths=True, max_file_bytes=5)
    command = r"""
        for name in ok.md a.exe .secret.md .absent.md $'line\nbreak.md' $'\xff.md'; do
            printf x > "$name"
        done
        seq 9 > big.md; mkdir .scopefs; touch .scopefs/a.md
    """
    result = run(scope, command)
    assert refusals(result) == {
        **dict.fromkeys(["a.exe", ".secret.md", ".absent.md"], "not_allowed"),
        **dict.fromkeys([r"line\nbreak.md", r"\udcff.md", ".scopefs"], "invalid_path"),
        "big.md": "too_large",
    }
    assert files(everything) == {".secret.md": "mine", "ok.md": "x"}


def test_a_read_only_scope_stays_unchanged(run, scope, files):
    scope.write_many({"a.txt": "a", "b.txt": "b"})
    result = run(scope.restrict(read_only=True), "cat a.txt; rm a.txt; echo x | tee b.txt > c.txt")
    assert result.content["stdout"] == "a"
    assert refusals(result) == dict.fromkeys(["a.txt", "b.txt", "c.txt"], "read_only")
    assert files(scope) == {"a.txt": "a", "b.txt": "b"}


def test_mounts_are_brought_in_and_each_keeps_its_own_rules(run, store, files):
    own, shared, drop = (store.scope(name) for name in ("acme", "shared", "drop"))
    own.write("a.txt", "a")
    shared.write("guide.txt", "g")
    scope = own.mount("docs", shared.restrict(read_only=True)).mount("out", drop)
    run(scope, "cp docs/guide.txt copy.txt; mkdir -p out; mv a.txt out/")
    assert refusals(run(scope, "echo x > docs/guide.txt")) == {"docs/guide.txt": "read_only"}
    assert (files(own), files(drop)) == ({"copy.txt": "g"}, {"a.txt": "a"})
    assert files(shared) == {"guide.txt": "g"}
    result = run(own.mount("out", store.scope("empty")), "touch out {1..20}")
    assert refusals(result) == {"out": "path_conflict"}


@pytest.mark.parametrize("sandbox", [True, False])
def test_links_and_pipes_are_neither_followed_nor_stored(run, scope, files, tmp_path, sandbox):
    (tmp_path / "host.txt").write_text("the host's")
    before = {"a.txt": "a", "d/host.txt": "d"}
    scope.write_many(before)
    command = f"ln -sf {tmp_path}/host.txt a.txt; rm -r d; ln -s {tmp_path} d; mkfifo pipe"
    result = run(scope, command, sandbox=sandbox, operators=True)
    assert refusals(result) == dict.fromkeys(["a.txt", "d", "pipe"], "not_allowed")
    assert files(scope) == before


def test_a_link_in_a_folder_is_edited_through_and_stays_a_link(run, tmp_path):
    (tmp_path / "real.txt").write_text("a")
    (tmp_path / "link.txt").symlink_to("real.txt")
    folder = scopefs.open_folder(tmp_path)
    run(folder, "printf b >> link.txt")
    assert (tmp_path / "link.txt").is_symlink()
    assert (tmp_path / "real.txt").read_text() == "ab"
    assert run(folder, "rm *.txt").content["changed_count"] == 2
    assert list(tmp_path.glob("*.txt")) == []


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("echo mine > a.txt", "a.txt"),
        ("rm a.txt", "a.txt"),
        ("echo mine > new.txt", "new.txt"),
        ("mv a.txt moved.txt", "moved.txt"),
    ],
)
def test_someone_elses_change_meanwhile_is_kept(run, store, files, command, path):
    scope = store.scope("acme")
    scope.write("a.txt", "a")
    theirs = {"a.txt": "theirs", "new.txt": "theirs"}
    result = run(scope, f"{command}; echo now", meanwhile=lambda: scope.write_many(theirs))
    assert refusals(result)[path] == "conflict"
    assert files(scope) == theirs


@pytest.mark.parametrize(
    "command",
    [
        "mv a.txt a.exe",
        "gzip a.txt",
        "gzip -c a.txt > z.gz; : > a.txt",
        "tar cf all.tar *.txt && rm *.txt",
        "mv a.txt a.exe; echo new > a.txt",
        "sed -i.bak s/a/z/ a.txt",
        "mv b.txt b.exe; mv a.txt b.txt",
        "mv a.txt t; mkdir a.txt; mv t a.txt/a.exe",
        r"mkdir 'x\y'; mv a.txt 'x\y'",
    ],
)
def test_a_file_is_not_lost_when_its_new_home_is_refused(run, scope, files, command):
    scope.write_many({"a.txt": "a", "b.txt": "b"})
    result = run(scope.restrict(allowed_extensions=[".txt"]), command)
    assert refusals(result)["a.txt"] == "denied"
    assert files(scope) == {"a.txt": "a", "b.txt": "b"}


def test_a_file_is_not_cut_down_when_its_archive_is_over_the_quota(run, files):
    log = "heading\n" + "entry\n" * 50
    scope = scopefs.open_store(quota_files=2).scope("acme")
    scope.write_many({"a.log": log, "b.txt": "old"})
    result = run(scope, "gzip -k a.log; sed -i 1q a.log; printf n > b.txt")
    assert refusals(result) == {"a.log.gz": "quota_exceeded", "a.log": "denied"}
    assert files(scope) == {"a.log": log, "b.txt": "n"}


def test_only_a_document_replaces_a_document(run, scope, files):
    scope.write_many(dict.fromkeys(["a.pdf", "b.pdf", "c.pdf"], "%PDF-1.4\nold"))
    result = run(scope, "echo text > a.pdf; : > b.pdf; sed -i s/old/new/ c.pdf")
    assert refusals(result) == dict.fromkeys(["a.pdf", "b.pdf"], "not_text")
    assert [text[-3:] for text in files(scope).values()] == ["old", "old", "new"]


def test_a_notebook_is_not_left_invalid_but_a_broken_one_can_be_renamed(run, scope, files):
    notebook = '{"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": []}'
    scope.write_many({"a.ipynb": notebook, "broken.ipynb": "{"})
    result = run(scope, "cp a.ipynb b.ipynb; echo x | tee -a a.ipynb c.ipynb; mv br* d.ipynb")
    assert refusals(result) == dict.fromkeys(["a.ipynb", "c.ipynb"], "invalid_arguments")
    assert files(scope) == {"a.ipynb": notebook, "b.ipynb": notebook, "d.ipynb": "{"}


def test_a_full_quota_refuses_a_new_file_but_not_a_rename(run, files):
    scope = scopefs.open_store(quota_bytes=10).scope("acme")
    scope.write("a.txt", "0123456789")
    assert refusals(run(scope, "mv a.txt b.txt")) == {}
    result = run(scope, "mv b.txt c.txt; echo more >> c.txt")
    assert refusals(result) == {"c.txt": "quota_exceeded", "b.txt": "denied"}
    result = run(scope, "cat b.txt b.txt > t; rm b.txt; mkdir b.txt; mv t b.txt/twice")
    assert refusals(result) == {"b.txt/twice": "quota_exceeded", "b.txt": "denied"}
    assert files(scope) == {"b.txt": "0123456789"}


def test_a_file_can_become_a_folder_and_a_folder_a_file(run, store, files):
    scope = store.scope("acme")
    scope.write_many({"a": "a", "d/b": "b"})
    assert refusals(run(scope, "mv a t; mkdir a; mv t a/a; mv d/b t; rmdir d; mv t d")) == {}
    assert files(scope) == {"a/a": "a", "d": "b"}


def test_many_changes_are_stored_under_the_same_rules_as_a_few(run, any_location, files):
    before = {f"{kind}/{n}.txt": "old" for kind in ("edit", "gone") for n in range(18)}
    theirs = dict.fromkeys(["edit/1.txt", "gone/1.txt"], "theirs")
    heard = []
    with scopefs.open_store(any_location, history=True, on_change=heard.append) as store:
        scope = store.scope("acme").subtree("work")
        scope.write_many(before)
        scope.write("edit/0.txt", "old", content_type="text/x-mine")
        edits = "sed -i s/old/new/ edit/*; mkdir new; touch new/{0..17}.txt new/x.exe"
        results = [
            run(
                scope.restrict(deny=["*.exe"]),
                f"{command}; echo now",
                meanwhile=lambda path=path: scope.write(path, "theirs"),
                context=scopefs.ToolContext(turn_id=path),
            )
            for command, path in zip([edits, "rm gone/*"], theirs, strict=True)
        ]
        assert list(map(refusals, results)) == [
            {"edit/1.txt": "conflict", "new/x.exe": "not_allowed"},
            {"gone/1.txt": "conflict"},
        ]
        assert [result.content["changed_count"] for result in results] == [35, 17]
        assert len(heard) == len(before) + 1 + len(theirs) + 35 + 17
        edited = {f"edit/{n}.txt": "new" for n in range(18)}
        assert files(scope) == edited | {f"new/{n}.txt": "" for n in range(18)} | theirs
        assert scope.stat("edit/0.txt").content_type == "text/x-mine"
        scope.undo("gone/1.txt", partial=True)
        assert scope.read("gone/2.txt") == b"old"


def test_many_changes_pass_neither_the_quota_nor_a_read_only_scope_nor_a_hidden_file(run):
    scope = scopefs.open_store(quota_files=20).scope("acme")
    scope.write("d/a.key", "a")
    result = run(scope.restrict(deny=["*.key"]), "touch d {1..17}")
    assert refusals(result) == {"d": "path_conflict"}
    assert run(scope, "touch n{1..30}").content["changed_count"] == 2
    assert run(scope.restrict(read_only=True), "rm -r *").content["refused_count"] == 20
    assert len(scope.list()) == 20


def test_long_lists_are_cut_and_counted(run, scope):
    result = run(scope.restrict(deny=["*.bin"]), "touch {1..300}.txt {1..300}.bin")
    assert (result.content["changed_count"], result.content["refused_count"]) == (300, 300)
    assert len(result.content["changed"]) == len(result.content["refused"]) == 100
    assert result.content["truncated"]
    assert "and 200 more" in result.text


def test_a_call_that_ends_while_storing_says_what_was_stored(run, files):
    stored = threading.Event()
    scope = scopefs.open_store(on_change=lambda change: stored.set()).scope("acme")
    result = run(scope, "touch a b", context=scopefs.ToolContext(cancellation=stored))
    assert result.content["changed"] == [{"path": "a", "change": "created"}]
    assert refusals(result) == {"b": "cancelled"}
    assert files(scope) == {"a": ""}


NAMES = st.sampled_from(["a.txt", "b.txt", "c.txt", "d.txt", "x.exe"])


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from(["mv", "cp"]), NAMES, NAMES), min_size=1, max_size=6))
def test_bytes_that_a_command_kept_under_any_name_are_kept_by_the_scope(run, files, steps):
    expected = {"a.txt": "a", "b.txt": "b", "c.txt": "c"}
    scope = scopefs.open_store().scope("acme", allowed_extensions=[".txt"])
    scope.write_many(expected)
    for program, source, target in steps:
        if source in expected:
            expected[target] = expected.pop(source) if program == "mv" else expected[source]
    run(scope, "; ".join(map(" ".join, steps)))
    assert set(expected.values()) <= set(files(scope).values())
    assert "x.exe" in expected or files(scope) == expected
