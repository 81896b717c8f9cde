"""A session inside bubblewrap.

The folders that can be written are size-limited file systems in the sandbox's own memory. This
process holds them open, so it can read the working folder after the last process in it has gone.
"""

import itertools
import json
import mmap
import os
import platform
import random
import select
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from scopefs.tools.host.credentials import Loan
from scopefs.tools.host.processes.environment import plain_environment
from scopefs.tools.host.processes.running import Finished, Program
from scopefs.tools.host.shell import descriptors, seccomp
from scopefs.tools.host.shell.limits import ShellLimits
from scopefs.tools.host.shell.session import Session, lowered, process_limits
from scopefs.tools.host.shell.system import System
from scopefs.tools.host.shell.usage import memory_exceeds
from scopefs.vfs.call import check_call, time_left
from scopefs.vfs.errors import Error, ToolFailed

WORK = "/scope"
SCRATCH = ("/tmp", "/dev/shm")
START_SECONDS = 10.0
MAX_OPEN_FILES = 1024
SPARE_USERS = range(60578, 61184)
"""Ids that neither systemd nor Debian gives out. Under root, each command gets the next one."""

_turns = itertools.count()


class SandboxUnavailable(ToolFailed):
    """No sandbox can be started. `str()` gives the host the reason."""

    def __init__(self, message: str = "", *, detail: str = "") -> None:
        super().__init__(message or "The sandbox did not start, so nothing ran.", detail=detail)


@contextmanager
def sandboxed_session(
    system: System, limits: ShellLimits, input_bytes: int, input_files: int
) -> Iterator[Session]:
    # The processes of a server each start at their own place, so that they seldom share a user.
    start = random.Random(os.getpid()).randrange(len(SPARE_USERS))
    user = SPARE_USERS[(start + next(_turns)) % len(SPARE_USERS)]
    # Each file fills up its last page.
    room = input_bytes + input_files * mmap.PAGESIZE + limits.written_bytes
    with ExitStack() as held, _Sandbox(system, limits, user, room, held) as sandbox:
        sandbox.wait_until_ready()
        owner = user if _is_root() else None
        if owner is not None:
            # The pipes too, or the command could not open /dev/stdout.
            for place in (sandbox.folder, sandbox.stdout.fileno(), sandbox.stderr.fileno()):
                os.chown(place, owner, owner)
        environment = plain_environment(system.search_path, SCRATCH[0])
        yield Session(sandbox, sandbox.folder, environment, _preparation(limits), owner)


def _is_root() -> bool:
    return os.geteuid() == 0


def _preparation(limits: ShellLimits) -> list[str]:
    bash, dash = (lowered(option, limits.processes) for option in "up")
    return [
        *process_limits(limits),
        f"{bash} || {dash} || true",
        f"{lowered('n', MAX_OPEN_FILES)} || true",
        "echo 1000 2>/dev/null >/proc/self/oom_score_adj || true",
    ]


class _Sandbox(Program):
    def __init__(
        self, system: System, limits: ShellLimits, user: int, room: int, held: ExitStack
    ) -> None:
        """What is put in `held` stays open until the session is over."""
        self._limits = limits
        self._held = held
        self._first_process: int | None = None
        self._files_at_start = 0
        bubblewrap = _bubblewrap()
        self._info = self._holding(b"")
        options = [*_isolation(user), *_folders(limits, room), *system.mounts()]
        passed = [self._info, self._holding(seccomp.filter_program(platform.machine()))]
        options += ["--info-fd", str(passed[0]), "--seccomp", str(passed[1])]
        for path, text in _settings(user).items():
            passed.append(self._holding(text.encode()))
            options += ["--perms", "0644", "--file", str(passed[-1]), path]
        options += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", WORK]
        passed.append(self._holding(os.fsencode("\0".join([*options, ""]))))
        command = [bubblewrap, "--args", str(passed[-1]), *_becoming(user), "nice", "/bin/sh"]
        super().__init__(command, {}, "/", passed)

    def _holding(self, data: bytes) -> int:
        descriptor = self._hold(descriptors.open_memory_file())
        os.pwrite(descriptor, data, 0)
        return descriptor

    def _hold(self, descriptor: int) -> int:
        self._held.callback(os.close, descriptor)
        return descriptor

    def wait_until_ready(self) -> None:
        with suppress(BrokenPipeError):
            self.stdin.write(b"echo\n")
        if not _wait_for(self.stdout.fileno(), time_left(START_SECONDS)) or not self.stdout.read(1):
            self.end()
            check_call()
            raise SandboxUnavailable(detail=self.stderr.read().decode(errors="replace").strip())
        first = json.loads(os.pread(self._info, mmap.PAGESIZE, 0))["child-pid"]
        self._first_process = self._hold(descriptors.open_process(first))
        self._proc, self.folder, *self._scratch = (
            Path(f"/proc/self/fd/{self._hold(os.open(f'/proc/{first}/root{path}', os.O_RDONLY))}")
            for path in ("/proc", WORK, *SCRATCH)
        )

    def end(self) -> None:
        if self._first_process is None:
            self.process.kill()
        else:
            # The kernel lets the first process of a namespace end only after all the others.
            with suppress(ProcessLookupError):
                descriptors.kill_process(self._first_process)
            _wait_for(self._first_process, None)
        self.process.wait()

    def follow(self, loan: Loan, seconds: float, keep_bytes: int, stdin: bytes = b"") -> Finished:
        self._files_at_start = self._file_count()
        return super().follow(loan, seconds, keep_bytes, stdin)

    def breach(self) -> Error | None:
        if self._file_count() - self._files_at_start > self._limits.written_files:
            return self._limits.too_many_files()
        if not os.statvfs(self.folder).f_bfree:
            return self._limits.too_many_bytes()
        if memory_exceeds(self._proc, self._limits.memory_bytes):
            return self._limits.too_much_memory()
        return None

    def _file_count(self) -> int:
        """Bubblewrap cannot limit this, and empty files take none of a folder's room."""
        usages = map(os.statvfs, (self.folder, *self._scratch))
        return sum(usage.f_files - usage.f_ffree for usage in usages)


def _wait_for(descriptor: int, seconds: float | None) -> bool:
    poll = select.poll()
    poll.register(descriptor, select.POLLIN)
    return bool(poll.poll(None if seconds is None else seconds * 1000))


def _bubblewrap() -> str:
    if platform.system() != "Linux" or platform.machine() not in seccomp.MACHINES:
        raise SandboxUnavailable(detail=f"It needs Linux on {' or '.join(seccomp.MACHINES)}.")
    if found := shutil.which("bwrap"):
        return found
    raise SandboxUnavailable(detail="bwrap is not on the PATH. Install the bubblewrap package.")


def _isolation(user: int) -> list[str]:
    options = [f"--unshare-{kind}" for kind in ("pid", "net", "ipc", "uts", "cgroup-try")]
    options += ["--hostname", "sandbox", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    if _is_root():
        return [*options, "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
    return [*options, "--unshare-user", "--uid", str(user), "--gid", str(user)]


def _becoming(user: int) -> Sequence[str]:
    """Root under another name would still own the host's devices, and have no process limit."""
    if not _is_root():
        return ()
    return "setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups", "--inh-caps=-all"


def _folders(limits: ShellLimits, room: int) -> list[str]:
    options = ["--proc", "/proc", "--dev", "/dev", "--size", str(room), "--tmpfs", WORK]
    for path in SCRATCH:
        options += ["--perms", "1777", "--size", str(limits.written_bytes), "--tmpfs", path]
    return options


def _settings(user: int) -> dict[str, str]:
    return {
        "/etc/passwd": f"agent:x:{user}:{user}::{SCRATCH[0]}:/bin/sh\n",
        "/etc/group": f"agent:x:{user}:\n",
        "/etc/hosts": "127.0.0.1 localhost sandbox\n",
    }
