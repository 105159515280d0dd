"""One side of a diff, read from a file or a database."""

from collections.abc import Iterator, Mapping, Set
from dataclasses import replace
from itertools import chain

import pyarrow as pa

from prequent.diff.question import Question
from prequent.encoding import batch as encoding
from prequent.errors import InvalidInput, counted, quoted
from prequent.tabular import Batch, Source
from prequent.tabular.batch import Note, Problem
from prequent.tabular.cleaning.alike import cleaner_like
from prequent.tabular.names import spelled_as


class SourceTable:
    """A column is renamed on whichever side has it, and is spelled as the `known` one is."""

    def __init__(
        self,
        source: Source,
        renames: Mapping[str, str],
        question: Question,
        note: Note,
        known: Set[str] = frozenset(),
    ) -> None:
        self.source, self._renames, self._question, self._known = source, renames, question, known
        self.written_names, self._set_aside = set[str](), 0
        self._first_problem: list[Problem] = []
        if not source.origins.files:  # or else each note names its file already
            source.note = lambda sentence: note(f"{source.name}: {sentence}")
        self._batches = self._filled()
        if (start := next(self._batches, None)) is None:
            reason = next(self.notes(), None)
            raise InvalidInput(f"{source.name} has no rows{f'. {reason}' if reason else ''}")
        self.start = start

    def cleaned(self, other: "SourceTable") -> Iterator[encoding.Batch]:
        """Its rows, once. Reading them touches nothing of the `other` table's."""
        kinds = self._question.kinds
        numeric = {name for name, kind in kinds.items() if kind == "number"}
        literal = {name: list[str]() for name in kinds.keys() - numeric}
        starts = (self.source, self.start), (other.source, other.start)
        cleaner = cleaner_like(*starts, literal, numeric)
        cleaned = (cleaner.clean(b, literal, numeric) for b in chain([self.start], self._batches))
        return (encoding.Batch(len(batch.lines), batch.columns) for batch in cleaned)

    def notes(self) -> Iterator[str]:
        for first in self._first_problem:
            yield (
                f"{counted(self._set_aside, 'row')} of {self.source.name} could not be read, "
                f"the first on {self.source.origins.place(first.line)}: {first.reason}."
            )

    def _filled(self) -> Iterator[Batch]:
        for batch in self.source.batches():
            self._set_aside += sum(problem.rows for problem in batch.malformed)
            self._first_problem = sorted([*self._first_problem, *batch.malformed])[:1]
            if batch.lines:
                self.written_names.update(batch.columns)
                yield self._without_ignored(spelled_as(self._renamed(batch), self._known))

    def _without_ignored(self, batch: Batch) -> Batch:
        """Only their names are left, so that none of their cells can stop the command."""
        ignored = self._question.ignore & batch.columns.keys()
        blank = dict.fromkeys(ignored, pa.nulls(len(batch.lines)))
        return replace(batch, columns=batch.columns | blank)

    def _renamed(self, batch: Batch) -> Batch:
        columns = {}
        for old, cells in batch.columns.items():
            if (new := self._renames.get(old, old)) in columns:
                raise InvalidInput(f"--rename gives {self.source.name} two columns {quoted(new)}")
            columns[new] = cells
        return replace(batch, columns=columns)
