import numpy as np
import pytest

from prequent.service.traces.band import fit_band
from prequent.service.traces.measures import Statistic
from prequent.service.traces.steps import DAY, HOUR, Grid, Samples, Steps

ONSET = 5 * DAY
DRAWS = {
    Statistic.ROWS: lambda random, swing: np.ones(len(swing)),
    Statistic.SHARE: lambda random, swing: 1.0 * (random.random(len(swing)) < 0.1 * swing),
    Statistic.MEDIAN: lambda random, swing: swing * random.lognormal(3, 0.5, len(swing)),
    Statistic.MEAN: lambda random, swing: random.normal(swing - 1, 1),
}


@pytest.mark.parametrize("reach", [0.0, 0.6])
@pytest.mark.parametrize("statistic", Statistic)
def test_usual_steps_stay_inside_and_doubled_ones_leave(statistic, reach):
    """With a reach, the measure swings by day, and the band must follow that to be narrow."""
    outside, caught, bases = [], [], set()
    for seed in range(25):
        random = np.random.default_rng(seed)
        times = random.uniform(0, ONSET + DAY / 2, random.poisson(80_000))
        swing = 1 + reach * np.sin(2 * np.pi * times / DAY)
        is_kept = (random.random(len(times)) < swing / 2) | (statistic is not Statistic.ROWS)
        values = DRAWS[statistic](random, swing)[is_kept]
        samples = Samples(times[is_kept], np.ones(len(values)), values, (0.0, ONSET + DAY / 2))
        past = Steps.of(samples, statistic, Grid.over(0, ONSET, HOUR))
        steps = Steps.of(samples, statistic, Grid.over(ONSET - DAY, ONSET + DAY / 2, HOUR))
        band = fit_band(steps, statistic, ONSET, [past])
        faulty = steps.values + 1 if statistic is Statistic.MEAN else 2 * steps.values
        outside += ((steps.values < band.low) | (steps.values > band.high))[24:].tolist()
        caught += (faulty > band.high)[24:].tolist()
        bases.add(band.basis)
    assert np.mean(outside) < 0.03
    assert np.mean(caught) > 0.95
    assert bases == {"days"} if reach else "level" in bases


@pytest.mark.parametrize("value", [0.0, -7.0, 1e308])
def test_odd_numbers_give_a_finite_band_or_none(value):
    samples = Samples(np.arange(400.0), np.ones(400), np.full(400, value), (0.0, 400.0))
    steps = Steps.of(samples, Statistic.MEDIAN, Grid.over(0, 400, 10))
    band = fit_band(steps, Statistic.MEDIAN, 300, [])
    assert steps.values.tolist() == [value] * 40
    assert band is None if value > 1 else (band.low == value).all() and (band.high == value).all()
