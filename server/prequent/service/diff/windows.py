"""Compare two windows of a model's stream: by their rows, or by their sums once those are gone."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from prequent.diff.explain_sums import explain_sums
from prequent.diff.result import Difference
from prequent.diff.sums import FEWEST_PERIODS, Sums
from prequent.errors import InvalidInput, check_range, counted
from prequent.model.model import Model
from prequent.service.diff.messages import to_question
from prequent.service.diff.tables import Diffs
from prequent.service.ingest.host import Host
from prequent.service.ingest.series import DAY, KEPT
from prequent.service.rows.retained import retained_range
from prequent.service.rows.timing import in_words
from prequent.service.rows.windows import fitted, overlap, question_of, read_window
from prequent.store import series
from prequent_client.v1.diff_pb2 import DiffOptions

_OVERHANG = 0.1
"""How much of a period may lie outside a window, since the time of an old row is an estimate."""


@dataclass(frozen=True)
class Window:
    side: str
    first_row: int
    end_row: int | None
    first_time: float | None = None
    end_time: float | None = None
    """The times that its rows were found from, if any."""

    def __post_init__(self) -> None:
        check_range(f"the first row of `{self.side}`", self.first_row, 0, math.inf)
        if self.end_row is not None:
            check_range(f"the end of `{self.side}`", self.end_row, self.first_row, math.inf)

    def rows(self, model: Model) -> range:
        end = model.rows if self.end_row is None else self.end_row
        return overlap(range(self.first_row, end), range(model.rows))

    def times(self, model: Model) -> tuple[float, float]:
        """Infinite at the stream's own ends, and NaN where they are not known."""
        rows = self.rows(model)
        first, end = _times_at(model, rows.start, rows.stop)
        first, end = first if rows.start else -math.inf, end if rows.stop < model.rows else math.inf
        return (
            first if self.first_time is None else self.first_time,
            end if self.end_time is None else self.end_time,
        )


async def diff_windows(
    diffs: Diffs, host: Host, model: Model, before: Window, after: Window, options: DiffOptions
) -> Difference:
    """Rows say more than sums, so they are used while at least half of each window is left."""
    windows, retained = (before, after), await retained_range(host, model)
    for window in windows:
        if not window.rows(model):
            raise InvalidInput(f"`{window.side}` has no rows; {await _kept(host, model, retained)}")
    if shared := overlap(before.rows(model), after.rows(model)):
        raise InvalidInput(f"`before` and `after` overlap, in {_span(shared)}")
    left = [len(overlap(each.rows(model), retained)) / len(each.rows(model)) for each in windows]
    if min(left) < 0.5 and (sums := await _best_sums(diffs, host, model, before, after)):
        question = to_question(options, question_of(model))
        return await diffs.threads.run(partial(explain_sums, sums, question, model.design.columns))
    if not min(left):
        gone = windows[left.index(0)]
        reason = f"the rows of `{gone.side}` are no longer retained"
        if model.design.time:
            reason += f", and the windows hold fewer than {FEWEST_PERIODS} whole periods of sums"
        raise InvalidInput(f"{reason}; {await _kept(host, model, retained)}")
    return await _by_rows(diffs, host, model, windows, options)


async def _by_rows(
    diffs: Diffs, host: Host, model: Model, windows: tuple[Window, Window], options: DiffOptions
) -> Difference:
    usual, notes = question_of(model), []
    with diffs.begin(to_question(options, usual)) as tables:
        for window, side in zip(windows, (tables.before, tables.after), strict=True):
            read = await read_window(host, model, wanted := window.rows(model))
            await tables.add(side, read.batches())
            if read.rows != wanted:
                notes.append(
                    f"Of the {len(wanted):,} rows {window.side}, only the last "
                    f"{len(read.rows):,} are retained, and the rest were not compared."
                )
        usual = await diffs.threads.run(partial(fitted, usual, tables.before, tables.after))
        found = await tables.explain(to_question(options, usual))
    return replace(found, notes=(*notes, *found.notes))


async def _best_sums(
    diffs: Diffs, host: Host, model: Model, before: Window, after: Window
) -> Sums | None:
    """Of the step that keeps the most detail, for the most of the windows' rows."""
    spans = [before.times(model), after.times(model)]
    if model.design.time is None or np.isnan(spans).any():
        return None
    offers = []
    for seconds in KEPT:
        slack, sides = _OVERHANG * seconds, []
        for start, end in spans:
            first, last = start - slack, end + slack - seconds
            query = partial(series.within, host.record.id, seconds, first, last)
            sides.append(await host.store.read(query))
        offers.append(await diffs.threads.run(partial(Sums.of, seconds, *sides)))
    return max(filter(None, offers), key=lambda sums: sums.detail, default=None)


async def _kept(host: Host, model: Model, retained: range) -> str:
    words = f"the model has taken {counted(model.rows, 'row')}, and retains {_span(retained)}"
    if retained:
        ends = _times_at(model, retained[0], retained[-1])
        if np.isfinite(ends).all():
            words += " (from about {} to {})".format(*map(in_words, ends))
    if days := await host.store.read(partial(series.extent, host.record.id, DAY)):
        return "{}; its daily sums run from {} to {}".format(words, *map(in_words, days))
    return f"{words}; it keeps no sums{'' if model.design.time else ', as it has no time column'}"


def _times_at(model: Model, *rows: int) -> list[float]:
    if model.warmup:
        return [math.nan] * len(rows)
    return list(map(float, model.learner.recent.times_at(np.array(rows))[0]))


def _span(rows: range) -> str:
    return f"rows {rows[0]:,} to {rows[-1]:,}" if rows else "none"
