"""What the user says about a file, and the first lines that show the rest."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from prequent.errors import InvalidInput, quoted

DATE_ORDERS = ("day-first", "month-first", "year-first")

_SAMPLE_LINES, _FEWEST_SAMPLE_LINES, _SAMPLE_CHARACTERS = 500, 30, 100_000


@dataclass(frozen=True)
class Layout:
    """What the user says about a file. None asks for detection."""

    delimiter: str | None = None
    decimal: str | None = None
    header_line: int | None = None
    encoding: str | None = None
    dates: str | None = None
    renames: Mapping[str, str] = field(default_factory=dict, hash=False)
    sheet: str | None = None
    tables: Sequence[str] = ()
    queries: Sequence[str] = ()
    """What to read of the databases. Only the command line opens any."""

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
            " ".encode(self.encoding or "ascii")
        except (LookupError, ValueError):
            raise InvalidInput(f"--encoding {quoted(self.encoding)} is not known") from None


def sample_of(lines: list[str], layout: Layout) -> list[str]:
    """The first lines, and fewer of them if they are long."""
    title = layout.header_line or 0
    sizes = accumulate(map(len, lines[title : title + _SAMPLE_LINES]))
    short = sum(size <= _SAMPLE_CHARACTERS for size in sizes)
    return lines[: title + max(short, _FEWEST_SAMPLE_LINES)]
