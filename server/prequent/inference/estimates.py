"""Answers by likelihood weighting, with their standard errors, for what is too large to sum."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prequent.errors import InvalidInput, LimitExceeded
from prequent.inference.draws import Sampler
from prequent.inference.evidence import Case
from prequent.inference.ordering import Scope
from prequent.network.compiled import Floats

FEWEST_EFFECTIVE_ROWS = 30
"""With fewer, a standard error is itself too rough to report."""

_DEFAULT_ROWS = 100_000


@dataclass(frozen=True)
class Fallback:
    """Leave to sample when exact inference is too large."""

    rows: int | None = None
    """By default 100,000, or as many as the network's size allows."""
    seed: int = 0


@dataclass(frozen=True)
class Estimate:
    joints: tuple[Floats, ...]
    standard_errors: tuple[Floats, ...]
    log_evidence: float
    log_evidence_error: float
    effective_rows: float


def estimate(case: Case, groups: Sequence[Scope], fallback: Fallback) -> Estimate:
    sampler = Sampler(case, fallback.seed)
    rows = min(_DEFAULT_ROWS, sampler.most_rows) if fallback.rows is None else fallback.rows
    if not FEWEST_EFFECTIVE_ROWS <= rows <= sampler.most_rows:
        raise InvalidInput(
            f"an estimate on this network takes {FEWEST_EFFECTIVE_ROWS} to {sampler.most_rows:,} "
            f"sampled rows, not {rows:,}"
        )
    # Each cell's sum of weights, then of their squares. The empty group at the end has the totals.
    shapes = [tuple(case.network.graph.sizes[node] for node in group) for group in (*groups, ())]
    sums = [np.zeros((2, math.prod(shape))) for shape in shapes]
    highest = -math.inf
    for drawn, log_weights in sampler.weighted(rows):
        if (top := log_weights.max()) > highest:
            for group_sums in sums:
                group_sums *= np.exp(np.array([[1], [2]]) * (highest - top))
            highest = top
        if top == -math.inf:
            continue
        weights = np.exp(log_weights - highest)
        for group, shape, group_sums in zip((*groups, ()), shapes, sums, strict=True):
            cells = np.zeros(len(drawn), np.int64)
            for node, states in zip(group, shape, strict=True):
                cells = cells * states + drawn[:, node]
            size = group_sums.shape[1]
            group_sums += [np.bincount(cells, weights**power, size) for power in (1, 2)]

    total, squares = sums.pop()[:, 0]
    effective = float(total**2 / squares) if total else 0.0
    if effective < FEWEST_EFFECTIVE_ROWS:
        raise LimitExceeded(
            f"the query is too large to answer exactly, and the evidence is impossible or too "
            f"unlikely to sample: {rows:,} weighted rows were worth {effective:.1f} plain ones; "
            "allow more rows, or give less evidence"
        )
    joints, errors = [], []
    for (weight, square), shape in zip(sums, shapes, strict=False):
        chance = weight / total
        variance = (square * (1 - chance) ** 2 + (squares - square) * chance**2) / total**2
        joints.append(chance.reshape(shape))
        errors.append(np.sqrt(np.maximum(variance, 0)).reshape(shape))
    log_error = math.sqrt(max(1 / effective - 1 / rows, 0))
    log_evidence = float(highest) + math.log(total / rows)
    return Estimate(tuple(joints), tuple(errors), log_evidence, log_error, effective)
