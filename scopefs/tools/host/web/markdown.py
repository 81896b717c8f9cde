"""A web page as Markdown, which takes far fewer tokens than its HTML."""

from contextlib import suppress
from textwrap import indent
from typing import Any
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Tag
from markdownify import ATX, MarkdownConverter

from scopefs.vfs.call import check_call

MAX_BUILT_CHARACTERS = 32 << 20
"""Over all elements. A long base URL, wide cells or deep quotes can multiply a page's size."""

_UNSEEN = ("script", "style", "noscript", "template", "svg")
_LINKS = {"a": "href", "img": "src", "video": "src"}


class _Converter(MarkdownConverter):
    def __init__(self, base: str) -> None:
        # Escapes would change names such as max_file_bytes, which a model goes on to use.
        super().__init__(heading_style=ATX, escape_underscores=False, escape_asterisks=False)
        self._base = base
        self._built = 0

    def process_tag(self, node: Tag, parent_tags: Any = None) -> str:
        check_call()
        if node.name in _UNSEEN:
            return ""
        if node.name == "ol":
            _number_items(node)
        if (link := _LINKS.get(node.name, "")) in node.attrs:
            node[link] = _whole(self._base, str(node[link]))
            self._built += len(self._base)
        text: str = super().process_tag(node, parent_tags)  # type: ignore[misc]
        self._built += len(text)
        if self._built > MAX_BUILT_CHARACTERS:
            raise OverflowError
        return text

    def convert_li(self, el: Tag, text: str, parent_tags: Any) -> str:
        """The library's own counts all of the earlier items again for each one."""
        marker = f"{el['value']}. " if el.parent and el.parent.name == "ol" else "* "
        lines = indent(text.strip(), " " * len(marker))
        return f"{marker}{lines.lstrip()}\n" if lines else "\n"


def _number_items(ordered: Tag) -> None:
    start = str(ordered.get("start"))
    first = int(start) if start.isdecimal() and len(start) < 10 else 1
    for number, item in enumerate(ordered.find_all("li", recursive=False), first):
        item["value"] = str(number)


def _whole(base: str, link: str) -> str:
    with suppress(ValueError):
        return "" if link.startswith("data:") else urljoin(base, link.strip())
    return ""


def to_markdown(html: str, url: str) -> str:
    page = BeautifulSoup(html, "lxml")
    base = page.find("base", href=True)
    converter = _Converter((base and _whole(url, str(base["href"]))) or url)
    try:
        return converter.convert_soup(page).strip()
    except (RecursionError, OverflowError, ValueError):
        return page.get_text("\n", strip=True)
