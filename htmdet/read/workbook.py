"""The table in an Excel or OpenDocument workbook."""

import zipfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, MergedCellsNotSupported

from htmdet.errors import InputError
from htmdet.read.cells import Content
from htmdet.read.grid import Grid, grid_content
from htmdet.read.header import HEAD_ROWS, TYPED, kind_of
from htmdet.read.limits import check_expansion

ROWS_OF_A_TABLE = 10  # with numbers or times; a sheet of notes has fewer


def workbook_content(path: Path, asked: str | None) -> Content:
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_expansion(sum(part.file_size for part in archive.infolist()), path.stat().st_size)
        with open(path, "rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        rows = sheet_rows(book.get_sheet_by_name(name := choose_sheet(book, asked), load_merged_cells=True))
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"it is a zip archive or a damaged workbook ({error}): save the table as CSV"
        ) from None
    grids = map(Grid.of, iter(lambda: dict(islice(rows, HEAD_ROWS)), {}))
    content = grid_content("workbook", head := next(grids, Grid.of({})), chain([head], grids))
    if len(book.sheet_names) > 1:
        content.remarks.insert(0, f"reading the sheet {name!r}")
    return content


def choose_sheet(book: CalamineWorkbook, asked: str | None) -> str:
    names = book.sheet_names
    if asked is None and len(names) > 1:
        sheets = (book.get_sheet_by_name(name, load_merged_cells=True) for name in names)
        heads = (islice(sheet_rows(sheet), 200) for sheet in sheets)
        sizes = [sum(any(kind_of(cell) in TYPED for cell in row) for _, row in head) for head in heads]
        names = [
            name for name, size in zip(names, sizes, strict=True) if size >= min(ROWS_OF_A_TABLE, max(sizes))
        ]
    if asked in names or (asked is None and len(names) == 1):
        return asked or names[0]
    raise InputError(f"choose one of the sheets {', '.join(map(repr, names))} with --sheet")


def sheet_rows(sheet: CalamineSheet) -> Iterator[tuple[int, list[str]]]:
    """With their numbers. A cell that is merged down several rows stands in each of them."""
    merged, above = dict[int, list[int]](), list[str]()
    _, first_column = sheet.start or (0, 0)
    with suppress(MergedCellsNotSupported):
        for (top, left), (bottom, _) in sheet.merged_cell_ranges:
            for row in range(top + 1, min(bottom, sheet.total_height) + 1):
                merged.setdefault(row, []).append(left - first_column)
    for row, cells in enumerate(sheet.iter_rows() if sheet.height else ()):
        texts = [str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in cells]
        for at in merged.get(row, ()):
            texts[at : at + 1] = above[at : at + 1]
        yield row + 1, (above := texts)
