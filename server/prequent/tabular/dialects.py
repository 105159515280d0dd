"""What separates a delimited file's cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from prequent.tabular.layout import Layout

_DELIMITERS = ",;\t|"
_TOP_LINES = 20
_QUOTE_OR_NUMBER = re.compile(r'^ *"|(^| )[-+]?\d*\.?\d+( |$)')


@dataclass(frozen=True)
class Dialect:
    delimiter: str = ","
    escape: str | None = None

    def reader(self, lines: Iterable[str]) -> Any:
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            escapechar=self.escape,
            skipinitialspace=True,
            strict=True,
        )

    def records(self, lines: Sequence[str], *, trim: bool = True) -> dict[int, list[str]]:
        """The records that hold anything, by first line. `trim` drops trailing empty cells."""
        reader, records = self.reader(lines), {}
        while (start := reader.line_num) < len(lines):
            with suppress(csv.Error):
                cells = list(map(str.strip, next(reader)))
                while trim and cells and not cells[-1]:
                    cells.pop()
                if any(cells):
                    records[start + 1] = cells
        return records

    def line_after(self, lines: Sequence[str], line: int) -> int:
        """The line after the record that starts on `line`."""
        next(reader := self.reader(lines[line - 1 :]))
        return line + int(reader.line_num)


def find_dialect(sample: Sequence[str], layout: Layout) -> Dialect:
    """Of those that split many lines evenly, the one that does so from the highest line on.

    So a header tells the delimiter from the decimal commas below it.
    """
    if layout.delimiter:
        return Dialect("\t" if layout.delimiter == "tab" else layout.delimiter)
    sample = sample[(layout.header_line or 1) - 1 :]
    text = "".join(sample)
    escapes = (None, "\\") if '\\"' in text else (None,)
    dialects = [Dialect(mark, escape) for mark in _DELIMITERS if mark in text for escape in escapes]
    fits = [_Fit(dialect, sample) for dialect in dialects]
    most = max((fit.even for fit in fits), default=0)
    filled = [line for line in sample if line.strip()]
    if 2 * most < len(filled) and (spaced := _spaced(sample, filled, escapes)):
        return spaced
    viable = [fit for fit in fits if fit.even and 2 * fit.even >= most]
    return max(viable, key=_Fit.merit).dialect if viable else Dialect()


def _spaced(
    sample: Sequence[str], filled: list[str], escapes: Sequence[str | None]
) -> Dialect | None:
    """As R writes tables. Without quotes or numbers, the lines may be one column of names."""
    fit = max((_Fit(Dialect(" ", escape), sample) for escape in escapes), key=lambda fit: fit.even)
    is_table = all(map(_QUOTE_OR_NUMBER.search, filled[1:])) and fit.start == 1
    return fit.dialect if is_table and fit.even >= max(len(filled) - 1, 1) else None


class _Fit:
    """How well a dialect splits a sample."""

    def __init__(self, dialect: Dialect, sample: Sequence[str]) -> None:
        self.dialect = dialect
        records = dialect.records(sample, trim=False)
        widths = Counter(len(cells) for cells in records.values() if len(cells) > 1)
        [(self.width, self.even)] = widths.most_common(1) or [(1, 0)]
        """The usual number of cells, and how many records have it."""
        self.start, line = 1, 1
        """The line after the last one, near the top, that it does not split."""
        while line <= min(len(sample), _TOP_LINES):
            if len(records.get(line, ())) > 1:
                line = dialect.line_after(sample, line)
                continue
            if sample[line - 1].strip(f"\n {dialect.delimiter}"):
                self.start = line + 1
            line += 1

    def merit(self) -> tuple[int, int, int, bool]:
        # In a tie, the commas are decimal marks.
        return -self.start, self.even, self.width, self.dialect.delimiter != ","
