"""Tools that reach beyond the files. None is offered unless the host registers it."""

from scopefs.tools.host.credentials import Credentials, Secret

__all__ = [
    "Credentials",
    "Secret",
]
