"""Write columns to stdout as CSV that is safe to open in a spreadsheet."""

import io
import sys
from collections.abc import Container, Sequence
from typing import Any

import pyarrow as pa
from pyarrow import csv

from prequent.cli.output.terminal import printable
from prequent.tabular.formulas import guarded
from prequent.tabular.texts import is_text

_ROWS_AT_ONCE = 65_536


class CsvOutput:
    """The first write gives the header."""

    def __init__(self) -> None:
        self._has_header = False
        if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
            sys.stdout.reconfigure(encoding="utf-8")  # whatever the locale, so that it reads back

    def write(self, columns: Sequence[tuple[str, Any]]) -> None:
        """Each column is a name with an array. NaN and None become empty cells."""
        names = _harmless(pa.array([name for name, _ in columns])).to_pylist()
        arrays = [
            values if isinstance(values, pa.ChunkedArray) else pa.array(values, from_pandas=True)
            for _, values in columns
        ]
        table = pa.table(arrays, names)
        for start in range(0, max(len(table), 1), _ROWS_AT_ONCE):
            part = table.slice(start, _ROWS_AT_ONCE)
            sink = pa.BufferOutputStream()
            csv.write_csv(
                pa.table(list(map(_harmless, part.columns)), names),
                sink,
                csv.WriteOptions(include_header=not self._has_header),
            )
            self._has_header = True
            text = sink.getvalue().to_pybytes().decode()
            if sys.stdout.isatty():
                text = "\n".join(map(printable, text.split("\n")))
            sys.stdout.write(text)


def unused_heading(heading: str, taken: Container[str]) -> str:
    while heading in taken:
        heading += "_"
    return heading


def _harmless(column: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    return guarded(column.cast(pa.string())) if is_text(column.type) else column
