"""The categories that a change moved, and that a number must therefore not be judged by."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from prequent.diagnosis import calendar
from prequent.diagnosis.effects import Rise, Sides, ancestors
from prequent.diagnosis.windows import Windows
from prequent.network.cells import SET


@dataclass
class Moved:
    followed: dict[int, list[int]] = field(default_factory=dict)
    """Each category's numbers that account for it, which their bins may be too wide to do."""
    selecting: list[int] = field(default_factory=list)
    """Those that changed by themselves, so that a number which held seems to move within them."""


def moved_near(windows: Windows, sources: Sequence[int]) -> Moved:
    """Of the sources, and of the categories that share a table with a number."""
    design, moved = windows.design, Moved()
    numbers = dict(zip(design.number_nodes, windows.rows.numbers, strict=True))
    after = np.arange(windows.split, len(windows.rows.keys))
    near = {design.columns[name] for node in sources for name in design.neighbours(node)}
    for node in sorted({*sources, *near} - numbers.keys()):
        tied = sorted(numbers.keys() & map(design.columns.__getitem__, design.neighbours(node)))
        if not tied or calendar.only_moved_on(windows, node):
            continue
        codes, usual = windows.rows.codes[node], np.flatnonzero(windows.is_usual[node])
        sides = Sides(usual, np.ones(len(usual), np.bool_), after)
        if not (rise := Rise.of(np.where(codes < SET, codes, -1).astype(np.int64), sides)):
            continue
        name = design.coders[node].name
        for number in tied:
            other, values = design.coders[number].name, numbers[number]
            if name in ancestors(design, other):
                continue
            if rise.follows(values, other in ancestors(design, name)):
                moved.followed.setdefault(node, []).append(number)
        may_select = not (design.is_given or node in moved.followed)
        if may_select and any(rise.only_selects(numbers[number]) for number in tied):
            moved.selecting.append(node)
    return moved
