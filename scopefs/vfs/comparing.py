"""Two versions of a file as a diff of the text that they show."""

from scopefs.vfs.editing.diffs import unified_diff
from scopefs.vfs.errors import NotText, TooLarge
from scopefs.vfs.formats import readable_text
from scopefs.vfs.policy import MIB, Limits

COMPARED_BYTES = 16 * MIB
"""A larger version is not worth fetching for a diff."""


def text_diff(path: str, old: bytes | None, new: bytes | None, limits: Limits) -> str | None:
    """A version is None where the file is absent. Gives None if one of them has no text."""
    try:
        before, after = (readable_text(path, side, limits) if side else "" for side in (old, new))
    except (NotText, TooLarge):
        return None
    return unified_diff(None if old is None else path, None if new is None else path, before, after)
