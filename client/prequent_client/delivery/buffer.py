"""The rows that a writer holds, and its account of them. No I/O or locking happens here."""

import copy
from collections import deque
from collections.abc import Callable, Mapping
from operator import itemgetter
from typing import Any

import numpy as np

from prequent_client.calls.results import Alert, BadRow
from prequent_client.calls.scores import Scores
from prequent_client.errors import InvalidArgumentError, PrequentError
from prequent_client.rows.chunks import Chunks
from prequent_client.rows.coded import Coded
from prequent_client.rows.frames import Record
from prequent_client.rows.nesting import is_nested

BATCH_ROWS = 2048
DEFAULT_LINGER = 0.05
_SHORTEST_LINGER, _LONGEST_LINGER = 0.001, 1e6  # an idle sender would spin, or its timer overflow
_BETWEEN = "\0"
_SHARED_LABELS = 64  # any more, and a list of its own serves each column better
_BATCHES_HELD = 8
_BAD_ROWS_KEPT = 1000


def _copy(row: dict[str, object]) -> Record:
    """The caller may go on to change an object within the row."""
    return copy.deepcopy(row) if is_nested(row) else row.copy()


class RowBuffer:
    def __init__(self, skip_bad_rows: bool, linger: float) -> None:
        self.rows_accepted = 0
        """How many written rows the server has stored or set aside."""
        self.alerts: list[Alert] = []
        """The alerts that its rows opened or revised, as last revised, without merged ones."""
        self.set_aside = 0
        self.bad_rows: list[BadRow] = []
        """The first 1,000 explained rows of those set aside."""
        self._skip_bad_rows = skip_bad_rows
        self._linger = min(max(_SHORTEST_LINGER, linger), _LONGEST_LINGER)
        # A row of text with the first row's columns is held as one string, which is the cheapest
        # copy to make and to take apart. Any other is held as a dict.
        self._rows: deque[Any] = deque()
        self._sending: list[Any] = []
        self._shapes: list[tuple[list[str], Callable[[Record], Any] | None]] = []
        self._problem: Exception | None = None
        self._is_closed = False

    @property
    def is_open(self) -> bool:
        """False once it is closed, or an error has stopped it."""
        return not (self._is_closed or self._problem)

    @property
    def unsent(self) -> list[Record]:
        """After an error, the written rows that were not accepted, in order."""
        return self._records([*self._sending, *self._rows])

    def _records(self, rows: list[Any]) -> list[Record]:
        names = self._shapes[0][0] if self._shapes else []
        return [
            row if type(row) is dict else dict(zip(names, row.split(_BETWEEN), strict=True))
            for row in rows
        ]

    def _chunks_of_records(self) -> Chunks:
        return Chunks(self._records(self._sending), first_index=self.rows_accepted)

    def _chunks(self) -> Chunks:
        if dict in set(map(type, self._sending)):
            return self._chunks_of_records()
        import pyarrow as pa
        import pyarrow.compute as pc

        names = self._shapes[0][0]
        try:
            cells = pc.split_pattern(pa.array(self._sending, pa.large_string()), _BETWEEN).flatten()
        except ValueError:
            return self._chunks_of_records()  # names the cell that is not Unicode
        encoded = cells.dictionary_encode()
        by_column = encoded.indices.to_numpy().reshape(-1, len(names)).T
        if len(encoded.dictionary) <= _SHARED_LABELS:
            labels = encoded.dictionary.to_pylist()
            columns = [Coded(labels, codes) for codes in by_column.astype(np.uint8, order="C")]
        else:
            columns = [encoded.dictionary.take(codes) for codes in by_column]
        return Chunks(dict(zip(names, columns, strict=True)))

    def _add(self, row: Record) -> object:
        """Returns the row as it is held."""
        if self._problem or self._is_closed:
            raise self._refusal()
        if type(row) is not dict:
            if not isinstance(row, Mapping):
                raise InvalidArgumentError(f"a row is a dict, not {type(row).__name__}")
            row = dict(row)
        if not self._shapes:
            # Threads may race here, and all then use the shape that was appended first.
            is_text = len(row) > 1 and all(type(value) is str for value in row.values())
            self._shapes.append((list(row), itemgetter(*row) if is_text else None))
        names, values_of = self._shapes[0]
        try:
            text = _BETWEEN.join(values_of(row)) if values_of and len(row) == len(names) else ""
        except (KeyError, TypeError):
            text = ""
        held = text if text and text.count(_BETWEEN) == len(names) - 1 else _copy(row)
        self._rows.append(held)
        return held

    def _refusal(self) -> Exception:
        return self._problem or ValueError("the writer is closed")

    def _has_room(self) -> bool:
        return len(self._rows) < _BATCHES_HELD * BATCH_ROWS or self._problem is not None

    def _written(self) -> int:
        return self.rows_accepted + len(self._sending) + len(self._rows)

    def _take(self) -> list[Any]:
        self._sending = [self._rows.popleft() for _ in range(len(self._rows))]
        return self._sending

    def _accept(self, scores: Scores) -> None:
        self.rows_accepted += len(self._sending)
        self._sending = []
        self.alerts = scores.applied_to(self.alerts)
        self.set_aside += scores.set_aside
        self.bad_rows += scores.bad_rows[: _BAD_ROWS_KEPT - len(self.bad_rows)]

    def _fail(self, error: Exception) -> None:
        if isinstance(error, PrequentError):
            del self._sending[: error.rows_accepted]
            self.rows_accepted += error.rows_accepted
            error.rows_accepted = self.rows_accepted
        self._problem = error
