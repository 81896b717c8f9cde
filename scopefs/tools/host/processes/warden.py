"""A program of its own, which runs a command and then ends all that the command left behind.

Killing a process group misses a daemon that has left it. On Linux, orphans become this process's
children instead, so that it can find every one. It imports little, because it starts for each call.
"""

import ctypes
import os
import signal
import sys

SET_PARENT_DEATH_SIGNAL = 1
SET_CHILD_SUBREAPER = 36
CANNOT_RUN = 126
KILLED_BY_SIGNAL = 128


def main(command: list[str]) -> int:
    awaited = {signal.SIGCHLD, signal.SIGTERM}
    signal.signal(signal.SIGCHLD, lambda *_: None)  # macOS drops a signal that has no handler.
    signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    if sys.platform == "linux":
        prctl = ctypes.CDLL(None).prctl
        prctl(SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        prctl(SET_PARENT_DEATH_SIGNAL, signal.SIGTERM, 0, 0, 0)
    ignored_here = (signal.SIGPIPE, signal.SIGXFSZ)
    try:
        child = os.posix_spawn(
            command[0], command, os.environ, setpgroup=0, setsigmask=(), setsigdef=ignored_here
        )
    except OSError as error:
        print(error.strerror, file=sys.stderr)
        return CANNOT_RUN
    try:
        while signal.sigwait(awaited) == signal.SIGCHLD:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == child:
                    code = os.waitstatus_to_exitcode(ended[1])
                    return code if code >= 0 else KILLED_BY_SIGNAL - code
        return KILLED_BY_SIGNAL + signal.SIGKILL
    finally:
        _end_descendants(child)


def _end_descendants(group: int) -> None:
    _kill(-group)
    try:
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for child in _children():
                    _kill(child)
                os.wait()
    except ChildProcessError:
        return


def _kill(target: int) -> None:
    try:
        os.kill(target, signal.SIGKILL)
    except (ProcessLookupError, PermissionError):
        return


def _children() -> list[int]:
    names = os.listdir("/proc") if sys.platform == "linux" else []
    return [int(name) for name in names if name.isdigit() and _parent_of(name) == os.getpid()]


def _parent_of(process: str) -> int | None:
    try:
        with open(f"/proc/{process}/stat", "rb") as stat:
            return int(stat.read().rpartition(b")")[2].split()[1])
    except OSError:
        return None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
