"""Send a file's batches to a model, and keep count of what became of every row."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, cast

import numpy as np
import pyarrow as pa

from prequent.encoding.ignored import Ignored, IgnoreReason
from prequent.errors import InvalidInput, counted, listed, quoted, suggestion
from prequent.tabular.base import Source
from prequent.tabular.batch import Batch, Problem
from prequent.tabular.cleaning import Cleaner
from prequent.tabular.names import spelled_as
from prequent.tabular.numbers import to_floats
from prequent.tabular.origins import Origins
from prequent.tabular.places import Places
from prequent.tabular.sequencing import TimeOrder
from prequent_client import Alert, Bookmark, Model, ModelInfo, Scores

_CONTEXT_FIELDS = ("t-1", "hour", "weekday")  # importing the design's would load Numba
MOST_REASONS = 20
NO_ROW = -1
"""The `first_row` of scores whose rows were passed over."""
_HEAVIEST = 1e12
_LITERAL_KINDS = (IgnoreReason.IDENTIFIER, IgnoreReason.FREE_TEXT)


class Fed(Protocol):
    """What a feeder needs of a model that learns. Only a client's `Model` can be scored."""

    def info(self) -> ModelInfo: ...

    def observe(self, rows: Any, weights: Any, *, skip_bad_rows: bool) -> Scores: ...


@dataclass
class Tally:
    origins: Origins = field(default_factory=Origins)
    accepted: int = 0
    scored: int = 0
    log_score: float = 0.0
    set_aside: int = 0
    problems: list[Problem] = field(default_factory=list)
    """The first few of the rows set aside."""
    approximate: int = 0
    impossible: int = 0
    unknown_columns: dict[str, str] = field(default_factory=dict)
    alerts: list[Alert] = field(default_factory=list)
    gravest: Alert | None = None
    """The revision of any alert that did the most harm."""
    places: Places = field(default_factory=Places)
    last_line: int = 0
    """Of the last row that the model has dealt with."""
    is_reversed: bool = False
    """The file has its newest row first, and is read from its end."""

    @property
    def rows(self) -> int:
        return self.accepted + self.set_aside

    @property
    def mean_log_score(self) -> float | None:
        return self.log_score / self.scored if self.scored else None

    def keep_reasons(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted([*self.problems, *problems])[:MOST_REASONS]

    def place_of(self, row: int) -> str | None:
        """Where in the file one of the model's rows is."""
        if (line := self.places.line_of(row)) is None:
            return None
        origins = self.origins
        is_plain = origins.unit == "line" or origins.files
        return origins.place(line) if is_plain else f"row {line:,} of {origins.whole}"

    def _lines_of(self, alert: Alert) -> dict[str, Any]:
        line_of, fields = self.places.line_of, self.origins.fields
        changed = fields(line_of(alert.changed_at), "changed_")
        return {"id": alert.id} | changed | fields(line_of(alert.row))

    def as_json(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "accepted": self.accepted,
            "scored": self.scored,
            "mean_log_score": self.mean_log_score,
            "set_aside": self.set_aside,
            "bad_rows": [self.origins.fields(p.line) | {"reason": p.reason} for p in self.problems],
            "approximate": self.approximate,
            "impossible": self.impossible,
            "unknown_columns": self.unknown_columns,
            "alerts_in_file": list(map(self._lines_of, self.alerts)),
        }


class Feeder:
    def __init__(
        self, model: Fed, source: Source, *, learn: bool = True, weights: str | None = None
    ) -> None:
        self.tally, self.bookmark = Tally(source.origins), Bookmark()
        self.fate_of_unknown_columns = "is dropped"
        self._model, self._source, self._learn, self._weights = model, source, learn, weights
        self._cleaner = Cleaner(source)
        self._ask_model()

    def feed(self, batches: Iterable[Batch]) -> Iterator[Scores]:
        """Each batch's scores. A file's next batch is read while the server has the last."""
        # The scores of one file can be turned back, but not those of several.
        is_answering = self._source.origins.files and not self._learn
        ordered = self.in_order_to_answer if is_answering else self.in_time_order
        sender, usable = ThreadPoolExecutor(1), self.usable(ordered(batches))
        try:
            ready = next(usable, None)
            while ready:
                batch, sent = ready[0], sender.submit(self._send, *ready)
                # Until then, a reply may change how the next batch is read.
                is_settled = self.tally.accepted and not self._info.warming_up
                if not is_settled or self._source.is_live:
                    yield self._count(batch, sent.result())
                    ready = next(usable, None)
                    continue
                try:
                    ready = next(usable, None)
                except InvalidInput:
                    self._count(batch, sent.result())
                    raise
                yield self._count(batch, sent.result())
        finally:
            sender.shutdown(wait=False)

    def usable(self, batches: Iterable[Batch]) -> Iterator[tuple[Batch, Any]]:
        """Each batch, cleaned, with its weights. It is an error if no row is ever accepted."""
        tally = self.tally
        for batch in batches:
            if batch.lines:
                batch = self._cleaned(self._known_part(self.renamed(batch)))
            batch, weights = self._split_weights(batch)
            tally.set_aside += sum(problem.rows for problem in batch.malformed)
            tally.keep_reasons(batch.malformed)
            if batch.lines:
                yield batch, weights
        self.require_rows()

    def renamed(self, batch: Batch) -> Batch:
        """A column whose name differs from the model's only in case or spacing takes that name."""
        named = _named_columns(self._info) | ({self._weights} if self._weights else set())
        return spelled_as(batch, named)

    def require_rows(self) -> None:
        tally = self.tally
        if tally.problems and not tally.accepted:
            first = tally.problems[0]
            raise InvalidInput(
                f"no row of {self._source.name} could be used ({tally.set_aside:,} set aside); "
                f"{tally.origins.place(first.line)}: {first.reason}"
            )

    def in_time_order(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """`batches` are all of the source's."""
        options = self._info.options
        order = TimeOrder(
            self._source,
            options["time"],
            lambda batch: self.renamed(batch).without(Ignored(options["ignore"])),
            self._cleaned,
        )
        for batch in order.of(batches):
            self.tally.is_reversed = order.has_turned and not self._source.origins.files
            yield batch

    def in_order_to_answer(self, batches: Iterable[Batch]) -> Iterable[Batch]:
        """Answers keep the file's order, unless they depend on the row before."""
        has_lags = any(name.endswith("[t-1]") for name in self._info.variables)
        return self.in_time_order(batches) if has_lags else batches

    def _ask_model(self) -> None:
        self._info = self._model.info()
        self._source.states.update(*self._info.variables.values())

    def _send(self, batch: Batch, weights: Any) -> Scores:
        if self._learn:
            return self._model.observe(batch.columns, weights, skip_bad_rows=True)
        model = cast(Model, self._model)
        return model.score(batch.columns, skip_bad_rows=True, bookmark=self.bookmark)

    def _count(self, batch: Batch, scores: Scores) -> Scores:
        tally = self.tally
        if self._info.warming_up:
            self._ask_model()
        scored = scores.log_score[~np.isnan(scores.log_score)]
        tally.last_line = batch.lines[-1]
        tally.accepted += len(scores.log_score)
        tally.scored += len(scored)
        # In row order, so that where a pipe breaks the batches changes no digit.
        tally.log_score = float(np.cumsum(np.append(tally.log_score, scored))[-1])
        tally.alerts = scores.applied_to(tally.alerts)
        raised = filter(None, [tally.gravest, *scores.alerts, *scores.revisions])
        tally.gravest = max(raised, key=lambda alert: alert.size, default=None)
        tally.set_aside += scores.set_aside
        if self._learn and scores.first_row != NO_ROW:
            tally.places.add(scores.first_row, np.delete(batch.lines, list(scores.set_aside_at)))
        tally.keep_reasons(Problem(batch.lines[bad.index], bad.reason) for bad in scores.bad_rows)
        tally.approximate += int(scores.approximate.sum())
        tally.impossible += int(scores.impossible.sum())
        return scores

    def _cleaned(self, batch: Batch) -> Batch:
        info = self._info
        numeric = {name for name, kind in info.kinds.items() if kind == "number"}
        numeric.update(filter(None, [self._weights]))
        given = info.options["columns"]
        numeric.update(name for name, kind in given.items() if kind != "category")
        known = {name: list[str]() for name in given} | info.variables
        states = {name: values for name, values in known.items() if name not in numeric}
        return self._cleaner.clean(batch, states, numeric)

    def _known_part(self, batch: Batch) -> Batch:
        """The columns that the model can use, or may take in. Any other is reported once."""
        info, known = self._info, _known_columns(self._info)
        if known is not None and known.isdisjoint(batch.columns):
            reason = (
                f"none of its {counted(len(batch.columns), 'column')} ({listed(batch.columns)}) "
                f"is in the model; rename them to the model's ({listed(sorted(known))}), "
                "in the file or with --rename"
            )
            return _all_set_aside(batch, reason)
        ignored = Ignored(info.options["ignore"])
        takes_new = self._learn and "declared" not in info.kinds.values()
        for name in () if takes_new else batch.without(ignored).columns:
            is_new = name not in self.tally.unknown_columns and name != self._weights
            if is_new and known is not None and name not in known:
                reason = f"the model has no such column{suggestion(name, sorted(known))}"
                self.tally.unknown_columns[name] = reason
                self._source.note(f"Column {quoted(name)} {self.fate_of_unknown_columns}: {reason}")
        unused = {*self.tally.unknown_columns, *filter(ignored.__contains__, batch.columns)}
        if not self._learn:  # unsent, they are not cleaned either, and `impute` passes them on
            reasons = info.ignored.items()
            unused.update(name for name, why in reasons if IgnoreReason.of(why) in _LITERAL_KINDS)
            unused.discard(info.options["key"])
        columns = {n: c for n, c in batch.columns.items() if n == self._weights or n not in unused}
        if not columns.keys() - {self._weights}:
            reason = f"none of its {counted(len(batch.columns), 'column')} is in the model"
            return _all_set_aside(batch, reason)
        return replace(batch, columns=columns)

    def _split_weights(self, batch: Batch) -> tuple[Batch, Any]:
        """The server refuses a whole batch for one bad weight, so such rows are set aside here."""
        if self._weights is None or not batch.lines:
            return batch, None
        columns = dict(batch.columns)
        if self._weights not in columns and not self.tally.rows:
            hint = suggestion(self._weights, [*columns, *self.tally.unknown_columns])
            raise InvalidInput(f"--weights: there is no column {quoted(self._weights)}{hint}")
        cells = columns.pop(self._weights, pa.nulls(len(batch.lines)))
        weights = to_floats(cells.cast(pa.string()))
        is_good = (weights >= 0) & (weights <= _HEAVIEST)
        problems = [
            Problem(
                batch.lines[row],
                f"its weight is {quoted(cells[row].as_py()) if cells[row].is_valid else 'blank'}, "
                f"not a number from 0 to {_HEAVIEST:g}",
            )
            for row in np.flatnonzero(~is_good).tolist()
        ]
        kept = {name: column.filter(is_good) for name, column in columns.items()}
        lines = np.asarray(batch.lines)[is_good].tolist()
        return Batch(kept, lines, [*batch.malformed, *problems]), weights[is_good]


def _all_set_aside(batch: Batch, reason: str) -> Batch:
    return Batch({}, [], [*batch.malformed, *(Problem(line, reason) for line in batch.lines)])


def _known_columns(info: ModelInfo) -> set[str] | None:
    """None while the warm-up takes whatever columns come."""
    if info.warming_up and "declared" not in info.kinds.values():
        return None
    return _named_columns(info)


def _named_columns(info: ModelInfo) -> set[str]:
    options = info.options
    roles = filter(None, (options[role] for role in ("target", "time", "key")))
    columns = (name for name, kind in info.kinds.items() if kind != "context")
    named = {*columns, *info.ignored, *options["ignore"], *options["columns"], *roles}
    ends = {end for edge in info.edges for end in edge}
    # Edges may name context before the warm-up has made it a variable.
    context = {f"{name}[{field}]" for name in named | ends for field in _CONTEXT_FIELDS}
    return named | (ends - context)
