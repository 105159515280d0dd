"""A diff of period sums, which are added up here from made-up rows."""

import numpy as np
import pytest

from prequent.diff.explain_sums import explain_sums
from prequent.diff.question import Question
from prequent.diff.sums import Sums
from prequent.errors import InvalidInput

HOUR, DAY = 3600, 86_400
METRIC = Question(metric="status=failed")
COUNTRIES, GATEWAYS = ("DE", "FR", "US"), ("a", "b", "c")
USUAL = np.array([0.2, 0.2, 0.6])


def points(random, periods, step=DAY, mix=USUAL, excess=(0, 0, 0), wander=0.0, rows=20_000):
    """Germans fail more often, and Americans spend more. `excess` is by gateway."""
    found, levels = [], {}
    for period in periods:
        time = period * step
        level = levels.setdefault(time // DAY, np.exp(wander * random.normal()))
        level *= 1 + 0.3 * np.sin(2 * np.pi * time / DAY)
        counts = random.poisson(rows * np.outer(mix, [1 / 3] * 3))
        chance = level * np.array([[0.15], [0.05], [0.05]]) + excess
        spent = random.normal(counts * level * np.array([[50], [50], [80]]), 8 * np.sqrt(counts))
        measures = {"": counts, "status=failed": random.binomial(counts, chance), "amount": spent}
        slices = {("", ""): np.s_[:]}
        slices |= {("country", value): np.s_[at] for at, value in enumerate(COUNTRIES)}
        slices |= {("gateway", value): np.s_[:, at] for at, value in enumerate(GATEWAYS)}
        found += [
            (time, *name, measure, counts[cells].sum(), totals[cells].sum())
            for name, cells in slices.items()
            for measure, totals in measures.items()
        ]
    return found


def compare(question=METRIC, seed=0, **fault):
    random = np.random.default_rng(seed)
    sums = Sums.of(DAY, points(random, range(7)), points(random, range(7, 14), **fault))
    return explain_sums(sums, question, ())


def slices_of(found):
    return {cause.node: dict(cause.where) for cause in found.causes}


@pytest.mark.parametrize(
    ("excess", "where"),
    [((0, 0.06, 0), ("b",)), ((0.06, 0, 0.06), ("a", "c")), ((0.02, 0.02, 0.02), None)],
)
def test_a_slice_is_named_only_if_the_other_rows_held(excess, where):
    found = compare(excess=excess)
    assert slices_of(found) == {"status": {"gateway": where} if where else {}}
    assert found.causes[0].contribution.value == pytest.approx(np.mean(excess), abs=0.003)


def test_the_parts_are_those_that_the_rows_were_drawn_with():
    found = compare(mix=[0.5, 0.2, 0.3], excess=(0, 0.06, 0))
    assert slices_of(found) == {"status": {"gateway": ("b",)}, "country": {}}
    parts = {cause.node: cause.contribution.value for cause in found.causes}
    assert parts == pytest.approx({"status": 0.06 / 3, "country": 0.3 * 0.1}, abs=0.003)
    change = found.metric.after - found.metric.before
    assert sum(parts.values()) + found.metric.remainder == pytest.approx(change)
    assert found.downstream == ("amount",)


def test_a_metric_that_only_followed_the_mix_is_no_cause():
    found = compare(mix=[0.5, 0.2, 0.3])
    assert (slices_of(found), set(found.downstream)) == ({"country": {}}, {"status", "amount"})
    question = Question(dimensions=frozenset({"country"}), ignore=frozenset({"amount"}))
    found = compare(question, mix=[0.5, 0.2, 0.3])
    assert [cause.severity for cause in found.causes] == ["low"]
    assert "amount" not in found.ranking


@pytest.mark.parametrize(("step", "periods", "wander"), [(DAY, 7, 0.1), (HOUR, 24, 0.0)])
def test_wander_and_the_daily_cycle_are_no_change(step, periods, wander):
    """A tenth from day to day is many times what chance would give."""
    alarms = 0
    for seed in range(30):
        random = np.random.default_rng(seed)
        rows = points(random, range(2 * periods), step, wander=wander)
        sums = Sums.of(step, rows[: len(rows) // 2], rows[len(rows) // 2 :])
        alarms += bool(explain_sums(sums, METRIC, ()).causes)
    assert alarms <= 1


def test_a_slice_that_was_kept_on_only_some_days_is_left_out():
    random = np.random.default_rng(0)
    before = [p for p in points(random, range(7)) if p[2] != "b" or p[0] > 3 * DAY]
    sums = Sums.of(DAY, before, points(random, range(7, 14)))
    assert not explain_sums(sums, METRIC, ()).causes


def test_too_few_periods_or_an_unknown_metric_give_no_answer():
    random = np.random.default_rng(0)
    assert Sums.of(DAY, points(random, range(2)), points(random, range(2, 4))) is None
    assert Sums.of(DAY, points(random, range(9)), []) is None
    with pytest.raises(InvalidInput, match=r"no sums of 'amout'.*did you mean 'amount'"):
        compare(Question(metric="amout"))
