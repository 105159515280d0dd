"""Compare two sources in this process. Starting a server would take longer than most diffs."""

from collections.abc import Iterator, Mapping, Set
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain

import pyarrow as pa

from prequent.cli.output.terminal import COMPILING, Advance, progress
from prequent.cli.reading import open_source, two_sides
from prequent.diff.explain import explain
from prequent.diff.question import Question
from prequent.diff.side import Side
from prequent.encoding import batch as encoding
from prequent.errors import InvalidInput, counted, quoted, suggestion
from prequent.service.diff.messages import to_message, to_question
from prequent.tabular import Batch, Layout, Source
from prequent.tabular.cleaning.alike import cleaner_like
from prequent.tabular.feeding import Tally
from prequent.tabular.names import spelled_as
from prequent_client import Difference
from prequent_client.calls.diffing import DiffOptions, options_message


def diff_sources(
    before: str, after: str | None, layout: Layout, options: DiffOptions
) -> tuple[Difference, list[str]]:
    """The answer, and the names of the two sources."""
    if before == after == "-":
        raise InvalidInput("only one side can be standard input")
    question = to_question(options_message(options))
    with ExitStack() as stack:
        advance = stack.enter_context(progress("Comparing", COMPILING))
        first, second = (
            stack.enter_context(open_source(*side))
            for side in two_sides(before, after, replace(layout, renames={}))
        )
        early = _Table(first, layout.renames, question)
        late = _Table(second, layout.renames, question, known=early.start.columns.keys())
        names = early.written_names | late.written_names
        for old in sorted(layout.renames.keys() - names):
            hint = suggestion(old, sorted(names))
            raise InvalidInput(f"--rename: neither side has a column {quoted(old)}{hint}")
        sides = early.read(late, advance), late.read(early, advance)
        advance("looking for causes", None)
        found = explain(*sides, question)
    notes = (*early.notes(), *late.notes(), *found.notes)
    titles = [each.name if first.title == second.title else each.title for each in (first, second)]
    return Difference.of(to_message(replace(found, notes=notes))), titles


class _Table:
    """A column is renamed on whichever side has it, and is spelled as the `known` one is."""

    def __init__(
        self,
        source: Source,
        renames: Mapping[str, str],
        question: Question,
        known: Set[str] = frozenset(),
    ) -> None:
        self.source, self._renames, self._question, self._known = source, renames, question, known
        self.written_names: set[str] = set()
        self._tally = Tally()
        self._batches = self._filled()
        if (start := next(self._batches, None)) is None:
            reason = next(self.notes(), None)
            raise InvalidInput(f"{source.name} has no rows{f'. {reason}' if reason else ''}")
        self.start = start

    def read(self, other: "_Table", advance: Advance) -> Side:
        kinds, side = self._question.kinds, Side(self._question)
        numeric = {name for name, kind in kinds.items() if kind == "number"}
        literal = {name: list[str]() for name in kinds.keys() - numeric}
        cleaner = cleaner_like(
            (self.source, self.start), (other.source, other.start), literal, numeric
        )
        for batch in chain([self.start], self._batches):
            columns = cleaner.clean(batch, literal, numeric).columns
            side.add(encoding.Batch(len(batch.lines), columns))
            advance(f"{counted(side.rows, 'row')} of {self.source.name}", self.source.share)
        return side

    def notes(self) -> Iterator[str]:
        for first in self._tally.problems[:1]:
            yield (
                f"{counted(self._tally.set_aside, 'row')} of {self.source.name} could not be read, "
                f"the first on {self.source.origins.place(first.line)}: {first.reason}."
            )

    def _filled(self) -> Iterator[Batch]:
        for batch in self.source.batches():
            self._tally.set_aside += sum(problem.rows for problem in batch.malformed)
            self._tally.keep_reasons(batch.malformed)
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
