import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest

import scopefs
from scopefs.cli import run
from tests.agent import Agent, contents_of

COMMAND = [sys.executable, "-m", "scopefs.cli"]
FILES = {"a.md": b"one\r\nwalrus two\r\n", "d/b.txt": b"Walrus\n", "d/c.bin": b"\0\xff"}


@pytest.fixture
def url(tmp_path):
    return f"sqlite:///{tmp_path}/files.db"


@pytest.fixture
def files(url):
    with scopefs.open_store(url, history=True, quota_files=9) as store:
        store.scope("acme").write_many(FILES)
        store.scope("other").write("secret.md", "walrus")
        yield store.scope("acme")


@pytest.fixture
def cli(files, url, capsysbinary):
    def cli(command, *arguments, code=0):
        assert run([command, url, *map(str, arguments), "--tenant", "acme"]) == code
        out, cli.errors = (stream.decode("latin-1") for stream in capsysbinary.readouterr())
        return json.loads(out) if "--json" in arguments else out

    return cli


def test_ls(cli):
    assert cli("ls") == "a.md\nd/b.txt\nd/c.bin\n"
    assert cli("ls", "--allowed-extensions", "md,txt", "--deny", "a.*") == "d/b.txt\n"
    assert cli("ls", "d/b.txt", "-l").split("\t")[::2] == ["7", "d/b.txt\n"]
    assert [(file["path"], file["size"]) for file in cli("ls", "d", "--json")] == [
        ("d/b.txt", 7),
        ("d/c.bin", 2),
    ]
    cli("ls", "missing", code=2)


def test_cat_gives_a_pipe_the_exact_bytes(cli):
    assert cli("cat", *FILES).encode("latin-1") == b"".join(FILES.values())


def test_grep(cli):
    assert cli("grep", "walrus", "-C1") == "a.md-1-one\na.md:2:walrus two\n"
    assert cli("grep", "-il", "walrus") == "a.md\nd/b.txt\n"
    assert cli("grep", "-ic", "walrus", "d") == "d/b.txt:1\n"
    assert cli("grep", "two", "--json")[0]["line"] == 2
    assert cli("grep", "seal", code=1) == ""
    cli("grep", "two", "--max-file-bytes", 9, code=1)
    assert "a.md was not searched" in cli.errors


def test_search(cli):
    assert cli("search", "two walruses", "-n1").startswith("a.md:")
    assert {hit["path"] for hit in cli("search", "walrus", "--json")} == {"a.md", "d/b.txt"}
    cli("search", "seal", code=1)


def test_call_prints_the_text_and_fails_with_the_tool(cli):
    assert cli("call", "read_file", '{"path": "d/b.txt"}') == "1\tWalrus\n"
    assert cli("call", "list_files", "--json")["truncated"] is False
    assert "does not exist" in cli("call", "read_file", '{"path": "secret.md"}', code=2)
    assert "no tool named" in cli("call", "write_file", "--read-only", code=2)


def test_call_makes_a_missing_store_but_reading_turns_no_folder_into_one(tmp_path):
    assert run(["call", str(tmp_path), "list_files", "--tenant", "acme"]) == 0
    assert list(tmp_path.iterdir()) == []
    write = ["write_file", '{"path": "a", "content": "x"}']
    assert run(["call", str(tmp_path / "new"), *write, "--tenant", "acme"]) == 0
    assert (tmp_path / "new/acme/a").read_text() == "x"


def test_tools_needs_no_location(cli, capsysbinary):
    assert len(cli("tools", "--read-only", "--json")) == 6
    assert run(["tools"]) == 0
    assert len(capsysbinary.readouterr().out.splitlines()) == 11


def test_tenants_and_usage(cli, url, capsysbinary):
    expected = {"tenant": "acme", "bytes": 26, "files": 3, "quota_bytes": None, "quota_files": 9}
    assert cli("usage", "--json") == cli("usage", "--json", "--recount") == [expected]
    assert run(["tenants", url]) == 0
    assert capsysbinary.readouterr().out == b"acme\nother\n"


@pytest.mark.parametrize("name", ["out", "out.zip"])
def test_an_export_imports_again_and_says_what_was_skipped(cli, files, tmp_path, name):
    assert cli("export", tmp_path / name) == "Exported 3 files (26 bytes), and skipped 0.\n"
    files.delete("d", recursive=True)
    cli("import", tmp_path / name, "--deny", "*.bin", "--overwrite")
    assert "skipped d/c.bin" in cli.errors
    report = cli("import", tmp_path / name, "--max-file-bytes", 1, "--json", code=1)
    assert ("d/c.bin", "too_large") in [(file["path"], file["code"]) for file in report["skipped"]]
    cli("import", tmp_path / name, code=1)
    assert "a.md exists already" in cli.errors
    assert contents_of(files) == FILES


def test_an_import_takes_files_of_a_documents_size(cli, files, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "report.pdf").write_bytes(bytes(3 << 20))
    cli("import", tmp_path / "in", "--max-file-bytes", 1 << 20, code=1)
    assert "raise --max-file-bytes" in cli.errors
    cli("import", tmp_path / "in")
    assert files.stat("report.pdf").size == 3 << 20


def test_history_diff_and_restore(cli, files):
    mark = cli("checkpoint").strip()
    Agent(files, session="s", turn="t").ok("write_file", path="d/b.txt", content="Seal\n")
    assert cli("diff", mark).endswith("-Walrus\n+Seal\n")
    assert cli("diff", mark, "--json")[0]["kind"] == "changed"
    assert cli("history", "d/b.txt").split("\t")[2:] == ["write", "s", "t", "7", "d/b.txt\n"]
    assert cli("restore", "--turn", "t") == "d/b.txt\n"
    cli("restore", cli("history", "d/b.txt", "--json")[0]["id"], "--path", "d/b.txt")
    assert files.read("d/b.txt") == b"Seal\n"
    cli("restore", mark)
    assert contents_of(files) == FILES
    cli("restore", code=2)


def test_a_partial_restore_says_what_it_left(cli, files):
    mark = cli("checkpoint").strip()
    files.write_many({"a.md": "new", "d/b.txt": "new"})
    files.purge("a.md")
    assert cli("restore", mark, "--partial", code=1) == "d/b.txt\n"
    assert "left a.md" in cli.errors


@pytest.mark.parametrize(
    "arguments",
    [
        ["ls"],
        ["nonsense"],
        ["ls", "missing"],
        ["ls", "missing", "--tenant", "a"],
        ["tenants", "sqlite:///missing.db"],
        ["tenants", "mysql://user:hunter2@host/db"],
        ["ls", "sqlite:///missing.db"],
        ["grep", ".", "("],
        ["ls", ".", "--tenant", ""],
        ["ls", ".", "--legacy-encoding", "?"],
        ["postgresql://user:hunter2@host/db", "ls"],
        ["ls", ".", "postgresql://user:hunter2@host/db"],
        ["grep", ".", "caf\udce9"],
        ["mcp", ".", "--http", "--port", "99999"],
    ],
)
def test_an_error_is_one_line_and_creates_nothing(arguments, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert run(arguments) == 2
    out, errors = capsys.readouterr()
    assert (out, errors.count("\n"), list(tmp_path.iterdir())) == ("", 1, [])
    assert "hunter2" not in errors


def test_an_unexpected_exception_is_one_line_too(cli, monkeypatch):
    monkeypatch.setattr(scopefs.Scope, "list", lambda *given: 1 / 0)
    cli("ls", code=2)
    assert cli.errors == "scopefs: ZeroDivisionError: division by zero\n"


def test_no_arguments_give_the_help(capsys):
    assert run([]) == 0
    assert "\nCommands:\n  ls " in capsys.readouterr().out


def on_terminal(*arguments):
    reading, writing = pty.openpty()
    environment = {**os.environ, "NO_COLOR": "", "TERM": "xterm"}
    with subprocess.Popen([*COMMAND, *arguments], stdout=writing, stderr=writing, env=environment):
        os.close(writing)
        shown = b""
        with suppress(OSError):
            while piece := os.read(reading, 4096):
                shown += piece
    os.close(reading)
    return shown.decode()


@pytest.mark.parametrize(
    "arguments",
    [("cat", "a"), ("grep", "walrus"), ("search", "walrus"), ("call", "read_file", '{"path":"a"}')],
)
def test_control_characters_never_reach_a_terminal(tmp_path, arguments):
    (tmp_path / "a").write_text("walrus \x1b]0;title\x07 \x9b2J \u202e")
    shown = on_terminal(arguments[0], tmp_path, *arguments[1:])
    assert "walrus" in shown
    assert not any(raw in shown for raw in ("\x1b]", "\x07", "\x9b", "\u202e"))


def test_a_terminal_gets_colour_and_a_progress_bar(files, url, tmp_path):
    assert "\x1b[31mtwo" in on_terminal("grep", url, "two", "--tenant", "acme")
    assert "Exporting" in on_terminal("export", url, tmp_path / "out", "--tenant", "acme")


def test_a_closed_pipe_ends_the_command_quietly(tmp_path):
    (tmp_path / "a").write_text("x\n" * 200_000)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "grep", tmp_path, "x"], **pipes) as command:
        assert command.stdout.readline() == b"a:1:x\n"
        command.stdout.close()
        assert command.stderr.read() == b""
