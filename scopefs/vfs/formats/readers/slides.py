"""A PowerPoint file's text, slide by slide, with tables, charts and the speaker's notes."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any

import pptx
from pptx.oxml import parse_xml

from scopefs.vfs.formats.readers import office
from scopefs.vfs.formats.readers.office import DRAWING, RELATIONSHIP

_CHART = "{http://schemas.openxmlformats.org/drawingml/2006/chart}"
_PRESENTATION = "{http://schemas.openxmlformats.org/presentationml/2006/main}"
_PAGE_FURNITURE = {"sldNum", "hdr", "ftr", "dt", "sldImg"}


def lines(data: bytes) -> Iterator[str]:
    for number, slide in enumerate(pptx.Presentation(office.package(data)).slides, 1):
        yield f"[slide {number}{', hidden' if slide.element.get('show') in ('0', 'false') else ''}]"
        yield from _blocks(slide.element, slide.part)
        if slide.has_notes_slide:
            yield from (f"[notes] {line}" for line in _notes(slide.notes_slide))


def _notes(notes: Any) -> Iterator[str]:
    for shape in notes.element.iter(f"{_PRESENTATION}sp"):
        placeholder = shape.find(f".//{_PRESENTATION}ph")
        if placeholder is None or placeholder.get("type") not in _PAGE_FURNITURE:
            yield from _blocks(shape, notes.part)


def _blocks(parent: Any, part: Any) -> Iterator[str]:
    """Walks the XML, which finds text in groups and in every other kind of shape alike."""
    for element in parent:
        if element.tag == f"{DRAWING}p":
            if (text := _paragraph(element, part)).strip():
                yield text
        elif element.tag == f"{DRAWING}tr":
            cells = element.iterfind(f"{DRAWING}tc")
            yield office.table_row(" ".join(_blocks(cell, part)) for cell in cells)
        elif element.tag == f"{_CHART}chart":
            with suppress(KeyError):  # A chart whose part is missing does not spoil the slide.
                yield from _chart(part.related_part(element.get(f"{RELATIONSHIP}id")))
        elif element.tag == office.DIAGRAM:
            yield from office.diagram_lines(element, part, parse_xml)
        elif element.tag != office.FALLBACK:
            yield from _blocks(element, part)


def _paragraph(paragraph: Any, part: Any) -> str:
    return "".join(
        office.linked("".join(map(_run, runs)), part, link)
        for link, runs in groupby(paragraph, _link_of)
    )


def _run(run: Any) -> str:
    return "\n" if run.tag == f"{DRAWING}br" else run.findtext(f"{DRAWING}t") or ""


def _link_of(run: Any) -> str | None:
    link = run.find(f"{DRAWING}rPr/{DRAWING}hlinkClick")
    return None if link is None else link.get(f"{RELATIONSHIP}id")


def _chart(part: Any) -> Iterator[str]:
    """Its titles, then its categories and each series as the rows of a table."""
    chart = parse_xml(part.blob)
    yield " ".join(["[chart]", *_blocks(chart, part)])
    rows = []
    for series in chart.iter(f"{_CHART}ser"):
        name = " ".join(_values(series, "tx"))
        rows.append(["", *_values(series, "cat"), *_values(series, "xVal")])
        rows.append([name, *_values(series, "val"), *_values(series, "yVal")])
    yield from dict.fromkeys(office.table_row(row) for row in rows if any(row))


def _values(series: Any, tag: str) -> list[str]:
    values: list[str] = []
    for value in series.iterfind(f"{_CHART}{tag}//{_CHART}v"):
        values += [""] * (int(value.getparent().get("idx", 0)) - len(values))
        values.append(value.text or "")
    return values
