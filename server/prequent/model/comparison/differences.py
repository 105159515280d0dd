"""How much better one model scored than another in each span, where they forecast alike.

Rows that differ once binned are refused, though their weights may differ. A node is left out if
blank parents hide different rows of it from the two models. The total stays exact, so the nodes
need not add up to it.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from prequent.encoding import encoder
from prequent.encoding.batch import Batch
from prequent.encoding.columns import Bins
from prequent.encoding.design import Design
from prequent.errors import InvalidInput, listed, quoted, suggestion
from prequent.model.comparison.replaying import Checkpoint, Replay
from prequent.network.compiled import Codes, Floats


@dataclass(frozen=True)
class Differences:
    """The second model's score less the first's, span by span."""

    total: Floats
    nodes: dict[str, Floats]
    left_out: dict[str, str]


def differences(
    pair: Sequence[Replay], bounds: Sequence[int], leave_out: Collection[str]
) -> Differences:
    """`bounds` has each span's first row, and then the end of the last."""
    for replay in pair:
        replay.advance(bounds[0])
    before = [replay.checkpoint() for replay in pair]
    _check_alike(pair, before, leave_out, bounds[0])
    known = {name for checkpoint in before for name in checkpoint.design.known_columns}
    if unknown := sorted(set(leave_out) - known):
        hint = suggestion(unknown[0], sorted(known))
        raise InvalidInput(f"neither model has a column {quoted(unknown[0])}{hint}")
    total = np.zeros(len(bounds) - 1)
    nodes: dict[str, Floats] = defaultdict(lambda: np.zeros(len(total)))
    left_out = dict.fromkeys(leave_out, "named in `leave_out`")
    for span, stop in enumerate(bounds[1:]):
        rows = [replay.advance(stop) for replay in pair]
        after = [replay.checkpoint() for replay in pair]
        _check_same_rows(pair, after[0].design, rows, leave_out, bounds[span])
        if any(new.design is not old.design for new, old in zip(after, before, strict=True)):
            _check_alike(pair, after, leave_out, stop)
        ends = [*before, *after]
        total[span] = _gap([end.total for end in ends])
        for name in after[0].scores.keys() - left_out.keys():
            nodes[name][span] = _gap([end.scores.get(name, 0.0) for end in ends])
            if _gap([end.scored_rows.get(name, 0.0) for end in ends]):
                left_out[name] = "blanks among its parents hid different rows from the two models"
        before = after
    kept = {name: nodes[name] for name in sorted(nodes.keys() - left_out.keys())}
    if leave_out:
        if not kept:
            raise InvalidInput(f"no column is left to compare without {listed(sorted(left_out))}")
        total = np.sum(list(kept.values()), axis=0)
    return Differences(total, kept, left_out)


def _gap(sums: Sequence[float]) -> float:
    """What the second model added in a span less what the first did, from both at each end."""
    first_before, second_before, first_after, second_after = sums
    return (second_after - second_before) - (first_after - first_before)


def _outcomes(design: Design) -> dict[str, object]:
    """What each column's forecast chooses among. The order of states changes no score."""
    return {
        coder.name: coder.edges
        if isinstance(coder, Bins)
        else (frozenset(coder.values), coder.is_open)
        for coder in design.coders
    }


def _check_alike(
    pair: Sequence[Replay], checkpoints: Sequence[Checkpoint], leave_out: Collection[str], row: int
) -> None:
    first, second = (_outcomes(checkpoint.design) for checkpoint in checkpoints)
    names = sorted({*first, *second}.difference(leave_out))
    if unlike := [name for name in names if first.get(name) != second.get(name)]:
        raise InvalidInput(
            f"{pair[0].name!r} and {pair[1].name!r} do not forecast {listed(unlike)} alike: at row "
            f"{row:,} the bins or states differ, or one model lacks the column; declare them the "
            "same in both, or name them in `leave_out`"
        )


def _check_same_rows(
    pair: Sequence[Replay],
    design: Design,
    rows: Sequence[Sequence[Batch]],
    leave_out: Collection[str],
    first_row: int,
) -> None:
    """Rows are the same if one design reads them so, whatever form and batches they came in."""

    def read(batches: Sequence[Batch]) -> Codes:
        return np.hstack([encoder.settled_codes(design, b) for b in batches])

    differs = read(rows[0]) != read(rows[1])
    differs[[node for name, node in design.columns.items() if name in leave_out]] = False
    if differs.any():
        row, node = np.argwhere(differs.T)[0].tolist()
        raise InvalidInput(
            f"{pair[0].name!r} and {pair[1].name!r} were fed different rows: row "
            f"{first_row + row:,} differs in {quoted(design.coders[node].name)}"
        )
