"""Keeps text from being written where it would ruin a document or a notebook."""

from scopefs.vfs.errors import Conflict, InvalidArguments, NotText
from scopefs.vfs.formats.documents import HEAD_BYTES, is_document, kind_named
from scopefs.vfs.formats.notebooks import is_notebook
from scopefs.vfs.formats.notebooks.cells import unshown_in
from scopefs.vfs.mounts import Found


def require_no_document(found: Found) -> None:
    """Whoever has seen only a document's text cannot write the document."""
    kind = found.file and kind_named(found.key)
    if kind and is_document(kind, found.data or found.mount.open(found.path, 0, HEAD_BYTES).data):
        raise NotText(
            f"{found.path} is a document ({kind.name}), which can be read but not edited, appended "
            "to or overwritten. Write your version to a new text file."
        )


def require_nothing_unshown_lost(found: Found, data: bytes) -> None:
    """Whoever has read a notebook as cells has not seen its images, so cannot write them back."""
    if not is_notebook(found.key):
        return
    if lost := unshown_in(found.mount.open(found.path, 0, None).data) - unshown_in(data):
        raise Conflict(
            f"{found.path} holds {len(lost):,} image(s) or other data that you were not shown, and "
            "replacing it would drop them. Edit its cells, or write your version to a new file. "
            "To discard them on purpose, delete the notebook first."
        )


def require_valid_notebook(found: Found, data: bytes) -> None:
    """`data` is what would be stored there. Any file that is not named as a notebook passes."""
    if not is_notebook(found.key):
        return
    from scopefs.vfs.formats.notebooks.validity import fault_in

    if fault := fault_in(data):
        raise InvalidArguments(
            f"That would not leave {found.path} a valid notebook ({fault}), so nothing was "
            "changed. Edit a cell's source, or give a whole notebook as JSON in nbformat 4."
        )
