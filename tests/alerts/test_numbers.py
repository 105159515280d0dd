"""What is found in columns of numbers, and what is left alone."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from tests.alerts.support import alerts_on
from tests.model.support import everything

SEEDS = range(3)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("start", [60, 1500, 2010])
def test_a_step_in_the_warmup_is_reported_at_once(create, seed, start):
    values = np.random.default_rng(seed).normal(size=6000) + 8 * (np.arange(6000) >= start)
    model = create()
    (opened,) = model.observe({"heat": values[: start + 20]}).alerts
    (alert,) = alerts_on(model, {"heat": values[start + 20 :]})
    assert (alert.id, alert.state) == (opened.id, "open")
    assert alert.changed_at == pytest.approx(start, abs=3)


@pytest.mark.parametrize("seed", SEEDS)
def test_five_huge_values_raise_an_alert_by_the_second(create, seed):
    values = np.random.default_rng(seed).normal(size=6000)
    values[4000:4005] += 100
    (alert,) = alerts_on(create(), {"heat": values})
    assert (alert.row, alert.ended_at, alert.outcome) == (4001, 4005, "recovered")


@pytest.mark.parametrize("seed", SEEDS)
def test_a_long_faint_shift_is_found(create, seed):
    values = np.random.default_rng(seed).normal(size=12_000) + 0.3 * (np.arange(12_000) >= 8000)
    (alert,) = alerts_on(create(), {"heat": values})
    assert 8000 < alert.row < 10_000


@pytest.mark.parametrize("seed", SEEDS)
def test_many_columns_together_show_what_none_shows_alone(create, seed):
    values = np.random.default_rng(seed).normal(size=(30, 4000))
    values[:, 3000:3004] *= 3
    assert alerts_on(create(), {"m0": values[0]}) == []
    first, *others = alerts_on(create(), {f"m{n}": each for n, each in enumerate(values)})
    assert 3000 <= first.row < 3004
    assert {alert.incident for alert in others} <= {first.incident}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_top_that_grows_tenfold_is_found_despite_an_early_extreme(create, seed):
    values = np.random.default_rng(seed).lognormal(size=9000)
    values[100] = 1e6
    values[6000:][values[6000:] > np.quantile(values, 0.85)] *= 10
    (alert,) = alerts_on(create(), {"amount": values})
    assert 6000 <= alert.row < 6500


@pytest.mark.parametrize("seed", SEEDS)
def test_a_steady_trend_is_quiet_until_it_steepens(create, seed):
    slopes = np.repeat([0.01, 0.04], [8000, 2000])
    values = np.cumsum(slopes) + np.random.default_rng(seed).normal(size=len(slopes))
    (alert,) = alerts_on(create(), {"used": values})
    assert 8000 < alert.row < 9000


STEADY = {
    "lognormal": lambda random, shape: random.lognormal(0, 1.5, shape),
    "pareto": lambda random, shape: random.pareto(1.2, shape),
    "cauchy": lambda random, shape: random.standard_cauchy(shape),
    "counts": lambda random, shape: random.negative_binomial(1, 0.05, shape),
    "mostly zero": lambda random, shape: random.gamma(1, 9, shape) * (random.random(shape) < 0.1),
    "autoregressive": lambda random, shape: lfilter([1], [1, -0.95], random.normal(size=shape)),
}


@pytest.mark.parametrize("kind", STEADY)
def test_steady_numbers_stay_within_the_budget(create, kind):
    values = STEADY[kind](np.random.default_rng(0), (4, 200_000))
    alerts = alerts_on(create(rows_per_false_alert=100_000), dict(zip("abcd", values, strict=True)))
    assert len(alerts) <= 2


def test_the_sentence_has_the_medians_of_the_rows(create):
    latency = np.random.default_rng(0).lognormal(np.log(np.repeat([120, 600], [5000, 300])), 0.2)
    (alert,) = alerts_on(create(), {"latency": latency})
    pattern = r"latency rose near row 5,000: its median went from (\d+) to (\d+), over (\d+) rows."
    then, now, rows = map(int, re.fullmatch(pattern, alert.summary).groups())
    assert then == round(np.median(latency[5000 - 512 : 5000]))
    assert now == round(np.median(latency[5000 : 5000 + rows]))


def troubled(random, rows=5200):
    """Three machines in turn, with blanks, a step in the warm-up, a burst and a lasting fault."""
    machine = np.arange(rows) % 3
    load = lfilter([1], [1, 0, 0, -0.8], random.normal(size=rows))
    load[700:900] += 15
    latency = np.exp(0.2 * load + random.normal(0, 0.1, rows)) * np.where(machine, 1, 3)
    latency[3000:3012] *= 40
    queue = load + random.normal(size=rows) + 12 * (np.arange(rows) >= 4100)
    frame = pd.DataFrame({"load": load, "latency": latency, "queue": queue})
    frame = frame.mask(random.random(frame.shape) < 0.03)
    return frame.assign(machine=machine, tier=np.where(machine, "fast", "slow"))


@pytest.mark.parametrize("seed", SEEDS)
def test_batching_and_exports_change_no_alert(create, tmp_path, seed):
    random = np.random.default_rng(seed)
    frame = troubled(random)
    weights, is_set = random.choice([0.5, 1, 3], len(frame)), random.random(len(frame)) < 0.02
    is_set &= frame.load.notna().to_numpy()
    whole, pieces, revisions = create(key="machine"), create(key="machine"), []
    expected = whole.observe(frame, weights, do={"load": is_set})
    assert {"load", "latency", "queue"} <= {alert.node for alert in whole.alerts()}
    cuts = [31, 32, 701, 703, 2000, 3001, 3002, 3020, 4101, *random.integers(1, len(frame), 12)]
    for rows in np.split(np.arange(len(frame)), sorted(set(cuts))):
        result = pieces.observe(frame.iloc[rows], weights[rows], do={"load": is_set[rows]})
        revisions += result.revisions
        if rows[-1] > 2000:
            pieces.export(tmp_path / f"{rows[-1]}.prequent")
            pieces = create(network=tmp_path / f"{rows[-1]}.prequent")
    assert revisions == expected.revisions
    np.testing.assert_equal(everything(pieces), everything(whole))


@pytest.mark.parametrize("seed", SEEDS)
def test_one_wild_value_raises_nothing_when_a_few_high_ones_follow(create, seed):
    values = np.random.default_rng(seed).exponential(size=5000)
    values[4000], values[4010:4031:5] = 1e4, np.quantile(values, 0.9985)
    assert alerts_on(create(), {"errors": values}) == []


@pytest.mark.parametrize("later", [0, 30, 60, 120])
def test_a_second_number_that_breaks_meanwhile_gets_its_own_alert(create, later):
    heat, flow = np.random.default_rng(0).normal(size=(2, 4000))
    heat[3000:] += 8
    flow[3000 + later :] += 12
    alerts = alerts_on(create(), {"heat": heat, "flow": flow})
    onsets = {alert.node: alert.changed_at for alert in alerts}
    assert onsets == pytest.approx({"heat": 3000, "flow": 3000 + later}, abs=2)
