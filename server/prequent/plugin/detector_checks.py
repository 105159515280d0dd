"""The rules that every detector must keep. Run `check_detector` from your package's tests."""

import copy
from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np

from prequent.network.cells import BLANK
from prequent.network.compiled import Floats
from prequent.network.graph import Graph, Variable
from prequent.plugin.beliefs import Beliefs
from prequent.plugin.calibration import Calibrated
from prequent.plugin.checks import run_checks
from prequent.plugin.detectors import Detector, LabelSeeker, Observations

_NAMES = ("colour", "shade", "height", "weight")
_EDGES = (("colour", "shade"), ("height", "weight"))
_BIN_EDGES = (-2.0, -0.7, 0.7, 2.0)
_USUAL_ROWS, _KEYS = 240, 3


def _usual_values(rows: int, seed: int) -> Floats:
    """Shade follows colour, and weight follows height. State 2 of each category never comes."""
    random = np.random.default_rng(seed)
    colour, height = random.integers(2, size=rows), random.normal(size=rows)
    shade = colour ^ (random.random(rows) < 0.05)
    return np.column_stack([colour, shade, height, 0.95 * height + random.normal(0, 0.3, rows)])


def _observed(values: Floats, order: Sequence[int] = range(4)) -> Observations:
    """Rows with their columns in this order, under a network that has learned usual ones."""
    sizes = dict(zip(_NAMES, (3, 3, 5, 5), strict=True))

    def coded(values: Floats) -> Floats:
        codes = np.column_stack([values[:, :2], np.searchsorted(_BIN_EDGES, values[:, 2:])])
        return np.where(np.isnan(values), BLANK, codes)[:, order]

    variables = [Variable(_NAMES[c], tuple("abcde"[: sizes[_NAMES[c]]])) for c in order]
    graph, learned = Graph.from_edges(variables, _EDGES), coded(_usual_values(2_000, 0))
    counts = []
    for node, states in enumerate(graph.sizes):
        table = np.zeros(graph.shape(node))
        np.add.at(table, tuple(learned[:, [*graph.parents[node], node]].astype(int).T), 1)
        counts.append(table.reshape(-1, states))
    beliefs = Beliefs(graph, [np.full_like(seen, 0.2) for seen in counts], counts)
    places = [place for place, column in enumerate(order) if column >= 2]
    numbers = values[:, [order[place] for place in places]]
    keys = np.arange(len(values)) % _KEYS + 1
    return Observations.of(beliefs, coded(values).astype(np.int16), numbers, places, keys)


def _fitted(detector: Detector, usual: Observations | None = None) -> Calibrated:
    """The server's own wrapper, which refuses a wrong shape, NaN and infinity."""
    usual = _observed(_usual_values(_USUAL_ROWS, 1)) if usual is None else usual
    return Calibrated(copy.deepcopy(detector), usual, np.ones(len(usual)), seed=0)


def _scores(fitted: Calibrated, rows: Observations, first: int = 0) -> Floats:
    return fitted.judge(rows, first, places=2).score


def _require_same(first: Floats, second: Floats) -> None:
    if not np.allclose(first, second, rtol=1e-6, atol=1e-9):
        raise AssertionError(f"scores differ by up to {np.abs(first - second).max():.3g}")


def higher_is_stranger(detector: Detector) -> None:
    usual, strange = _usual_values(_USUAL_ROWS, 1), np.tile([0.0, 1.0, 5.0, -5.0], (30, 1))
    if detector.seeks_clusters:
        group = np.random.default_rng(0).normal([1, 1, 1, 0.7], [0, 0, 0.01, 0.01], (54, 4))
        usual[::10], strange = group[:24], group[24:]
    fitted = _fitted(detector, _observed(usual))
    plain = np.median(_scores(fitted, _observed(_usual_values(100, 2))))
    if (found := np.median(_scores(fitted, _observed(strange)))) <= plain:
        raise AssertionError(f"strange rows score {found:.3g}, and usual ones {plain:.3g}")


def same_seed_same_scores(detector: Detector) -> None:
    rows = _observed(_usual_values(50, 2))
    _require_same(_scores(_fitted(detector), rows), _scores(_fitted(detector), rows))


def scoring_learns_nothing(detector: Detector) -> None:
    fitted, rows = _fitted(detector), _observed(_usual_values(50, 2))
    before = _scores(fitted, rows)
    _scores(fitted, _observed(_usual_values(50, 3) * [1, 1, 9, 9]))
    _require_same(before, _scores(fitted, rows))


def batching_changes_nothing(detector: Detector) -> None:
    fitted, rows = _fitted(detector), _observed(_usual_values(50, 2))
    cuts = ((0, 1), (1, 30), (30, 50))
    parts = [_scores(fitted, rows.take(slice(stop)), start) for start, stop in cuts]
    _require_same(_scores(fitted, rows), np.concatenate(parts))


def column_order_changes_nothing(detector: Detector) -> None:
    def under(order: Sequence[int]) -> Floats:
        fitted = _fitted(detector, _observed(_usual_values(_USUAL_ROWS, 1), order))
        return _scores(fitted, _observed(_usual_values(50, 2), order))

    _require_same(under([0, 1, 2, 3]), under([3, 1, 0, 2]))


def takes_blanks_and_extremes(detector: Detector) -> None:
    usual, rows = _usual_values(_USUAL_ROWS, 1), _usual_values(3, 2)
    usual[np.random.default_rng(0).random(usual.shape) < 0.2] = np.nan
    usual[:2, 3] = 1e100
    rows[0], rows[1] = np.nan, [2, 2, 1e100, -1e100]
    _scores(_fitted(detector, _observed(usual)), _observed(rows))


def fits_few_or_equal_rows(detector: Detector) -> None:
    one, rows = _usual_values(1, 1), _observed(_usual_values(5, 2))
    for usual in (one, _usual_values(6, 1), one.repeat(60, axis=0), np.full((9, 4), np.nan)):
        _scores(_fitted(detector, _observed(usual)), rows)


def suggests_each_open_row_once(detector: Detector) -> None:
    if isinstance(seeker := copy.deepcopy(detector), LabelSeeker):
        pool = _observed(_usual_values(30, 1))
        seeker.fit(pool, np.random.default_rng(0))
        found = list(islice(seeker.suggest(pool, {0, 1}), 30))
        if len(set(found).intersection(range(2, 30))) < max(len(found), 1):
            raise AssertionError(f"of 30 rows, with 0 and 1 labelled, it suggested {found}")


CHECKS: tuple[Callable[[Detector], None], ...] = (
    higher_is_stranger,
    same_seed_same_scores,
    scoring_learns_nothing,
    batching_changes_nothing,
    column_order_changes_nothing,
    takes_blanks_and_extremes,
    fits_few_or_equal_rows,
    suggests_each_open_row_once,
)


def check_detector(detector: Detector) -> None:
    """Raise AssertionError, naming the rule, unless this unfitted detector keeps them all."""
    run_checks(detector, CHECKS)
