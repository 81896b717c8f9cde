import os
import socket
import subprocess
import sys

import pytest

import scopefs
from scopefs.tools.host import ShellLimits, shell_tool

MIB = 1 << 20


def python(code):
    return f"python3 - <<'END'\n{code}\nEND"


def test_only_the_scopes_visible_files_are_there(run, store):
    store.scope("other").write("theirs.md", "x")
    store.scope("acme").write_many({"a.md": "x", "d/b.md": "x", ".env": "x", "c.key": "x"})
    visible = store.scope("acme", hide_hidden_paths=True, deny=["*.key"])
    assert run(visible, "find . -type f | sort").content["stdout"] == "./a.md\n./d/b.md\n"


def test_the_hosts_files_and_processes_are_not_there(run, scope, tmp_path):
    absent = f"{tmp_path} {__file__} /etc/shadow /home /var /sys /usr/src /proc/{os.getpid()}"
    result = run(scope, f"for p in {absent}; do test -e $p && echo $p; done; whoami")
    assert result.content["stdout"] == "agent\n"


def test_nothing_but_the_working_and_scratch_folders_can_be_written(run, scope):
    command = "for p in / /usr/bin /etc /dev . /tmp /dev/shm; do test -w $p && echo $p; done"
    assert run(scope, command).content["stdout"].split() == [".", "/tmp", "/dev/shm"]


def test_a_server_on_the_hosts_loopback_cannot_be_reached(run, scope):
    with socket.create_server(("127.0.0.1", 0)) as server:
        command = f"echo hello > /dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        assert run(scope, command, sandbox=False, operators=True).content["exit_code"] == 0
        assert "Connection refused" in run(scope, command).content["stderr"]


def test_the_filter_refuses_namespaces_and_memory_that_no_process_owns(run, scope):
    result = run(scope, "unshare --user true", allow=["*"], deny=[])
    assert "Function not implemented" in result.content["stderr"]
    result = run(scope, python("import os; os.memfd_create('x')"))
    assert "Function not implemented" in result.content["stderr"]


def test_threads_and_process_pools_work(run, scope):
    code = "import multiprocessing as m\nwith m.Pool(2) as pool: print(pool.map(abs, [-1, -2]))"
    assert run(scope, python(code)).content["stdout"] == "[1, 2]\n"


def test_a_virtual_environment_can_be_added_read_only(run, scope):
    command = f"python -c 'import regex; print(regex.__name__)'; test -w {sys.prefix}"
    result = run(scope, command, read_only_paths=[sys.prefix])
    assert (result.content["stdout"], result.content["exit_code"]) == ("regex\n", 1)


@pytest.mark.parametrize("form", ["{}/store", "sqlite:///{}/store.db"])
def test_a_path_that_holds_the_store_cannot_be_added(tmp_path, form):
    tmp_path.chmod(0o755)
    with (
        scopefs.open_store(form.format(tmp_path)) as store,
        pytest.raises(ValueError, match="could read all"),
    ):
        shell_tool(store.scope("acme"), read_only_paths=[tmp_path])


def test_one_process_cannot_take_more_memory_than_the_limit(run, scope):
    limits = ShellLimits(memory_bytes=64 * MIB)
    assert run(scope, python("b'x' * (20 << 20)"), limits=limits).content["exit_code"] == 0
    assert "MemoryError" in run(scope, python("b'x' * (80 << 20)"), limits=limits).text


HOLD = "python3 -c 'import time; held = b\"x\" * (30 << 20); time.sleep(20)'"
MAP = "import mmap, time; m = mmap.mmap(-1, 90 << 20); m[::4096] = b'x' * 23040; time.sleep(20)"


@pytest.mark.parametrize("command", [f"{HOLD} & {HOLD} & {HOLD} & wait", python(MAP)])
def test_memory_is_limited_across_processes_and_mappings(run, scope, command):
    result = run(scope, command, limits=ShellLimits(memory_bytes=64 * MIB))
    assert result.error.code == "too_large"
    assert "bytes of memory" in result.text


def test_memory_that_forked_processes_share_counts_once(run, scope):
    code = "import os, time; held = b'x' * (30 << 20); os.fork(); os.fork(); time.sleep(0.3)"
    assert not run(scope, python(code), limits=ShellLimits(memory_bytes=64 * MIB)).is_error


COUNT_CHILDREN = python("""
import subprocess
children = []
try:
    while len(children) < 30:
        children.append(subprocess.Popen(["sleep", "20"]))
except BlockingIOError:
    print(len(children))
""")


def test_processes_are_limited(run, scope):
    result = run(scope, COUNT_CHILDREN, limits=ShellLimits(processes=10))
    assert 5 < int(result.content["stdout"]) < 10


@pytest.mark.parametrize(
    "command",
    [
        "for n in 1 2 3 4; do head -c 600000 /dev/zero > $n.bin; done",
        "truncate -s 1T sparse.bin",
        "head -c 600000 /dev/zero > 1.bin; ln 1.bin 2.bin; ln 1.bin 3.bin",
    ],
)
def test_writing_past_the_limit_stores_nothing(run, scope, files, command):
    scope.write("a.txt", "a")
    result = run(scope, f"rm a.txt; {command}", limits=ShellLimits(written_bytes=MIB))
    assert result.error.code == "too_large"
    assert files(scope) == {"a.txt": "a"}


@pytest.mark.parametrize("folder", ["/tmp", "/dev/shm"])
def test_scratch_folders_are_limited(run, scope, folder):
    command = f"head -c 2000000 /dev/zero > {folder}/a; wc -c < {folder}/a"
    result = run(scope, command, limits=ShellLimits(written_bytes=MIB))
    assert result.content["stdout"] == f"{MIB}\n"


@pytest.mark.parametrize("command", ["touch {1..60}", "touch /tmp/{1..60}", "mkdir {1..60}"])
def test_the_number_of_new_files_is_limited(run, scope, command):
    result = run(scope, command, limits=ShellLimits(written_files=50))
    assert result.error.code == "too_large"
    assert scope.list() == []


def test_the_files_that_were_brought_in_do_not_count_as_written(run, scope):
    scope.write_many({f"{n}/{n}.txt": "x" * 5000 for n in range(100)})
    limits = ShellLimits(written_bytes=10_000, written_files=5)
    assert run(scope, "echo a > a.txt", limits=limits).content["changed_count"] == 1


def test_a_flood_of_output_is_stopped(run, scope):
    result = run(scope, "head -c 500000000 /dev/zero")
    assert result.error.code == "too_large"
    assert "Print less" in result.text


def test_a_scope_that_is_too_large_is_refused_and_a_folder_of_it_is_not(run, scope, files):
    scope.write_many({"big/a.txt": "x" * 100, "big/b.txt": "", "small/c.txt": "c"})
    for limits in (ShellLimits(input_bytes=50), ShellLimits(input_files=2)):
        assert "Set `folder`" in run(scope, "ls", limits=limits).error.message
    command = "find . -type f; mkdir big; echo new > big/b.txt"
    result = run(scope, command, limits=limits, arguments={"folder": "small"})
    assert result.content["stdout"] == "./small/c.txt\n"
    assert files(scope) == {"big/a.txt": "x" * 100, "big/b.txt": "", "small/c.txt": "c"}
    assert run(scope, "ls", arguments={"folder": "none"}).error.code == "not_found"


@pytest.mark.skipif(os.geteuid() != 0, reason="Every other test runs without privileges already")
def test_it_works_and_has_its_limits_on_a_server_that_has_given_up_root(run):
    program = f"""
import os, scopefs
from scopefs.tools.host import ShellLimits, shell_tool
scope = scopefs.open_store().scope("acme")
scope.write("d/a.txt", "a")
limits = ShellLimits(processes=10, memory_bytes=64 << 20)
tools = scopefs.Registry([shell_tool(scope, limits=limits)])
run = lambda command: tools.dispatch("shell_exec", {{"command": command}})
run("echo warm > warm.txt")  # The interpreter's own files may be root's alone.
os.setgroups([]); os.setgid(65534); os.setuid(65534)
print(run("mkdir e; cp d/a.txt e/b.txt; chmod 0 e/b.txt e .; whoami > /dev/stdout").text)
print(scope.read("e/b.txt"))
print(5 < int(run({COUNT_CHILDREN!r}).content["stdout"]) < 10)
print(run({python(MAP)!r}).error.code)
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.endswith("  created e/b.txt\nstdout:\nagent\nb'a'\nTrue\ntoo_large\n")
