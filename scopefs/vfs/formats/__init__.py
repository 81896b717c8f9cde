"""Which text a file stands for: its own, a document's, or a notebook's cells.

Read, grep and search all take it from here, so their line numbers agree.
"""

from scopefs.vfs.formats import documents, notebooks
from scopefs.vfs.formats.errors import Unreadable, UnreadableForNow
from scopefs.vfs.formats.notebooks.cells import cells_of
from scopefs.vfs.policy import Limits
from scopefs.vfs.text import decode

__all__ = [
    "Unconverted",
    "Unreadable",
    "UnreadableForNow",
    "is_converted",
    "readable_text",
    "size_limit",
    "size_refusal",
]

_EXTENSIONS = (*documents.EXTENSIONS, notebooks.EXTENSION)
_LONGEST_EXTENSION = max(map(len, _EXTENSIONS))


class Unconverted(str):
    """The file's own text, because it is not the document or notebook that its name says."""

    __slots__ = ()


def is_converted(path: str) -> bool:
    """Whether a file of this name is shown as something other than its own bytes."""
    return path[-_LONGEST_EXTENSION:].lower().endswith(_EXTENSIONS)


def size_limit(path: str, limits: Limits) -> int:
    """The largest file of this kind that grep and search take in."""
    if not is_converted(path):
        return limits.max_file_bytes
    if notebooks.is_notebook(path):  # Whatever a model may write, it can read.
        return max(limits.max_document_bytes, limits.max_file_bytes)
    return limits.max_document_bytes


def size_refusal(path: str, size: int, limits: Limits) -> str | None:
    """Why a file is not converted, if it is too large. Plain text of any size can be read."""
    if not is_converted(path) or size <= (limit := size_limit(path, limits)):
        return None
    return f"This document has {size:,} bytes, and the limit is {limit:,}. Ask for a smaller one."


def readable_text(path: str, data: bytes, limits: Limits, *, patient: bool = False) -> str:
    """What read, grep and search show of a file. Raises `NotText`.

    A `patient` caller waits for a slow conversion as long as its call lasts.
    """
    if not is_converted(path):
        return decode(data, limits.legacy_encoding).shown()
    if refusal := size_refusal(path, len(data), limits):
        raise UnreadableForNow(refusal)  # Another scope's limit may be higher.
    kind = documents.kind_named(path)
    if kind and documents.is_document(kind, data):
        return documents.document_text(kind, data, patient=patient)
    if not kind and (cells := cells_of(data)):
        return cells.shown
    return Unconverted(decode(data, limits.legacy_encoding).shown())
