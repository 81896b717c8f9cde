"""Why a file that should hold text gives none."""

from scopefs.vfs.errors import NotText


class Unreadable(NotText):
    """A document that is scanned, encrypted, broken or too large, or whose reader is not installed.

    Unlike a binary file, it may well hold what was looked for, so grep names it as skipped.
    """


class UnreadableForNow(Unreadable):
    """The cause is not in the file's bytes, so it must not be remembered against that version."""
