"""Run an imputer in this process, on state codes."""

from dataclasses import replace

import numpy as np

from bench.support import with_blanks
from prequent.imputation.background import Background
from prequent.imputation.cells import Cells
from prequent.imputation.runner import Task, impute
from tests.support import built_in

BUILT_IN = built_in("imputer")


def cells_of(network, codes, is_set=None):
    codes = np.array(codes, np.int16).reshape(len(network.tables), -1)
    is_set = np.zeros(codes.shape, bool) if is_set is None else is_set
    return Cells(network.graph.sizes, {}, codes, {}, is_set)


def task_of(network, codes, reference=(), rules=(), is_set=None, experience=100.0):
    known, asked = cells_of(network, reference), cells_of(network, codes, is_set)
    behind = {node: np.full(len(own), experience) for node, own in enumerate(network.tables)}
    priors = [np.ones(own.shape) for own in network.tables]
    background = Background(
        replace(network, experience=behind), priors, known, np.ones(known.rows), None
    )
    return Task(background, asked, np.arange(asked.rows), range(len(priors)), rules)


def fill(method, task, copy=None, **options):
    """The codes, their probabilities and the refused rows."""
    found = impute(BUILT_IN[method].create(options), task, copy)
    codes, chances = task.cells.codes.copy(), np.full(task.cells.codes.shape, np.nan)
    for node, column in found.columns.items():
        codes[node, column.rows], chances[node, column.rows] = column.codes, column.probabilities
    return codes, chances, found.refusals


def blanked(frame, share=0.3, seed=0):
    return with_blanks(frame, share, seed)
