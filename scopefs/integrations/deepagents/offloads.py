"""Where the agent puts what leaves its context: large results, old messages and binary blocks.

These go to the tenant's bookkeeping, so they work under any policy and are never among its files.
Each session has a folder, since two users of one tenant may be allowed to see different things.
"""

import posixpath
import re
from contextlib import suppress

from scopefs.tools import spills
from scopefs.tools.context import ToolContext, session_key
from scopefs.vfs.errors import Error
from scopefs.vfs.scope import Scope

KEPT_SECONDS = 30 * 24 * 60 * 60

_OFFLOADED = re.compile(
    r"(large_tool_results|conversation_history)(/.*)?|blobs/[0-9a-f]{64}", re.DOTALL
)


def is_offloaded(path: str) -> bool:
    return _OFFLOADED.fullmatch(_plain(path)) is not None


def storable(text: str) -> str:
    """A NUL in one message would make the whole file binary."""
    return text.replace("\0", "\N{SYMBOL FOR NULL}")


class Offloads:
    def __init__(self, scope: Scope, context: ToolContext) -> None:
        self._kept = spills.place_for(scope, "deepagents")
        self._folder = session_key(context)
        self.scope = self._kept.subtree(self._folder)

    def tidy(self, sparing: str) -> None:
        with suppress(Error):  # The write is safe, and the next one tidies up again.
            spills.tidy(self._kept, f"{self._folder}/{_plain(sparing)}", KEPT_SECONDS)


def _plain(path: str) -> str:
    return posixpath.normpath(path).lstrip("/")
