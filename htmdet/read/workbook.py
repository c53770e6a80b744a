"""The table in an Excel or OpenDocument workbook, as CSV, so that titles and totals are found as in text."""

import csv
import io
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from htmdet.errors import InputError
from htmdet.read.layout import TYPED, kind_of
from htmdet.read.limits import check_expansion

PIECE_CELLS = 1 << 16
ROWS_OF_A_TABLE = 10  # with numbers or times; a sheet of notes has fewer


def workbook_text(path: Path, asked: str | None, remarks: list[str]) -> Iterator[str]:
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_expansion(sum(part.file_size for part in archive.infolist()), path.stat().st_size)
        with open(path, "rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        sheet = book.get_sheet_by_name(name := choose_sheet(book, asked), load_merged_cells=False)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"it is a zip archive or a damaged workbook ({error}): save the table as CSV"
        ) from None
    if len(book.sheet_names) > 1:
        remarks.append(f"reading the sheet {name!r}")
    rows = sheet_rows(sheet)
    while piece := list(islice(rows, max(1000, PIECE_CELLS // max(sheet.width, 1)))):
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(piece)
        yield text.getvalue()


def choose_sheet(book: CalamineWorkbook, asked: str | None) -> str:
    names = book.sheet_names
    if asked is None and len(names) > 1:
        heads = {
            name: islice(sheet_rows(book.get_sheet_by_name(name, load_merged_cells=False)), 200)
            for name in names
        }
        sizes = {
            name: sum(any(kind_of(cell) in TYPED for cell in row) for row in heads[name]) for name in names
        }
        names = [name for name in names if sizes[name] >= min(ROWS_OF_A_TABLE, max(sizes.values()))]
    if asked in names or (asked is None and len(names) == 1):
        return asked or names[0]
    raise InputError(f"choose one of the sheets {', '.join(map(repr, names))} with --sheet")


def sheet_rows(sheet: Any) -> Iterator[list[str]]:
    return ([cell_text(cell) for cell in row] for row in (sheet.iter_rows() if sheet.height else ()))


def cell_text(cell: Any) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else " ".join(str(cell).splitlines())
