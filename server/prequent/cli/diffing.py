"""Compare two sources in this process. Starting a server would take longer than most diffs."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path

from prequent.cli.output.terminal import COMPILING, note, progress
from prequent.cli.reading import Selection, open_source, two_sides
from prequent.diff.explain import explain
from prequent.diff.side import Side
from prequent.errors import InvalidInput, quoted, suggestion
from prequent.service.diff.messages import to_message, to_question
from prequent.service.diff.sources import SourceTable
from prequent.tabular import Layout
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
        early = SourceTable(first, layout.renames, question, note)
        late = SourceTable(second, layout.renames, question, note, early.start.columns.keys())
        _check_renames(layout.renames, early.written_names | late.written_names)
        old, new = Side(question), Side(question)

        def show_progress() -> None:
            share = None if first.share is None else (first.share + (second.share or 0)) / 2
            advance(old.rows + new.rows, share)

        readings = map(old.add, early.cleaned(late)), map(new.add, late.cleaned(early))
        _read(readings, show_progress, at_once=_is_on_disk(selections[1]))
        advance("looking for causes", None)
        found = explain(old, new, question)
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


def _read(readings: Sequence[Iterator[None]], on_batch: Callable[[], None], at_once: bool) -> None:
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
