"""A PDF's text, page by page, with what has been filled into its forms."""

import re
from collections.abc import Iterator
from contextlib import closing

import pypdfium2
from pypdfium2 import raw

from scopefs.vfs.formats.errors import Unreadable

_BROKEN_WORD = re.compile(r"\b(\w+)[\x02\ufffe](\w+)")
"""PDFium joins the lines around a final hyphen, and leaves a mark in its place."""
_NO_COMMENTS = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP, raw.FPDF_ANNOT_WIDGET)


def lines(data: bytes) -> Iterator[str]:
    with closing(_opened(data)) as document:
        read = [_read_page(document, index) for index in range(len(document))]
    pages = [text.strip() for text, _ in read]
    if not any(pages):
        raise Unreadable(
            "This PDF has no text: its pages are scanned images, or blank. "
            "Ask for a copy that has been through OCR."
        )
    for number, (text, (_, comments)) in enumerate(zip(_mended(pages), read, strict=True), 1):
        yield f"[page {number}]"
        yield text or "[This page has no text. It is blank or scanned.]"
        yield from comments


def _mended(pages: list[str]) -> list[str]:
    """Tell "re-fund" from "well-known" at a line's end by how the rest of the document spells.

    Word processors break a line only at a real hyphen, while typesetters split any word.
    """
    text = "\n".join(pages).lower()
    if "\ufffe" not in text and "\x02" not in text:
        return pages
    words = set(re.findall(r"\w+(?:-\w+)*", text))
    splits_words = any(head + tail in words for head, tail in _BROKEN_WORD.findall(text))

    def mend(word: re.Match[str]) -> str:
        hyphenated = f"{word[1]}-{word[2]}"
        return word[1] + word[2] if splits_words and hyphenated.lower() not in words else hyphenated

    return [_BROKEN_WORD.sub(mend, page) for page in pages]


def _opened(data: bytes) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Unreadable("This PDF is encrypted. Ask for a copy without a password.") from None
        raise


def _read_page(document: pypdfium2.PdfDocument, index: int) -> tuple[str, list[str]]:
    """Its text and its comments."""
    has_form = document.get_formtype() != raw.FORMTYPE_NONE
    if has_form:
        document.init_forms()
    with closing(document[index]) as page:
        comments = list(_comments_on(page))
        if not has_form:
            return page.get_textpage().get_text_range(), comments
        # A field's value is no part of the page until it is flattened and the page loaded again.
        page.flatten()
    with closing(document[index]) as page:
        return page.get_textpage().get_text_range(), comments


def _comments_on(page: pypdfium2.PdfPage) -> Iterator[str]:
    """Sticky notes, typed text, and remarks on highlights."""
    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, number)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        author, text = (_string_in(annotation, key) for key in (b"T", b"Contents"))
        raw.FPDFPage_CloseAnnot(annotation)
        if text and kind not in _NO_COMMENTS:
            yield f"[comment] {author}{': ' if author else ''}{text}"


def _string_in(annotation: object, key: bytes) -> str:
    size = raw.FPDFAnnot_GetStringValue(annotation, key, None, 0)
    buffer = (raw.FPDF_WCHAR * (size // 2))()
    raw.FPDFAnnot_GetStringValue(annotation, key, buffer, size)
    return " ".join(bytes(buffer).decode("utf-16-le", "replace").rstrip("\0").split())
