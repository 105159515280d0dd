"""Which column is named, when several move or none does."""

import numpy as np
import pytest

from tests.alerts.support import alerts_on

ROWS, START = 7000, 5000
IS_LATE = np.arange(ROWS) >= START


@pytest.fixture(params=range(3))
def random(request):
    return np.random.default_rng(request.param)


def causes(model, rows):
    """Those of the one incident."""
    alerts_on(model, rows)
    (incident,) = model.incidents()
    assert incident.changed_at == pytest.approx(START, abs=60)
    return incident.alerts


def drawn(random, chances, states):
    """One of the states for each row of chances."""
    places = (random.random((len(chances), 1)) > np.cumsum(chances, axis=1)[:, :-1]).sum(axis=1)
    return np.take(states, places)


def test_numbers_that_only_follow_are_not_causes(create, random):
    a, b, c, d = random.normal(size=(4, ROWS))
    b += 4 * IS_LATE
    (alert,) = causes(create(), {"a": a, "b": b, "c": a + b + c / 2, "d": a + b + c / 2 + d / 2})
    assert (alert.node, alert.effects) == ("b", ["c", "d"])


def test_two_numbers_of_a_chain_that_both_shift_are_two_causes(create, random):
    x, y, z = random.normal(size=(3, ROWS))
    x += 4 * IS_LATE
    y = x + y / 2 + 3 * IS_LATE
    assert {a.node for a in causes(create(), {"x": x, "y": y, "z": y + z / 2})} == {"x", "y"}


def test_unrelated_numbers_that_break_together_are_two_causes(create, random):
    heat, wind, rain = random.normal(size=(3, ROWS))
    alerts = causes(
        create(), {"heat": heat + 6 * IS_LATE, "wind": wind - 5 * IS_LATE, "rain": rain}
    )
    assert {alert.node: alert.effects for alert in alerts} == {"heat": [], "wind": []}


def test_unrelated_categories_that_break_together_are_two_causes(create, random):
    rows = {name: random.random(ROWS) < 0.1 + 0.5 * IS_LATE for name in ("late", "lost")}
    assert {a.node: a.effects for a in causes(create(), rows)} == {"late": [], "lost": []}


def shop(random, pay_follows, status_follows):
    country = random.random(ROWS) < 0.5
    by_card = random.random(ROWS) < np.where(pay_follows, np.where(country, 0.85, 0.15), 0.5)
    fails = random.random(ROWS) < np.where(status_follows, np.where(by_card, 0.05, 0.4), 0.4)
    return {
        "country": np.where(country, "NO", "DE"),
        "pay": np.where(by_card, "card", "invoice"),
        "status": np.where(fails, "failed", "ok"),
    }


@pytest.mark.parametrize("is_linked", [IS_LATE, ~IS_LATE], ids=["made", "broken"])
def test_a_link_whose_ends_both_hold_names_both(create, random, is_linked):
    rows = shop(random, is_linked, True)
    del rows["status"]
    (alert,) = causes(create(), rows)
    assert {alert.node, *alert.effects} == {"country", "pay"}
    assert "the rows cannot tell which of the two is the cause" in alert.summary


def test_the_end_of_a_link_that_moved_is_its_cause(create, random):
    (alert,) = causes(create(), shop(random, True, ~IS_LATE))
    assert alert.node == "status"
    assert "cannot tell" not in alert.summary


@pytest.mark.parametrize("is_linked", [IS_LATE, ~IS_LATE], ids=["made", "broken"])
def test_a_link_between_numbers_names_both_ends(create, random, is_linked):
    x, noise = random.normal(size=(2, ROWS))
    (alert,) = causes(create(), {"x": x, "y": np.where(is_linked, 0.95 * x + 0.31 * noise, noise)})
    assert {alert.node, *alert.effects} == {"x", "y"}


def test_a_category_that_stops_is_named(create, random):
    chances = np.tile([0.08, *[0.92 / 39] * 39], (ROWS, 1))
    chances[START:] = [0, *[1 / 39] * 39]
    (alert,) = causes(create(), {"shop": drawn(random, chances, [f"s{n:02}" for n in range(40)])})
    assert "it was s00 in 0 of" in alert.summary


def test_renamed_values_are_named(create, random):
    plan = np.char.add(random.choice(["free", "paid"], ROWS), np.where(IS_LATE, "_v2", ""))
    (alert,) = causes(create(), {"plan": plan})
    assert all(word in alert.summary for word in ("free_v2", "paid_v2", "as if renamed"))


def test_blanks_that_follow_a_mix_are_put_down_to_the_mix(create, random):
    is_web = random.random(ROWS) < 0.2 + 0.4 * IS_LATE
    version = np.where(is_web, None, random.choice(["v1", "v2"], ROWS))
    alerts = causes(create(), {"platform": np.where(is_web, "web", "app"), "app_version": version})
    assert [(alert.node, alert.kind) for alert in alerts] == [("platform", "mechanism")]


@pytest.mark.parametrize("exponent", [1.1, 1.5])
def test_thousands_of_steady_zipf_values_are_quiet(create, random, exponent):
    merchants = [f"m{number}" for number in random.zipf(exponent, 30_000) % 5000]
    assert alerts_on(create(), {"merchant": merchants, "paid": random.random(30_000) < 0.9}) == []


def test_linked_categories_that_break_in_the_warmup_raise_one_alert(create, random):
    is_down = random.random(1500) < np.repeat([0.1, 0.9], [1000, 500])
    rows = {name: is_down ^ (random.random(1500) < 0.02) for name in "abcde"}
    (alert,) = create().observe(rows).alerts
    assert alert.changed_at == pytest.approx(1000, abs=20)
