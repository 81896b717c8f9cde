"""All that the commands print. Files are untrusted, so their control characters are escaped."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import typer
from pydantic_core import to_jsonable_python

NOTHING_FOUND = 1
FAILED = 2

# C0 but for tab and LF, DEL, C1, the marks that reorder text, and undecodable bytes.
_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PASSWORD = re.compile(r"(:/+[^\s:/]*:)\S+@")


def safe(text: str) -> str:
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def on_terminal() -> bool:
    return sys.stdout.isatty()


def painter() -> Callable[[str, str], str]:
    """A function that escapes text, and on a terminal gives it a colour."""
    if on_terminal() and not os.environ.get("NO_COLOR"):
        return lambda text, colour: typer.style(safe(text), fg=colour)
    return lambda text, colour: safe(text)


def print_painted(lines: Iterable[str]) -> None:
    """Lines that are escaped already."""
    encoding = sys.stdout.encoding if on_terminal() else "utf-8"
    print_bytes(f"{line}\n".encode(encoding, "backslashreplace") for line in lines)


def print_lines(lines: Iterable[str]) -> None:
    print_painted(map(safe, lines))


def print_bytes(pieces: Iterable[bytes]) -> None:
    sys.stdout.buffer.writelines(pieces)
    sys.stdout.buffer.flush()


def print_json(value: object) -> None:
    print_painted([json.dumps(to_jsonable_python(value), indent=2 if on_terminal() else None)])


def print_rows(rows: Sequence[Sequence[object]]) -> None:
    """Separated by tabs in a pipe. On a terminal, all but the last column are aligned."""
    cells = [list(map(str, row)) for row in rows]
    if not on_terminal():
        print_lines(map("\t".join, cells))
        return
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)][:-1]
    print_lines("  ".join([*map(str.rjust, row, widths), row[-1]]) for row in cells)


def complain(message: str) -> None:
    """As one line. A message may repeat an argument, which may be a URL with a password."""
    line = _PASSWORD.sub(r"\1***@", " ".join(message.split()))
    print(f"scopefs: {safe(line)}", file=sys.stderr)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None] | None]:
    """Gives a function of (done, total), or None where nobody is watching."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
