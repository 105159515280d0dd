"""The graph that a model finds for itself, among columns of numbers whose true links are known."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import prequent
from prequent.structure.dataset import Dataset
from prequent.structure.numeric.least_squares import best_gains
from prequent.structure.numeric.scales import scaled
from prequent.structure.numeric.score import NumericScore
from tests.service.jobs.support import everything

CHAIN = [("x", "y"), ("y", "z")]


def chain(rows, seed=0, noise=0.1):
    x, first, second = np.random.default_rng(seed).normal(size=(3, rows))
    return pd.DataFrame({"x": x, "y": x + noise * first, "z": x + noise * (first + second)})


def links(edges):
    return {frozenset(edge) for edge in edges}


def edges_found(create, frame, **options):
    (model := create(**options)).observe(frame)
    return set(model.info().edges)


@pytest.mark.parametrize("noise", [0.3, 0.03])
@pytest.mark.parametrize("scale", [np.positive, np.exp, lambda x: 1e140 * x, lambda x: 1e9 + x])
def test_no_review_links_the_ends_of_a_chain(create, noise, scale):
    (model := create()).observe(scale(chain(20_000, noise=noise)))
    assert {frozenset(links(v.edges)) for v in model.versions()} == {frozenset(links(CHAIN))}
    assert model.info().challenger is None


def test_a_copy_of_a_sum_has_only_the_sum_as_its_parent(create):
    a, b, first, second = np.random.default_rng(1).normal(size=(4, 17_000))
    frame = pd.DataFrame({"a": a, "b": b, "c": (c := a + b + 0.3 * first), "d": c + 0.2 * second})
    assert edges_found(create, frame) == {("a", "c"), ("b", "c"), ("c", "d")}


@pytest.mark.parametrize(
    "effect",
    [
        lambda x, noise: 0.13 * x + noise,
        lambda x, noise: x**2 + noise,
        lambda x, noise: np.sin(3 * x) + 0.5 * noise,
        lambda x, noise: np.exp(x / 2) * noise,
    ],
    ids=["faint", "square", "wave", "spread"],
)
def test_a_link_is_found_whatever_its_shape(create, effect):
    x, noise, other = np.random.default_rng(2).normal(size=(3, 2_000))
    frame = pd.DataFrame({"x": x, "y": effect(x, noise), "other": other})
    assert links(edges_found(create, frame)) == links([("x", "y")])


def test_a_trial_drops_a_link_that_only_the_bins_would_keep(create):
    given = {"edges": [*CHAIN, ("x", "z")], "graph_updates": "always"}
    assert links(edges_found(create, chain(20_000, noise=0.3), **given)) == links(CHAIN)


def test_a_trial_takes_a_link_too_faint_for_the_bins(create):
    x, noise = np.random.default_rng(3).normal(size=(2, 30_000))
    frame = pd.DataFrame({"x": x, "y": 0.05 * x + noise})
    assert links(edges_found(create, frame)) == links([("x", "y")])


def test_wild_values_and_rare_spikes_make_no_link(create):
    frame = chain(2_000).assign(spike=0.0, other=np.random.default_rng(4).normal(size=2_000))
    frame.loc[700, ["spike", "other"]] = 1e300, 1e12
    frame.loc[900, "other"] = np.inf
    assert links(edges_found(create, frame, columns={"spike": "number"})) == links(CHAIN)


def test_blanks_open_no_way_around_a_column(create):
    frame = chain(9_000, noise=0.3).assign(never=np.nan)
    frame = frame.mask(np.random.default_rng(5).random(frame.shape) < 0.2)
    assert links(edges_found(create, frame, columns={"never": "number"})) == links(CHAIN)


def test_rows_count_by_their_weights(create):
    frame, weights = chain(2_000), np.tile([1e6, 0.0, 1e6, 1e-3], 500)
    frame["w"] = np.random.default_rng(6).normal(size=2_000)
    frame.loc[weights < 1, "w"] = frame["z"]
    (model := create()).observe(frame, weights=weights)
    assert links(model.info().edges) == links(CHAIN)


def test_set_cells_direct_a_chain(create):
    frame, other = chain(1_000, noise=0.3), chain(1_000, 7, noise=0.3)
    other["x"] = np.random.default_rng(8).normal(size=1_000)
    (model := create()).observe(frame)
    model.observe(other, do="y")
    assert set(model.info().edges) == set(CHAIN)


def test_a_previous_value_is_that_of_the_same_key(create):
    random, last = np.random.default_rng(9), np.zeros(30)
    units, x = random.integers(30, size=5_000), np.empty(5_000)
    for row, unit in enumerate(units):
        x[row] = last[unit] = 0.95 * last[unit] + random.normal()
    frame = pd.DataFrame({"unit": units, "x": x, "y": x + 0.3 * random.normal(size=5_000)})
    assert edges_found(create, frame, key="unit") == {("x[t-1]", "x"), ("x", "y")}


def test_among_many_columns_each_finds_its_own(create):
    frames = [chain(2_000, seed, 0.3).add_suffix(str(seed)) for seed in range(40)]
    found = links(edges_found(create, pd.concat(frames, axis=1)))
    true = links((f"{a}{seed}", f"{b}{seed}") for a, b in CHAIN for seed in range(40))
    assert found >= true
    assert len(found - true) <= 2


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("cities", "name"), [(3, "a"), (3, "z"), (30, "a"), (30, "z")])
def test_arrows_lead_from_a_category_to_numbers(create, seed, cities, name):
    random = np.random.default_rng(seed)
    city, (first, second) = random.integers(cities, size=9_000), random.normal(size=(2, 9_000))
    delay = np.linspace(0, 4, cities)[city] + first
    frame = pd.DataFrame({name: np.char.add("c", city.astype(str)), "delay": delay})
    frame["fee"] = delay + 0.5 * second
    assert edges_found(create, frame) == {(name, "delay"), ("delay", "fee")}


@pytest.mark.parametrize("name", ["a", "z"])
def test_arrows_lead_from_a_category_of_many_values(create, name):
    random = np.random.default_rng(10)
    shop = random.integers(40, size=9_000)
    has_failed = random.random(9_000) < np.linspace(0.05, 0.9, 40)[shop]
    frame = pd.DataFrame({name: np.char.add("s", shop.astype(str)), "failed": has_failed})
    assert edges_found(create, frame) == {(name, "failed")}


def test_rows_still_direct_numbers_into_a_category(create):
    load, heat, noise = np.random.default_rng(11).normal(size=(3, 9_000))
    frame = pd.DataFrame({"load": load, "heat": heat, "failed": load + heat + 0.5 * noise > 1})
    assert edges_found(create, frame) == {("load", "failed"), ("heat", "failed")}


def test_batches_restarts_and_column_order_change_no_trial(create, db):
    frame = chain(12_000, noise=0.3)
    frame.loc[5_000:, "z"] += frame["x"] - frame["y"]
    frame = frame.mask(np.random.default_rng(12).random(frame.shape) < 0.03)
    (whole := create()).observe(frame)
    assert links(whole.info().edges) == links([("x", "y"), ("x", "z")])
    for start in range(0, len(frame), 2_400):
        with prequent.local(db) as client:
            model = client.model("m") if start else client.create_model("m")
            model.observe(frame[start : start + 2_400][["z", "x", "y"]])
            ending = everything(model), [(v.reason, v.edges) for v in model.versions()]
    assert ending == (everything(whole), [(v.reason, v.edges) for v in whole.versions()])


def test_gains_are_those_of_least_squares():
    random = np.random.default_rng(13)
    terms = random.normal(size=(9, 9)) @ random.normal(size=(9, 300))
    terms[4] = terms[0] - terms[2]
    terms -= terms.mean(axis=1, keepdims=True)
    firsts, widths = np.array([0, 2, 4, 7]), np.array([[1, 1, 1, 1], [2, 2, 3, 1]])
    costs, sets = 25.0 * widths, np.array([[0, 1, 2], [0, 1, 3], [0, 2, 3], [3, 2, 1]])

    def gain(model, parents):
        given = np.concatenate([terms[firsts[p] :][: widths[model, p]] for p in parents]).T
        errors = terms[8] - given @ np.linalg.lstsq(given, terms[8])[0]
        return 150 * np.log(terms[8].var() / errors.var()) - costs[model, parents].sum()

    found = best_gains(terms @ terms.T / 300, firsts, widths, costs, sets, 300.0, 0.0)
    assert found == pytest.approx([max(gain(0, each), gain(1, each)) for each in sets])


@pytest.mark.parametrize("asleep", [0.5, np.nan])
def test_a_number_that_wakes_just_after_a_new_version_gets_bins_at_once(create, asleep):
    frame = chain(18_000).assign(late=np.random.default_rng(14).normal(size=18_000))
    frame.loc[:17_200, "late"] = asleep
    (model := create(graph_updates="always")).observe(frame[:17_000])
    model.set_edges(CHAIN)
    model.observe(frame[17_000:])
    assert "'late'" in model.versions()[-1].reason
    assert len(model.info().variables["late"]) >= 6


def test_a_family_scores_the_same_in_any_order_of_its_parents():
    """Or a search could go round in a circle for ever."""
    random = np.random.default_rng(15)
    x, y = random.normal(size=(2, 200))
    values = {"a": x, "b": x + 9e-5 * y, "c": x + 2e-4 * y + 1e-5 * x**2, "y": y}
    numbers = {name: scaled(each) for name, each in values.items()}
    data = Dataset(list(values), [2] * 4, [each > 0 for each in values.values()])
    score = NumericScore(data, numbers, [frozenset()] * 4, np.ones(4, bool))
    assert np.ptp(score.families(data, 3, np.array([*permutations(range(3))]))) < 1e-9


def test_a_few_rows_are_not_fitted_exactly(create):
    frame = pd.DataFrame(np.random.default_rng(16).normal(size=(8, 12))).add_prefix("c")
    (model := create()).observe(frame)
    model.finish_warmup()
    assert len(model.info().edges) <= 2
