"""The reader of row files, for a feed that follows delimited text. Import it where it is used."""

from collections.abc import Sequence

from prequent.errors import InvalidInput
from prequent.sniffing import codec_of
from prequent.tabular.delimited import Table
from prequent.tabular.dialects import find_dialect
from prequent.tabular.formats import refuse_other_text
from prequent.tabular.layout import Layout, sample_of


class FollowedTable:
    """Tells a table's rows from its title, header, units and totals, as `prequent observe` does."""

    def __init__(
        self,
        head: Sequence[bytes],
        *,
        header_line: int | None = None,
        encoding: str | None = None,
        delimiter: str | None = None,
        decimal: str | None = None,
    ) -> None:
        """`head` has the first records. A ValueError says why they show no clear header."""
        self._layout = layout = Layout(delimiter, decimal, header_line, encoding)
        sample = sample_of(self._decoded(head), layout)
        try:
            refuse_other_text("".join(sample))
            dialect = find_dialect(sample, layout)
            self._table = table = Table(sample, dialect, layout)
        except InvalidInput as error:
            reason = str(error).replace("pass --header-line ", "set header_line=")
            reason = reason.replace("--header-line", "header_line")
            raise ValueError(reason.replace("--delimiter", "delimiter=")) from None
        self.header = b"".join(head[table.header.line - 1 : table.after_header - 1])
        if table.header.has_row_labels or dialect.delimiter == " ":
            # A message's header has to show by itself what the rows have shown here.
            names = ('"' + name.replace('"', '""') + '"' for name in table.header.written)
            self.header = f"{dialect.delimiter.join(names)}\n".encode(encoding or "utf-8")
        self.first_row = table.first_row - 1
        """How many records come before it."""
        self.is_settled = table.is_settled
        """False while it takes more records to tell which is the first row."""

    def count_rows(self, records: Sequence[bytes]) -> int:
        """How many of the next records precede what may be totals. Give the rest again."""
        rows = self._table.splitter.rows(self._decoded(records), 0, is_last=True)
        _, kept = self._table.without_totals(rows.texts)
        return int(rows.lines[kept]) if kept < len(rows.lines) else len(records)

    def _decoded(self, records: Sequence[bytes]) -> list[str]:
        texts = (data.decode(codec_of(data, self._layout.encoding), "replace") for data in records)
        return [text.replace("\r\n", "\n") for text in texts]
