"""A web page as Markdown, which takes far fewer tokens than its HTML."""

from contextlib import suppress
from urllib.parse import urljoin

from bs4 import BeautifulSoup
from markdownify import ATX, MarkdownConverter

from scopefs.vfs.call import check_call

_UNSEEN = ("script", "style", "noscript", "template", "svg")


class _Converter(MarkdownConverter):
    def process_element(self, *arguments: object, **options: object) -> str:
        check_call()
        text: str = super().process_element(*arguments, **options)  # type: ignore[misc]
        return text


def to_markdown(html: bytes, charset: str | None, url: str) -> str:
    page = BeautifulSoup(html, "lxml", from_encoding=charset)
    for tag in page.find_all(True):
        if tag.name in _UNSEEN:
            tag.clear()
        for name in tag.attrs.keys() & {"href", "src"}:
            link = str(tag.attrs.pop(name))
            with suppress(ValueError):
                tag[name] = "" if link.startswith("data:") else urljoin(url, link)
    # Escapes would change names such as max_file_bytes, which a model goes on to use.
    converter = _Converter(heading_style=ATX, escape_underscores=False, escape_asterisks=False)
    try:
        return converter.convert_soup(page).strip()
    except RecursionError:
        return page.get_text("\n", strip=True)
