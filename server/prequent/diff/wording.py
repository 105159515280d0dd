"""A claim in the user's values and units. Every figure is counted from rows."""

from collections.abc import Collection
from itertools import groupby

import numpy as np

from prequent.clock.search import Conditions
from prequent.diagnosis.sentences import figures, percentages, some_of
from prequent.diff.claims import Claim
from prequent.diff.evidence import angles_of
from prequent.diff.pair import Pair
from prequent.diff.renames import Renaming
from prequent.diff.result import Shares
from prequent.diff.slicing import rows_within
from prequent.diff.variables import Categorical, Numeric, Variable
from prequent.diff.views import View
from prequent.monitors.finding import Where
from prequent.network.compiled import Floats, Integers

_MOST_SHOWN, _MOST_RENAMES, _MOST_PARENTS = 12, 5, 3
_PLAIN_ENOUGH = 0.4
"""A change is told in plain figures if they show this much of it."""
_RARE = "one of its rarest values"


def where_of(pair: Pair, conditions: Conditions) -> Where:
    return tuple((pair.variables[c].name, _values(pair.variables[c], s)) for c, s in conditions)


def _values(variable: Variable, states: tuple[int, ...]) -> tuple[str, ...]:
    """A blank is "". Neighbouring ranges of a number are joined."""
    if isinstance(variable, Categorical):
        return tuple(sorted(variable.labels[state] for state in states))
    assert isinstance(variable, Numeric)
    cuts = [f"{cut:,.10g}" for cut in variable.quartiles]
    ranges = [state for state in states if state <= len(cuts)]
    runs = [[s for _, s in run] for _, run in groupby(enumerate(ranges), lambda at: at[1] - at[0])]
    return (*(_range(cuts, run[0], run[-1]) for run in runs), *[""] * (len(states) - len(ranges)))


def _range(cuts: list[str], first: int, last: int) -> str:
    if last == len(cuts):
        return f"over {cuts[first - 1]}" if first else "a number"
    return f"{cuts[first - 1]} to {cuts[last]}" if first else f"at most {cuts[last]}"


def where_words(where: Where) -> str:
    clauses = (
        f"{name} is {some_of([v or 'blank' for v in values], 'or')}" for name, values in where
    )
    return f"where {' and '.join(clauses)}" if where else ""


def renaming_summary(name: str, renaming: Renaming) -> str:
    pairs = [f'"{old}" is now "{new}"' for old, new in renaming.pairs]
    return f"{name}'s values were renamed: {some_of(pairs)}."


def renaming_shares(renaming: Renaming) -> Shares:
    entries = []
    for (old, new), (then, now) in zip(
        renaming.pairs[:_MOST_RENAMES], renaming.counts, strict=False
    ):
        entries += [(old, then, 0), (new, 0, now)]
    labels, before, after = zip(*entries, strict=True)
    return Shares(labels, before, after)


class Telling:
    def __init__(self, claim: Claim, moved: Collection[int], is_sampled: bool) -> None:
        self._claim, self._is_sampled = claim, is_sampled
        fixed = {column for column, states in claim.where if len(states) == 1}
        parents = claim.conditional.family.parents
        self._free_parents = [parent for parent in parents if parent not in fixed] or parents
        self._moved_parents = [p for p in parents if p in moved and p not in fixed]
        self._pair, self._variable = claim.conditional.pair, claim.conditional.variable
        self._rows = rows = rows_within(self._pair, claim.where)
        if claim.outside:
            self._rows = np.setdiff1d(rows, rows_within(self._pair, claim.outside), True)
        self._outside = where_of(self._pair, claim.outside if len(rows) > len(self._rows) else ())
        self._table = claim.conditional.table(claim.conditional.plain, self._rows, None)
        self.where = where_of(self._pair, claim.where)

    def summary(self, metric_value: str | None) -> str:
        variable = self._variable
        if isinstance(variable, Categorical):
            verb, words = "changed", self._of_category(variable, metric_value)
        else:
            assert isinstance(variable, Numeric)
            verb, words = self._of_number(variable)
        place = f"{where_words(self.where)}, " if self.where else ""
        place += f"except {where_words(self._outside)}, " if self._outside else ""
        return f"{variable.name} {verb}: {place}{words}."

    def _tally(self, hits: Floats, rows: Floats) -> str:
        then, now = hits / rows.clip(min=1e-12)
        later, earlier = percentages(now, then)
        noun = "such rows" if self.where or self._outside else "rows"
        if self._is_sampled:
            return f"in {later} of {noun}, against {earlier} before"
        return f"in {hits[1]:,.0f} of {rows[1]:,.0f} {noun} ({later}), against {earlier} before"

    def _counted(self, view: View) -> tuple[Floats, Floats]:
        return self._table @ view.is_hit, self._table @ view.is_read

    def _with_matched(self, view: View) -> str:
        """The parents' own change may hide a share's move, or make it look larger."""
        claim, counted = self._claim, self._counted(view)
        words = self._tally(*counted)
        hits = claim.hits if view.is_hit[claim.view.is_hit].all() else claim.rows - claim.hits
        plain, matched = (np.diff(angles_of(*each))[0] for each in (counted, (hits, claim.rows)))
        if abs(plain - matched) <= _PLAIN_ENOUGH * abs(matched):
            return words
        then, now = hits / claim.rows.clip(min=1e-12)
        later, earlier = percentages(now, then)
        return f"{words}; with the same mix of {self._parents()}, {later} against {earlier}"

    def _parents(self) -> str:
        parents = (self._moved_parents or self._free_parents)[:_MOST_PARENTS]
        return some_of([self._pair.variables[parent].name for parent in parents] or ["kind of row"])

    def _of_category(self, variable: Categorical, metric_value: str | None) -> str:
        labels, plain = [*variable.labels, _RARE], self._claim.conditional.plain
        state = int(self._claim.view.is_hit.argmax())
        present = np.flatnonzero(self._table.sum(axis=0)).tolist()
        if len(present) == 2:  # each says as much as the other, so tell of the exception
            state = min(present, key=lambda s: (labels[s] != metric_value, -s))
        words = f"it was {labels[state] or 'blank'} {self._with_matched(plain.view(state))}"
        shares = self._table / self._table.sum(axis=1, keepdims=True).clip(min=1)
        moves = (shares[1] - shares[0]) * np.sign(self._claim.move)
        if -moves.min() > moves[state] / 2 > 0 and len(present) > 2 and ";" not in words:
            other = int(moves.argmin())
            later, earlier = percentages(shares[1, other], shares[0, other])
            words += f", and {labels[other] or 'blank'} in {later}, against {earlier}"
        return words

    def _of_number(self, variable: Numeric) -> tuple[str, str]:
        claim, plain = self._claim, self._claim.conditional.plain
        if claim.is_of_absence:
            is_text = bool(claim.view.is_hit[-1])
            odd = f'text, such as "{variable.text}",' if variable.text else "infinite"
            what = odd if is_text else "blank"
            is_hit = np.arange(variable.fine.size) == variable.fine.size - 2 + is_text
            counted = self._counted(View(is_hit, np.ones_like(is_hit)))
            return "changed", f"it was {what} {self._tally(*counted)}"
        evidence = plain.evidence(self._table)[:-2]
        evidence[2 - variable.fine.size :] /= 2  # one range by itself is the least plain to tell
        view = plain.view(int(evidence.argmax()))
        way = view.way(float(np.diff(angles_of(*self._counted(view)))[0]))
        if way * claim.way < 0 or evidence.max() < min(self._pair.sure, claim.evidence) / 2:
            return "changed", self._of_relation(claim.way)
        numbers = variable.numbers[self._rows]
        sides = np.split(numbers, [np.searchsorted(self._rows, self._pair.rows_before)])
        before, after = (side[~np.isnan(side)] for side in sides)
        then, now = float(np.median(before)), float(np.median(after))
        over_median = np.array([(side > then).sum() for side in (before, after)])
        rows = np.array([len(before), len(after)])
        shown = abs(np.diff(angles_of(over_median, rows))[0])
        best = abs(np.diff(angles_of(*self._counted(view)))[0])
        verb = ("fell", "changed", "rose")[way + 1]
        if way * (now - then) > 0 and shown > _PLAIN_ENOUGH * best:
            words = "its median went from {} to {}".format(*figures(then, now))
        else:
            words = self._of_tail(variable, view)
        if self._moved_parents:
            words += f", which {self._parents()} cannot account for"
        return verb, words

    def _of_tail(self, variable: Numeric, view: View) -> str:
        hits, rows = self._counted(view)
        is_hit = view.is_hit[:-2]
        if (is_hit[0] or is_hit[-1]) and hits[0] > rows[0] / 2:
            is_hit, hits = ~is_hit, rows - hits
        numbers = variable.numbers[~np.isnan(variable.numbers)]
        is_in = is_hit.take(variable.fine.codes[~np.isnan(variable.numbers)])
        inside, outside = numbers[is_in], numbers[~is_in]
        if inside.min() == inside.max():
            bounds = f"exactly {inside[0]:,.10g}"
        elif is_hit[0] or is_hit[-1]:
            low, high = figures(float(outside.min()), float(outside.max()))
            both = f"outside {low} to {high}"
            bounds = f"over {high}" if not is_hit[0] else both if is_hit[-1] else f"under {low}"
        else:
            bounds = "from {} to {}".format(*figures(float(inside.min()), float(inside.max())))
        return f"it was {bounds} {self._tally(hits, rows)}"

    def _of_relation(self, way: int) -> str:
        claim = self._claim
        counted = claim.conditional.table(claim.views, self._rows, None)
        hits, rows = counted @ claim.view.is_hit, counted @ claim.view.is_read
        is_outside = claim.view.is_hit[0] and claim.view.is_hit[-3]
        word = ("low", "far off" if is_outside else "at one level", "high")[way + 1]
        hits = rows - hits if way and claim.move < 0 else hits
        return f"it was {word} for its {self._parents()} {self._tally(hits, rows)}"

    def shares(self) -> Shares:
        variable, table = self._variable, self._table.astype(np.int64)
        if isinstance(variable, Numeric):
            labels, table = _ranges(variable, table)
        else:
            assert isinstance(variable, Categorical)
            labels = [label or "blank" for label in (*variable.labels, _RARE)]
            shares = table / table.sum(axis=1, keepdims=True).clip(min=1)
            order = np.argsort(-np.abs(shares[1] - shares[0]), kind="stable")
            order = order[table.sum(axis=0)[order] > 0]
            shown, rest = np.sort(order[:_MOST_SHOWN]), order[_MOST_SHOWN:]
            labels = [*(labels[state] for state in shown), f"{len(rest):,} more values"]
            table = np.column_stack([table[:, shown], table[:, rest].sum(axis=1)])
        is_used = table.sum(axis=0) > 0
        before, after = map(tuple, table[:, is_used].tolist())
        return Shares(tuple(np.array(labels, object)[is_used]), before, after)


def _ranges(variable: Numeric, table: Integers) -> tuple[list[str], Integers]:
    """Fine ranges, joined until each has a fair part of one side's rows."""
    shares = table[:, :-2] / table[:, :-2].sum(axis=1, keepdims=True).clip(min=1)
    passed = (np.cumsum(shares.sum(axis=0)) * (_MOST_SHOWN - 2) / 2 - 1e-9).astype(np.int64)
    ends = np.flatnonzero(np.diff(passed, prepend=0)[:-1])
    cuts = figures(*variable.cuts[ends].tolist())
    labels = [_range(cuts, place, place) for place in range(len(cuts) + 1)]
    starts = [0, *(ends + 1), table.shape[1] - 2, table.shape[1] - 1]
    return [*labels, "blank", "text"], np.add.reduceat(table, starts, axis=1)
