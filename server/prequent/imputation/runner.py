"""Run an imputer over rows, a page at a time, and take nothing that it gives on trust."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from prequent.imputation.background import Background
from prequent.imputation.cells import Cells, Gaps, Rule, row_keys
from prequent.imputation.filled import Filled, Imputer, matches
from prequent.network.compiled import Codes, Floats, Integers

_PAGE_STATES = 4_000_000
_MOST_PAGE_ROWS = 8_192


class BrokenRule(Exception):
    """An imputer's answer is not one that can be handed on."""


@dataclass(frozen=True)
class Task:
    known: Background
    cells: Cells
    numbers: Integers
    """Each row's number in the caller's rows, which seeds its draws."""
    nodes: Sequence[int]
    """The nodes whose blanks are wanted."""
    rules: Sequence[Rule] = ()
    seed: int = 0


class FilledColumn(NamedTuple):
    rows: Integers
    """By their numbers, in order."""
    codes: Codes
    probabilities: Floats
    numbers: Floats
    """Empty for a category."""


@dataclass(frozen=True)
class Copy:
    columns: dict[int, FilledColumn]
    refusals: dict[int, str]
    """By the rows' numbers."""


def impute(imputer: Imputer, task: Task, copy: int | None = None) -> Copy:
    """`copy` is the number of one of several imputations, which also vary the parameters."""
    part = 0 if copy is None else copy + 1
    for_fit, for_rows = np.random.default_rng([task.seed % 2**64, part]).spawn(2)
    gaps = task.cells.to_fill(row_keys(for_rows, task.numbers), task.rules)
    wanted = np.flatnonzero((gaps.codes[list(task.nodes)] < 0).any(axis=0))
    if not len(wanted):
        return Copy({}, {})
    known = replace(task.known, random=for_fit)
    if copy is not None and not imputer.draws_parameters:
        known = known.perturbed()
    fill, step = imputer.fit(known), min(max(_PAGE_STATES // sum(gaps.sizes), 1), _MOST_PAGE_ROWS)
    parts, refusals = defaultdict(list), dict[int, str]()
    for start in range(0, len(wanted), step):
        page = wanted[start : start + step]
        # The imputer gets a copy, so that nothing it does can spoil what it is checked against.
        filled, asked, numbers = fill(gaps.take(page)), gaps.take(page), task.numbers[page]
        kept = _verified(asked, filled, task.known.graph.names)
        refusals |= {int(numbers[row]): str(why) for row, why in filled.refusals.items()}
        for node in task.nodes:
            if len(rows := kept[asked.codes[node, kept] < 0]):
                values = filled.numbers[node][rows] if node in asked.scales else np.empty(0)
                answer = filled.codes[node, rows], filled.probabilities[node, rows], values
                parts[node].append((numbers[rows], *answer))
    joined = {
        node: FilledColumn(*map(np.concatenate, zip(*pages, strict=True)))
        for node, pages in parts.items()
    }
    return Copy(joined, refusals)


def _verified(gaps: Gaps, filled: Filled, names: Sequence[str]) -> Integers:
    """The rows that were filled, and not refused. Raises BrokenRule."""
    if not isinstance(filled, Filled):
        raise BrokenRule(f"it gave a {type(filled).__name__}, and not a Filled")
    shapes = [np.shape(filled.codes), np.shape(filled.probabilities)]
    shapes += [(len(names), *np.shape(filled.numbers.get(node, ()))) for node in gaps.scales]
    if set(shapes) != {gaps.codes.shape} or filled.codes.dtype.kind != "i":
        raise BrokenRule(f"its answer has the wrong shape or type for {gaps.rows:,} rows")
    if not all(0 <= row < gaps.rows for row in filled.refusals):
        raise BrokenRule("it refused a row that it was not given")
    kept = np.setdiff1d(np.arange(gaps.rows), list(filled.refusals))
    given, codes, chances = (
        gaps.codes[:, kept],
        filled.codes[:, kept],
        filled.probabilities[:, kept],
    )
    is_blank, is_outside = given < 0, np.zeros(given.shape, np.bool_)
    for node, scale in gaps.scales.items():
        numbers = filled.numbers[node][kept]
        is_outside[node] = ~np.isfinite(numbers) | (scale.states_of(numbers) != codes[node])
    faults = {
        "it changed an observed cell": ~is_blank & (codes != given),
        "it left a blank": codes < 0,
        "it gave a state that does not exist": codes >= np.array(gaps.sizes)[:, None],
        "it gave a probability that is NaN or not from 0 to 1": is_blank
        & ~((chances >= 0) & (chances <= 1)),
        "it gave a number that is NaN, infinite or outside its bin": is_blank & is_outside,
    }
    for fault, cells in faults.items():
        if cells.any():
            raise BrokenRule(f"{fault}, in {names[cells.any(axis=1).argmax()]!r}")
    for rule in gaps.rules:
        if (matches(rule, filled.codes, kept) & is_blank[list(rule)].any(axis=0)).any():
            raise BrokenRule(f"it gave a value that was ruled out, in {names[min(rule)]!r}")
    return kept
