"""GAFS against its definition, one row at a time, and against the shares that it should reach."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prequent.inference.allocation import allocate
from prequent_client import InvalidArgumentError, LimitExceededError

SITES = ["north", "south", "west"]
FAULTS = {"variables": {"site": SITES, "fault": ["no", "yes"]}, "edges": [("site", "fault")]}


@given(
    st.lists(st.tuples(st.integers(0, 60), st.floats(0.01, 1)), min_size=1, max_size=6),
    st.integers(1, 300),
    st.sampled_from([0, 1, 3]),
)
def test_a_plan_is_the_greedy_rule_applied_row_by_row(strata, rows, exploration):
    seen, shares = np.array(strata).T
    floor, counts = 1 + exploration * math.sqrt((seen.sum() + rows) / len(seen)), seen.copy()
    for _ in range(rows):
        counts[counts.argmin() if counts.min() < floor else (counts / shares).argmin()] += 1
    planned = allocate(seen, shares, rows, exploration)
    assert planned.sum() == rows
    # Only a tie may fall another way.
    assert sorted((seen + planned) / shares) == pytest.approx(sorted(counts / shares)) or (
        abs(seen + planned - counts).max() == 1
        and ((seen + planned) / shares).min() == pytest.approx((counts / shares).min())
    )


@pytest.fixture(scope="module")
def faults(create):
    model = create(**FAULTS)
    rows = {"site": np.repeat(SITES, 2), "fault": ["no", "yes"] * 3}
    model.observe(rows, weights=[5000, 5000, 9000, 1000, 9900, 100])
    return model


def test_large_plans_reach_the_closed_forms(faults):
    rates, population = np.array([0.5, 0.1, 0.01]), np.array([1, 2, 7])
    variances = rates * (1 - rates)

    def totals(plan):
        return np.array([own.seen + own.rows for own in plan.strata.values()]) / (10**9 + 30_000)

    even = faults.allocate("fault", 10**9)
    assert totals(even) == pytest.approx(variances / variances.sum(), rel=0.01)
    errors = [own.standard_error for own in even.strata.values()]
    assert errors == pytest.approx([math.sqrt(2 * variances.sum() / 10**9)] * 3, rel=0.001)
    neyman = population * np.sqrt(variances)
    plan = faults.allocate("fault", 10**9, shares=pd.Series(population, SITES))
    assert totals(plan) == pytest.approx(neyman / neyman.sum(), rel=0.01)
    valued = faults.allocate("fault", values={"no": 0, "yes": 10}, skip=["north"])
    assert valued.strata["south",].variance == pytest.approx(9, rel=0.001)
    assert (valued.next, valued.rows) == ({"site": "south"}, {("south",): 1})


def test_following_the_advice_beats_even_sampling_despite_a_misleading_start(create):
    model, random = create(**FAULTS), np.random.default_rng(0)
    rates = dict(zip(SITES, [0.5, 0.02, 0.02], strict=True))
    model.observe({"site": ["north"] * 5 + ["south"] * 2, "fault": ["no"] * 6 + ["yes"]})
    for _ in range(30):
        plan = model.allocate("fault", 100).rows
        sites = np.repeat([site for (site,) in plan], list(plan.values()))
        is_fault = random.random(100) < [rates[site] for site in sites]
        model.observe({"site": sites, "fault": np.where(is_fault, "yes", "no")})
    variances = np.array([rate * (1 - rate) for rate in rates.values()])
    worst = (variances / model.table("fault").counts.sum(axis=1)).max()
    assert worst < 1.5 * variances.sum() / 3007 < variances.max() / (3007 / 3)


def test_strata_are_counted_in_the_retained_rows_with_their_raw_numbers(create):
    random = np.random.default_rng(1)
    rows = pd.DataFrame(
        {"site": random.choice(SITES, 3000), "shift": random.integers(2, size=3000)}
    )
    rows["delay"] = 1e9 + random.normal(size=3000) * (1 + 9 * (rows.site == "west"))
    rows.loc[::10, "delay"] = None
    model = create(edges=[], warmup=500)
    model.observe(rows)
    plan, groups = (
        model.allocate("delay", 99, strata=["site", "shift"]),
        rows.groupby(["site", "shift"]),
    )
    assert list(plan.strata) == [(site, str(shift)) for site, shift in groups.groups]
    assert [own.seen for own in plan.strata.values()] == groups.delay.count().tolist()
    variances = [own.variance for own in plan.strata.values()]
    assert variances == pytest.approx(groups.delay.var().tolist(), abs=0.2)
    assert {site for site, _ in plan.rows} == {"west"}


def test_a_model_without_rows_is_sampled_evenly_and_never_in_unknown_context(create):
    model = create(**FAULTS | {"edges": [("site[t-1]", "fault")]})
    assert model.allocate("fault", 7).rows == {("north",): 3, ("south",): 2, ("west",): 2}
    assert model.allocate("fault", strata="site").strata["west",].standard_error is None


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"node": "site"}, "no parents"),
        ({"rows": 0}, "rows is 0"),
        ({"strata": ["fault"]}, "other than 'fault'"),
        ({"shares": {"east": 1}}, "cannot be 'east'"),
        ({"shares": {"west": math.nan}}, "must be finite"),
        ({"shares": {("west", "no"): 1}}, "one value for each"),
        ({"skip": SITES}, "left to sample"),
        ({"values": {"no": 1}}, "none for 'yes'"),
        ({"exploration": -1}, "exploration is -1"),
    ],
)
def test_refusals_name_their_cause(faults, keywords, message):
    with pytest.raises(InvalidArgumentError, match=message):
        faults.allocate(**{"node": "fault"} | keywords)


def test_too_many_strata_are_refused(create):
    model = create(variables=dict.fromkeys("abc", range(101)), edges=[])
    with pytest.raises(LimitExceededError, match="10,201 strata"):
        model.allocate("a", strata=["b", "c"])


def test_the_allocate_command(cli, faults):
    arguments = ("allocate", faults.name, "fault", "--rows", 50_000)
    found = cli(*arguments, "--share", "north=1", "--share", "west=9", "--json").json
    plan = faults.allocate("fault", 50_000, shares={"north": 1, "west": 9})
    assert {tuple(own["states"]): own["rows"] for own in found["strata"]} == plan.rows
    assert "Begin with site=south." in cli(*arguments, "--skip", "north", "--by", "site").out
    assert "a number after" in cli(*arguments, "--value", "no=few").error
