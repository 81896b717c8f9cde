import asyncio
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import scopefs
from scopefs.tools.host import SandboxUnavailable, ShellLimits, shell_tool
from tests.programs import require_program
from tests.tools.host.processes import is_running, unique_sleep, wait_until_gone

BOTH_WAYS = pytest.mark.parametrize("sandbox", [True, False])


def test_the_tool_is_privileged_and_has_a_minute(run, scope):
    tool = shell_tool(scope)
    assert (tool.name, tool.safety, tool.timeout) == ("shell_exec", "privileged", 60)
    assert list(tool.schema()["properties"]) == ["command", "folder"]


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_failing_command_is_a_result_and_not_an_error(run, scope, shell):
    result = run(scope, "echo out; echo err > /dev/stderr; echo kept > a.txt; exit 3", shell=shell)
    assert not result.is_error
    assert result.text == (
        "Exit code 3.\nStored 1 change:\n  created a.txt\nstdout:\nout\nstderr:\nerr"
    )
    assert [result.content[key] for key in ("exit_code", "stdout", "stderr")] == [
        3,
        "out\n",
        "err\n",
    ]


@BOTH_WAYS
def test_standard_input_is_empty(run, scope, sandbox):
    assert run(scope, "wc -c", sandbox=sandbox).content["stdout"].strip() == "0"


@BOTH_WAYS
def test_only_the_variables_that_the_host_names_are_passed_on(run, scope, monkeypatch, sandbox):
    monkeypatch.setenv("HOST_ONLY", "private")
    monkeypatch.setenv("REGION", "it's $north")
    shown = run(scope, "env", variables=["REGION", "UNSET"], sandbox=sandbox).content["stdout"]
    assert "REGION=it's $north\n" in shown
    assert "HOST_ONLY" not in shown
    assert "UNSET" not in shown


def test_a_long_command_runs_and_a_longer_one_is_refused(run, scope):
    assert run(scope, f"wc -c <<E\n{'x' * 100_000}\nE").content["stdout"] == "100001\n"
    for command in ("echo " + "x" * 200_000, " ", "echo \0", "echo " + "$(" * 5000):
        assert run(scope, command).error.code == "invalid_arguments"


def test_long_output_keeps_its_start_and_its_end(run, scope):
    result = run(scope, "seq 100000", limits=ShellLimits(output_bytes=100))
    shown = result.content["stdout"]
    assert shown.startswith("1\n2\n")
    assert shown.endswith("99999\n100000\n")
    assert "[588,795 bytes are left out here]" in shown
    assert result.content["truncated"]


def test_binary_output_stays_within_the_result_cap(run, scope):
    result = run(scope, r"head -c 300000 /dev/zero | tr '\0' '\377' | tee /dev/stderr")
    assert result.content["truncated"]
    assert not result.truncated


def test_progress_is_the_output_as_it_comes_and_is_bounded(run, scope):
    events = []
    context = scopefs.ToolContext(observer=events.append)
    run(scope, r"printf '\303'; sleep 0.05; printf '\251\n'; seq 500000", context=context)
    streamed = "".join(event.text for event in events if event.kind == "progress")
    assert streamed.startswith("é\n1\n2\n")
    assert streamed.endswith("[Further output is not streamed.]\n")
    assert len(streamed) < 1_200_000


@BOTH_WAYS
def test_a_timeout_ends_every_child_and_stores_nothing(run, scope, sandbox):
    sleep = unique_sleep()
    command = f"echo half > a.txt; echo so far; (setsid {sleep} &); trap '' TERM; {sleep}"
    result = run(scope, command, timeout=3, sandbox=sandbox, operators=True)
    assert result.error.code == "timeout"
    assert "none of its changes were stored" in result.text
    assert "so far" in result.text
    assert not is_running(sleep)
    assert scope.list() == []


@BOTH_WAYS
def test_a_cancellation_ends_every_child_and_stores_nothing(run, scope, sandbox):
    sleep, cancel, seen = unique_sleep(), threading.Event(), []
    result = run(
        scope,
        f"echo half > a.txt; setsid {sleep} & echo started; wait",
        meanwhile=lambda: (seen.append(is_running(sleep)), cancel.set()),
        context=scopefs.ToolContext(cancellation=cancel),
        sandbox=sandbox,
        operators=True,
    )
    assert (result.error.code, seen) == ("cancelled", [True])
    wait_until_gone(sleep)
    assert scope.list() == []


async def test_cancelling_the_task_ends_the_command(run, scope):
    sleep, started = unique_sleep(), asyncio.Event()

    async def observe(event):
        if event.kind == "progress":
            started.set()

    tools = scopefs.Registry([shell_tool(scope)], observers=[observe])
    task = asyncio.create_task(tools.adispatch("shell_exec", {"command": f"echo on; {sleep}"}))
    await started.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    wait_until_gone(sleep)


@BOTH_WAYS
def test_what_is_left_in_the_background_ends_with_the_command(run, scope, sandbox):
    sleep = unique_sleep()
    result = run(scope, f"(setsid {sleep} &); {sleep} & echo done", sandbox=sandbox, operators=True)
    assert result.content["stdout"] == "done\n"
    assert not is_running(sleep)


@BOTH_WAYS
def test_a_command_does_not_outlive_its_host(run, sandbox):
    sleep = unique_sleep()
    program = f"""
import sys, scopefs
from scopefs.tools.host import shell_tool
tool = shell_tool(scopefs.open_store().scope("acme"), sandbox={sandbox}, operators=True)
show = lambda event: event.kind == "progress" and print("started", flush=True)
scopefs.Registry([tool], observers=[show]).dispatch("shell_exec", {{"command": input()}})
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as host:
        print(f"setsid {sleep} & echo on; wait", file=host.stdin, flush=True)
        assert host.stdout.readline() == "started\n"
        assert is_running(sleep)
        host.kill()
    wait_until_gone(sleep)


def test_no_descriptor_is_left_open(run, scope):
    run(scope, "true")
    before = len(list(Path("/proc/self/fd").iterdir()))
    run(scope, "echo a > a.txt")
    run(scope, "true", sandbox=False)
    assert len(list(Path("/proc/self/fd").iterdir())) <= before


def test_with_no_bubblewrap_there_is_no_tool_unless_the_host_asks(scope, tmp_path, monkeypatch):
    (tmp_path / "bash").symlink_to(shutil.which("bash"))
    monkeypatch.setenv("PATH", str(tmp_path))
    untried = ShellLimits(processes=99)
    with pytest.raises(SandboxUnavailable, match="Install the bubblewrap package"):
        shell_tool(scope, limits=untried)
    tools = scopefs.Registry([shell_tool(scope, sandbox=False, limits=untried)])
    assert tools.dispatch("shell_exec", {"command": "echo hi"}).content["stdout"] == "hi\n"


def test_a_sandbox_that_cannot_start_gives_its_reason(scope, tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SandboxUnavailable, match="bwrap: No permissions"):
        shell_tool(scope, limits=ShellLimits(processes=98))


def test_settings_that_cannot_work_are_refused(scope):
    with pytest.raises(TypeError, match="True or False"):
        shell_tool(scope, sandbox=None)
    with pytest.raises(ValueError, match="one of sh, bash, pwsh"):
        shell_tool(scope, shell="fish")
    with pytest.raises(ValueError, match="memory_bytes"):
        ShellLimits(memory_bytes=0)


def test_powershell_runs_in_the_sandbox(run, scope):
    installed = Path(require_program("pwsh")).resolve().parent.parent
    scope.write("orders.csv", "item,price\ntea,3\npot,20\n")
    command = """
        $total = (Import-Csv orders.csv | Measure-Object -Property price -Sum).Sum
        @{ total = [int]$total } | ConvertTo-Json -Compress | Set-Content total.json
        Write-Output "Total: $total é"; exit 4
    """
    result = run(scope, command, shell="pwsh", read_only_paths=[installed])
    assert (result.content["exit_code"], result.content["stdout"]) == (4, "Total: 23 é\n")
    assert scope.read("total.json") == b'{"total":23}\n'
    assert result.content["changed_count"] == 1
    denied = run(scope, "$x = Invoke-WebRequest a", shell="pwsh", read_only_paths=[installed])
    assert denied.error.code == "denied"


def test_importing_scopefs_loads_no_host_tool():
    program = "import sys, scopefs; print([m for m in sys.modules if 'tools.host' in m])"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
