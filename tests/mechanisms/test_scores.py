import json
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import gammaln

from tests.model.oracle import OPTIONS, Oracle, random_rows, structures, values
from tests.model.support import COIN

LAWN = {"variables": {"rain": ["no", "yes"], "wet": ["no", "yes"]}, "edges": [("rain", "wet")]}


def close(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("name", ["chds", "coronary", "asia"])
def test_monitors_match_the_reference_values(create, data, name):
    graph = json.loads((data / "reference/graphs.json").read_text())[name]
    expected = json.loads((data / "reference/monitors.json").read_text())[name]
    model = create(
        variables=graph["states"],
        edges=graph["edges"],
        prior=expected["prior"],
        ess=expected["ess"],
        forgetting="never",
        node_monitors="all",
    )
    scores = model.observe(pd.read_csv(data / f"reference/{name}.csv.gz", dtype=str)).log_score
    monitors = model.monitors()
    assert monitors.total.score == pytest.approx(expected["total"], abs=1e-9)
    assert math.fsum(scores) == pytest.approx(expected["total"], abs=1e-9)
    for kind in ("mechanism", "marginal", "conditional"):
        for node, reference in expected[kind].items():
            found = getattr(monitors, kind)[node]
            assert {"score": found.score, "z": found.z} == pytest.approx(reference, abs=1e-9)


@settings(max_examples=120)
@given(structures(), OPTIONS, st.sampled_from([0, 0.2, 0.6]), st.booleans(), st.integers(0, 2**32))
def test_everything_matches_brute_force(create, structure, options, blank, intervenes, seed):
    (variables, edges), random = structure, np.random.default_rng(seed)
    rows = random_rows(variables, 24, random, blank)
    weights = random.choice([1, 1, 0, 0.3, 7], len(rows))
    do = [[n for n in row if intervenes and row[n] and random.random() < 0.2] for row in rows]
    model = create(variables=variables, edges=edges, node_monitors="all", **options)
    oracle = Oracle(variables, edges, **options)

    expected = list(map(oracle.observe, rows[:-1], weights, do))
    assert model.observe(rows[:-1], weights[:-1], do=do[:-1]).log_score == close(expected)

    monitors = model.monitors()
    assert monitors.total.score == close(sum(expected))
    for name in variables:
        for kind in ("mechanism", "marginal", "conditional"):
            assert values(getattr(monitors, kind)[name]) == close(
                getattr(oracle, kind)[name].values()
            )
        table = model.table(name)
        assert table.probabilities.ravel() == close(oracle.table(name).ravel())
        assert table.counts.ravel() == close(oracle.counts[name].ravel())
        for states, monitor in model.configurations(name).items():
            codes = tuple(variables[p].index(s) for p, s in zip(table.parents, states, strict=True))
            assert values(monitor) == close(oracle.configuration[name, codes].values())
    _, score, expectation, variance = np.sum(
        [(0, 0, 0, 0), *map(values, oracle.mechanism.values())], 0
    )
    if variance > 1e-6:
        assert monitors.total.z == pytest.approx((score - expectation) / variance**0.5, abs=1e-6)
    last = oracle.observe(rows[-1], 1, do[-1])
    assert model.score(rows[-1:], do=do[-1:]).log_score == close([last])


@pytest.mark.parametrize("forgetting", ["auto", 1.0, 3.0, 700.0])
def test_forgetting_stays_exact_across_the_periodic_rescaling(create, forgetting):
    rows = random_rows(LAWN["variables"], 4500, np.random.default_rng(1), blank=0.05)
    oracle = Oracle(**LAWN, forgetting=forgetting)
    scores = create(**LAWN, forgetting=forgetting).observe(rows).log_score
    assert scores == close([oracle.observe(row) for row in rows])


def test_the_total_is_the_marginal_likelihood_with_many_wide_nodes(create):
    random = np.random.default_rng(2)
    sizes = [2, 3, 700, 2, 5, 40, 2, 9, 3, 2, 130, 4, 1, 2, 6, 2, 3, 17, 2]
    frame = pd.DataFrame({f"n{i}": random.zipf(1.6, 30_000) % size for i, size in enumerate(sizes)})
    variables = {name: range(size) for name, size in zip(frame, sizes, strict=True)}
    edges = list(zip(frame.columns, frame.columns[1:], strict=False))
    expected = 0.0
    for node, size in enumerate(sizes):
        counts = np.zeros((sizes[node - 1] if node else 1, size))
        np.add.at(counts, (frame.iloc[:, node - 1] if node else 0, frame.iloc[:, node]), 1)
        expected += (gammaln(counts.sum(1) + size) - gammaln(size)).sum() - gammaln(
            counts + 1
        ).sum()
    for rows in (frame, frame.sample(frac=1, random_state=3)):
        model = create(variables=variables, edges=edges, prior="k2", forgetting="never")
        model.observe(rows)
        assert model.monitors().total.score == pytest.approx(expected, rel=1e-11)


def test_credible_intervals_are_beta_quantiles(create):
    model = create(variables={"die": ["a", "b", "c"]}, prior="k2", forgetting="never")
    model.observe({"die": ["a"] * 7 + ["b"] * 2})
    table = model.table("die", level=0.9)
    assert table.counts.tolist() == [[7, 2, 0]]
    assert table.experience.tolist() == [12]
    assert table.probabilities[0] == close([8 / 12, 3 / 12, 1 / 12])
    assert table.lower[0] == close(stats.beta.ppf(0.05, [8, 3, 1], [4, 9, 11]))
    assert table.upper[0] == close(stats.beta.ppf(0.95, [8, 3, 1], [4, 9, 11]))


def test_rows_of_a_rare_parent_state_weigh_against_its_own_rows(create):
    model = create(**LAWN, forgetting="never")
    model.observe([{"rain": "no", "wet": "no"}] * 990 + [{"rain": "yes", "wet": "no"}] * 10)
    model.observe([{"rain": "yes", "wet": "yes"}] * 10)
    assert model.table("wet").probabilities[1] == close([0.5, 0.5])


def lawn_file(folder, dry_row="0.5, 0.5", rain="0.5, 0.5"):
    path = folder / "lawn.bif"
    path.write_text(
        "variable rain { type discrete [2] { no, yes }; }\n"
        "variable wet { type discrete [2] { no, yes }; }\n"
        f"probability (rain) {{ table {rain}; }}\n"
        f"probability (wet | rain) {{ (no) {dry_row}; (yes) 0.9, 0.1; }}\n"
    )
    return path


@pytest.mark.parametrize("forgetting", ["auto", "never", 5.0])
def test_an_unvisited_configuration_keeps_its_prior(create, tmp_path, forgetting):
    model = create(network=lawn_file(tmp_path), forgetting=forgetting)
    model.observe([{"rain": "no", "wet": "yes"}] * 3000)
    assert model.table("wet").probabilities[1] == close([0.9, 0.1])


def test_hugins_worked_example(create, tmp_path):
    model = create(network=lawn_file(tmp_path), ess=10, forgetting="never")
    model.observe([{"rain": "no", "wet": "no"}] * 5)
    assert model.table("wet").probabilities[0] == close([2 / 3, 1 / 3])


@pytest.mark.parametrize("forgetting", ["auto", "never"])
@pytest.mark.parametrize("rain", ["no", None])
def test_a_row_that_hits_a_zero_is_scored_flagged_and_learned(create, tmp_path, forgetting, rain):
    model = create(network=lawn_file(tmp_path, "1, 0", rain="1, 0"), forgetting=forgetting)
    model.observe([{"rain": "no", "wet": "no"}] * 40)
    assert model.table("wet").probabilities[0].tolist() == close([1, 0])
    row = {"rain": rain, "wet": "yes"}
    scored, observed = model.score([row]), model.observe([row, row])
    # With the rain blank, either of two zeros may be the one that was hit.
    assert observed.log_score[0] == close(-math.log(1e-12 if rain else 1.1e-12))
    assert (scored.log_score[0], scored.impossible[0]) == (close(observed.log_score[0]), True)
    assert observed.impossible.tolist() == [True, False]
    assert observed.log_score[1] < 6
    assert np.isfinite(
        [(*values(m), m.z, m.evidence) for m in model.monitors().mechanism.values()]
    ).all()


@pytest.mark.parametrize("forgetting", ["auto", "never", 1.0])
@pytest.mark.parametrize("ess", [1e-9, 1e12])
def test_extreme_weights_and_priors_leave_every_monitor_finite(create, ess, forgetting):
    random = np.random.default_rng(4)
    rows = [{"rain": "no", "wet": "no"}] * 2500 + random_rows(LAWN["variables"], 2500, random, 0.2)
    model = create(**LAWN, ess=ess, prior="bdeu", forgetting=forgetting, node_monitors="all")
    result = model.observe(rows, random.choice([0, 1e-300, 1, 1e12], len(rows)))
    found = model.monitors()
    monitors = [
        found.total,
        *found.mechanism.values(),
        *found.marginal.values(),
        *found.conditional.values(),
    ]
    assert np.isfinite(result.log_score).all()
    assert np.isfinite([(*values(m), m.z, m.evidence) for m in monitors]).all()
    assert model.table("wet").probabilities.sum(1) == close([1, 1])


def test_auto_costs_little_on_a_steady_stream_and_follows_a_change(create):
    random = np.random.default_rng(5)
    rows = {
        "coin": np.where(
            random.random(60_000) < np.repeat([0.2, 0.9], [50_000, 10_000]), "heads", "tails"
        )
    }
    auto, bayes = (
        create(variables=COIN, forgetting=f).observe(rows).log_score for f in ("auto", "never")
    )
    assert auto[:50_000].sum() < bayes[:50_000].sum() * 1.001
    told = -np.log(np.where(rows["coin"][50_000:] == "heads", 0.9, 0.1)).mean()
    assert auto[50_000:].mean() < told * 1.05 < bayes[50_000:].mean() / 3


def test_history_is_the_running_total_and_thins_with_age(create):
    model = create(**LAWN)
    frame = pd.DataFrame(random_rows(LAWN["variables"], 3000, np.random.default_rng(6), 0.1))
    running = model.observe(pd.concat([frame] * 100)).log_score.cumsum()
    history = model.history()
    marks = np.array(list(history))
    assert [monitor.score for monitor in history.values()] == close(running[marks - 1])
    assert 100 < len(marks) < 200
    assert np.diff(marks)[-2] == 128
    assert model.history("wet")[300_000] == model.monitors().mechanism["wet"]


def test_node_monitors_sample_by_default_and_can_be_off(create):
    rows = pd.concat(
        [pd.DataFrame(random_rows(LAWN["variables"], 1000, np.random.default_rng(7)))] * 200
    )
    sampled, off = create(**LAWN), create(**LAWN, node_monitors="off")
    sampled.observe(rows[:5000])
    early = sampled.monitors()
    assert values(early.marginal["rain"]) == close(values(early.mechanism["rain"]))
    sampled.observe(rows[5000:])
    assert 5000 < sampled.monitors().conditional["wet"].rows < 100_000
    off.observe(rows)
    assert (off.monitors().marginal, off.monitors().conditional) == ({}, {})
    assert off.monitors().total == sampled.monitors().total


@pytest.mark.parametrize(("forgetting", "blank"), [("auto", 0.1), ("never", 0)])
def test_nodes_of_many_states_match_brute_force(create, forgetting, blank):
    sizes = {"a": 3, "c": 25, "d": 33}
    variables = {name: [f"s{state}" for state in range(size)] for name, size in sizes.items()}
    edges = [("a", "c"), ("c", "d")]
    rows = random_rows(variables, 30, np.random.default_rng(2), blank)
    oracle = Oracle(variables, edges, forgetting=forgetting)
    model = create(variables=variables, edges=edges, forgetting=forgetting)
    assert model.observe(rows).log_score == close([oracle.observe(row, 1, []) for row in rows])
    for name, monitor in model.monitors().mechanism.items():
        assert values(monitor) == close(oracle.mechanism[name].values())
