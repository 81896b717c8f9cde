"""What Word, PowerPoint and Excel files have in common: the zip, tables, links and diagrams."""

from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from scopefs.vfs.formats.errors import Unreadable
from scopefs.vfs.policy import MIB

MAX_GROWTH_BYTES = 128 * MIB
"""How much larger than the file its parts may be. Pictures hardly grow, so they are free."""
MAX_GROWTH_FACTOR = 100
UNQUESTIONED_BYTES = 16 * MIB

DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
RELATIONSHIP = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
"""A second copy of the content beside it, for older programs."""
DIAGRAM = "{http://schemas.openxmlformats.org/drawingml/2006/diagram}relIds"

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_ENCRYPTED_STREAM = "EncryptedPackage".encode("utf-16-le")


def package(data: bytes) -> BytesIO:
    """The file, once it is known to be a zip that is safe to unpack."""
    if data.startswith(_COMPOUND_FILE):
        if _ENCRYPTED_STREAM in data:
            raise Unreadable("This document is encrypted. Ask for a copy without a password.")
        raise Unreadable("This document is in the format of Office 2003. Ask for a newer copy.")
    with ZipFile(BytesIO(data)) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    allowed = min(len(data) + MAX_GROWTH_BYTES, len(data) * MAX_GROWTH_FACTOR)
    if unpacked > max(allowed, UNQUESTIONED_BYTES):
        raise Unreadable(
            f"This document is too large: it unpacks to {unpacked:,} bytes. "
            "Ask for it in smaller parts."
        )
    return BytesIO(data)


def table_row(cells: Iterable[str]) -> str:
    """One line, so that a match shows the whole row."""
    return " | ".join(" ".join(cell.splitlines()) for cell in cells)


def linked(text: str, part: Any, relationship_id: str | None) -> str:
    link = part.rels.get(relationship_id)
    if link is None or not link.is_external or link.target_ref.removeprefix("mailto:") == text:
        return text
    return f"{text} ({link.target_ref})"


def diagram_lines(diagram: Any, part: Any, parse_xml: Any) -> Iterator[str]:
    """The labels of SmartArt, which are kept in a part of their own."""
    model = parse_xml(part.rels[diagram.get(f"{RELATIONSHIP}dm")].target_part.blob)
    for paragraph in model.iter(f"{DRAWING}p"):
        if text := "".join(run.text or "" for run in paragraph.iter(f"{DRAWING}t")):
            yield text
