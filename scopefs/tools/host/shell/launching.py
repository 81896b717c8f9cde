"""Where and how commands are run: the settings that all of a host's tenants share."""

import shutil
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import lru_cache

from scopefs.tools.context import ToolContext
from scopefs.tools.host.credentials import Loan
from scopefs.tools.host.processes.running import Finished
from scopefs.tools.host.shell.dialects import Dialect, dialect_of
from scopefs.tools.host.shell.limits import ShellLimits
from scopefs.tools.host.shell.sandbox import SandboxUnavailable, sandboxed_session
from scopefs.tools.host.shell.session import Session, unconfined_session
from scopefs.tools.host.shell.system import System

TRIAL_SECONDS = 30.0

_VARIABLES = {
    "TERM": "dumb",
    "NO_COLOR": "1",
    # Caches would be stored as the tenant's files.
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONUNBUFFERED": "1",
    # Numeric libraries start a thread with its own buffers for each of the host's cores.
    "OMP_NUM_THREADS": "2",
}


@dataclass(frozen=True)
class Launcher:
    program: str
    dialect: Dialect
    limits: ShellLimits
    system: System | None
    """None means no sandbox."""

    def session(self, size: int = 0, count: int = 0) -> AbstractContextManager[Session]:
        """With room for `count` files of `size` bytes."""
        if self.system is None:
            return unconfined_session(self.limits, size)
        return sandboxed_session(self.system, self.limits, size, count)

    def environment(self, session: Session) -> dict[str, str]:
        return {**session.environment, **_VARIABLES, **self.dialect.variables}

    def run(
        self,
        session: Session,
        command: str,
        environment: Mapping[str, str],
        loan: Loan,
        seconds: float,
    ) -> Finished:
        orders = session.orders([self.program, *self.dialect.options, command], environment)
        return session.program.follow(loan, seconds, self.limits.output_bytes, orders)


@lru_cache(maxsize=64)
def working_launcher(shell: str, limits: ShellLimits, system: System | None) -> Launcher:
    """One that has run a command. It is remembered, since hosts make tools for each request."""
    dialect = dialect_of(shell)
    program = (system and shutil.which(shell, path=system.search_path)) or shutil.which(shell)
    if program is None:
        raise ValueError(f"The shell {shell} is not installed.")
    if system and not system.shows(program):
        raise ValueError(f"Add the folder in which {program} is installed to read_only_paths.")
    launcher = Launcher(program, dialect, limits, system)
    with launcher.session() as session:
        environment, loan = launcher.environment(session), Loan(None, ToolContext())
        trial = launcher.run(session, "exit 0", environment, loan, TRIAL_SECONDS)
    if trial.stopped or trial.exit_code:
        reason = f"{program} did not run: {trial.stopped or trial.stderr.text.strip()}"
        raise SandboxUnavailable(detail=reason) if system else ValueError(reason)
    return launcher
