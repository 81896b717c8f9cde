"""`shell_exec`: copy the scope's files into a sandbox, run a command, and store its changes."""

from scopefs.tools.host.shell.commands import ALLOWED_COMMANDS, DENIED_COMMANDS
from scopefs.tools.host.shell.limits import ShellLimits
from scopefs.tools.host.shell.sandbox import SandboxUnavailable
from scopefs.tools.host.shell.tool import shell_tool

__all__ = ["ALLOWED_COMMANDS", "DENIED_COMMANDS", "SandboxUnavailable", "ShellLimits", "shell_tool"]
