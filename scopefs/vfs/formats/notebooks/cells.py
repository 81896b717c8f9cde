"""A notebook as the model is shown it: each cell's source, then its outputs as text.

This asks less of a notebook than Jupyter's schema does, because many that people use stray from it.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from scopefs.vfs.text import WINDOWS_ENDING

LEFT_OUT = "…"
FOLDED = re.compile(rf"{WINDOWS_ENDING.pattern}|(?<=;base64,)[A-Za-z0-9+/=]{{64,}}")
"""What is shown as one character: a line ending as LF, and an embedded file as `LEFT_OUT`."""

_SURROGATES = re.compile("[\ud800-\udfff]")
_TERMINAL_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\0-\b\x0e-\x1f]")
_TEXT_TYPES = ("text/markdown", "text/plain", "text/latex", "text/html")


class Source(NamedTuple):
    """A cell's source as it is stored, and where it is in the text that is shown."""

    stored: str
    start: int
    end: int


class Cells(NamedTuple):
    shown: str
    sources: list[Source]


def cells_of(data: bytes) -> Cells | None:
    """None if the notebook is too broken to have cells."""
    try:
        cells = json.loads(data.decode("utf-8-sig"))["cells"]
        return _laid_out(cells) if isinstance(cells, list) else None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def unshown_in(data: bytes) -> set[str]:
    """The images and other data in a notebook that its cells only name."""
    if cells_of(data) is None:
        return set()
    unshown: set[str] = set()
    for cell in json.loads(data.decode("utf-8-sig"))["cells"]:
        unshown.update(filter(str.strip, FOLDED.findall(_joined(cell["source"]))))
        attachments = cell.get("attachments")
        bundles = list(attachments.values()) if isinstance(attachments, dict) else []
        bundles += [output.get("data") for output in cell.get("outputs") or ()]
        for bundle in bundles:
            kinds = bundle.keys() - _TEXT_TYPES if isinstance(bundle, dict) else ()
            unshown.update(json.dumps(bundle[kind]) for kind in kinds)
    return unshown


def _laid_out(cells: list[Any]) -> Cells:
    pieces, sources, size = [], [], 0
    for number, cell in enumerate(cells, 1):
        marker, stored = f"[cell {number}: {cell['cell_type']}]\n", _joined(cell["source"])
        source = _folded(stored)
        sources.append(Source(stored, size + len(marker), size + len(marker) + len(source)))
        outputs = [line for output in cell.get("outputs") or () for line in _output(output)]
        pieces.append("\n".join([marker + source, *outputs, ""]))
        size += len(pieces[-1])
    shown = "".join(pieces) or "[The notebook has no cells.]\n"
    return Cells(_SURROGATES.sub("\ufffd", shown), sources)


def _joined(text: Any) -> str:
    return "".join(text if isinstance(text, list) else [text])


def _folded(text: str) -> str:
    if "\r" not in text and ";base64," not in text:
        return text
    return FOLDED.sub(lambda found: "\n" if found[0][0] == "\r" else LEFT_OUT, text)


def _output(output: Any) -> Iterator[str]:
    bundle = output.get("data") or {}
    if "ename" in output:
        summary = f"{output['ename']}: {output.get('evalue', '')}"
        yield "[error]"
        yield _as_on_screen("\n".join(output.get("traceback") or [summary]))
    elif "text" in output:
        yield "[output]"
        yield _as_on_screen(_joined(output["text"]))
    elif image := next((kind for kind in bundle if kind.startswith("image/")), None):
        yield f"[output: {image}, not shown]"
        yield from [_as_on_screen(_joined(bundle["text/plain"]))] if "text/plain" in bundle else []
    elif kind := next((kind for kind in _TEXT_TYPES if kind in bundle), None):
        yield "[output]"
        yield _as_on_screen(_joined(bundle[kind]))
    elif bundle:
        yield f"[output: {', '.join(bundle)}, not shown]"


def _as_on_screen(text: str) -> str:
    """Without colours, and with only the last state of a line that a progress bar redrew."""
    lines = _TERMINAL_CODES.sub("", _folded(text)).removesuffix("\n").split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)
