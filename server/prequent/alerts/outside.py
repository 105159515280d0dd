"""An alert on a slice hides no fault in the other rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prequent.alerts.framing import frame
from prequent.alerts.spell import Spell
from prequent.alerts.tracker import Tracker
from prequent.diagnosis.symptom import Sign, Term
from prequent.diagnosis.tables import change_between
from prequent.diagnosis.verdict import FEWEST_ROWS_BEFORE
from prequent.encoding.recent import Recent
from prequent.monitors.finding import MISSING, Finding


def shows_outside(
    tracker: Tracker, spells: Sequence[Spell], finding: Finding, recent: Recent
) -> bool:
    """Whether a finding's change is sure in the rows that are in none of these alerts' slices."""
    design, node = recent.design, finding.node
    slices = [spell.alert.where for spell in spells]
    named = [(name, value) for where in slices for name, values in where for value in values]
    # Rows keep only states, so a value that has none cannot be left out.
    if not all(slices) or not all(
        name in design.columns and design.coders[design.columns[name]].code(value) >= 0
        for name, value in named
    ):
        return False
    windows = frame(recent, [], finding.onset, finding.row)
    read, is_out = (design, windows.rows, windows.previous), np.ones(len(windows.previous), bool)
    for where in slices:
        answers = [Sign((Term(name),), values).read(*read, True) for name, values in where]
        is_out &= (np.array(answers) == 0).any(axis=0)
    is_usual = windows.is_usual[:, is_out[: windows.split]]
    windows = replace(windows, rows=windows.rows.picked(np.flatnonzero(is_out)), is_usual=is_usual)
    if windows.split < FEWEST_ROWS_BEFORE:
        return False
    if finding.kind == MISSING:
        blanks = (codes[0] < 0 for codes in windows.sides(node, [node]))
        before, after = (np.bincount(each, minlength=2)[None].astype(float) for each in blanks)
    else:
        before, after = windows.counts(node, list(design.graph.parents[node]))
    return change_between(before, after) > tracker.sure
