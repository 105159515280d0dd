"""What the readers of one file, of several and of a database share."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import replace

from prequent.errors import InvalidInput, quoted, suggestion
from prequent.tabular.batch import Batch, Note
from prequent.tabular.layout import Layout
from prequent.tabular.origins import Origins


class Source(ABC):
    """Batches of rows, which can be read once."""

    def __init__(self, name: str, layout: Layout, note: Note) -> None:
        self.name, self.layout, self.note = name, layout, note
        self.title = name
        """A short name, for a heading."""
        self.origins = Origins()
        """What a batch's `lines` stand for."""
        self.delimiter: str | None = None
        """What separates the cells, once the file has turned out to be delimited."""
        self.share: float | None = None
        """How much has been read, if the size is known."""
        self.states: set[str] = set()
        """The values that the model knows in any column. None of them labels a row of totals."""
        self.is_live = False
        self.most_bytes: int | None = None

    @abstractmethod
    def batches(self) -> Iterator[Batch]: ...

    def heads(self) -> Iterator[Batch]:
        """Of several files, the first rows of each that can be read again."""
        return iter(())

    def delimiter_at(self, line: int) -> str | None:
        return self.delimiter

    def check_size(self, size: int) -> None:
        if self.most_bytes and size > self.most_bytes:
            raise InvalidInput(f"it unpacks to over {self.most_bytes:,} bytes")

    def _check_renames(self, columns: Collection[str]) -> None:
        for old in sorted(self.layout.renames.keys() - set(columns)):
            hint = suggestion(old, columns)
            raise InvalidInput(f"--rename: it has no column {quoted(old)}{hint}")

    def _renamed(self, batch: Batch) -> Batch:
        columns = {}
        for old, cells in batch.columns.items():
            if (new := self.layout.renames.get(old, old)) in columns:
                raise InvalidInput(f"--rename gives it two columns named {quoted(new)}")
            columns[new] = cells
        return replace(batch, columns=columns)
