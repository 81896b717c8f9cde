"""Tools that reach beyond the files. None is offered unless the host registers it."""

from scopefs.tools.host.credentials import Credentials, Secret
from scopefs.tools.host.memory import memory_tools
from scopefs.tools.host.scripts import script_tools
from scopefs.tools.host.shell import (
    ALLOWED_COMMANDS,
    DENIED_COMMANDS,
    SandboxUnavailable,
    ShellLimits,
    shell_tool,
)
from scopefs.tools.host.web import web_fetch_tool

__all__ = [
    "ALLOWED_COMMANDS",
    "DENIED_COMMANDS",
    "Credentials",
    "SandboxUnavailable",
    "Secret",
    "ShellLimits",
    "memory_tools",
    "script_tools",
    "shell_tool",
    "web_fetch_tool",
]
