"""A workbook's sheet as lines of CSV, so that its titles, units and totals are found alike."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from types import SimpleNamespace
from typing import IO, Any
from zipfile import ZipFile

from prequent.errors import InvalidInput, listed, quoted, suggestion
from prequent.tabular.batch import EmptyFile, Note
from prequent.tabular.layout import Layout
from prequent_client.rows.values import label

_BLOCK_CELLS, _FEWEST_BLOCK_ROWS = 300_000, 500
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_MAIN_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}


def is_workbook(archive: ZipFile) -> bool:
    return not _MAIN_PARTS.isdisjoint(archive.namelist())


def sheet_in_blocks(file: IO[bytes], layout: Layout, note: Note) -> Iterator[list[str]]:
    """One item for each of the sheet's rows, even if its cells have line breaks.

    The whole sheet is held in memory.
    """
    from python_calamine import CalamineError, load_workbook

    file.seek(0)
    try:
        sheet = _chosen_sheet(load_workbook(file), layout.sheet, note)
    except CalamineError as error:
        raise InvalidInput(f"it is no workbook that can be opened: {error}") from None
    writer = csv.writer(SimpleNamespace(write=str), lineterminator="\n")
    mark = "," if layout.decimal == "comma" else "."
    lines = (writer.writerow([_text(cell, mark) for cell in row]) for row in sheet.iter_rows())
    while block := list(islice(lines, max(_BLOCK_CELLS // sheet.width, _FEWEST_BLOCK_ROWS))):
        yield block


def _chosen_sheet(workbook: Any, wanted: str | None, note: Note) -> Any:
    """By default the largest visible one, since a cover or a summary often comes first."""
    from python_calamine import SheetVisibleEnum

    if wanted is not None and wanted not in workbook.sheet_names:
        hint = suggestion(wanted, workbook.sheet_names)
        raise InvalidInput(f"--sheet: it has no sheet {quoted(wanted)}{hint}")
    visible = [s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    names = visible if wanted is None else [wanted]
    sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width, default=None)
    if sheet is None or not sheet.width:
        raise EmptyFile("it is empty")
    if others := [name for name in names if name != sheet.name]:
        note(
            f"The largest sheet, {quoted(sheet.name)}, is read; --sheet can name {listed(others)}."
        )
    return sheet


def _text(cell: object, mark: str) -> str:
    text = label(cell) or ""
    if not isinstance(cell, float):
        return text
    if _LIKE_THOUSANDS.fullmatch(text):  # so that it is in no doubt, as a text cell's would be
        text += "0"
    return text.replace(".", mark)
