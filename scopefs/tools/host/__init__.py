"""Tools that reach beyond the files. None is offered unless the host registers it."""

from scopefs.tools.host.credentials import Credentials, Secret
from scopefs.tools.host.memory import memory_tools
from scopefs.tools.host.web import web_fetch_tool

__all__ = [
    "Credentials",
    "Secret",
    "memory_tools",
    "web_fetch_tool",
]
