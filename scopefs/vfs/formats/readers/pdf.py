"""A PDF's text, page by page, with what has been filled into its forms."""

from collections.abc import Iterator
from contextlib import closing

import pypdfium2
from pypdfium2 import raw

from scopefs.vfs.formats.errors import Unreadable


def lines(data: bytes) -> Iterator[str]:
    has_text = False
    with closing(_opened(data)) as document:
        for index in range(len(document)):
            text = _text_of(document, index).strip()
            has_text = has_text or bool(text)
            yield f"[page {index + 1}]"
            yield text or "[This page has no text. It is blank or scanned.]"
    if not has_text:
        raise Unreadable(
            "This PDF has no text: its pages are scanned images, or blank. "
            "Ask for a copy that has been through OCR."
        )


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
