"""Several files or tables as one source. Each is open only while it is read."""

import re
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pyarrow as pa

from prequent.errors import InvalidInput, listed
from prequent.tabular.base import Source
from prequent.tabular.batch import Batch, EmptyFile, Note
from prequent.tabular.layout import Layout
from prequent.tabular.names import spelled_as
from prequent.tabular.origins import LINES_A_FILE, Origins

_FILES_A_NOTE = 3


@dataclass(frozen=True)
class Part:
    name: str
    open: Callable[[Layout, Note], AbstractContextManager[Source]]
    can_reread: bool = False
    keys: Mapping[str, str | None] = field(default_factory=dict)
    """What its folders say of all its rows, as in month=2."""


class SeveralSources(Source):
    def __init__(self, name: str, parts: Sequence[Part], layout: Layout, note: Note) -> None:
        super().__init__(name, layout, note)
        self.origins = Origins(files=[part.name for part in parts])
        self.can_reread = all(part.can_reread for part in parts)
        self._parts = parts
        self._delimiters: dict[int, str | None] = {}
        self._names: dict[str, None] = {}
        """The files' own columns so far, as each was first spelled."""
        self._first_name = ""
        self._noted: defaultdict[str, set[int]] = defaultdict(set)

    def batches(self) -> Iterator[Batch]:
        if self.layout.renames and self.can_reread:
            self._look_for_renamed()
        yield from self.batches_of(range(len(self._parts)))

    def batches_of(self, files: Sequence[int]) -> Iterator[Batch]:
        """Those files, in that order."""
        for done, file in enumerate(files):
            for batch, share in self._read(file, partial(self._note_of, file)):
                self.share = (done + share) / len(files)
                yield self._fitted(file, batch)

    def heads(self) -> Iterator[Batch]:
        return (self._fitted(file, batch) for file, batch in self._heads_as_written())

    def delimiter_at(self, line: int) -> str | None:
        return self._delimiters[line // LINES_A_FILE]

    def _heads_as_written(self) -> Iterator[tuple[int, Batch]]:
        for file, part in enumerate(self._parts):
            if part.can_reread:
                with closing(self._read(file, lambda _: None)) as batches:
                    head = next((batch for batch, _ in batches if batch.lines), None)
                if head:
                    yield file, head

    def _look_for_renamed(self) -> None:
        """It is enough that one of the files has the column."""
        found: dict[str, object] = {}
        for file, head in self._heads_as_written():
            found |= dict.fromkeys([*head.columns, *self._parts[file].keys])
            if found.keys() >= self.layout.renames.keys():
                return
        try:
            self._check_renames(found)
        except InvalidInput as error:
            raise InvalidInput(f"cannot read {self.name}: {error}") from None

    def _read(self, file: int, note: Note) -> Generator[tuple[Batch, float], None, None]:
        with self._parts[file].open(replace(self.layout, renames={}), note) as source:
            source.states = self.states
            is_empty = True
            with suppress(EmptyFile):
                for batch in source.batches():
                    if not self.origins.units:
                        self.origins.unit = source.origins.unit
                    self.origins.units[file] = source.origins.unit
                    self._delimiters[file] = source.delimiter
                    if batch.lines or batch.malformed:
                        is_empty = False
                        yield batch, source.share or 0.0
            if is_empty:
                note("It has no rows, and was skipped.")

    def _fitted(self, file: int, batch: Batch) -> Batch:
        """With the source's names for its columns, its keys, and its file's number."""
        part, offset = self._parts[file], file * LINES_A_FILE
        malformed = [replace(problem, line=problem.line + offset) for problem in batch.malformed]
        if not batch.lines:
            return Batch({}, [], malformed)
        keys = {
            name: pa.repeat(pa.scalar(value, pa.string()), len(batch.lines))
            for name, value in part.keys.items()
        }
        try:
            own = spelled_as(self._renamed(batch), self._names.keys()).columns
            keys = self._renamed(Batch(keys, batch.lines)).columns
            self._check_shared(part, own)
        except InvalidInput as error:
            raise InvalidInput(f"cannot read {part.name}: {error}") from None
        keys = spelled_as(Batch(keys, batch.lines), own.keys()).columns
        lines = (np.asarray(batch.lines) + offset).tolist()
        return Batch(own | {k: v for k, v in keys.items() if k not in own}, lines, malformed)

    def _check_shared(self, part: Part, names: Iterable[str]) -> None:
        self._first_name = self._first_name or part.name
        columns = dict.fromkeys(names)
        if part.name != self._first_name and self._names.keys().isdisjoint(columns):
            raise InvalidInput(
                f"its columns ({listed(columns, 4)}) are none of those of {self._first_name} "
                f"({listed(self._names, 4)}); name only files of one table, each with its header"
            )
        self._names |= columns

    def _note_of(self, file: int, sentence: str) -> None:
        """A thousand files that were saved alike would give a thousand notes."""
        told = self._noted[re.sub(r"\d[\d,]*", "", sentence)]
        if file not in told and len(told) < _FILES_A_NOTE:
            told.add(file)
            end = " This is not said of further files." if len(told) == _FILES_A_NOTE else ""
            self.note(f"{self._parts[file].name}: {sentence}{end}")
