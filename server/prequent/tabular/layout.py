"""How a delimited file is laid out: its dialect, and where its header is."""

import codecs
import csv
import re
import tempfile
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate, dropwhile
from pathlib import Path
from typing import Any

import pyarrow as pa

from prequent.errors import InvalidInput, quoted
from prequent.tabular.formulas import unguarded

DATE_ORDERS = ("day-first", "month-first", "year-first")

_SAMPLE_LINES, _FEWEST_SAMPLE_LINES, _SAMPLE_CHARACTERS = 500, 30, 100_000
_TITLE_LINES = 4
_SEPARATOR = re.compile(r"[,;|\t]")
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+")
_OFFLINE: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "threads": 1,
}
_SNIFF = """
    SELECT Delimiter, Escape FROM sniff_csv(
        ?, ignore_errors = ?, quote = '"', comment = '', header = false, all_varchar = true)
"""


@dataclass(frozen=True)
class Layout:
    """What the user says about a file. None asks for detection."""

    delimiter: str | None = None
    decimal: str | None = None
    header_line: int | None = None
    encoding: str = "utf-8"
    dates: str | None = None
    renames: Mapping[str, str] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        if self.delimiter not in (None, "tab") and not re.fullmatch(r'[^"\r\n]', self.delimiter):
            raise InvalidInput(f"--delimiter takes one character or tab, not {self.delimiter!r}")
        if self.decimal not in (None, "point", "comma"):
            raise InvalidInput(f"--decimal takes point or comma, not {quoted(self.decimal)}")
        if self.dates not in (None, *DATE_ORDERS):
            raise InvalidInput(
                f"--dates takes day-first, month-first or year-first, not {quoted(self.dates)}"
            )
        try:
            " ".encode(self.encoding)
        except (LookupError, ValueError):
            raise InvalidInput(f"--encoding {quoted(self.encoding)} is not known") from None

    @property
    def codec(self) -> str:
        return "utf-8-sig" if codecs.lookup(self.encoding).name == "utf-8" else self.encoding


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


@dataclass(frozen=True)
class Header:
    line: int
    names: list[str]
    written: list[str]
    """The names as the file spells them."""


def sample_of(lines: list[str], layout: Layout) -> list[str]:
    """The first lines, and fewer of them if they are long."""
    title = layout.header_line or 0
    sizes = accumulate(map(len, lines[title : title + _SAMPLE_LINES]))
    short = sum(size <= _SAMPLE_CHARACTERS for size in sizes)
    return lines[: title + max(short, _FEWEST_SAMPLE_LINES)]


def find_dialect(sample: Sequence[str], layout: Layout) -> Dialect:
    """Ask DuckDB. It sees only a copy of the sample, never a name to take for a glob or URL."""
    if layout.delimiter:
        return Dialect("\t" if layout.delimiter == "tab" else layout.delimiter)
    import duckdb

    sample = sample[(layout.header_line or 1) - 1 :]
    untitled = list(dropwhile(lambda line: not _SEPARATOR.search(line), sample))
    # DuckDB is thrown by the quotes in a database's dump, which are plain text.
    proposals = [Dialect("\t")] if untitled and "\t" in untitled[0] else []
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config=_OFFLINE) as database:
        copy = Path(folder, "sample.csv")
        # Ragged lines mislead the strict sniffer. The tolerant one trusts the first line, which
        # may be a title, so it gets several.
        for start, is_tolerant in [(0, False), *((start, True) for start in range(_TITLE_LINES))]:
            copy.write_text("".join(untitled[start:]), "utf-8")
            with suppress(duckdb.Error):
                delimiter, escape = database.execute(_SNIFF, [str(copy), is_tolerant]).fetchall()[0]
                proposals.append(Dialect(delimiter, escape if escape == "\\" else None))

    def merit(dialect: Dialect) -> tuple[int, bool]:
        widths = Counter(map(len, dialect.records(sample, trim=False).values()))
        regular = max((uses for width, uses in widths.items() if width > 1), default=0)
        # In a tie, the commas are decimal marks.
        return regular, regular > 0 and dialect.delimiter != ","

    return max(dict.fromkeys(proposals), key=merit, default=Dialect())


def find_header(sample: Sequence[str], dialect: Dialect, layout: Layout) -> Header:
    """The first record that is as wide as most are. What stands above it is a title."""
    records = dialect.records(sample)
    if not records:
        raise InvalidInput("it holds no rows")
    widths = Counter(map(len, records.values()))
    width = max(widths, key=lambda width: (widths[width], width))
    line = layout.header_line or next(at for at, cells in records.items() if len(cells) >= width)
    if line not in records:
        raise InvalidInput(f"--header-line is {line:,}, but that line holds no names")
    composed = [unicodedata.normalize("NFC", name) for name in records[line]]
    names = unguarded(pa.array(composed)).to_pylist()
    if not layout.header_line:
        _refuse_doubtful_header(line, names, records.get(line - 1, []))
    if not layout.delimiter:
        _refuse_doubtful_delimiter(line, names, sample[line - 1], dialect)
    [(name, uses)] = Counter(filter(None, names)).most_common(1)
    if uses > 1:
        raise InvalidInput(f"the header on line {line:,} has {uses} columns named {quoted(name)}")
    return Header(line, names, records[line])


def _refuse_doubtful_header(line: int, names: Sequence[str], above: Sequence[str]) -> None:
    if len(above) > max(len(names) / 2, 1):
        raise InvalidInput(
            f"line {line - 1:,} has {len(above)} cells and the rows have {len(names)}; if it is "
            f"the header, name every column, and if it is a title, pass --header-line {line}"
        )
    if numbers := [name for name in names if _NUMBER.fullmatch(name)]:
        words = sum(map(bool, names)) - len(numbers)
        if len(numbers) >= words:
            raise InvalidInput(
                f"line {line:,} looks like a row, not a header, as it holds {quoted(numbers[0])}; "
                f"add a line of column names, or pass --header-line {line} if these are the names"
            )


def _refuse_doubtful_delimiter(line: int, names: list[str], text: str, dialect: Dialect) -> None:
    unquoted = re.sub(r'"[^"]*"', "", text).strip()
    for other in ";\t,|" if len(names) == 1 else ";\t":
        if other != dialect.delimiter and unquoted.count(other) >= max(len(names) - 2, 1):
            raise InvalidInput(
                f"the cells of line {line:,} may be separated by {dialect.delimiter!r} or by "
                f"{other!r}; say which with --delimiter"
            )
