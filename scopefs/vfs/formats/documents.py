"""Which files are documents, and the way to their text."""

import re
from importlib.util import find_spec
from typing import NamedTuple

from scopefs.vfs.errors import NotText
from scopefs.vfs.extras import install_hint
from scopefs.vfs.formats.errors import Unreadable
from scopefs.vfs.text import decode

HEAD_BYTES = 1024
"""This much of a file tells a document from plain text with a document's name."""


class Kind(NamedTuple):
    name: str
    signature: re.Pattern[bytes]
    reader: str
    """A module in `readers`."""
    library: str


_PDF = re.compile(rb"\A\s*%PDF|%PDF-\d\.\d\s*[\r\n]")
_ZIP = re.compile(rb"\APK\x03\x04")
_KINDS = {
    "pdf": Kind("PDF", _PDF, "pdf", "pypdfium2"),
    "docx": Kind("Word", _ZIP, "word", "docx"),
    "pptx": Kind("PowerPoint", _ZIP, "slides", "pptx"),
    "xlsx": Kind("Excel", _ZIP, "sheets", "openpyxl"),
    "xlsm": Kind("Excel", _ZIP, "sheets", "openpyxl"),
}
EXTENSIONS = tuple(f".{extension}" for extension in _KINDS)


def kind_named(path: str) -> Kind | None:
    _, dot, extension = path.rpartition(".")
    return _KINDS.get(extension.lower()) if dot else None


def is_document(kind: Kind, data: bytes) -> bool:
    """Whether `data` starts a document, even a broken one, rather than plain text."""
    head = data[:HEAD_BYTES]
    try:
        decode(head, final=False)
    except NotText:
        return True
    return bool(kind.signature.search(head))


def document_text(kind: Kind, data: bytes, *, patient: bool) -> str:
    if not _is_installed(kind.library):
        raise Unreadable(f"{kind.name} files cannot be read here. {install_hint('documents')}")
    from scopefs.vfs.formats.conversions import CONVERSIONS

    return CONVERSIONS.text_of(kind.reader, data, patient=patient)


def _is_installed(library: str) -> bool:
    try:
        return find_spec(library) is not None
    except ImportError:
        return False
