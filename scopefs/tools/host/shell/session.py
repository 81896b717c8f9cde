"""A place where one command runs: a `/bin/sh` that waits for its orders, and a working folder.

The orders come on standard input once the files are in place. So secrets are in nobody's list of
arguments, and no variable that the model named reaches the programs that set up the sandbox.
"""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from scopefs.tools.host.processes.environment import plain_environment
from scopefs.tools.host.processes.running import Program
from scopefs.tools.host.processes.unconfined import Unconfined
from scopefs.tools.host.shell.limits import ShellLimits

KIB = 1024
BLOCK_BYTES = 512


@dataclass(frozen=True)
class Session:
    program: Program
    folder: Path
    """The working folder as this process reaches it, even after the program has ended."""
    environment: Mapping[str, str]
    preparation: Sequence[str]
    """Lines for the waiting shell to run first."""
    owner: int | None = None
    """The user who must own the files, if that is not this process's."""

    def orders(self, command: Sequence[str], environment: Mapping[str, str]) -> bytes:
        exports = (shlex.join(["export", f"{name}={value}"]) for name, value in environment.items())
        lines = ["set -e", *self.preparation, *exports, f"exec {shlex.join(command)} </dev/null"]
        return "\n".join([*lines, ""]).encode(errors="surrogateescape")


def lowered(option: str, value: int) -> str:
    """The line that lowers a limit of every process. It fails only if that is lower already."""
    return f"ulimit -{option} {value} 2>/dev/null"


def process_limits(limits: ShellLimits) -> list[str]:
    # Not the address space, of which Node, Go and .NET reserve far more than they use.
    settings = lowered("c", 0), lowered("d", limits.memory_bytes // KIB)
    return [f"{setting} || true" for setting in settings]


@contextmanager
def unconfined_session(limits: ShellLimits, input_bytes: int) -> Iterator[Session]:
    with TemporaryDirectory(prefix="scopefs-shell-", ignore_cleanup_errors=True) as place:
        folder, scratch = Path(place, "work"), Path(place, "tmp")
        folder.mkdir()
        scratch.mkdir()
        # A file that is cut off here is over the limit on bytes written, and so is not stored.
        file_size = lowered("f", (input_bytes + limits.written_bytes) // BLOCK_BYTES + 1)
        preparation = [*process_limits(limits), f"{file_size} || true"]
        environment = plain_environment(None, str(scratch))
        with Unconfined(["/bin/sh"], environment, str(folder)) as program:
            yield Session(program, folder, environment, preparation)
