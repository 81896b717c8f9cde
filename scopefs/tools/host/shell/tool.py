"""`shell_exec`."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from pydantic import Field, field_validator

from scopefs.tools.arguments import Arguments
from scopefs.tools.context import ToolContext
from scopefs.tools.files.wording import read_only_folders, root_limits, visibility
from scopefs.tools.host.credentials import Credentials, Loan
from scopefs.tools.host.processes.environment import (
    BINDINGS_DESCRIPTION,
    Binding,
    Variables,
    chosen_variables,
    with_secrets,
)
from scopefs.tools.host.processes.running import place_to_run
from scopefs.tools.host.shell.commands import ALLOWED_COMMANDS, DENIED_COMMANDS, Rails
from scopefs.tools.host.shell.differences import differences
from scopefs.tools.host.shell.launching import Launcher, working_launcher
from scopefs.tools.host.shell.limits import ShellLimits
from scopefs.tools.host.shell.originals import Inputs
from scopefs.tools.host.shell.report import report, report_stop
from scopefs.tools.host.shell.storing import Storing
from scopefs.tools.host.shell.system import System
from scopefs.tools.result import ToolResult
from scopefs.tools.tool import Tool
from scopefs.vfs.call import time_left
from scopefs.vfs.errors import Cancelled, InvalidArguments, Timeout, TooLarge, ToolFailed
from scopefs.vfs.policy import texts_of
from scopefs.vfs.scope import Scope

SHELL_SECONDS = 60.0
COMMAND_SHARE = 5 / 6
"""Of the call's time. The rest is kept for storing the changes."""
MAX_COMMAND_BYTES = 120_000
"""Linux takes no argument over 128 KiB."""


class ShellExec(Arguments):
    command: str
    folder: str = Field("", description="Bring in only this folder's files, at their usual paths.")

    @field_validator("command")
    @classmethod
    def _can_be_run(cls, command: str) -> str:
        if not command.strip() or "\0" in command:
            raise ValueError("must not be blank, or hold a NUL")
        if len(command.encode()) > MAX_COMMAND_BYTES:
            raise ValueError(f"is over {MAX_COMMAND_BYTES:,} bytes. Put it in a file, and run that")
        return command


class ShellExecWithCredentials(ShellExec):
    credentials: list[Binding] = Field([], description=BINDINGS_DESCRIPTION)


def shell_tool(
    scope: Scope,
    *,
    shell: str = "bash",
    sandbox: bool = True,
    read_only_paths: Iterable[str | os.PathLike[str]] = (),
    variables: Variables = (),
    credentials: Credentials | None = None,
    allow: Iterable[str] = ALLOWED_COMMANDS,
    deny: Iterable[str] = DENIED_COMMANDS,
    operators: bool | None = None,
    limits: ShellLimits | None = None,
    timeout: float = SHELL_SECONDS,
) -> Tool:
    """Raises `SandboxUnavailable` if no sandbox works here, unless `sandbox` is False.

    `operators` allows pipes, redirections and the like, which by default only a sandbox does.
    """
    if not isinstance(sandbox, bool):
        raise TypeError(f"sandbox must be True or False, not {sandbox!r}")
    system = System.with_paths(read_only_paths) if sandbox else None
    if system:
        _require_hidden_storage(scope, system)
    launcher = working_launcher(os.fspath(shell), limits or ShellLimits(), system)
    operators = sandbox if operators is None else operators
    rails = Rails(texts_of("allow", allow), texts_of("deny", deny), operators)
    bound = _Shell(scope, launcher, rails, chosen_variables(variables), credentials, timeout)
    return Tool(
        "shell_exec",
        bound.describe(),
        bound.run,
        parameters=ShellExecWithCredentials if credentials else ShellExec,
        safety="privileged",
        timeout=timeout,
        label="Run a command",
    )


def _require_hidden_storage(scope: Scope, system: System) -> None:
    for mount in scope.tree.mounts:
        place = mount.drive.state.backend.disk_path
        if place and system.shows(place):
            raise ValueError(
                f"Commands could read all of {place}, which lies in a system folder or in "
                "read_only_paths. Move it, or name narrower paths."
            )


@dataclass(frozen=True)
class _Shell:
    scope: Scope
    launcher: Launcher
    rails: Rails
    variables: Mapping[str, str]
    credentials: Credentials | None
    timeout: float

    def describe(self) -> str:
        tree = self.scope.tree
        storing = (
            "The files are read-only, so its changes are not kept."
            if self.scope.read_only
            else "Files that it creates, changes or deletes there are stored when it ends, each up "
            f"to {root_limits(tree).max_file_bytes:,} bytes."
            f"{visibility(tree)}{read_only_folders(tree)}"
        )
        return (
            f"Run a {self.launcher.dialect.name} command in a folder that holds the files. "
            f"{storing} Nothing else lasts to the next call, so use $TMPDIR for scratch. It gets "
            f"no input, and is stopped after about {self.timeout * COMMAND_SHARE:.0f} seconds."
            + " There is no network." * (self.launcher.system is not None)
            + " One command only: no pipes, redirections or lists." * (not self.rails.operators)
        )

    def run(self, arguments: ShellExec, context: ToolContext) -> ToolResult:
        try:
            self.rails.check(self.launcher.dialect.outline_of(arguments.command))
        except RecursionError:
            raise InvalidArguments("The command is nested too deeply. Simplify it.") from None
        with place_to_run(), Loan(self.credentials, context, self.scope) as loan:
            return loan.mask.result(self._run(arguments, loan))

    def _run(self, arguments: ShellExec, loan: Loan) -> ToolResult:
        launcher = self.launcher
        inputs = Inputs.of(self.scope.tree, arguments.folder, launcher.limits)
        with launcher.session(inputs.size, inputs.count) as session:
            originals = inputs.copy_to(session.folder, session.owner)
            plain = {**launcher.environment(session), **self.variables}
            environment = with_secrets(plain, getattr(arguments, "credentials", ()), loan)
            seconds = time_left(self.timeout) * COMMAND_SHARE
            finished = launcher.run(session, arguments.command, environment, loan, seconds)
            # A command that was stopped may have left any file half written.
            if finished.stopped:
                return report_stop(finished, finished.stopped)
            try:
                found = differences(session.folder, originals, launcher.limits)
                storing = Storing(self.scope, session.folder, originals, found, loan.mask)
                storing.store()
            except (TooLarge, ToolFailed, Timeout, Cancelled) as reason:
                return report_stop(finished, reason)
        return report(finished, storing.stored, storing.refused, loan.mask)
