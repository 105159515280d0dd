"""Find the plainest true thing to say of a table's counts before and after a change."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from prequent.diagnosis import sentences
from prequent.diagnosis.statement import Statement
from prequent.diagnosis.symptom import Sign, Symptom, Term, log_ratio
from prequent.encoding.columns import Bins
from prequent.encoding.design import Design
from prequent.network.compiled import Flags, Floats

_CONDITION_COST = 1.5
"""In nats. The rows must be that much clearer for each condition that the sentence takes on."""
_MOST_CONDITIONS, _MOST_TRIED = 3, 24
_FEWEST_ROWS_BEFORE = 5


@dataclass(frozen=True)
class Claim:
    symptom: Symptom
    hits: int
    rows: int
    strength: float
    is_fall: bool
    """Whether a state came less often, so that the symptom is its absence."""

    @property
    def statement(self) -> Statement:
        sign, _, usual = self._told()
        return Statement(usual, sign, sentences.value_of(sign), self.symptom.where)

    def words(self, then: str = "before") -> str:
        sign, hits, usual = self._told()
        counted = sentences.tally(hits, self.rows, usual, bool(self.symptom.where), then)
        return f"{sentences.where(self.symptom.where)}it was {sentences.value_of(sign)} {counted}"

    def _told(self) -> tuple[Sign, int, float]:
        if self.is_fall:
            return _negated(self.symptom.sign), self.rows - self.hits, 1 - self.symptom.usual
        return self.symptom.sign, self.hits, self.symptom.usual


def size_of(before: Floats, after: Floats) -> float:
    """The share of rows whose value a change alters, less what chance alone would show."""
    chances = _chances(before)
    expected = chances * after.sum(axis=1, keepdims=True)
    moved = np.sqrt(np.maximum((after - expected) ** 2 - expected * (1 - chances), 0)).sum() / 2
    return float(moved / max(after.sum(), 1))


def clearest(
    design: Design, node: int, parents: list[int], before: Floats, after: Floats
) -> Claim | None:
    """By adding conditions while they help. None if nothing that has a name changed."""
    sizes = design.graph.sizes
    signs, picks = _splits(design, node)
    # A change in the parents' own mix is no symptom, so it is set against what the table expects.
    expected = _chances(before) * after.sum(axis=1, keepdims=True)
    tables = np.array([before, after, expected]).reshape(3, *(sizes[p] for p in parents), -1)
    best, conditions, spare = None, tuple[Sign, ...](), dict(enumerate(parents))
    while signs and len(conditions) <= _MOST_CONDITIONS:
        if not conditions:
            best = _claim(tables.reshape(3, -1, sizes[node]).sum(axis=1), signs, picks, ())
        narrower = max(
            _narrowed(design, tables, spare, signs, picks, conditions),
            key=lambda found: found[0].strength,
            default=None,
        )
        # Two conditions may tell what neither does alone, so the search goes on past a poor one.
        if narrower is None or len(conditions) == _MOST_CONDITIONS:
            break
        claim, axis, pick = narrower
        best = claim if not best or claim.strength > best.strength else best
        tables, conditions = tables.compress(pick, axis=1 + axis), claim.symptom.where
        del spare[axis]
    return best if best and best.strength > -_CONDITION_COST * len(best.symptom.where) else None


def _chances(counts: Floats) -> Floats:
    return np.asarray((counts + 1 / counts.shape[1]) / (counts.sum(axis=1, keepdims=True) + 1))


def _negated(sign: Sign) -> Sign:
    return replace(sign, is_negated=not sign.is_negated)


def _splits(design: Design, node: int) -> tuple[list[Sign], Flags]:
    """What can be said of a column or its lag in plain values, and the states that each means."""
    columns, size = len(design.coders), design.graph.sizes[node]
    if node >= columns + len(design.lags):
        return [], np.zeros((0, size), np.bool_)
    is_lag = node >= columns
    coder = design.coders[design.lagged_nodes[node - columns] if is_lag else node]
    terms, states = (Term(coder.name, is_lag),), np.arange(size) - is_lag
    if isinstance(coder, Bins):
        over = [
            Sign(terms, high=edge) if is_below else Sign(terms, low=edge, is_negated=True)
            for edge, is_below in coder.edges
        ]
        are_over = states > np.arange(len(over))[:, None]
        return [*over, *map(_negated, over)], np.vstack([are_over, ~are_over & (states >= 0)])
    signs = [Sign(terms, (value,)) for value in coder.values]
    return signs, states == np.arange(len(signs))[:, None]


def _narrowed(
    design: Design,
    tables: Floats,
    spare: dict[int, int],
    signs: list[Sign],
    picks: Flags,
    conditions: tuple[Sign, ...],
) -> Iterator[tuple[Claim, int, Flags]]:
    for axis, parent in spare.items():
        others = tuple(at for at in range(1, tables.ndim - 1) if at != 1 + axis)
        by_state, (options, option_picks) = tables.sum(axis=others), _splits(design, parent)
        moved = np.abs(by_state[1] - by_state[2]).sum(axis=1)
        for place in np.argsort(-(option_picks * moved).sum(axis=1), kind="stable")[:_MOST_TRIED]:
            counts = by_state[:, option_picks[place]].sum(axis=1)
            if claim := _claim(counts, signs, picks, (*conditions, options[place])):
                yield claim, axis, option_picks[place]


def _claim(
    counts: Floats, signs: list[Sign], picks: Flags, where: tuple[Sign, ...]
) -> Claim | None:
    """`counts` has the node's states before, after, and as expected after."""
    earlier_rows, rows, _ = counts.sum(axis=1)
    if earlier_rows < _FEWEST_ROWS_BEFORE or not rows:
        return None
    earlier, hits, expected = (
        counts[:, : len(signs)] if signs[0].states else np.einsum("ws,ks->wk", counts, picks)
    )
    usual = (earlier + 0.5) / (earlier_rows + 1)
    pooled = (earlier + hits) / (earlier_rows + rows)
    apart = log_ratio(hits, rows, pooled) + log_ratio(earlier, earlier_rows, pooled)
    strengths = np.minimum(apart, log_ratio(hits, rows, expected / rows))
    # Of two states, the one that rose reads better than the one that fell.
    place = int((strengths * np.where(hits > usual * rows, 1.001, 1.0)).argmax())
    is_fall, share = bool(hits[place] < usual[place] * rows), float(earlier[place] / earlier_rows)
    sign, count = signs[place], hits[place]
    if is_fall:
        sign, count, share = _negated(sign), rows - count, 1 - share
    symptom = Symptom(sign, where, min(max(share, 0.0), 1.0), round(earlier_rows))
    strength = float(strengths[place]) - _CONDITION_COST * len(where)
    return Claim(symptom, round(count), round(rows), strength, is_fall)
