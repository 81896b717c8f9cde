"""The one place where the operating system's errors become ours."""

import errno
import os

from scopefs.vfs.errors import Error, InvalidPath, OutcomeUnknown, StorageError

_ADVICE = {
    errno.ENOSPC: "Delete files that are not needed, or tell the user.",
    errno.EDQUOT: "Delete files that are not needed, or tell the user.",
    errno.EACCES: "Use another path, or tell the user.",
    errno.EPERM: "Use another path, or tell the user.",
    errno.EROFS: "Tell the user.",
}


def translate(error: Exception, *, changed: bool = False) -> Error:
    """`changed` says that the failure came after a step that others can see."""
    code = error.errno if isinstance(error, OSError) else None
    # Unlike the error's own text, this never holds a path.
    cause = os.strerror(code).lower() if code else "unexpected error"
    if changed:
        return OutcomeUnknown(
            f"The disk failed ({cause}) after the change was begun, so it may not be complete or "
            "last. Read or list the files before you try again.",
            detail=str(error),
        )
    if isinstance(error, Error):  # NotFound is an OSError too.
        return error
    if code in (errno.ENAMETOOLONG, errno.EILSEQ):
        return InvalidPath("This disk cannot hold that name. Use another.", detail=str(error))
    advice = _ADVICE.get(code or 0, "Try again, and tell the user if it keeps failing.")
    return StorageError(
        f"The disk refused ({cause}), and nothing was changed. {advice}", detail=str(error)
    )


class Translating:
    """Translates what its block raises. It is a class because generators cost a microsecond."""

    def __init__(self, *, changed: bool) -> None:
        self._changed = changed

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, OSError) and not isinstance(error, Error):
            raise translate(error, changed=self._changed) from error


before_change = Translating(changed=False)
after_change = Translating(changed=True)
