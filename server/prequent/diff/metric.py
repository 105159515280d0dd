"""A metric's change over all the rows, and each cause's part in it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prequent.clock.search import Conditions
from prequent.diagnosis.sentences import figures, percentages
from prequent.diff.cells import Cells
from prequent.diff.evidence import angles_of
from prequent.diff.metric_values import metric_values
from prequent.diff.ordering import Account
from prequent.diff.pair import Pair
from prequent.diff.result import MetricChange, Part
from prequent.diff.side import Side
from prequent.diff.split.shapley import Player, split
from prequent.diff.strata import one_group
from prequent.diff.variables import Form, Numeric
from prequent.errors import InvalidInput, one_of, quoted, suggestion
from prequent.network.compiled import Codes, Floats
from prequent.options import Metric

_MOST_TOLD = 5
_ROWS_A_LINE = {True: 8, False: 40}
_WORTH_TELLING = 0.02
"""As a share of the largest part."""


@dataclass(frozen=True)
class Measured:
    name: str
    metric: Metric
    is_rate: bool
    before: float
    after: float
    values: tuple[Floats, Floats]
    """Those of each side's sample."""

    def harm(self, part: Part, share: float = 1.0) -> float:
        """As a size: what a sure part did to the metric, in the `share` of rows it came from."""
        sure = part.value / share if part.low * part.high > 0 else 0.0
        if self.is_rate:
            return float(abs(np.diff(angles_of(np.array([0, sure]) + self.before, 1.0))[0]))
        usual = float(np.nanmean(np.abs(self.values[0])))
        return min(abs(sure) / (usual or abs(sure) or 1.0), 1.0)


def measure(text: str, before: Side, after: Side) -> Measured:
    metric = Metric.of(text, before.names | after.names)
    one_of(sorted(before.names | after.names), "column", metric.column)
    totals, samples = (
        (before.totals[metric], after.totals[metric]),
        (before.sample(), after.sample()),
    )
    cells = [Cells(metric.column, sample.column(metric.column)) for sample in samples]
    values = metric_values(metric, samples[0]), metric_values(metric, samples[1])
    for label, side, known in zip(("before", "after"), cells, values, strict=True):
        if 2 * np.count_nonzero(~np.isnan(known)) > side.filled:
            continue
        if not side.filled:
            raise InvalidInput(f"the metric {quoted(text)} has no value in any row {label}")
        example = f"{metric.column}={side.commonest(side.is_filled & np.isnan(known))}"
        raise InvalidInput(
            f"the metric {quoted(text)} has no mean, since it is mostly not numbers {label}; "
            f"for the rate of a value, name it as in {quoted(example)}"
        )
    if metric.value is not None and not any(total.sum for total in totals):
        names = sorted({name for side in cells for name in side.head.values[0]} - {""})
        raise InvalidInput(
            f"no row has the value {quoted(metric.value)} in column {quoted(metric.column)}"
            f"{suggestion(metric.value, names)}"
        )
    is_rate = all(total.is_rate for total in totals)
    return Measured(text, metric, is_rate, totals[0].mean, totals[1].mean, values)


def parts_of(
    measured: Measured, pair: Pair, account: Account, changes: Sequence[tuple[int, Conditions]]
) -> Sequence[Part]:
    """One for each change, which is a column and its slice."""
    nodes = range(len(pair.variables))
    outcome = [variable.name for variable in pair.variables].index(measured.metric.column)
    sliced = {column for _, where in changes for column, _ in where}
    fine = {p for each in account.families.values() for p, is_fine in each.groupings if is_fine}
    forms = [_form(pair, node, node in sliced | fine, node in account.moved) for node in nodes]
    codes = np.array([form.codes for form in forms], np.int16)

    for _, where in changes:
        for column, values in where:
            if not isinstance(pair.variables[column], Numeric):
                _lend_rows(codes[column], values, pair.rows_before)

    def states(column: int, groups: tuple[int, ...]) -> tuple[int, ...]:
        if forms[column] is (variable := pair.variables[column]).slices:
            return groups
        return tuple(np.flatnonzero(np.isin(variable.groups, groups)).tolist())

    players = [Player(n, tuple((c, states(c, s)) for c, s in where)) for n, where in changes]
    before, after = map(np.ascontiguousarray, np.split(codes, [pair.rows_before], axis=1))
    active = {*account.moved, *(node for node, _ in changes)}
    parents = [_affordable(account.parents[node], active, forms) for node in nodes]
    sizes = [form.size for form in forms]
    return split(before, after, sizes, parents, players, outcome, *measured.values).parts


def _affordable(parents: Sequence[int], active: set[int], forms: Sequence[Form]) -> list[int]:
    """As many as leave a table's lines enough rows, and first those that have a move to pass on."""
    kept: list[int] = []
    lines = one_group(rows := len(forms[0].codes))
    for parent in sorted(parents, key=lambda parent: parent not in active):
        finer = lines.crossed(forms[parent])
        if not kept or finer.size * _ROWS_A_LINE[parent in active] <= rows:
            kept.append(parent)
            lines = finer
    return kept


def _lend_rows(codes: Codes, values: tuple[int, ...], rows_before: int) -> None:
    """A new value was set against all the rows before, so it is given a fair sample of them."""
    is_in = np.isin(codes, values)
    if not is_in[:rows_before].any():
        codes[: math.ceil(is_in[rows_before:].mean() * rows_before)] = values[0]


def _form(pair: Pair, node: int, needs_values: bool, has_moved: bool) -> Form:
    """As few states as will do. A number that moved needs fine ones to pass its move on."""
    variable = pair.variables[node]
    is_fine = has_moved if isinstance(variable, Numeric) else needs_values
    return variable.fine if is_fine else variable.coarse


def metric_change(measured: Measured, parts: Sequence[tuple[str, Part]]) -> MetricChange:
    """Each part comes with the words for its cause."""
    change = measured.after - measured.before
    remainder = change - math.fsum(part.value for _, part in parts)
    summary = _summary(measured, [(words, part.value) for words, part in parts])
    return MetricChange(
        measured.name, measured.is_rate, measured.before, measured.after, remainder, summary
    )


def _summary(measured: Measured, parts: list[tuple[str, float]]) -> str:
    change, (column, value) = measured.after - measured.before, measured.metric
    if measured.is_rate:
        subject = f"The rate of {column}" if value is None else f"The rate of {column}={value}"
        now, then = percentages(measured.after, measured.before)
    else:
        subject, (then, now) = f"The mean of {column}", figures(measured.before, measured.after)
    largest = max([abs(change), *(abs(part) for _, part in parts)])
    if not largest:
        return f"{subject} stayed at {now}."
    unit, way = 100 if measured.is_rate else 1, -1 if change < 0 else 1
    digits = max(
        2 - measured.is_rate - math.floor(math.log10(largest * unit)), measured.is_rate + 0
    )

    def shown(amount: float) -> str:
        return f"{round(way * amount * unit, digits) + 0.0:,.{digits}f}"

    moved = f"{'fell' if way < 0 else 'rose'} {shown(change)}{' points' * measured.is_rate}"
    opening = f"{subject} {moved}, from {then} to {now}"
    told = sorted(parts, key=lambda part: -abs(part[1]))[:_MOST_TOLD]
    told = [part for part in told if abs(part[1]) > _WORTH_TELLING * largest]
    if not told:
        return f"{opening}. No change that is sure accounts for that."
    clauses = [f"{shown(part)} from {words}" for words, part in told]
    if abs(rest := change - sum(part for _, part in told)) > _WORTH_TELLING * largest:
        clauses.append(f"{shown(rest)} left over")
    return f"{opening}: {', '.join(clauses)}."
