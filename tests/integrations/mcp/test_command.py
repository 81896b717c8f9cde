"""`scopefs mcp`, as a process."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import jwt
import pytest
from mcp import Client, StdioServerParameters

import scopefs
from scopefs.cli import run
from tests.integrations.mcp.serving import PATIENCE, call, client, post

COMMAND = ["-m", "scopefs.cli", "mcp"]
READ = {"path": "a.md"}
SECRET = "s" * 32


@pytest.fixture
def location(tmp_path):
    with scopefs.open_store(tmp_path / "store") as store:
        store.scope("acme").write_many({"a.md": "acme's", "b.txt": "other"})
        store.scope("globex").write("a.md", "globex's")
    return str(tmp_path / "store")


@pytest.fixture
def token_file(tmp_path):
    wide = {"read_only": False, "allowed_extensions": None, "deny": ["!b.txt"]}
    entries = [
        {"token": "a", "tenant": "acme", "options": wide},
        {"token": "g", "tenant": "globex", "options": {"read_only": True}},
        {"token": "none"},
    ]
    (tmp_path / "tokens.json").write_text(json.dumps(entries))
    return str(tmp_path / "tokens.json")


@contextmanager
def started(*arguments, **variables):
    with subprocess.Popen(
        [sys.executable, *COMMAND, *arguments, "--http", "--port", "0"],
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | variables,
    ) as process:
        try:
            said = process.stderr.readline()
            assert said.startswith("Serving http://127.0.0.1:")
            yield said.split()[1]
        finally:
            process.terminate()


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_stdio_serves_a_tenant_under_the_flags(location, mode):
    arguments = [*COMMAND, location, "--tenant", "acme", "--read-only"]
    async with Client(
        StdioServerParameters(command=sys.executable, args=arguments), mode=mode
    ) as acme:
        assert "write_file" not in [tool.name for tool in (await acme.list_tools()).tools]
        assert (await acme.call_tool("read_file", READ)).content[0].text == "1\tacme's"
        assert (await acme.call_tool("delete_file", READ)).is_error


@pytest.mark.parametrize(
    "command",
    [COMMAND, ["-c", "from scopefs.integrations.mcp import serve_stdio; serve_stdio([])"]],
)
def test_an_interrupt_ends_stdio_while_it_waits_for_input(tmp_path, command):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    # A job that a shell put in the background ignores interrupts, and so would its children.
    pipes["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([sys.executable, *command, tmp_path], bufsize=0, **pipes) as process:
        process.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        assert json.loads(process.stdout.readline())["result"] == {}
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == -signal.SIGINT


async def test_a_token_picks_its_tenant_and_can_only_narrow_the_flags(location, token_file):
    with started(location, "--token-file", token_file, "--deny", "b.txt") as url:
        async with client(url, "a") as acme, client(url + "/", "g") as globex:
            assert (await acme.call_tool("glob", {"pattern": "*"})).content[0].text == "a.md"
            assert (await globex.call_tool("read_file", READ)).content[0].text == "1\tglobex's"
            assert (await globex.call_tool("delete_file", READ)).is_error
            assert not (await acme.call_tool("delete_file", READ)).is_error
        assert [post(url, token=token).status_code for token in (None, "x", "none")] == [
            401,
            401,
            403,
        ]
        assert post(url, token="a", host="rebound.example").status_code == 421


def test_a_folder_takes_only_tokens_without_a_tenant(tmp_path, token_file):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "a.md").write_text("for all")
    flags = ["--folder", "--token-file", token_file, "--allow-host", "docs.example"]
    with started(str(tmp_path / "docs"), *flags) as url:
        assert "for all" in call(url, "read_file", READ, token="none", host="docs.example")
        assert post(url, token="a").status_code == 403


def test_jwts_are_verified_with_a_secret_from_the_environment(location):
    def token(tenant):
        claims = {"iss": "us", "aud": "files", "exp": time.time() + 600, "tenant": tenant}
        return jwt.encode(claims, SECRET, "HS256")

    flags = ["--jwt-issuer", "us", "--jwt-audience", "files", "--jwt-algorithm", "HS256"]
    with started(location, "--tenant", "acme", *flags, SCOPEFS_JWT_KEY=SECRET) as url:
        assert "acme's" in call(url, "read_file", READ, token=token("acme"))
        assert post(url, token=token("globex")).status_code == 403
        assert post(url, token=token("acme")[:-4]).status_code == 401


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "store"),
        (["--http"], "--token-file"),
        (["--http", "--tenant", "acme", "--host", "0.0.0.0"], "--token-file"),
        (["--http", "--tenant", "acme", "--host", ""], "--token-file"),
        (["--http", "--jwt-issuer", "us"], "audience"),
        (["--http", "--jwt-issuer", "us", "--token-file", "x"], "not both"),
        (["--token-file", "x"], "--http"),
    ],
)
def test_an_unsafe_start_is_refused_in_one_line(location, capsys, flags, message):
    assert run(["mcp", location, *flags]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line


def test_help_imports_no_sdk():
    command = [sys.executable, "-X", "importtime", *COMMAND, "--help"]
    shown = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in shown.stderr.splitlines()}
    assert "scopefs.cli.mcp" in imported
    assert not imported & {"mcp", "jwt", "starlette", "uvicorn"}
