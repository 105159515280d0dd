import numpy as np
import pytest
from scipy.signal import lfilter

from prequent.model.comparison.resampling import Resampler

SPANS, RUNS = 484, 2_000


def estimates(block, runs=RUNS):
    """Of skewed, autocorrelated series whose true sum is 0."""
    noise = np.random.default_rng(1).exponential(size=(runs, SPANS + 50)) - 1
    series = lfilter([1.0], [1.0, -0.6], noise)[:, 50:]
    return [
        Resampler(np.ones(SPANS), block, 200, seed).estimate(terms, 0.9)
        for seed, terms in enumerate(series)
    ]


def coverage(found, kind):
    return np.mean([getattr(own, kind)[0] <= 0 <= getattr(own, kind)[1] for own in found])


def test_intervals_cover_and_the_test_keeps_its_size_on_dependent_series():
    found = estimates(block=22)
    assert coverage(found, "percentile") == pytest.approx(0.9, abs=0.06)
    assert coverage(found, "bootstrap_t") == pytest.approx(0.9, abs=0.04)
    assert np.mean([own.p_value <= 0.1 for own in found]) == pytest.approx(0.1, abs=0.04)


def test_blocks_of_one_row_would_not():
    assert coverage(estimates(block=1, runs=50), "bootstrap_t") < 0.75


def test_a_steady_lead_is_certain_though_the_last_span_is_short():
    rows = np.array([10.0] * 99 + [1.0])
    found = Resampler(rows, 10, 200, 0).estimate(rows / 2, 0.95)
    assert [*found.percentile, *found.bootstrap_t] == pytest.approx([495.5] * 4)


def test_one_odd_row_gives_finite_intervals_and_no_verdict():
    found = Resampler(np.ones(100), 10, 500, 0).estimate(np.eye(100)[3] * 27, 0.95)
    assert np.abs(found.bootstrap_t).max() < 1e4
    assert found.p_value == 1
