"""An alert is open while its change lasts, and then has recovered or is the new normal."""

import numpy as np
import pandas as pd
import pytest

from prequent.alerts.course import Course
from tests.alerts.support import alerts_on

SEEDS = range(3, 6)


def statuses(random, chances):
    return np.where(random.random(len(chances)) < chances, "failed", "ok")


@pytest.mark.parametrize("seed", SEEDS)
def test_an_outage_is_one_alert_that_stays_open_until_it_ends(create, seed):
    status = statuses(
        np.random.default_rng(seed), np.repeat([0.08, 0.9, 0.08], [6000, 30_000, 6000])
    )
    model = create()
    (opened,) = alerts_on(model, {"status": status[:36_000]})
    assert (opened.state, opened.outcome, opened.severity) == ("open", "", "high")
    (alert,) = alerts_on(model, {"status": status[36_000:]})
    assert (alert.id, alert.state, alert.outcome) == (opened.id, "settled", "recovered")
    assert [alert.changed_at, alert.ended_at] == pytest.approx([6000, 36_000], abs=15)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("is_number", [False, True])
def test_the_same_fault_is_found_each_time_that_it_comes(create, seed, is_number):
    random, is_up = np.random.default_rng(seed), np.repeat([0, 0, 1, 0, 1, 0, 1, 0], 2000)
    values = random.normal(50 + 15 * is_up, 5) if is_number else statuses(random, 0.1 + 0.4 * is_up)
    alerts = alerts_on(create(), {"value": values})
    assert [alert.outcome for alert in alerts] == ["recovered"] * 3
    assert [alert.changed_at for alert in alerts] == pytest.approx([4000, 8000, 12_000], abs=50)
    assert [alert.ended_at for alert in alerts] == pytest.approx([6000, 10_000, 14_000], abs=50)


def test_a_change_that_lasts_a_day_is_accepted_and_its_end_is_then_news(create):
    levels = np.repeat([100, 200, 100], [4000, 6000, 1000])
    rows = {
        "at": pd.date_range("2026-03-02", periods=len(levels), freq="min"),
        "latency": np.random.default_rng(0).normal(levels, 10),
    }
    first, second = alerts_on(create(time="at"), rows)
    assert (first.changed_at, first.outcome, first.ended_at) == (4000, "accepted", None)
    assert first.revised_at == pytest.approx(4000 + 1440 + 1000, abs=2)
    assert first.summary.startswith("latency rose near 2026-03-04 18:40 (row 4,000): its median")
    assert (second.changed_at, second.state) == (10_000, "open")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("struck", ["cause", "effect", "bystander"])
def test_an_open_alert_hides_no_later_fault(create, seed, struck):
    random = np.random.default_rng(seed)
    cause, effect, bystander = random.normal(size=(3, 9000))
    cause[3000:] += 6
    rows = {"cause": cause, "effect": effect + cause, "bystander": bystander}
    rows[struck][7000:7010] += 60
    lasting, brief = alerts_on(create(), rows)
    assert (lasting.node, lasting.changed_at, lasting.state) == ("cause", 3000, "open")
    assert (brief.node, brief.outcome) == (struck, "recovered")
    assert [brief.changed_at, brief.ended_at] == pytest.approx([7000, 7010], abs=3)


def test_a_spike_that_masks_an_open_alerts_symptom_is_not_taken_for_its_end(create):
    level = np.random.default_rng(0).normal(size=(2, 9000))
    level[0, 3000:] += 8
    level[0, 7000:7006] -= 8
    level[1, 7000:7006] += 50
    lasting, brief, *_ = alerts_on(create(), {"disk": level[0], "load": level[1]})
    assert (lasting.node, lasting.state) == ("disk", "open")
    assert (brief.node, brief.outcome) == ("load", "recovered")
    assert 7000 <= brief.row < 7030


@pytest.mark.parametrize("lasts", [600, 5000])
def test_a_fault_that_begins_as_another_ends_is_not_its_recovery(create, lasts):
    random, end = np.random.default_rng(0), 3000 + lasts
    rows = np.arange(end + 1000)
    rain, sun = random.random((2, len(rows))) < 0.5
    wet = rain ^ (random.random(len(rows)) < np.where((rows >= 3000) & (rows < end), 0.7, 0.1))
    warm = sun ^ (random.random(len(rows)) < np.where(rows >= end, 0.7, 0.1))
    model = create(edges=[("rain", "wet"), ("sun", "warm")])
    model.observe({"rain": rain, "wet": wet, "sun": sun, "warm": warm})
    told = [(alert.node, alert.outcome) for alert in model.alerts()]
    assert told == [("wet", "recovered"), ("warm", "")]
    assert abs(model.alerts()[1].changed_at - end) < 20


def test_a_fault_that_soon_comes_again_is_not_dated_to_its_first_time(create):
    random, rows = np.random.default_rng(1), np.arange(4500)
    rain = random.random(len(rows)) < 0.3
    wet = rain ^ (random.random(len(rows)) < 0.1) ^ np.isin(rows // 1000, (1, 4))
    model = create(variables=dict.fromkeys(("rain", "wet"), (0, 1)), edges=[("rain", "wet")])
    alerts = model.observe({"rain": rain.astype(int), "wet": wet.astype(int)}).alerts
    assert [alert.changed_at for alert in alerts] == pytest.approx([1000, 4000], abs=10)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_recovery_is_no_new_alert_after_the_graph_has_learned_the_fault(create, seed):
    random, rows = np.random.default_rng(seed), np.arange(44_000)
    country = random.choice(["DE", "FR", "GB", "NO", "US"], len(rows))
    is_down = np.isin(country, ["FR", "NO"]) & (rows >= 30_000) & (rows < 36_000)
    status = statuses(random, np.where(is_down, 1.0, 0.03))
    (alert,) = alerts_on(create(), {"country": country, "status": status})
    assert (alert.node, alert.outcome) == ("status", "recovered")


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(("usual", "share"), [(0, 0.03), (0.02, 0.03), (0.02, 0.1), (0.1, 0.01)])
def test_a_few_large_values_among_zeros_are_one_alert_until_the_last(create, usual, share, seed):
    random, rows = np.random.default_rng(seed), np.arange(20_000)
    errors = np.where(random.random(len(rows)) < usual, random.lognormal(0, 0.5, len(rows)), 0.0)
    is_hit = (rows // 8_000 == 1) & (random.random(len(rows)) < share)
    errors[is_hit] = random.lognormal(4, 0.3, is_hit.sum())
    (alert,) = alerts_on(create(), {"errors": errors})
    assert alert.ended_at == pytest.approx(16_000, abs=3 / share)


def test_a_rare_symptom_is_not_over_before_the_rows_that_showed_it():
    """Its alert was found at a row that did not have it."""
    course = Course(later_hits=37, later_rows=1_940, evidence=900.0, followed_to=1_940)
    course.take_in_later_rows(0.006)
    assert (course.end, course.hits, course.rows, course.evidence) == (1_940, 37, 1_940, 0.0)
    spike = Course(hits=5, rows=5, later_hits=7, later_rows=400, end=5, followed_to=405)
    spike.take_in_later_rows(0.01)
    assert spike.end == 5
