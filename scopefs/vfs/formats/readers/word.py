"""A Word file's text as it stands with every tracked change accepted.

python-docx opens the package. Its paragraphs leave out insertions, text boxes, content controls
and notes, so the XML is walked here.
"""

import re
from collections.abc import Iterator
from typing import Any

import docx
from docx.oxml.parser import parse_xml

from scopefs.vfs.formats.errors import Unreadable
from scopefs.vfs.formats.readers import office
from scopefs.vfs.formats.readers.word_labels import Labels, W

_TEXTS = {f"{W}t", "{http://schemas.openxmlformats.org/officeDocument/2006/math}t"}
_UNSHOWN = {f"{W}del", f"{W}moveFrom", f"{W}pPr", f"{W}rPr", f"{W}rt", office.FALLBACK}
_CHARACTERS = {f"{W}tab": "\t", f"{W}ptab": "\t", f"{W}cr": "\n", f"{W}noBreakHyphen": "-"}
_NOTES = ("footnote", "endnote", "comment")
_REFERENCES = {f"{W}{note}Reference": note for note in _NOTES}
_FIELD_LINK = re.compile(r'\s*HYPERLINK\s+"([^"]+)"')
_PAGE_BREAK = "[page break]"


def lines(data: bytes) -> Iterator[str]:
    document = docx.Document(office.package(data))
    styles, numbering = (_parts(document, kind) for kind in ("styles", "numbering"))
    labels = Labels([root for _, root in styles], [root for _, root in numbering])
    found = [
        *_margins(document, "header", labels),
        *_Story(document.part, labels).blocks(document.element.body),
        *_margins(document, "footer", labels),
        *(line for note in _NOTES for line in _notes(document, note, labels)),
    ]
    if not found and next(document.element.iter(f"{office.DRAWING}blip"), None) is not None:
        raise Unreadable("This document has no text, only pictures, which may be scanned pages.")
    yield from found


def _parts(document: Any, kind: str) -> list[tuple[Any, Any]]:
    links = [link for link in document.part.rels.values() if link.reltype.endswith(f"/{kind}")]
    return [(link.target_part, parse_xml(link.target_part.blob)) for link in links]


def _margins(document: Any, kind: str, labels: Labels) -> list[str]:
    """Sections often repeat a header, which is shown once."""
    stories = (_Story(part, labels).blocks(root) for part, root in _parts(document, kind))
    return list(dict.fromkeys(f"[{kind}] {line}" for story in stories for line in story))


def _notes(document: Any, kind: str, labels: Labels) -> Iterator[str]:
    for part, root in _parts(document, f"{kind}s"):
        for note in root:
            if text := " ".join(_Story(part, labels).blocks(note)).strip():
                author = f"{note.get(f'{W}author')}: " if note.get(f"{W}author") else ""
                yield f"[{kind} {labels.note_number(kind, note.get(f'{W}id'))}] {author}{text}"


class _Story:
    """The text of one part: the body, a header, or the notes."""

    def __init__(self, part: Any, labels: Labels) -> None:
        self._part = part
        self._labels = labels
        self._field_links: list[str] = []

    def blocks(self, parent: Any) -> Iterator[str]:
        for element in parent:
            if element.tag == f"{W}p":
                yield from self._paragraph(element)
            elif element.tag == f"{W}tr":
                yield from self._row(element)
            elif element.tag not in _UNSHOWN:
                yield from self.blocks(element)

    def _row(self, row: Any) -> Iterator[str]:
        cells: list[str] = []
        for cell in row.iter(f"{W}tc"):
            if next(cell.iterancestors(f"{W}tr")) is row:  # The others are in a nested table.
                span = cell.find(f"{W}tcPr/{W}gridSpan")
                cells.append(" ".join(self.blocks(cell)))
                cells += [""] * (0 if span is None else int(span.get(f"{W}val")) - 1)
        if any(cells):
            yield office.table_row(cells)

    def _paragraph(self, paragraph: Any) -> Iterator[str]:
        boxes: list[str] = []
        text = "".join(self._inline(paragraph, boxes)).strip("\n")
        if paragraph.pPr is not None and paragraph.pPr.pageBreakBefore_val:
            yield _PAGE_BREAK
        if text.startswith(_PAGE_BREAK):
            yield _PAGE_BREAK
            text = text.removeprefix(_PAGE_BREAK).lstrip("\n")
        if text.strip():
            yield self._labels.of(paragraph) + text
        yield from boxes

    def _inline(self, parent: Any, boxes: list[str]) -> Iterator[str]:
        """Text boxes go to `boxes`, so that they do not split the sentence that they hang on."""
        for element in parent:
            tag = element.tag
            if tag in _TEXTS:
                yield element.text or ""
            elif tag in _CHARACTERS:
                yield _CHARACTERS[tag]
            elif tag == f"{W}br":
                yield f"\n{_PAGE_BREAK}\n" if element.get(f"{W}type") == "page" else "\n"
            elif note := _REFERENCES.get(tag):
                yield f"[{note} {self._labels.note_number(note, element.get(f'{W}id'))}]"
            elif tag == f"{W}hyperlink":
                text = "".join(self._inline(element, boxes))
                yield office.linked(text, self._part, element.get(f"{office.RELATIONSHIP}id"))
            elif tag == f"{W}instrText":
                self._field_links += _FIELD_LINK.findall(element.text or "")
            elif element.get(f"{W}fldCharType") == "end" and self._field_links:
                yield f" ({self._field_links.pop()})"
            elif tag == f"{W}txbxContent":
                boxes += self.blocks(element)
            elif tag == office.DIAGRAM:
                boxes += office.diagram_lines(element, self._part, parse_xml)
            elif tag not in _UNSHOWN:
                yield from self._inline(element, boxes)
