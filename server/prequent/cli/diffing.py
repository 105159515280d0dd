"""Compare two sources in this process. Starting a server would take longer than most diffs."""

import threading
from collections.abc import Callable, Iterator, Mapping, Set
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path

import pyarrow as pa

from prequent.cli.output.terminal import COMPILING, note, progress
from prequent.cli.reading import Selection, open_source, two_sides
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
    """The answer, and a title for each source."""
    if before == after == "-":
        raise InvalidInput("only one side can be standard input")
    question = to_question(options_message(options))
    selections = two_sides(before, after, replace(layout, renames={}))
    with ExitStack() as stack:
        advance = stack.enter_context(progress("Comparing", COMPILING))
        first, second = (stack.enter_context(open_source(*each)) for each in selections)
        early = _Table(first, layout.renames, question)
        late = _Table(second, layout.renames, question, known=early.start.columns.keys())
        _check_renames(layout.renames, early.written_names | late.written_names)

        def show_progress() -> None:
            share = None if first.share is None else (first.share + (second.share or 0)) / 2
            advance(early.side.rows + late.side.rows, share)

        _read(early, late, show_progress, at_once=_is_on_disk(selections[1]))
        advance("looking for causes", None)
        found = explain(early.side, late.side, question)
    notes = (*early.notes(), *late.notes(), *found.notes)
    titles = [each.name if first.title == second.title else each.title for each in (first, second)]
    return Difference.of(to_message(replace(found, notes=notes))), titles


def _check_renames(renames: Mapping[str, str], names: set[str]) -> None:
    for old in sorted(renames.keys() - names):
        hint = suggestion(old, sorted(names))
        raise InvalidInput(f"--rename: neither side has a column {quoted(old)}{hint}")


def _is_on_disk(selection: Selection) -> bool:
    """A database's connection belongs to its thread, and a pipe could hold one for ever."""
    path, layout = Path(selection[0]), selection[1]
    is_stored = selection[0] != "-" and (path.is_file() or path.is_dir())
    return is_stored and not (layout.tables or layout.queries)


def _read(early: "_Table", late: "_Table", on_batch: Callable[[], None], at_once: bool) -> None:
    readings = early.reading(late), late.reading(early)
    is_abandoned = threading.Event()

    def read(batches: Iterator[None]) -> None:
        for _ in batches:
            if is_abandoned.is_set():
                return
            on_batch()

    if not at_once:
        read(chain(*readings))
        return
    with ThreadPoolExecutor(1) as thread:
        try:
            beside = thread.submit(read, readings[1])
            read(readings[0])
            beside.result()
        finally:
            is_abandoned.set()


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
        self.side, self.written_names, self._tally = Side(question), set[str](), Tally()
        if not source.origins.files:  # or else each note names its file already
            source.note = lambda sentence: note(f"{source.name}: {sentence}")
        self._batches = self._filled()
        if (start := next(self._batches, None)) is None:
            reason = next(self.notes(), None)
            raise InvalidInput(f"{source.name} has no rows{f'. {reason}' if reason else ''}")
        self.start = start

    def reading(self, other: "_Table") -> Iterator[None]:
        """Each step adds a batch to `side`, and touches nothing of the `other` table's."""
        kinds = self._question.kinds
        numeric = {name for name, kind in kinds.items() if kind == "number"}
        literal = {name: list[str]() for name in kinds.keys() - numeric}
        starts = (self.source, self.start), (other.source, other.start)
        cleaner = cleaner_like(*starts, literal, numeric)
        cleaned = (cleaner.clean(b, literal, numeric) for b in chain([self.start], self._batches))
        return map(self.side.add, (encoding.Batch(len(b.lines), b.columns) for b in cleaned))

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
