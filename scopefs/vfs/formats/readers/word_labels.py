"""The labels that Word works out rather than stores: clause numbers, bullets and note numbers."""

import re
from collections import defaultdict
from typing import Any

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
MAX_STYLE_DEPTH = 16

_ROMAN_DIGITS = ("", "a", "aa", "aaa", "ab", "b", "ba", "baa", "baaa", "ac")
"""Each decimal digit, written in the one (a), five (b) and ten (c) of its place."""


class Labels:
    """Ask for the paragraphs in reading order, since it counts them."""

    def __init__(self, styles: list[Any], numbering: list[Any]) -> None:
        self._styles = _by_id(styles, "style", "styleId")
        self._lists = _by_id(numbering, "num", "numId")
        self._schemes = _by_id(numbering, "abstractNum", "abstractNumId")
        self._counts: dict[str | None, dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[str | None, int]] = set()
        self._notes: dict[str, dict[str, int]] = defaultdict(dict)

    def note_number(self, kind: str, note_id: str) -> int:
        numbers = self._notes[kind]
        return numbers.setdefault(note_id, len(numbers) + 1)

    def of(self, paragraph: Any) -> str:
        """What goes before a paragraph's text: Markdown's mark for a heading, then its number."""
        style = self._styles.get(_value(paragraph, "pPr/pStyle"))
        heading = re.fullmatch(r"heading (\d)", _value(style, "name") or "", re.IGNORECASE)
        mark = f"{'#' * int(heading[1])} " if heading else ""
        list_id = self._inherited(paragraph, style, "pPr/numPr/numId")
        if list_id not in self._lists:
            return mark
        depth = int(self._inherited(paragraph, style, "pPr/numPr/ilvl") or 0)
        number = self._next_number(list_id, depth)
        return f"{mark}{number} " if number else mark

    def _inherited(self, element: Any, style: Any, path: str) -> str | None:
        for _ in range(MAX_STYLE_DEPTH):
            if element is None or _value(element, path) is not None:
                break
            element, style = style, self._styles.get(_value(style, "basedOn"))
        return _value(element, path)

    def _next_number(self, list_id: str | None, depth: int) -> str:
        # Lists of one scheme count on from each other, unless a list restarts a level.
        scheme_id = _value(self._lists[list_id], "abstractNumId")
        scheme, counts = self._schemes.get(scheme_id), self._counts[scheme_id]
        level = _at_depth(scheme, "lvl", depth)
        restart = _value(_at_depth(self._lists[list_id], "lvlOverride", depth), "startOverride")
        if restart and (list_id, depth) not in self._begun:
            counts[depth] = int(restart)
        else:
            counts[depth] = counts[depth] + 1 if depth in counts else _start(level)
        self._begun.add((list_id, depth))
        for deeper in [other for other in counts if other > depth]:
            del counts[deeper]
        if _value(level, "numFmt") == "bullet":
            return "-"

        def written(place: re.Match[str]) -> str:
            outer = _at_depth(scheme, "lvl", int(place[1]) - 1)
            count = counts.setdefault(int(place[1]) - 1, _start(outer))
            return _in_format(count, _value(outer, "numFmt") or "")

        return re.sub(r"%(\d)", written, _value(level, "lvlText") or "")


def _by_id(roots: list[Any], tag: str, id_name: str) -> dict[str | None, Any]:
    return {each.get(W + id_name, ""): each for root in roots for each in root.iter(W + tag)}


def _value(element: Any, path: str) -> str | None:
    found = None if element is None else element.find(W + path.replace("/", f"/{W}"))
    return None if found is None else found.get(f"{W}val")


def _at_depth(element: Any, tag: str, depth: int) -> Any:
    return None if element is None else element.find(f"{W}{tag}[@{W}ilvl='{depth}']")


def _start(level: Any) -> int:
    return int(_value(level, "start") or 0)


def _in_format(count: int, number_format: str) -> str:
    if number_format.endswith("Letter"):
        text = chr(ord("a") + (count - 1) % 26) * ((count + 25) // 26)
    elif number_format.endswith("Roman"):
        places = zip(f"{count % 1000:03}", ("cdm", "xlc", "ivx"), strict=True)
        digits = (_ROMAN_DIGITS[int(d)].translate(str.maketrans("abc", to)) for d, to in places)
        text = "m" * (count // 1000) + "".join(digits)
    else:
        text = "" if number_format == "none" else str(count)
    return text.upper() if number_format.startswith("upper") else text
