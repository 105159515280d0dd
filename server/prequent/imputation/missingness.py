"""Which columns predict each column's blanks. If any does, they are not completely at random.

The tests allow for runs of rows that are alike, and ignore weights. Only modelled columns are
tried as predictors, and not the key or the time.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from prequent.encoding.design import Design
from prequent.imputation.runs import inflation
from prequent.inference.effort import spend
from prequent.network.cells import STATE_BITS
from prequent.network.compiled import Codes, Flags
from prequent.structure.dataset import Dataset
from prequent.structure.from_design import dataset_of
from prequent.structure.independence import independence

MOST_PREDICTORS = 3
_MOST_COMPANIONS = 5
_SPARSE_EXCESS = 1.5
"""In a table of many small counts, G2 can reach 1.4 times its degrees by chance alone."""
_MOST_TESTED_CELLS = 100_000
_LEAST_SHOWN_ROWS = 10


@dataclass(frozen=True)
class Predictor:
    column: str
    p_value: float
    explained: float
    state: str
    blank_share_in_state: float
    blank_share_elsewhere: float


@dataclass(frozen=True)
class ColumnReport:
    name: str
    blanks: int
    verdict: str
    predictors: Sequence[Predictor] = ()
    blank_with: Sequence[str] = ()


def report(design: Design, codes: Codes, level: float) -> list[ColumnReport]:
    """For each column that has blanks. `level` bounds the chance of any false MAR verdict."""
    if codes.min(initial=0) >= 0:
        return []
    # A predictor's own blanks get random states, which say nothing. As a state of their own they
    # would pass off columns that merely go blank together as MAR.
    values = dataset_of(design, np.where(codes < 0, codes, codes & STATE_BITS), None)
    is_blank = codes[[design.columns[name] for name in values.names]] < 0
    blanks, columns = is_blank.sum(axis=1), len(values.names)
    partial = np.flatnonzero((blanks > 0) & (blanks < values.rows)).tolist()
    flags = {node: columns + place for place, node in enumerate(partial)}
    data = Dataset(
        [*values.names, *(values.names[node] for node in partial)],
        [*values.sizes, *[2] * len(partial)],
        np.vstack([values.codes, is_blank[partial]]),
    )
    tests, reports = len(partial) * max(columns - 1, 1), []
    for node in np.flatnonzero(blanks).tolist():
        name, count = values.names[node], int(blanks[node])
        if node not in flags:
            reports.append(ColumnReport(name, count, "always_blank"))
            continue
        entropy = -sum(n * math.log(n / values.rows) for n in (count, values.rows - count))
        chosen: list[int] = []
        predictors = []
        while len(chosen) < MOST_PREDICTORS:
            others = [other for other in range(columns) if other not in (node, *chosen)]
            if not (found := next(_linked(data, flags[node], others, chosen, level / tests), None)):
                break
            other, statistic, p_value = found
            column = design.columns[values.names[other]]
            contrast = _contrast(design.coders[column].states, codes[column], is_blank[node])
            explained = min(statistic / 2 / entropy, 1.0)
            predictors.append(Predictor(values.names[other], p_value * tests, explained, *contrast))
            chosen.append(other)
        others = [flag for other, flag in flags.items() if other != node]
        companions = (
            data.names[flag]
            for flag, _, _ in _linked(data, flags[node], others, [], level / tests)
            if data.codes[flag, is_blank[node]].mean() > data.codes[flag].mean()
        )
        verdict = "MAR" if predictors else "MCAR"
        reports.append(
            ColumnReport(
                name, count, verdict, predictors, list(islice(companions, _MOST_COMPANIONS))
            )
        )
    return reports


def _linked(
    data: Dataset, flag: int, others: list[int], given: list[int], level: float
) -> Iterator[tuple[int, float, float]]:
    """Those that the flag depends on, with G2 and its p-value, best first by AIC."""
    from scipy.special import chdtrc

    spend()
    strata = data.sizes[given].prod()
    others = [other for other in others if strata * data.sizes[other] <= _MOST_TESTED_CELLS]
    if not others:
        return
    statistics, degrees, p_values = independence(data, flag, others, given)
    is_linked = (p_values < level) & (statistics > _SPARSE_EXCESS * degrees)
    order = np.argsort(2 * degrees - statistics, kind="stable")
    for place in order[is_linked[order]]:
        spend()
        other, statistic = others[place], float(statistics[place])
        factor = inflation(data.codes[flag] > 0, data.codes[other], data.codes[given])
        if (p_value := float(chdtrc(degrees[place], statistic / factor))) < level:
            yield other, statistic, p_value


def _contrast(states: Sequence[str], codes: Codes, is_blank: Flags) -> tuple[str, float, float]:
    """The state under which blanks are commonest, with their share there and under the others."""
    seen = codes[codes >= 0] & STATE_BITS
    rows, blanks = np.bincount(seen), np.bincount(seen, is_blank[codes >= 0])
    state = int(np.argmax(blanks / np.maximum(rows, _LEAST_SHOWN_ROWS)))
    elsewhere = (blanks.sum() - blanks[state]) / max(rows.sum() - rows[state], 1)
    return states[state], float(blanks[state] / max(rows[state], 1)), float(elsewhere)
