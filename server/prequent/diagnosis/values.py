"""Explain the findings that name their own column: blanks, stuck or new values, misfits, links."""

from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from prequent.diagnosis import sentences
from prequent.diagnosis.cause import NOTICE, Cause
from prequent.diagnosis.statement import Statement
from prequent.diagnosis.symptom import Sign, Symptom, Term, log_ratio
from prequent.diagnosis.table_symptom import clearest, size_of
from prequent.diagnosis.verdict import table_cause
from prequent.diagnosis.windows import Windows
from prequent.encoding.columns import Bins, Category
from prequent.monitors.finding import (
    HABIT,
    MECHANISM,
    MISFIT,
    MISSING,
    NEW_VALUE,
    SCHEMA,
    STUCK,
    Finding,
)
from prequent.network.cells import STATE_BITS
from prequent.network.compiled import Codes, Floats

_EXPLAINED = 0.25
"""Another column's mix accounts for the blanks if it leaves this share of their evidence."""
_GONE = 3.0
"""A value has gone if so many of it were due, and none came."""
_FEWEST_FOR_GONE = 3
_FILE_ROWS = 1_000_000


def explain(windows: Windows, finding: Finding) -> Cause | None:
    """None if the mechanism held."""
    by_kind = {
        MISSING: _blanks,
        STUCK: _stuck,
        NEW_VALUE: new_values,
        MISFIT: _misfit,
        HABIT: _habit,
    }
    return by_kind.get(finding.kind, _link)(windows, finding)


def _blanks(windows: Windows, finding: Finding) -> Cause | None:
    if follows_a_mix(windows, finding.node):
        return None
    name, rows = windows.design.coders[finding.node].name, finding.row + 1 - finding.onset
    counted = sentences.tally(finding.hits, rows, finding.usual)
    summary = f"{name}'s blank rate changed near {windows.when}: it was blank {counted}."
    if finding.effects:
        summary += f" The same happened to {sentences.some_of(finding.effects)}."
    rise = finding.hits / rows - finding.usual
    sign, usual = Sign((Term(name),), is_negated=rise < 0), finding.usual
    symptom = Symptom(sign, (), 1 - usual if rise < 0 else usual, max(windows.split, rows))
    symptom = replace(symptom, is_arrival=usual == 1)
    if usual == 1 and all(isinstance(c, Bins) or c.is_open for c in windows.design.coders):
        # It came during the warm-up, where the watch on the fields has yet to begin.
        counted = sentences.tally(rows - finding.hits, rows, 0.0).partition(", against")[0]
        summary = (
            f"{name} is a new field, first seen near {windows.when}: it had a value {counted}."
        )
        summary += f" With it came {sentences.some_of(finding.effects)}." if finding.effects else ""
        return Cause(name, SCHEMA, summary, NOTICE, finding.evidence, finding.effects, symptom)
    cause = Cause(name, MISSING, summary, abs(rise), finding.evidence, finding.effects, symptom)
    return replace(cause, statement=Statement(usual))


def follows_a_mix(windows: Windows, node: int) -> bool:
    """Whether its blank rate held within each value of some category, whose own mix moved."""
    design = windows.design
    before, after = windows.sides(node, list(range(len(design.coders))))

    def evidence(groups: Codes, later_groups: Codes, size: int) -> float:
        rows, later_rows = (np.bincount(each, minlength=size) for each in (groups, later_groups))
        usual = (np.bincount(groups, before[node] < 0, size) + 0.5) / (rows + 1)
        hits = np.bincount(later_groups, after[node] < 0, size)
        # A value with no earlier rows has no usual rate to hold.
        usual[rows == 0] = ((before[node] < 0).sum() + 0.5) / (len(groups) + 1)
        spent = np.count_nonzero(later_rows) / 2
        return float(
            log_ratio(hits.astype(np.float64), later_rows.astype(np.float64), usual).sum() - spent
        )

    whole = evidence(np.zeros_like(before[node]), np.zeros_like(after[node]), 1)
    return whole > 0 and any(
        evidence(before[other] & STATE_BITS, after[other] & STATE_BITS, len(coder.states))
        < _EXPLAINED * whole
        for other, coder in enumerate(design.coders)
        if isinstance(coder, Category) and before[other].min(initial=0) >= 0 <= after[other].min()
    )


def _stuck(windows: Windows, finding: Finding) -> Cause:
    design, rows = windows.design, finding.row + 1 - finding.onset
    coder = design.coders[finding.node]
    # Its last row, since the rows after the split begin before a very long run does.
    if isinstance(coder, Category):
        value = coder.states[windows.rows.codes[finding.node, -1] & STATE_BITS]
        sign = Sign((Term(coder.name),), (value,))
    else:
        number = float(windows.rows.numbers[design.number_nodes.index(finding.node), -1])
        value = f"{number:.6g}"
        sign = Sign((Term(coder.name),), low=number, high=number, is_negated=True)
    summary = (
        f"{coder.name} has been stuck at {value} since about {windows.when}: {rows:,} rows "
        f"running, where such runs had been shorter than {finding.usual:,.0f}."
    )
    stated = Statement(counted=sign, value=value)
    return Cause(coder.name, STUCK, summary, 1.0, finding.evidence, statement=stated)


def new_values(windows: Windows, finding: Finding) -> Cause | None:
    coder = windows.design.coders[finding.node]
    if not isinstance(coder, Category):
        return None
    before, after = (counts[0] for counts in windows.counts(finding.node, []))
    rows, named = int(after.sum()), len(coder.values)

    def names(is_wanted: np.ndarray, counts: Floats) -> list[str]:
        places = np.argsort(-counts[:named], kind="stable")
        return [coder.values[place] for place in places[is_wanted[places]].tolist()]

    is_new = (before == 0) & (after > 0)
    is_new[named:] = True  # values that have no state yet
    new, hits = names(is_new, after), int(after[is_new].sum())
    gone = names((after == 0) & (before * rows >= _GONE * max(before.sum(), 1)), before)
    what = sentences.some_of(new, "or") if new else "a value that it had never had"
    summary = (
        f"{coder.name} took new values near {windows.when}: it was {what} in {hits:,} of "
        f"{rows:,} rows since ({sentences.percentages(hits / max(rows, 1), 0)[0]})."
    )
    if gone and hits >= _FEWEST_FOR_GONE:
        is_renamed = len(gone) == len(new) and all(get_close_matches(name, new) for name in gone)
        summary += f" {sentences.some_of(gone)} stopped then{', as if renamed' * is_renamed}."
    known = Sign((Term(coder.name),), tuple(names(~is_new, before)), is_negated=True)
    usual = float(before[named:].sum() / max(before.sum(), 1))
    symptom = Symptom(known, (), usual, int(before.sum())) if known.states else None
    stated = Statement(0.0, Sign(known.terms, tuple(new)), what) if new else Statement()
    size = hits / max(rows, 1)
    return Cause(coder.name, NEW_VALUE, summary, size, finding.evidence, (), symptom, stated)


def _misfit(windows: Windows, finding: Finding) -> Cause:
    """The file's table stands for very many rows, in the mix of configurations that came."""
    assert finding.reference is not None
    design, node = windows.design, finding.node
    name, parents = design.coders[node].name, list(design.graph.parents[node])
    after = windows.counts(node, parents)[1]
    given = finding.reference / finding.reference.sum(axis=1, keepdims=True)
    given = given * after.sum(axis=1, keepdims=True) * _FILE_ROWS
    claim = clearest(design, node, parents, given, after)
    summary = f"{name} has disagreed with its table since {windows.when}"
    summary += f": {claim.words('in the table')}." if claim else "."
    cause = Cause(name, MISFIT, summary, size_of(given, after), finding.evidence)
    return replace(cause, symptom=claim.symptom, statement=claim.statement) if claim else cause


def _link(windows: Windows, finding: Finding) -> Cause | None:
    design, node, (other,) = windows.design, finding.node, finding.effects
    parents = [design.columns[other]]
    cause = table_cause(design, node, parents, *windows.counts(node, parents), windows.when)
    if not cause:
        return None
    summary = f"{cause.summary} {sentences.either_end(cause.node, other)}"
    return replace(cause, summary=summary, effects=finding.effects)


def _habit(windows: Windows, finding: Finding) -> Cause | None:
    design, name = windows.design, windows.design.coders[finding.node].name
    hour = windows.rows.numbers[design.number_nodes.index(finding.node), windows.split : -1]
    if np.isnan(hour).all():
        return None
    mean = float(np.nanmean(hour))
    now, usual = sentences.figures(mean, finding.usual)
    summary = (
        f"{name} {'rose' if mean > finding.usual else 'fell'} near {windows.when}: it averaged "
        f"{now} over that hour, where {usual} is usual."
    )
    size = abs(mean - finding.usual) / max(abs(mean), abs(finding.usual), 1e-300)
    cause = Cause(name, MECHANISM, summary, min(size, 1.0), finding.evidence, finding.effects)
    return replace(cause, statement=Statement(finding.usual, is_mean=True))
