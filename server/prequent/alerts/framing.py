"""Choose the rows that a change is judged by."""

from collections.abc import Sequence

import numpy as np

from prequent.alerts.alert import MERGED
from prequent.alerts.spell import Spell
from prequent.diagnosis.sentences import moment
from prequent.diagnosis.verdict import FEWEST_ROWS_BEFORE
from prequent.diagnosis.windows import Windows
from prequent.encoding.recent import Recent


def frame(
    recent: Recent,
    spells: Sequence[Spell],
    changed_at: int,
    row: int,
    end: int | None = None,
    most_rows: int = 1_000,
) -> Windows:
    """As seen from `row`. Neither a past fault nor a level that was left is usual."""
    design, start = recent.design, recent.earliest(row)
    split = changed_at if changed_at >= start + FEWEST_ROWS_BEFORE * (start > 0) else start
    stop = row + 1 if split == start else min(row + 1, split + most_rows)
    is_usual = np.ones((len(design.coders), split - start), np.bool_)
    for spell in spells:
        alert = spell.alert
        if alert.state == MERGED or spell.began_with(changed_at, changed_at):
            continue
        first = max(alert.changed_at - start, 0)
        if spell.likely_end is not None:
            is_usual[:, first : max(spell.likely_end - start, 0)] = False
        elif split - alert.changed_at >= FEWEST_ROWS_BEFORE:
            is_usual[[design.columns[n] for n in spell.columns & design.columns.keys()], :first] = (
                False
            )
    is_usual[is_usual.sum(axis=1) < min(FEWEST_ROWS_BEFORE, split - start) // 2] = True
    when = moment(changed_at, recent.local_time(changed_at, row))
    return Windows(
        design, recent.rows(start, max(min(stop, end or stop), split + 1)), is_usual, when
    )
