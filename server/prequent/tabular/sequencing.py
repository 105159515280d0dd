"""Put a source's rows in the order of time: turn what has its newest row first, and sort files."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, groupby
from typing import Any

import numpy as np
import pyarrow as pa

from prequent.errors import InvalidInput, quoted
from prequent.tabular.arranging import Arrangement, Seconds, arrange, seconds_in
from prequent.tabular.base import Source
from prequent.tabular.batch import Batch
from prequent.tabular.interleaving import interleaved
from prequent.tabular.ordering import (
    Direction,
    direction_of,
    direction_within_day,
    holds_clocks,
    last_row_first,
    may_hold_times,
    times_in,
)
from prequent.tabular.origins import LINES_A_FILE
from prequent.tabular.several import SeveralSources

_MOST_BATCHES_AHEAD = 8


class TimeOrder:
    def __init__(
        self,
        source: Source,
        named: str | None,
        shown: Callable[[Batch], Batch],
        cleaned: Callable[[Batch], Batch],
    ) -> None:
        """`named` is the model's column of times. `shown` gives the columns that it would see."""
        self._source, self._named, self._shown, self._cleaned = source, named, shown, cleaned
        self.has_turned = False

    def of(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """`batches` are all of the source's. Files that are out of order are opened anew."""
        source = self._source
        if not isinstance(source, SeveralSources):
            return self._oldest_first(batches)
        if not source.can_reread:
            return self._each_oldest_first(batches)
        batches = iter(batches)
        first = [batch] if (batch := next(batches, None)) else []  # it checks --rename
        heads, files = map(self._shown, source.heads()), len(source.origins.files)
        if not (found := arrange(heads, files, self._time_columns, self._named)):
            return chain(first, batches)
        by = f"in the order of {quoted(found.column)}"
        if found.overlaps:
            source.note(f"The files cover the same times, so their rows are read {by}.")
            turned = self._each_oldest_first(chain(first, batches))
            return interleaved(turned, lambda batch: self._seconds(found, batch), source)
        if _is_rearranged(found, source):
            source.note(f"The files are read {by}, from {source.origins.files[found.files[0]]}.")
            return self._each_oldest_first(source.batches_of(found.files))
        return self._each_oldest_first(chain(first, batches))

    def _each_oldest_first(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for file, its_batches in groupby(batches, _file_of):
            yield from self._oldest_first(its_batches, self._source.origins.files[file])

    def _oldest_first(self, batches: Iterable[Batch], file: str = "") -> Iterator[Batch]:
        """From the end, if the first rows show that the newest is first. A live pipe has no end."""
        batches, head = iter(batches), list[Batch]()
        directions = set() if self._source.is_live else {Direction.STILL}
        times: dict[str, Any] = {}
        while directions == {Direction.STILL} and len(head) < _MOST_BATCHES_AHEAD:
            if (batch := next(batches, None)) is None:
                break
            head.append(batch)
            if batch.lines:
                for name, later in self._times(self._shown(batch)).items():
                    earlier = times.get(name, later[:0])
                    times[name] = pa.concat_arrays([earlier.cast(later.type), later])
                directions = set(map(direction_of, times.values()))
        if directions == {Direction.STILL} and any(len(days) > 1 for days in times.values()):
            filled = [self._shown(batch) for batch in head if batch.lines]
            with suppress(InvalidInput):  # it is raised again if the model takes the column
                directions = {direction_within_day(n, days[0], filled) for n, days in times.items()}
        batches = chain(head, batches)
        if Direction.BACKWARDS in directions and Direction.FORWARDS not in directions:
            if not self.has_turned:
                self._source.note(
                    f"The newest row comes first in {file}, so it and any like it are read from "
                    "the end."
                    if file
                    else "The newest row comes first, so the rows are read from the end."
                )
            self.has_turned = True
            batches = last_row_first(batches, self._source)
        yield from batches

    def _times(self, batch: Batch) -> dict[str, Any]:
        columns = self._time_columns(batch)
        return {name: times_in(name, cells, name == self._named) for name, cells in columns.items()}

    def _time_columns(self, batch: Batch) -> dict[str, Any]:
        """The model's column of times, or else every column that could be it."""
        named, found = self._named, {}
        if named in batch.columns and holds_clocks(batch.columns[named]):
            named = None  # its date is in another column
        for name, column in batch.columns.items():
            if name == named or (not named and may_hold_times(name, column)):
                with suppress(InvalidInput):  # it is raised again if the model takes the column
                    cleaned = self._cleaned(Batch({name: column}, batch.lines)).columns[name]
                    if len(times_in(name, cleaned, bool(named))):
                        found[name] = cleaned
        return found

    def _seconds(self, found: Arrangement, batch: Batch) -> Seconds:
        batch, name = self._shown(batch), found.column
        if name not in batch.columns:
            return np.full(len(batch.lines), np.nan)
        times = self._cleaned(Batch({name: batch.columns[name]}, batch.lines)).columns[name]
        return seconds_in(name, times, found.clock, batch)


def _is_rearranged(found: Arrangement, source: Source) -> bool:
    filled = [file for file in found.files if file in source.origins.units]
    return filled != sorted(filled)


def _file_of(batch: Batch) -> int:
    return (batch.lines[0] if batch.lines else batch.malformed[0].line) // LINES_A_FILE
