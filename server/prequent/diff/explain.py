"""Say why two tables differ."""

from dataclasses import dataclass, field

import numpy as np

from prequent.clock.wording import HARMLESS
from prequent.diagnosis.sentences import some_of
from prequent.diff import causes
from prequent.diff.causes import Found
from prequent.diff.cells import Cells
from prequent.diff.evidence import evidence_of, sure_evidence
from prequent.diff.fields import Fields, Kind, is_calendar, survey
from prequent.diff.metric import Measured, measure, metric_change, parts_of
from prequent.diff.ordering import Account, Orderer, Role, role_of
from prequent.diff.pair import Pair
from prequent.diff.question import Question
from prequent.diff.ranking import rank
from prequent.diff.renames import Renaming, undo_renames
from prequent.diff.result import Difference, Part
from prequent.diff.side import Side
from prequent.diff.variables import Variable, categorical, numeric
from prequent.diff.wander import Wander
from prequent.encoding.batch import Batch
from prequent.encoding.ignored import IgnoreReason
from prequent.encoding.time_columns import date_numbers_in, likeliest_time
from prequent.encoding.times import read_times
from prequent.errors import InvalidInput, counted, quoted
from prequent.network.graph import parents_from_edges
from prequent.options import Metric

_NO_PART = Part(0.0, 0.0, 0.0)
_ROWS_TO_TELL_TIME = 500
_CALENDAR = "the calendar, which moved on"


@dataclass
class _Columns:
    variables: list[Variable] = field(default_factory=list)
    renamings: dict[int, Renaming] = field(default_factory=dict)
    calendar: set[str] = field(default_factory=set)


def explain(before: Side, after: Side, question: Question) -> Difference:
    for label, side in (("before", before), ("after", after)):
        if not side.rows:
            raise InvalidInput(f"the table {label} has no rows")
    needed = {*question.dimensions, *(name for edge in question.edges or () for name in edge)}
    metric = None
    if question.metric is not None:
        metric = Metric.of(question.metric, before.names | after.names)
        needed.add(metric.column)
    fields = survey(before, after, question, needed)
    measured = None if question.metric is None else measure(question.metric, before, after)
    old, new = before.sample(), after.sample()
    columns = _encode(old, new, fields, needed)
    pair = Pair(columns.variables, old.size, new.size, _wander(old, new, fields, question))
    names = [variable.name for variable in pair.variables]

    dimensions = (question.dimensions | columns.calendar) - {metric and metric.column}
    orderer = Orderer(pair, _roles(pair, dimensions, measured))
    if question.edges is None:
        account = orderer.found()
    else:
        account = orderer.given(list(map(frozenset, parents_from_edges(names, question.edges))))
    is_sampled = before.rows > old.size or after.rows > new.size
    found = [
        *causes.of_renamings(pair, columns.renamings),
        *causes.of_claims(account, metric, is_sampled, question.edges is not None),
    ]
    if question.suspects is not None:
        found = [each for each in found if each.change.node in question.suspects]
    if measured:
        found = _with_parts(found, measured, pair, account)
    found = _muted(found, dimensions, columns.calendar if pair.wander else set())

    ranking = rank(found, account, orderer.scores, orderer.far_out)
    parts = [(each.source, each.change.contribution or _NO_PART) for each in ranking.causes]
    return Difference(
        causes=tuple(each.change for each in ranking.causes),
        ranking=tuple(names[node] for node in ranking.columns),
        downstream=tuple(names[node] for node in ranking.downstream),
        fields=tuple(fields.changes),
        metric=metric_change(measured, parts) if measured else None,
        rows_before=before.rows,
        rows_after=after.rows,
        ignored=tuple(sorted(fields.ignored.items())),
        notes=_notes(pair, before, after, [names[node] for node in ranking.unsure]),
    )


def _encode(old: Batch, new: Batch, fields: Fields, needed: set[str]) -> _Columns:
    columns, sure = _Columns(), sure_evidence(len(fields.kinds))
    for name, kind in fields.kinds.items():
        cells = Cells(name, old.column(name)), Cells(name, new.column(name))
        is_of_calendar = is_calendar(*cells)
        variable: Variable
        if kind is Kind.NUMBER:
            variable, renaming = numeric(*cells), None
        elif is_of_calendar:
            variable, renaming = categorical(*cells), None
        else:
            variable, renaming = undo_renames(categorical(*cells), old.size, sure)
        if name not in needed and is_of_calendar:
            # Matched on it, the two sides would have too few rows in common.
            counts = variable.fine.by_side(old.size)
            if 2 * counts[1, counts[0] == 0].sum() > new.size:
                fields.ignored[name] = _CALENDAR
                continue
            columns.calendar.add(name)
        if renaming:
            columns.renamings[len(columns.variables)] = renaming
        columns.variables.append(variable)
    return columns


def _wander(old: Batch, new: Batch, fields: Fields, question: Question) -> Wander | None:
    stamps = [name for name, why in fields.ignored.items() if why == IgnoreReason.TIMESTAMP]
    head = old.slice(0, min(old.size, _ROWS_TO_TELL_TIME))
    name = question.time or likeliest_time(head, stamps, is_needed=False)
    if name is None or any(change.name == name for change in fields.changes):
        return None
    dates = date_numbers_in(name, head)
    times = [read_times(name, side.column(name), dates)[0] for side in (old, new)]
    if np.isfinite(times[0]).any():
        return Wander(np.concatenate(times), old.size)
    raise InvalidInput(f"column {quoted(name)} is named as the time, but holds no times")


def _roles(pair: Pair, dimensions: frozenset[str], measured: Measured | None) -> list[Role]:
    named = dict.fromkeys(dimensions, Role.DIMENSION)
    if measured:
        named[measured.metric.column] = Role.METRIC
    return [named.get(each.name, role_of(pair, node)) for node, each in enumerate(pair.variables)]


def _with_parts(
    found: list[Found], measured: Measured, pair: Pair, account: Account
) -> list[Found]:
    """A renaming can move only a metric that names the value, and then it moves all there is."""
    column, value = measured.metric
    is_renamed = any(
        each.is_renaming and each.change.node == column and value in each.change.shares.labels
        for each in found
    )
    players = [
        each for each in found if each.is_renaming == (is_renamed and each.change.node == column)
    ]
    changes = [(each.node, each.conditions) for each in players]
    parts = dict(zip(map(id, players), parts_of(measured, pair, account, changes), strict=True))
    return [each.with_part(parts.get(id(each), _NO_PART), measured) for each in found]


def _muted(found: list[Found], dimensions: frozenset[str], calendar: set[str]) -> list[Found]:
    """Wander and a dimension's mix are low. The calendar stays only if it moved the metric."""
    kept = []
    for each in found:
        name, part = each.change.node, each.change.contribution or _NO_PART
        if not each.is_wander and (name not in dimensions or each.is_of_recording):
            kept.append(each)
        elif name not in calendar or part.low * part.high > 0:
            kept.append(each.resized(min(each.change.size, HARMLESS)))
    return kept


def _notes(pair: Pair, before: Side, after: Side, unsure: list[str]) -> tuple[str, ...]:
    notes = []
    if before.rows > pair.rows_before or after.rows > pair.rows_after:
        notes.append(
            f"The causes come from a sample of {pair.rows_before:,} rows before and "
            f"{pair.rows_after:,} after."
        )
    rows = np.array([pair.rows_before, pair.rows_after])
    if evidence_of(rows * [0, 1], rows) <= pair.sure:
        notes.append(
            f"With {counted(pair.rows_before, 'row')} before and {pair.rows_after:,} after, "
            "even the plainest change could be chance, so none can be found."
        )
    elif unsure:
        notes.append(
            f"Some values of {some_of(unsure)} are far from usual, but too few to be sure."
        )
    return tuple(notes)
