import math

import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from prequent.errors import InvalidInput, LimitExceeded
from prequent.inference import pruning
from prequent.inference.estimates import Fallback
from prequent.inference.evidence import Given, ImpossibleEvidence, given_row
from prequent.inference.intervals import credible_intervals
from prequent.inference.queries import log_evidence, most_probable, query
from tests.inference import cases


@settings(max_examples=400)
@given(cases.SEEDS)
def test_every_query_equals_enumeration(seed):
    network = cases.random_network(random := np.random.default_rng(seed))
    known = cases.random_given(network.graph, random)
    joint = cases.enumerated(network, known.evidence, known.soft, known.do)
    nodes = random.permutation(joint.ndim)[: random.integers(1, 5)].tolist()
    if not joint.any():
        for ask in (log_evidence, most_probable, lambda *_: query(network, nodes, known)):
            with pytest.raises(ImpossibleEvidence, match="impossible"):
                ask(network, known)
        return
    for node, answer in zip(nodes, query(network, nodes, known).probabilities, strict=True):
        assert_allclose(answer, cases.posterior(joint, [node]))
    together = query(network, nodes, known, joint=True)
    assert_allclose(together.probabilities[0], cases.posterior(joint, nodes))
    assert together.standard_errors is None
    assert math.exp(log_evidence(network, known).log_probability) == pytest.approx(joint.sum())
    best = most_probable(network, known)
    assert joint[tuple(best.codes)] == pytest.approx(joint.max())
    assert math.exp(best.log_probability) == pytest.approx(joint.max() / joint.sum())


def test_an_unobserved_parent_is_summed_out():
    network = cases.network_of([(), (0,)], [[0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]]])
    assert math.exp(log_evidence(network, Given({1: 0})).log_probability) == pytest.approx(0.5)


def test_the_best_explanation_is_not_each_nodes_own_mode():
    network = cases.network_of([(), (0,)], [[0.4, 0.6], [[0, 1], [0.5, 0.5]]])
    assert most_probable(network).codes.tolist() == [0, 1]


def test_tied_explanations_are_not_mixed():
    network = cases.network_of([(), (0,), (1,)], [[0.5, 0.5], *[[[0, 1], [1, 0]]] * 2])
    assert most_probable(network).codes.tolist() in ([0, 1, 0], [1, 0, 1])


@pytest.mark.parametrize("name", ["alarm", "hepar2", "pigs"])
def test_no_sampled_row_beats_the_best_explanation(data, name):
    network = cases.shared_network(data, name)
    best = most_probable(network)
    rows = [best.codes, *cases.possible_rows(network, np.random.default_rng(0), 20, 0).T]
    own, *others = (log_evidence(network, given_row(row)).log_probability for row in rows)
    assert best.log_probability == pytest.approx(own) and own >= max(others)


def test_a_chain_of_22_five_state_nodes(monkeypatch):
    monkeypatch.setattr(pruning, "MOST_CELLS", 1000)
    graph = cases.graph_of([5] * 22, [(), *zip(range(21))])
    chain = cases.with_random_tables(graph, np.random.default_rng(0))
    before, after = (np.linalg.multi_dot(chain.tables[a:b]) for a, b in ((1, 11), (11, 22)))
    expected = before[2] * after[:, 3]
    answer = query(chain, [10], Given({0: 2, 21: 3}))
    assert_allclose(answer.probabilities[0], expected / expected.sum())


def test_a_dense_graph_is_refused_with_its_size_and_the_way_out():
    network = cases.dense_network()
    late = Given(dict.fromkeys(range(280, 300), 0))
    for ask in (log_evidence, most_probable, lambda *_: query(network, range(300), late)):
        with pytest.raises(LimitExceeded, match=r"at least [\d,]+ cells.*20,000,000.*observe more"):
            ask(network, late)
    with pytest.raises(LimitExceeded, match="fewer nodes"):
        query(network, range(25), joint=True)


def test_pruning_answers_local_questions_on_a_dense_graph():
    network = cases.dense_network()
    assert_allclose(query(network, [0]).probabilities[0], network.tables[0][0])
    parents = Given(dict.fromkeys(network.graph.parents[299], 0))
    assert_allclose(query(network, [299], parents).probabilities[0], network.tables[299][0])


def test_sampling_stands_in_with_an_honest_error(data, monkeypatch):
    network, known = cases.shared_network(data, "alarm"), Given({0: 0, 36: 0}, {20: [1, 2, 3]})
    nodes, misses = [3, 15, 35], []
    exact = np.concatenate(query(network, nodes, known).probabilities)
    exact = np.append(exact, log_evidence(network, known).log_probability)
    monkeypatch.setattr(pruning, "MOST_CELLS", 10)
    for seed in range(40):
        guess = query(network, nodes, known, fallback=Fallback(10_000, seed))
        total = log_evidence(network, known, fallback=Fallback(10_000, seed))
        errors = np.append(np.concatenate(guess.standard_errors), total.standard_error)
        values = np.append(np.concatenate(guess.probabilities), total.log_probability)
        misses.append((values - exact) / errors)
    assert 0.75 < np.sqrt(np.mean(np.square(misses))) < 1.3


def test_an_estimate_from_too_few_rows_is_refused():
    known = Given(dict.fromkeys(range(150, 300), 0))
    with pytest.raises(LimitExceeded, match="too unlikely"):
        query(cases.dense_network(), [100], known, fallback=Fallback(1000))


@pytest.mark.parametrize(
    "known",
    [
        Given({0: 2}),
        Given({0: -1}),
        Given({1: 0}),
        Given(do={0: 2}),
        *(Given(soft={0: bad}) for bad in ([1], [0, 0], [-1, 2], [1, math.nan], [1, math.inf])),
    ],
)
def test_bad_evidence_is_refused(known):
    with pytest.raises(InvalidInput):
        query(cases.network_of([()], [[0.5, 0.5]]), [0], known)


def test_an_interval_on_one_table_row_is_the_beta_interval():
    alphas = [np.array([[5.0, 5.0]]), np.array([[3.0, 9.0, 0.0], [1.0, 1.0, 1.0]])]
    network = cases.network_of([(), (0,)], [a / a.sum(1, keepdims=True) for a in alphas])
    found = credible_intervals(network, alphas, [1], Given(do={0: 0}), level=0.9, draws=10_000)
    assert_allclose([found.lower[0][0], found.upper[0][0]], stats.beta.interval(0.9, 3, 9), 0.05)
    assert found.upper[0][2] == 0
    assert_allclose(found.probabilities[0], [0.25, 0.75, 0])


@given(cases.SEEDS)
def test_intervals_are_seeded_finite_and_narrow_with_experience(seed):
    network = cases.random_network(random := np.random.default_rng(seed))
    known = cases.random_given(network.graph, random)
    if not cases.enumerated(network, known.evidence, known.soft, known.do).any():
        return
    nodes = range(min(len(network.tables), 2))
    for experience in (0, 1e-310, 1e-3, 1e12):
        alphas = [experience * table for table in network.tables]
        found, again = (
            credible_intervals(network, alphas, nodes, known, joint=True, draws=20, seed=seed)
            for _ in range(2)
        )
        assert_array_equal(found.lower, again.lower)
        assert ((found.lower[0] >= 0) & (found.lower[0] <= found.upper[0])).all()
        assert not found.upper[0][found.probabilities[0] == 0].any()
        assert found.upper[0].sum() > 0.9
        if experience in (0, 1e12):
            assert_allclose([found.lower, found.upper], [found.probabilities] * 2, atol=1e-4)
