"""Finds the words that say what a file is about: its title, or else its first sentence."""

import re

HEAD_CHARACTERS = 2000
MAX_TITLE_CHARACTERS = 200

_DECLARED = (
    re.compile(r"\A---\n(?:.*\n)*?title: *(.+)"),
    re.compile(r"<(?i:title)>([^<]+)"),
    re.compile(r"^(?:#{1,3}|=) +(.+)|^(?=.*\w)(.+)\n(?:===|---|\*\*\*|###|~~~)", re.MULTILINE),
)
_FIRST_SENTENCE = re.compile(r"\w.*?(?:[.!?](?:\s|$)|[。！？]|\n\n|$)", re.DOTALL)
_PAGE_MARK = re.compile(r"\A\[.*\]\n")
"""The line that marks a page, sheet or cell."""
_SPHINX_ROLE = re.compile(r":\w+:(?=`)")


def title_of(text: str) -> str:
    head = _SPHINX_ROLE.sub("", _PAGE_MARK.sub("", text[:HEAD_CHARACTERS], 1))
    for pattern in _DECLARED:
        if found := pattern.search(head):
            return found[found.lastindex or 0][:MAX_TITLE_CHARACTERS]
    found = _FIRST_SENTENCE.search(head, 0, MAX_TITLE_CHARACTERS)
    return found[0] if found else ""
