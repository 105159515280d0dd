"""The rules that every imputer keeps, as checks that its author can run in a test."""

import copy
import pickle
from dataclasses import replace

import numpy as np

from prequent.encoding.columns import Bins
from prequent.imputation.background import Background
from prequent.imputation.cells import Cells, Scale
from prequent.imputation.filled import Imputer
from prequent.imputation.runner import Task, impute
from prequent.network.graph import Graph, Variable
from prequent.network.priors import Network
from prequent.plugin.checks import require, run_checks

_AGE, _JOB, _PAY, _REGION = range(4)
_REFERENCE_ROWS, _ROWS = 200, 40
_Cells = dict[tuple[int, int], tuple[float, ...]]


def fills_every_blank(imputer: Imputer) -> None:
    """With a valid state, number and probability, and leaves observed cells as they are."""
    require(len(_cells(imputer, _task())) == (_task().cells.codes < 0).sum(), "it refused a row")


def respects_what_is_ruled_out(imputer: Imputer) -> None:
    lowest = np.array([True, False, False])
    rules = [{_PAY: lowest}, {_AGE: lowest, _JOB: ~lowest}]
    require(bool(_cells(imputer, replace(_task(), rules=rules))), "it refused every row")


def leaves_its_input_unchanged(imputer: Imputer) -> None:
    task = _task()
    gaps = task.cells.to_fill(task.numbers.astype(np.uint64))
    known = task.known
    given = gaps.codes, gaps.numbers, known.network.tables, known.priors, known.weights
    arrays = *given, known.reference.codes, known.reference.numbers
    before = pickle.dumps(arrays)
    imputer.fit(known)(gaps)
    require(pickle.dumps(arrays) == before, "it wrote to the rows or tables that it was given")


def same_seed_gives_same_answer(imputer: Imputer) -> None:
    first, second = _cells(copy.copy(imputer), _task()), _cells(imputer, _task())
    require(first == second, "two runs differ; draw only from `known.random` and `gaps.uniforms`")


def rows_do_not_affect_each_other(imputer: Imputer) -> None:
    task, apart = _task(), _Cells()
    for rows in np.split(np.arange(_ROWS)[::-1], [1, 15]):
        apart |= _cells(imputer, replace(task, cells=task.cells.take(rows), numbers=rows))
    require(apart == _cells(imputer, task), "rows get other values when they come in parts")


def draws_if_it_says_so(imputer: Imputer) -> None:
    if imputer.is_random:
        other = _cells(imputer, replace(_task(), seed=1))
        require(other != _cells(imputer, _task()), "`is_random`, but the seed changes nothing")


def copes_with_a_column_never_seen(imputer: Imputer) -> None:
    task = _task()
    task.known.reference.codes[_JOB] = -1
    require(bool(_cells(imputer, task)), "it refused every row")


def needs_no_rows_if_it_says_so(imputer: Imputer) -> None:
    if not imputer.reads_rows:
        task, none = _task(), np.arange(0)
        known = replace(task.known, reference=task.known.reference.take(none), weights=np.ones(0))
        require(bool(_cells(imputer, replace(task, known=known))), "it refused every row")


IMPUTER_CHECKS = (
    fills_every_blank,
    respects_what_is_ruled_out,
    leaves_its_input_unchanged,
    same_seed_gives_same_answer,
    rows_do_not_affect_each_other,
    draws_if_it_says_so,
    copes_with_a_column_never_seen,
    needs_no_rows_if_it_says_so,
)


def check_imputer(imputer: Imputer) -> None:
    """Run every check. Raises AssertionError, which names the first rule that is broken."""
    run_checks(imputer, IMPUTER_CHECKS)


def _cells(imputer: Imputer, task: Task) -> _Cells:
    """Each filled cell's state, probability and any number, less their last digits."""
    cells = _Cells()
    for node, column in impute(imputer, task).columns.items():
        values = np.column_stack([field for field in column[1:] if len(field)]).round(9).tolist()
        cells |= {
            (node, row): tuple(answer) for row, answer in zip(column.rows, values, strict=True)
        }
    return cells


def _task() -> Task:
    """A chain from age, a binned number, to job and pay. One row to fill is wholly blank."""
    random, rows = np.random.default_rng(0), _REFERENCE_ROWS + _ROWS
    bins, ages = Bins("age", ((30.0, False), (50.0, False))), random.uniform(18, 70, rows)
    codes = random.integers(3, size=(4, rows)).astype(np.int16)
    codes[_AGE] = bins.place(ages)
    for node in (_JOB, _PAY):
        codes[node] = np.where(random.random(rows) < 0.7, codes[node - 1], codes[node])
    codes[:_REGION][random.random((3, rows)) < 0.2] = codes[:, -1] = -1
    ages[codes[_AGE] < 0] = np.nan
    seen = ages[:_REFERENCE_ROWS]
    scales = {_AGE: Scale(bins, np.sort(seen[~np.isnan(seen)]), np.array([20.0, 40.0, 60.0]))}
    cells = Cells((3,) * 4, scales, codes, {_AGE: ages}, np.zeros(codes.shape, np.bool_))

    others = (Variable(name, ("a", "b", "c")) for name in ("job", "pay", "region"))
    graph = Graph((Variable("age", bins.states), *others), ((), (_AGE,), (_JOB,), ()))
    flat, sticky = np.full((1, 3), 1 / 3), 0.7 * np.eye(3) + 0.1
    tables = flat, sticky, sticky, flat
    network = Network(
        graph, tables, {n: np.full(len(table), 50.0) for n, table in enumerate(tables)}
    )
    reference, asked = map(cells.take, np.split(np.arange(rows), [_REFERENCE_ROWS]))
    priors = [np.full(table.shape, 1 / 3) for table in tables]
    known = Background(network, priors, reference, np.ones(_REFERENCE_ROWS), random)
    return Task(known, asked, np.arange(_ROWS), range(4))
