"""A PDF's text, page by page, with what has been filled into its forms."""

import re
from collections.abc import Iterator
from contextlib import closing

import pypdfium2
from pypdfium2 import raw

from scopefs.vfs.formats.errors import Unreadable

_BROKEN_WORD = re.compile(r"\b(\w+)[\x02\ufffe](\w+)")
"""PDFium joins the lines around a final hyphen, and leaves a mark in its place."""


def lines(data: bytes) -> Iterator[str]:
    with closing(_opened(data)) as document:
        pages = [_text_of(document, index).strip() for index in range(len(document))]
    if not any(pages):
        raise Unreadable(
            "This PDF has no text: its pages are scanned images, or blank. "
            "Ask for a copy that has been through OCR."
        )
    for number, text in enumerate(_mended(pages), 1):
        yield f"[page {number}]"
        yield text or "[This page has no text. It is blank or scanned.]"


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


def _text_of(document: pypdfium2.PdfDocument, index: int) -> str:
    if document.get_formtype() != raw.FORMTYPE_NONE:
        # A field's value is no part of the page until it is flattened and the page loaded again.
        document.init_forms()
        with closing(document[index]) as page:
            page.flatten()
    with closing(document[index]) as page:
        text: str = page.get_textpage().get_text_range()
    return text
