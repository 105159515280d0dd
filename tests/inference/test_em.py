import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose, assert_array_equal

from prequent.errors import InvalidInput
from prequent.inference import rows
from prequent.inference.em import Stop, fit
from prequent.inference.junction import flatten
from prequent.network.priors import Network
from tests.inference import cases


def plain_pass(network, prior, codes, weights, intervened):
    graph, counts = network.graph, [np.zeros_like(table) for table in network.tables]
    objective = sum((a * np.log(t)).sum() for a, t in zip(prior, network.tables, strict=True))
    for row, weight, is_set in zip(codes.T, weights, intervened.T, strict=True):
        cells = cases.observed(row)
        joint = cases.enumerated(network, cells, do={n: cells[n] for n in np.flatnonzero(is_set)})
        objective += weight * np.log(joint.sum())
        learned = {node for node in cells if not is_set[node]}
        for _ in row:
            learned |= {up for node in learned for up in graph.parents[node] if row[up] < 0}
        for node in learned:
            family = cases.posterior(joint, (*graph.parents[node], node))
            counts[node] += weight * family.reshape(counts[node].shape)
    sums = [a + n for a, n in zip(prior, counts, strict=True)]
    return Network(graph, tuple(s / s.sum(1, keepdims=True) for s in sums)), counts, objective


def uniform(graph):
    shapes = [(graph.configurations(node), size) for node, size in enumerate(graph.sizes)]
    return Network(graph, tuple(np.full(shape, 1 / shape[1]) for shape in shapes))


@pytest.mark.parametrize("has_tree", [True, False])
@settings(max_examples=60)
@given(seed=cases.SEEDS)
def test_passes_equal_a_plain_reference(has_tree, seed):
    network = cases.random_network(random := np.random.default_rng(seed), zeros=0)
    codes = cases.random_rows(network.graph, random, 10, random.choice([0.1, 0.5]))
    weights = random.choice([0, 0.5, 1, 3], 10)
    intervened = (random.random(codes.shape) < 0.2) & (codes >= 0)
    prior = [random.random(table.shape) + 0.01 for table in network.tables]
    with pytest.MonkeyPatch.context() as patch:
        if not has_tree:
            patch.setattr(rows, "plan_tree", lambda *_: None)
        found = fit(network, prior, codes, weights=weights, intervened=intervened, most_passes=3)
    for objective in found.objectives:
        network, counts, expected = plain_pass(network, prior, codes, weights, intervened)
        assert objective == pytest.approx(expected)
    assert_allclose(flatten(found.counts), flatten(counts))
    assert_allclose(flatten(found.tables), flatten(network.tables))


@given(cases.SEEDS)
def test_the_objective_never_falls(seed):
    network = cases.random_network(random := np.random.default_rng(seed))
    codes = cases.random_rows(network.graph, random, 50, 0.4)
    codes[0] = -1
    prior = [random.choice([0, 0.1, 2]) * np.ones_like(table) for table in network.tables]
    intervened = (random.random(codes.shape) < 0.1) & (codes >= 0)
    found = fit(network, prior, codes, intervened=intervened, tolerance=0, most_passes=25)
    assert np.isfinite(found.objectives).all() and (np.diff(found.objectives) > -1e-8).all()


def test_a_hidden_cause_is_found_from_uniform_tables():
    truth = cases.network_of([()] + [(0,)] * 4, [[0.3, 0.7]] + [[[0.9, 0.1], [0.2, 0.8]]] * 4)
    codes = cases.possible_rows(truth, np.random.default_rng(0), 5000, 0)
    codes[0] = -1
    start = uniform(truth.graph)
    for seed in range(10):
        found = fit(start, start.tables, codes, seed=seed)
        assert found.stopped is Stop.CONVERGED
        assert_allclose(np.sort(found.tables[0][0]), [0.3, 0.7], atol=0.03)
    resumed = fit(Network(truth.graph, found.tables), start.tables, codes)
    assert resumed.objectives[0] >= found.objectives[-1]


def test_it_says_why_it_stopped(data):
    network = cases.shared_network(data, "alarm")
    codes = cases.possible_rows(network, np.random.default_rng(0), 5000, 0.1)
    start = uniform(network.graph)
    capped = fit(start, start.tables, codes, most_passes=2)
    assert capped.stopped is Stop.PASS_LIMIT
    cancelled = fit(start, start.tables, codes, keep_going=lambda p: len(p.objectives) < 2)
    assert cancelled.stopped is Stop.CANCELLED and cancelled.objectives == capped.objectives
    assert_array_equal(flatten(cancelled.counts), flatten(capped.counts))
    at_once = fit(start, start.tables, codes, keep_going=lambda _: False)
    assert not at_once.objectives and not flatten(at_once.counts).any()


def test_zeros_are_kept_and_their_rows_counted():
    network = cases.network_of([(), (0,)], [[0.5, 0.5], np.eye(2)])
    found = fit(network, network.tables, np.array([[0, 0, -1], [0, 1, 1]], np.int16))
    assert found.impossible_rows == 1
    assert_array_equal(found.counts[1], np.eye(2))


@pytest.mark.parametrize(
    "options",
    [
        {"weights": np.array([1.0])},
        {"weights": np.array([1.0, -1.0])},
        {"weights": np.array([1.0, np.nan])},
        {"intervened": np.array([[True, True]])},
        {"most_passes": 0},
    ],
)
def test_bad_requests_are_refused(options):
    network = cases.network_of([()], [[0.5, 0.5]])
    with pytest.raises(InvalidInput):
        fit(network, network.tables, np.array([[0, -1]], np.int16), **options)
