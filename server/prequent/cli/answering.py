"""What the commands that ask a model about each row of a file share."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from prequent.cli.connection import connect
from prequent.cli.options import FileFlags
from prequent.cli.output.csv_output import CsvOutput
from prequent.cli.output.terminal import progress, say_json
from prequent.cli.output.wording import note_set_aside
from prequent.cli.reading import open_source
from prequent.errors import InvalidInput
from prequent.tabular import Batch, Problem, Source
from prequent.tabular.feeding import Feeder, Tally
from prequent_client import BadRow, Model

Positions = NDArray[np.intp]


class Found(Protocol):
    @property
    def is_set_aside(self) -> NDArray[np.bool_]: ...

    @property
    def bad_rows(self) -> list[BadRow]: ...


_Found = TypeVar("_Found", bound=Found)


class AskedFile:
    """A file's rows, read as the model can use them."""

    def __init__(self, model: Model, source: Source) -> None:
        self.model, self.source = model, source
        self.feeder = Feeder(model, source, learn=False)
        self.tally = self.feeder.tally

    def batches(self) -> Iterable[Batch]:
        return self.feeder.in_order_to_answer(self.source.batches())

    def answers(
        self, ask: Callable[[dict[str, Any]], _Found]
    ) -> Iterator[tuple[Batch, Positions, _Found]]:
        """Each batch, the rows of it that could be answered, and the answer."""
        with progress("Answering") as advance:
            for batch, _ in self.feeder.usable(self.batches()):
                found = ask(batch.columns)
                kept = count_answers(self.tally, batch.lines, found)
                advance(self.tally.rows, self.source.share)
                if len(kept):
                    yield batch, kept, found

    def whole(self) -> tuple[dict[str, Any], list[int]]:
        """Every row's cells and line, for a question that cannot be asked a batch at a time."""
        parts, rows = [], 0
        with progress("Reading") as advance:
            for batch, _ in self.feeder.usable(self.batches()):
                parts.append(batch)
                rows += len(batch.lines)
                self.tally.accepted = rows  # or the feeder would find that none was usable
                advance(rows, self.source.share)
        self.tally.accepted = 0
        if not rows:
            raise InvalidInput(f"{self.source.name} has no rows")
        whole = Batch.joined(parts)
        return whole.columns, list(whole.lines)


@contextmanager
def asking(
    name: str, sources: Sequence[str] | None, flags: FileFlags, server: str
) -> Iterator[AskedFile]:
    with open_source(sources, flags.layout()) as source, connect(server) as client:
        yield AskedFile(client.model(name), source)


def count_answers(tally: Tally, lines: Sequence[int], found: Found) -> Positions:
    """Gives the rows that got one."""
    kept = np.flatnonzero(~found.is_set_aside)
    tally.accepted += len(kept)
    tally.set_aside += len(lines) - len(kept)
    tally.keep_reasons(Problem(lines[bad.index], bad.reason) for bad in found.bad_rows)
    return kept


class Output:
    """Answers as CSV while they come, or else in one JSON object at the end, under `key`."""

    def __init__(self, key: str, as_json: bool) -> None:
        self._key, self._as_json = key, as_json
        self.csv = CsvOutput()
        self.records: list[dict[str, Any]] = []

    def add(
        self,
        rows: Positions,
        columns: Mapping[str, NDArray[Any]],
        only_csv: Mapping[str, NDArray[Any]],
        only_json: tuple[str, Callable[[int], object]] | None,
    ) -> None:
        """Those rows of the columns. Their details are more columns in CSV, and a field in JSON."""
        if self._as_json:
            cells = zip(*(column[rows].tolist() for column in columns.values()), strict=True)
            for row, values in zip(rows.tolist(), cells, strict=True):
                self.records.append(record := dict(zip(columns, values, strict=True)))
                if only_json:
                    key, detail = only_json
                    record[key] = detail(row)
        else:
            self.csv.write(
                [(name, column[rows]) for name, column in {**columns, **only_csv}.items()]
            )

    def finish(self, tally: Tally, **more: object) -> None:
        if self._as_json:
            counts = tally.as_json()
            shown = ("rows", "accepted", "set_aside", "bad_rows", "unknown_columns")
            say_json({field: counts[field] for field in shown} | more | {self._key: self.records})
        note_set_aside(tally, "with no answer")


def by_state(states: Sequence[str], probabilities: NDArray[Any]) -> dict[str, NDArray[Any]]:
    return {f"p({state})": chances for state, chances in zip(states, probabilities.T, strict=True)}
