"""Each case plants a change, so the right answer is known."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from bench.support import draw_codes, load_network, to_frame
from prequent.cli.demo import shop as demo
from tests.diff.tables import diff, named, shop


@pytest.fixture
def random():
    return np.random.default_rng(19)


def _sum_and_copy(random, rows, shift=0.0):
    a, b = random.normal(size=rows), random.normal(shift, size=rows)
    c = a + b + random.normal(0, 0.3, rows)
    return {"a": a, "b": b, "c": c, "d": c + random.normal(0, 0.3, rows)}


@pytest.mark.parametrize(("rows", "shift"), [(2_000, 1), (300, 3), (2_000, 10), (5, 30)])
def test_only_the_term_that_shifted_is_a_cause(random, rows, shift):
    found = diff(_sum_and_copy(random, 2_000), _sum_and_copy(random, rows, shift))
    assert named(found) == [("b", {})]
    assert found.ranking[0] == "b"
    assert set(found.downstream) == {"c", "d"}


@pytest.mark.parametrize("shift", [1, 3, 8])
def test_two_shifts_in_a_chain_are_two_causes(random, shift):
    def chain(shift):
        x = random.normal(shift, 1, 2_000)
        y = x + random.normal(shift, 0.5, 2_000)
        return {"x": x, "y": y, "z": y + random.normal(0, 0.5, 2_000)}

    found = diff(chain(0), chain(shift))
    assert sorted(named(found)) == [("x", {}), ("y", {})]
    assert found.downstream == ("z",)


def test_effects_that_are_no_straight_lines_are_downstream(random):
    def curves(shift):
        x, noise = random.normal(shift, 1, 5_000), random.normal(0, 0.3, (2, 5_000))
        return {"x": x, "square": x**2 + noise[0], "growth": np.exp(x) + noise[1], "is_big": x > 1}

    found = diff(curves(0), curves(1))
    assert named(found) == [("x", {})]
    assert set(found.downstream) == {"square", "growth", "is_big"}


def test_unrelated_columns_that_break_together_are_two_causes(random):
    before, after = (
        pd.DataFrame(random.normal(m, 1, (600, 2)), columns=["u", "v"]) for m in (0, 9)
    )
    assert sorted(named(diff(before, after))) == [("u", {}), ("v", {})]


def test_a_link_that_changes_with_both_ends_held_names_both(random):
    def payments(lean):
        is_german = random.random(3_000) < 0.5
        is_card = random.random(3_000) < np.where(is_german, 0.5 + lean, 0.5 - lean)
        return {
            "country": np.where(is_german, "DE", "US"),
            "pay": np.where(is_card, "card", "cash"),
        }

    for before, after in ((0.3, 0), (0, 0.3)):
        [cause] = diff(payments(before), payments(after)).causes
        assert "The link between" in cause.summary
        assert {cause.node, *dict(cause.where)} == {"country", "pay"}


def test_the_end_of_a_link_that_moved_is_the_cause(random):
    def payments(cash_failures):
        pay = random.choice(["card", "cash"], 3_000)
        return {
            "pay": pay,
            "bad": random.random(3_000) < np.where(pay == "card", 0.3, cash_failures),
        }

    assert named(diff(payments(0.7), payments(0.3))) == [("bad", {"pay": ("cash",)})]


@pytest.mark.parametrize(
    "where", [{"country": "BR", "os": "ios", "version": "v2"}, {"merchant": "m24"}]
)
def test_a_small_slice_that_always_fails_is_named_exactly_and_is_high(where):
    def is_in(table):
        return (table[list(where)] == list(where.values())).all(axis=1)

    after = shop(2, failing=lambda table, usual: np.where(is_in(table), 1, usual))
    [cause] = diff(shop(1), after).causes
    assert (cause.node, cause.severity) == ("status", "high")
    assert dict(cause.where) == {name: (value,) for name, value in where.items()}
    assert f"failed in {is_in(after).sum()} of {is_in(after).sum()} such rows" in cause.summary
    assert sum(cause.shares.after) == is_in(after).sum()


def test_a_change_in_all_rows_gets_no_slice():
    found = diff(shop(1), shop(2, failing=lambda _, usual: 3 * usual))
    assert named(found) == [("status", {})]


def test_a_changed_mix_is_the_cause_of_what_follows_from_it():
    found = diff(shop(1), shop(2, german=0.6))
    assert named(found) == [("country", {})]
    assert set(found.downstream) == {"amount", "status"}
    found = diff(shop(1), shop(2, german=0.6), dimensions=frozenset(["country"]))
    assert [(cause.node, cause.severity) for cause in found.causes] == [("country", "low")]


def test_a_category_that_stops_is_named(random):
    kinds = [f"kind {letter}{other}" for letter in "abcde" for other in "stuvwxyz"]
    shares = np.array([0.08, *[0.92 / 39] * 39])
    before, after = (pd.DataFrame({"kind": random.choice(kinds, 3_000, p=shares)}) for _ in "12")
    [cause] = diff(before, after[after.kind != "kind as"]).causes
    assert "it was kind as in 0 of" in cause.summary


def test_a_number_grows_goes_blank_or_turns_to_text_in_a_slice():
    before, after = shop(1), shop(2)
    is_web, web = after.os == "web", [("amount", {"os": ("web",)})]
    grown = after.amount.mask(is_web, after.amount * 1.4)
    medians = before.amount[before.os == "web"].median(), grown[is_web].median()
    for amounts, words in (
        (grown, "its median went from {:.3g} to {:.3g}".format(*medians)),
        (after.amount.mask(is_web), f"it was blank in {is_web.sum():,} of {is_web.sum():,}"),
        (after.amount.astype(str) + np.where(is_web, " USD", ""), "it was text, such as"),
    ):
        found = diff(before, after.assign(amount=amounts))
        assert named(found) == web
        assert words in found.causes[0].summary


def test_blanks_that_follow_the_mix_are_no_cause(random):
    def visits(web):
        is_web = random.random(3_000) < web
        version = np.where(is_web, None, random.choice(["1a", "2a"], 3_000))
        return {
            "platform": np.where(is_web, "web", random.choice(["a", "i"], 3_000)),
            "app": version,
        }

    assert named(diff(visits(0.2), visits(0.5))) == [("platform", {})]


def test_a_tail_that_grows_is_told_as_a_tail(random):
    before, after = random.lognormal(3, 0.3, (2, 2_000))
    after[after > np.quantile(after, 0.85)] *= 10
    [cause] = diff({"bytes": before}, {"bytes": after}).causes
    assert cause.severity == "high"
    assert cause.summary.startswith("bytes rose: it was over")


def test_failures_in_a_new_release_are_set_against_all_the_rows_before():
    after = shop(2, failing=lambda table, usual: np.where(table.version == "v4", 0.3, usual))
    after = after.replace({"version": {"v4": "v5"}})
    found = diff(shop(1), after, dimensions=frozenset(["version"]), metric="status=failed")
    assert named(found) == [("status", {"version": ("v5",)})]
    change = found.metric.after - found.metric.before
    assert found.causes[0].contribution.value == pytest.approx(change, rel=0.1)


def test_a_value_that_few_rows_before_lack_by_chance_is_not_new(random):
    def staff(rows, managers):
        is_manager = np.arange(rows) < managers
        pay = random.normal(50 + 100 * is_manager + 20 * (np.arange(rows) % 2), 1)
        return {"job": np.where(is_manager, "boss", np.tile(["a", "b"], rows // 2)), "pay": pay}

    assert diff(staff(200, 0), staff(3_000, 30)).causes == ()


def test_a_change_that_is_sure_but_tiny_is_low(random):
    before, after = ({"heads": random.random(100_000) < chance} for chance in (0.5, 0.52))
    assert [cause.severity for cause in diff(before, after).causes] == ["low"]


def test_a_few_rows_far_out_lead_the_ranking_without_being_sure(random):
    before, after = _sum_and_copy(random, 200), _sum_and_copy(random, 5)
    after["d"][0] = 500
    found = diff(before, after)
    assert (found.causes, found.ranking[0]) == ((), "d")
    assert "too few to be sure" in found.notes[0]


def test_wander_between_spans_of_time_is_not_taken_for_a_change(random):
    def days(start, lift=0.0):
        levels = np.repeat(random.normal(lift, 1, 10), 400)
        times = pd.date_range(start, periods=4_000, freq="216s")
        return pd.DataFrame(
            {"at": times, "weekday": times.day_of_week, "load": random.normal(levels)}
        )

    before, after = days("2026-03-02"), days("2026-03-12", 0.5)
    assert diff(before, after).causes == ()
    assert diff(before[["load"]], after[["load"]]).causes
    assert named(diff(before, days("2026-03-12", 6))) == [("load", {})]


def test_a_small_move_of_what_wanders_is_low_unless_it_is_an_episode(random):
    def day(start, lift=0.0, wander=0.12):
        levels = np.repeat(random.normal(lift, wander, 24), 1_000)
        times = pd.date_range(start, periods=24_000, freq="3600ms")
        return pd.DataFrame({"at": times, "load": random.normal(levels)})

    before = day("2026-03-02")
    [cause] = diff(before, day("2026-03-03", 0.35)).causes
    assert (cause.severity, cause.summary.endswith("wanders over time anyway.")) == ("low", True)
    for sides in (
        (day("2026-03-02", wander=0), day("2026-03-03", 0.35, wander=0)),
        (before, day("2026-03-03", 0.8)),
        (before, day("2026-03-03", np.repeat([0, 1.2], [18, 6]))),
    ):
        assert named(diff(*sides)) == [("load", {})]


def test_given_edges_decide_which_end_is_the_cause(random):
    def pair(shift):
        x = random.normal(shift, 1, 2_000)
        return {"x": x, "y": x + random.normal(size=2_000)}

    before, after = pair(0), pair(1)
    assert named(diff(before, after, edges=(("x", "y"),))) == [("x", {})]
    for edges in ((("y", "x"),), ()):
        assert sorted(named(diff(before, after, edges=edges))) == [("x", {}), ("y", {})]


@pytest.mark.usefixtures("data")
@pytest.mark.parametrize("name", ["Akt", "Erk", "Mek", "Raf", "PKA"])
def test_the_table_that_changed_in_a_public_network_is_first(random, name):
    network = load_network("sachs")
    node, tables = network.graph.names.index(name), list(network.tables)
    tables[node] = 0.6 * tables[node] + 0.4 * np.roll(tables[node], 1, axis=1)
    sides = (network, replace(network, tables=tuple(tables)))
    found = diff(*(to_frame(side, draw_codes(side, 5_000, random)) for side in sides))
    assert {node for node, _ in named(found)} == {found.ranking[0]} == {name}


def test_samples_of_one_source_seldom_differ(data, random):
    adult, network = pd.read_csv(data / "streams/adult_train.csv.gz"), load_network("asia")

    def heavy(rows):
        a, b = random.standard_t(1.5, rows), random.lognormal(0, 2, rows)
        gappy = np.where(random.random(rows) < 0.3, np.nan, random.poisson(1, rows) * b)
        kinds = np.char.add("k", random.zipf(1.5, rows).astype(str))
        return pd.DataFrame({"a": a, "b": b, "c": a * b, "gappy": gappy, "kind": kinds})

    sources = [
        lambda rows: adult.iloc[:, 6:].sample(rows, random_state=random),
        lambda rows: to_frame(network, draw_codes(network, rows, random)),
        *[heavy] * 3,
    ]
    alarms = 0
    for turn in range(200):
        first, second = [(400, 5), (60, 60), (600, 600), (50, 800)][turn % 4]
        rows = sources[turn % 5](first + second)
        sides = [rows[:first], rows[first:]]
        found = diff(*(side.sort_values(list(side)) if turn % 3 else side for side in sides))
        alarms += any(each.severity != "low" for each in (*found.causes, *found.fields))
    assert alarms <= 2


@pytest.mark.parametrize("seed", range(4))
def test_what_only_followed_the_metric_is_downstream(seed):
    traffic = demo.simulate(seed, datetime(2026, 3, 2, tzinfo=UTC))
    rows = traffic.rows.to_pandas()
    rows["email"] = (rows["order"] == "abandoned") ^ (
        np.random.default_rng(seed).random(len(rows)) < 0.05
    )
    first, end = traffic.first_row, traffic.end_row
    found = diff(rows[2 * first - end : first], rows[first:end], metric=demo.METRIC)
    [cause] = found.causes
    assert (cause.node, {name: list(values) for name, values in cause.where}) == (
        demo.NODE,
        demo.WHERE,
    )
    struck = rows[first:end][traffic.is_in_slice[first:end]]
    rise = len(struck) / (end - first) * ((struck["payment"] == "declined").mean() - 0.05)
    assert cause.contribution.value == pytest.approx(rise, rel=0.15)
