"""Each imputer against enumeration, a closed form or scikit-learn."""

import numpy as np
import pytest
from hypothesis import given, settings
from scipy import stats

from prequent.errors import InvalidInput, LimitExceeded
from prequent.inference.sampling import sample
from prequent_builtin.imputers.network import collapsed
from tests.inference import cases
from tests.service.impute.support import fill, task_of

CHAIN = cases.network_of([(), (0,)], [[0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]]])


def random_case(random):
    """A network, a row, its set cells, some rules, and the joint that they leave."""
    network = cases.random_network(random)
    sizes, row = network.graph.sizes, cases.random_rows(network.graph, random, 1)[:, 0]
    row[random.integers(len(row))] = -1
    is_set = (row >= 0) & (random.random(len(row)) < 0.3)
    joint = cases.enumerated(
        network, cases.observed(row), do=cases.observed(np.where(is_set, row, -1))
    )
    rules, states = [], np.indices(sizes)
    for _ in range(random.integers(3)):
        nodes = random.permutation(len(row))[: random.integers(1, 4)].tolist()
        rules.append(rule := {node: random.random(sizes[node]) < 0.5 for node in nodes})
        if (row[nodes] < 0).any():
            joint *= ~np.all([own[states[node]] for node, own in rule.items()], axis=0)
    return network, row, is_set, rules, joint


@given(cases.SEEDS)
def test_the_default_is_the_best_joint_completion_with_each_cells_own_probability(seed):
    network, row, is_set, rules, joint = random_case(np.random.default_rng(seed))
    task = task_of(network, row, rules=rules, is_set=is_set[:, None])
    codes, chances, refused = fill("most_probable", task)
    assert bool(refused) == (not joint.any())
    if not refused:
        assert joint[tuple(codes[:, 0])] == pytest.approx(joint.max())
        for node in np.flatnonzero(row < 0):
            assert chances[node, 0] == pytest.approx(cases.posterior(joint, [node])[codes[node, 0]])


@given(cases.SEEDS)
@settings(max_examples=25)
def test_draws_follow_the_joint_posterior(seed):
    network, row, is_set, rules, joint = random_case(np.random.default_rng(seed))
    rows, set_cells = (np.tile(own[:, None], 3_000) for own in (row, is_set))
    codes, _, refused = fill("posterior_draw", task_of(network, rows, (), rules, set_cells))
    assert len(refused) == (0 if joint.any() else 3_000)
    if not refused:
        seen = np.bincount(np.ravel_multi_index(codes, joint.shape), minlength=joint.size)
        law = stats.binom(3_000, joint.ravel() / joint.sum())
        assert np.minimum(law.cdf(seen), law.sf(seen - 1)).min() > 1e-7


def test_rows_past_the_shared_tree_get_a_plan_of_their_own(monkeypatch):
    task = task_of(CHAIN, [[-1] * 60, [1] * 60])
    monkeypatch.setattr("prequent.inference.rows.MOST_CELLS", 1)
    assert (fill("most_probable", task)[0][0] == 1).all()
    assert fill("posterior_draw", task)[0][0].mean() == pytest.approx(8 / 9, abs=0.1)


def test_a_dense_graph_is_refused_with_a_way_out_that_works():
    network = cases.dense_network()
    task = task_of(network, cases.random_rows(network.graph, np.random.default_rng(0), 50, 0.9))
    with pytest.raises(LimitExceeded, match="markov_blanket"):
        fill("most_probable", task)
    assert fill("markov_blanket", task)[0].min() == 0


@given(cases.SEEDS)
@settings(max_examples=40)
def test_no_single_change_improves_on_the_markov_blankets_row(seed):
    network = cases.random_network(random := np.random.default_rng(seed))
    rows, joint = cases.possible_rows(network, random, 10, 0.5), cases.enumerated(network)
    codes, chances, refused = fill("markov_blanket", task_of(network, rows), sweeps=100)
    assert len(refused) < 10
    for node, row in np.argwhere(~np.isnan(chances)):
        line = joint[(*codes[:node, row], slice(None), *codes[node + 1 :, row])]
        assert line[codes[node, row]] == pytest.approx(line.max())
        assert chances[node, row] == pytest.approx(line.max() / line.sum())


def test_data_augmentation_draws_from_the_exact_posterior_of_the_tables():
    # With 3 heads, 1 tail and a flat prior, blanks or not, the chance of heads is Beta(4, 2).
    task = task_of(cases.network_of([()], [[0.5, 0.5]]), [-1], [0, 0, 0, 1, -1, -1, -1, -1])
    found = [fill("data_augmentation", task, copy, steps=10) for copy in range(300)]
    heads = [1 - chance[0, 0] if code[0, 0] else chance[0, 0] for code, chance, _ in found]
    assert stats.kstest(heads, stats.beta(4, 2).cdf).pvalue > 0.001


def test_copies_draw_their_tables_from_the_posterior():
    task = task_of(cases.network_of([()], [[0.7, 0.3]]), [-1], experience=10.0)
    found = [fill("posterior_draw", task, copy) for copy in range(300)]
    heads = [1 - chance[0, 0] if code[0, 0] else chance[0, 0] for code, chance, _ in found]
    assert stats.kstest(heads, stats.beta(7, 3).cdf).pvalue > 0.001


def test_bound_and_collapse_averages_the_extreme_tables():
    counts = np.random.default_rng(0).integers(0, 9, (3, 4)).astype(float)
    for parent, found in enumerate(collapsed(counts, np.ones((2, 3)))):
        masses, extremes = counts[parent, :3] + 1, []
        for state in range(3):
            doubtful = counts[parent, 3] + counts[2, state] + counts[2, 3]
            extremes.append((extreme := masses + doubtful * np.eye(3)[state]) / extreme.sum())
        assert found == pytest.approx(masses / masses.sum() @ extremes)
    # Where only the child is ever blank, that is the estimate from the complete rows.
    task = task_of(CHAIN, [0, -1], [[0] * 6, [1, 1, 1, 0, -1, -1]])
    assert fill("bound_and_collapse", task)[1][1, 0] == pytest.approx(4 / 6)


def test_weights_undo_the_bias_of_complete_cases():
    reference = sample(CHAIN, 20_000, seed=0).codes
    reference[1, (reference[0] == 0) & (np.random.default_rng(1).random(20_000) < 0.8)] = -1
    task, complete = task_of(CHAIN, [-1, 0], reference), reference[:, reference[1] == 0]
    plain = fill("complete_cases", task)
    assert (plain[0][0, 0], plain[1][0, 0]) == (1, pytest.approx(complete[0].mean(), abs=0.002))
    weighted = fill("complete_cases", task, weighted=True)
    assert (weighted[0][0, 0], weighted[1][0, 0]) == (0, pytest.approx(9 / 11, abs=0.02))
    with pytest.raises(InvalidInput, match="last 2 rows is complete"):
        fill("complete_cases", task_of(CHAIN, [-1, 0], [[-1, 0], [1, -1]]))
    with pytest.raises(InvalidInput, match="never blank"):
        fill("complete_cases", task_of(CHAIN, [-1, 0], [[-1, 0, 1], [1, -1, 1]]), weighted=True)


def test_a_blank_is_evidence_under_blank_state():
    # The child is blank exactly when the parent is in its rarer state.
    task = task_of(CHAIN, [-1, -1], [[0] * 70 + [1] * 30, [0] * 70 + [-1] * 30])
    codes, chances, _ = fill("blank_state", task)
    assert codes[0, 0] == 1 and chances[0, 0] > 0.95
    # A blank that was never seen says next to nothing.
    codes, chances, _ = fill("blank_state", task_of(CHAIN, [-1, -1], [[0] * 90 + [1] * 10] * 2))
    assert codes[0, 0] == 0 and 0.8 < chances[0, 0] < 0.9


def test_mode_and_random_draws_follow_the_column():
    task = task_of(CHAIN, [[-1] * 4_000, [0] * 4_000], [[1, 1, 1, 0, -1], [0] * 5])
    codes, chances, _ = fill("mode_or_mean", task)
    assert {*codes[0]} == {1} and {*chances[0]} == {0.75}
    assert fill("random_draw", task)[0][0].mean() == pytest.approx(0.75, abs=0.025)


def test_nearest_neighbours_agree_with_scikit_learn_where_no_tie_matters():
    from sklearn.impute import KNNImputer

    random = np.random.default_rng(0)
    network = cases.with_random_tables(cases.graph_of([2] * 30, [()] * 30), random)
    reference, asked = (cases.random_rows(network.graph, random, n, 0.3) for n in (80, 60))
    codes, chances, _ = fill("nearest_neighbours", task_of(network, asked, reference))
    donors, rows = (np.where(own < 0, np.nan, own).T for own in (reference, asked))
    ones = np.where(codes == 1, chances, 1 - chances)[asked < 0]
    # The peer breaks ties by position, so only those cells count on which all orders agree.
    peers = [KNNImputer().fit(random.permutation(donors)).transform(rows).T for _ in range(12)]
    is_settled = np.ptp(peers, axis=0)[asked < 0] == 0
    is_settled &= np.isclose(ones * 5, np.rint(ones * 5)) & np.isin(ones, (0, 1), invert=True)
    assert is_settled.mean() > 0.5
    assert ones[is_settled] == pytest.approx(peers[0][asked < 0][is_settled])


def test_a_hot_deck_takes_a_rows_cells_from_one_of_its_nearest_donors():
    network = cases.with_random_tables(cases.graph_of([9] * 3, [()] * 3), np.random.default_rng(0))
    reference = [[0] * 7 + [1] * 2, range(9), [*range(6), -1, 7, 8]]
    codes, chances, _ = fill(
        "hot_deck", task_of(network, [[0] * 600, *[[-1] * 600] * 2], reference)
    )
    assert (codes[1] == codes[2]).all() and chances[1:] == pytest.approx(1 / 6)
    assert stats.chisquare(np.bincount(codes[1])).pvalue > 0.001


@pytest.mark.parametrize("method", ["stochastic_regression", "chained_equations"])
def test_regressions_keep_the_dependence_between_two_blanks(method):
    reference = cases.possible_rows(CHAIN, np.random.default_rng(0), 20_000, 0.2)
    codes, _, _ = fill(method, task_of(CHAIN, np.full((2, 4_000), -1), reference))
    joint = np.bincount(codes[0] * 2 + codes[1]) / 4_000
    assert joint == pytest.approx(cases.enumerated(CHAIN).ravel(), abs=0.04)
