import numpy as np
import pytest
from scipy.signal import lfilter

from prequent.model.comparison.autoregression import Autoregressive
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


@pytest.mark.parametrize(("spans", "lags"), [(240, [0.9]), (240, [0.3, 0.5]), (60, [-0.5])])
def test_the_autoregressive_bootstrap_covers_where_the_memory_outlasts_a_block(spans, lags):
    noise = np.random.default_rng(2).exponential(size=(500, spans + 100)) - 1
    series = lfilter([1.0], [1.0, *np.negative(lags)], noise)[:, 100:]
    found, blocks = (
        [make(seed).estimate(terms, 0.9) for seed, terms in enumerate(series)]
        for make in (
            lambda seed: Autoregressive(np.ones(spans), 200, seed),
            lambda seed: Resampler(np.ones(spans), int(spans**0.5), 100, seed),
        )
    )
    assert coverage(found, "percentile") == pytest.approx(0.9, abs=0.05)
    assert coverage(found, "bootstrap_t") == pytest.approx(0.9, abs=0.035)
    assert np.mean([own.p_value <= 0.1 for own in found]) == pytest.approx(0.1, abs=0.035)
    assert lags[0] < 0 or coverage(blocks, "bootstrap_t") < 0.83


def test_the_autoregressive_interval_has_the_width_of_the_closed_form():
    terms = lfilter([1.0], [1.0, -0.5], np.random.default_rng(0).normal(size=5_000))
    lower, upper = Autoregressive(np.ones(5_000), 1_000, 0).estimate(terms, 0.95).bootstrap_t
    assert upper - lower == pytest.approx(2 * 1.96 * np.sqrt(5_000) / (1 - 0.5), rel=0.1)


def test_the_autoregressive_bootstrap_takes_series_that_no_autoregression_fits():
    rows = np.array([10.0] * 99 + [1.0])
    bootstrap = Autoregressive(rows, 200, 0)
    steady, nothing = (bootstrap.estimate(terms, 0.95) for terms in (rows / 2, rows * 0))
    assert (steady.bootstrap_t, steady.p_value, nothing.p_value) == ((495.5, 495.5), 1 / 201, 1)
    for terms in (np.eye(100)[3] * 27, np.arange(100.0) - 50, np.resize([1.0, -1.0], 100)):
        found = bootstrap.estimate(terms, 0.95)
        assert np.isfinite([*found.percentile, *found.bootstrap_t]).all()
        assert found.p_value > 0.05
