"""Turn a block of delimited lines into columns.

Arrow's reader splits the cells, but it cannot give a row's line, and passes over broken quoting.
So it gets only lines that are known to be sound rows, and Python's reader judges the others.
That slower path takes cells with line breaks, stray quotes and rows of the wrong width, and all of
a file whose delimiter is a space or beyond ASCII.
"""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv as arrow_csv

from prequent.errors import counted
from prequent.tabular.batch import Problem
from prequent.tabular.dialects import Dialect
from prequent.tabular.formulas import unguarded
from prequent.tabular.headers import Header
from prequent.tabular.texts import Mask, changed, joined, mask, matches, substitution

_QUOTED = r'"(?:[^"]|"")*"'
_MOST_SPARE_CELLS = 1000
_MOST_LINES_IN_A_ROW = 200_000


@dataclass(frozen=True)
class Rows:
    texts: Any
    """Each row as text that Arrow reads rightly."""
    lines: NDArray[np.intp]
    malformed: list[Problem]
    end: int
    """The first line that is not dealt with, as its row goes on in the next block."""


class Splitter:
    def __init__(self, dialect: Dialect, header: Header, header_text: str) -> None:
        self._dialect, self._header, self._width = dialect, header, len(header.names)
        self._header_text = header_text.rstrip("\n")
        # Arrow takes only ASCII delimiters, and does not take a run of spaces for one.
        self._suits_arrow = dialect.delimiter == "\t" or "!" <= dialect.delimiter <= "~"
        self.delimiter = dialect.delimiter if self._suits_arrow else ","
        self._gap = rf"\x{{{ord(self.delimiter):x}}}"

    def rows(self, block: Sequence[str], first_line: int, *, is_last: bool) -> Rows:
        texts, is_row, is_odd = self._sort(pa.array(block, pa.string()))
        is_mended = np.zeros(len(block), np.bool_)
        mended, malformed, done, end = [], [], 0, len(block)
        for at in np.flatnonzero(is_odd).tolist():
            if at < done:
                continue
            record, done = self._record(block, at)
            if done > len(block) and not is_last and done - at < _MOST_LINES_IN_A_ROW:
                is_row[at:], end = False, at
                break
            done = min(done, len(block))
            if self._is_unquoted(record, block, at, done):
                record, done = block[at].rstrip("\n").split("\t"), at + 1
            is_row[at:done] = False
            if isinstance(record, str):
                if done - at > 1:
                    record += f", which runs on to line {first_line + done - 1:,}"
                malformed.append(Problem(first_line + at, record, done - at))
            elif not "".join(record).strip() or self._repeats_header(record):
                pass
            elif len(record) < self._width or "".join(record[self._width :]).strip():
                reason = f"{counted(len(record), 'cell')}, where the header has {self._width}"
                malformed.append(Problem(first_line + at, reason))
            else:
                is_row[at] = is_mended[at] = True
                cells = (cell.replace('"', '""') for cell in record[: self._width])
                mended.append('"' + f'"{self.delimiter}"'.join(cells) + '"\n')
        texts = changed(texts, is_mended, lambda _: pa.array(mended, pa.string()))
        return Rows(
            texts.filter(is_row), np.flatnonzero(is_row) + first_line, malformed, end + first_line
        )

    def columns(self, texts: Any) -> dict[str, Any]:
        # A column with no name is a margin, or the index that pandas and R write.
        named = {str(at): name for at, name in enumerate(self._header.names) if name}
        if not len(texts):
            return dict.fromkeys(named.values(), texts)
        text = joined(texts)
        table = arrow_csv.read_csv(
            pa.BufferReader(text),
            arrow_csv.ReadOptions(
                use_threads=False,
                block_size=text.size + 1,
                column_names=list(map(str, range(self._width))),
            ),
            arrow_csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=True),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(named, pa.string()), include_columns=list(named)
            ),
        )
        return {
            name: unguarded(pc.utf8_trim_whitespace(column.combine_chunks()))
            for name, column in zip(named.values(), table.columns, strict=True)
        }

    def _sort(self, texts: Any) -> tuple[Any, Mask, Mask]:
        """The lines tidied, those that are sound rows, and those that need a closer look."""
        if not self._suits_arrow:
            return texts, np.zeros(len(texts), np.bool_), np.ones(len(texts), np.bool_)
        gap, has_quote = self._gap, mask(pc.match_substring(texts, '"'))
        is_empty = matches(texts, rf"^[\s\p{{Z}}{gap}]*$")
        is_odd = matches(texts, rf'^[\s\p{{Z}}"{gap}]*$|^\x{{FEFF}}')
        is_odd |= mask(pc.starts_with(texts, self._header_text))
        if self._dialect.escape:
            is_odd |= mask(pc.match_substring(texts, self._dialect.escape))
        if has_quote.any():  # most quotes only wrap a cell, and can be passed over
            cell = rf'(?:"[^"{gap}]*"|[^"{gap}]*)'
            has_quote &= ~matches(texts, rf"^{cell}(?:{gap}{cell})*\n?$")
        if has_quote.any():
            cell = rf'( *{_QUOTED} *|[^"{gap}]*)'
            is_odd |= ~matches(texts, rf"^{cell}({gap}{cell})*\n?$")
            is_padded = matches(texts, rf'(^|{gap}) +"|" +({gap}|\n?$)') & ~is_odd
            texts = changed(texts, is_padded, substitution(f" *({_QUOTED}) *", r"\1"))
        unquoted = changed(texts, has_quote, substitution('"[^"]*"', ""))
        spare = np.asarray(pc.count_substring(unquoted, self.delimiter)) + 1 - self._width
        # Empty cells beyond the header's, as many as most lines have.
        usual = int(np.bincount(spare.clip(0, _MOST_SPARE_CELLS), minlength=1).argmax())
        if usual:
            ending = rf"(?:{gap} *){{{usual}}}(\n?)$"
            has_spare = (spare == usual) & matches(texts, ending)
            texts = changed(texts, has_spare, substitution(ending, r"\1"))
            spare[has_spare] = 0
        is_odd |= spare != 0
        return texts, ~is_odd & ~is_empty, is_odd & ~is_empty

    def _record(self, block: Sequence[str], start: int) -> tuple[list[str] | str, int]:
        """The cells or their fault, and where they end: past the block, if it ran out."""
        end = start

        def lines() -> Iterator[str]:
            nonlocal end
            while (end := end + 1) <= len(block):
                yield block[end - 1]

        try:
            record: list[str] | str = next(self._dialect.reader(lines()))
        except csv.Error as error:
            record = f"broken quoting ({error})"
        return record, end

    def _is_unquoted(self, record: object, block: Sequence[str], start: int, end: int) -> bool:
        """As in a database's dump, whose quotes are text, and may seem to break or join rows."""
        if self._dialect.delimiter != "\t" or self._width == 1:
            return False
        is_broken = isinstance(record, str)
        lines = block[start : start + 1 if is_broken else end]
        are_rows = all(line.count("\t") + 1 == self._width for line in lines)
        return are_rows and (is_broken or len(lines) > 1)

    def _repeats_header(self, record: list[str]) -> bool:
        """As in files that were joined end to end, each perhaps with a byte-order mark."""
        written = self._header.written
        if self._width == 1 or record[0].strip('\ufeff" \t') != written[0]:
            return False
        return list(map(str.strip, record[1 : self._width])) == written[1:]
