"""An Excel file's values, sheet by sheet, a row to a line.

openpyxl's rows trust the size that a sheet declares, and fill every gap with empty cells. Its
parser gives only the cells that exist, so one in the far corner costs no more than any other.
"""

import re
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, time, timedelta
from typing import Any

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.packaging.relationship import get_dependents
from openpyxl.utils import get_column_letter
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser
from openpyxl.xml.constants import COMMENTS_NS
from openpyxl.xml.functions import fromstring

from scopefs.vfs.formats.readers import office

MAX_EMPTY_CELLS = 16
"""After a longer gap, a cell is shown with its column's letter instead."""

_LITERALS = re.compile(r'"[^"]*"|[\\_*].')


class _Parser(WorkSheetParser):
    def parse_cell(self, element: Any) -> Any:
        """A formula that no spreadsheet program has worked out yet is shown as it is."""
        cell = super().parse_cell(element)
        if cell["value"] is None and element.get("t") != "str":
            formula = element.findtext(FORMULA_TAG)
            cell["value"] = formula and f"={formula}"
        return cell


def lines(data: bytes) -> Iterator[str]:
    book = openpyxl.load_workbook(office.package(data), read_only=True, keep_links=False)
    with closing(book):
        for sheet in book.worksheets:
            yield f"[sheet {sheet.title}{'' if sheet.sheet_state == 'visible' else ', hidden'}]"
            yield from _rows(book, sheet)
            yield from _comments(book, sheet)


def _comments(book: Any, sheet: Any) -> Iterator[str]:
    """Excel stores a threaded comment as a plain note too, for older programs."""
    folder, _, name = sheet._worksheet_path.rpartition("/")
    archive, links = book._archive, f"{folder}/_rels/{name}.rels"
    if links not in archive.NameToInfo:
        return
    for link in get_dependents(archive, links).find(COMMENTS_NS):
        if link.target not in archive.NameToInfo:  # A missing part does not spoil the sheet.
            continue
        for comment in fromstring(archive.read(link.target)).iterfind(".//{*}comment"):
            text = "".join(run.text or "" for run in comment.iterfind(".//{*}t"))
            yield f"[comment {comment.get('ref')}] {' '.join(text.split())}"


def _rows(book: Any, sheet: Any) -> Iterator[str]:
    parser = _Parser(
        sheet._get_source(),
        sheet._shared_strings,
        data_only=True,
        epoch=book.epoch,
        date_formats=book._date_formats,
        timedelta_formats=book._timedelta_formats,
    )
    previous = 0
    for number, cells in parser.parse():
        if filled := [cell for cell in cells if cell["value"] not in (None, "")]:
            if number != previous + 1:
                yield f"[row {number}]"
            yield office.table_row(_in_columns(sheet, filled))
            previous = number


def _in_columns(sheet: Any, cells: list[dict[str, Any]]) -> Iterator[str]:
    previous = 0
    for cell in cells:
        gap, previous = cell["column"] - previous - 1, cell["column"]
        if gap > MAX_EMPTY_CELLS:
            yield f"[column {get_column_letter(previous)}] {_shown(sheet, cell)}"
        else:
            yield from [""] * gap
            yield _shown(sheet, cell)


def _shown(sheet: Any, cell: dict[str, Any]) -> str:
    value = cell["value"]
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        styled = ReadOnlyCell(sheet, **cell).number_format if cell["style_id"] else None
        return _number(value, _LITERALS.sub("", styled or ""))
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    if isinstance(value, timedelta):
        minutes, seconds = divmod(abs(round(value.total_seconds())), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)


def _number(value: float, number_format: str) -> str:
    """In full, to the 15 digits that Excel keeps. Only formats that change its meaning count."""
    if "%" in number_format:
        return f"{value * 100:.15g}%"
    text = str(value) if isinstance(value, int) else f"{value:.15g}"
    return text if number_format.strip("0") else text.zfill(len(number_format))
