"""A workbook's sheet as lines of CSV, so that its titles, units and totals are found alike."""

import csv
from collections.abc import Iterator
from itertools import islice
from types import SimpleNamespace
from typing import IO, Any
from zipfile import ZipFile

from prequent.errors import InvalidInput, listed, quoted, suggestion
from prequent.tabular.batch import Note
from prequent.tabular.layout import Layout
from prequent_client.rows.values import label

_BLOCK_CELLS, _FEWEST_BLOCK_ROWS = 300_000, 500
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
    """By default the first visible one that holds anything."""
    from python_calamine import SheetVisibleEnum

    if wanted is not None and wanted not in workbook.sheet_names:
        hint = suggestion(wanted, workbook.sheet_names)
        raise InvalidInput(f"--sheet: it has no sheet {quoted(wanted)}{hint}")
    visible = [s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    names = visible if wanted is None else [wanted]
    for position, name in enumerate(names):
        if (sheet := workbook.get_sheet_by_name(name, load_merged_cells=False)).width:
            if later := names[position + 1 :]:
                note(f"Only sheet {quoted(name)} is read; --sheet can name {listed(later)}.")
            return sheet
    raise InvalidInput("it is empty")


def _text(cell: object, mark: str) -> str:
    text = label(cell) or ""
    return text.replace(".", mark) if isinstance(cell, float) else text
