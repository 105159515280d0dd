import math

import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose

from prequent.inference.junction import flatten, marginals, plan_tree
from prequent.inference.passes import REGION, SUM, solve
from tests.inference import cases


def run(network, row):
    tree, chances = plan_tree(network.graph, 10**7), flatten(network.tables)
    row, work = np.array(row, np.int16), np.full(tree.work_size + 1, np.nan)
    nodes = np.full(sum(network.graph.sizes), np.nan)
    total = solve(tree.plan, chances, row, work, SUM, np.True_)
    families = work[tree.plan[REGION] :][: len(chances)].copy()
    assert solve(tree.plan, chances, row, work, SUM, np.False_) == total
    assert marginals(tree.plan, chances, row, work, nodes) == pytest.approx(total)
    assert np.isnan(work[-1]), "a kernel wrote past its scratch"
    return total, families, nodes


@settings(max_examples=300)
@given(cases.SEEDS)
def test_propagation_equals_enumeration(seed):
    network = cases.random_network(random := np.random.default_rng(seed))
    graph = network.graph
    for blank in (1, 0.7, 0.3, 0):
        row = cases.random_rows(graph, random, 1, blank)[:, 0]
        total, families, nodes = run(network, row)
        joint = cases.enumerated(network, cases.observed(row))
        if not joint.any():
            assert total == -math.inf and not families.any() and not nodes.any()
            continue
        assert total == pytest.approx(math.log(joint.sum()))
        scopes = [(*parents, node) for node, parents in enumerate(graph.parents)]
        assert_allclose(families, flatten([cases.posterior(joint, own) for own in scopes]))
        assert_allclose(nodes, flatten([cases.posterior(joint, own[-1:]) for own in scopes]))


def test_a_long_chain_does_not_underflow():
    flips = [[0.999, 0.001], [0.001, 0.999]]
    chain = cases.network_of([(), *zip(range(1999))], [[0.5, 0.5]] + [flips] * 1999)
    row = np.arange(2000) % 2
    row[-1] = -1
    total, _, nodes = run(chain, row)
    assert total == pytest.approx(math.log(0.5) + 1998 * math.log(0.001))
    assert_allclose(nodes[-2:], flips[0])


def test_a_state_that_falls_far_behind_can_catch_up():
    sensor = [[0.999, 0.001], [0.001, 0.999]]
    star = cases.network_of([()] + [(0,)] * 1000, [[0.3, 0.7]] + [sensor] * 1000)
    total, _, nodes = run(star, [-1] + [0] * 500 + [1] * 500)
    assert total == pytest.approx(500 * math.log(0.999 * 0.001))
    assert_allclose(nodes[:2], [0.3, 0.7])


def test_tiny_chances_are_not_zeros():
    network = cases.network_of([(), (0,)], [[1, 1e-200], [[1, 0], [1, 1e-200]]])
    total, _, nodes = run(network, [-1, 1])
    assert total == pytest.approx(-400 * math.log(10))
    assert_allclose(nodes, [0, 1, 0, 1])


def test_a_dense_graph_has_no_tree():
    assert plan_tree(cases.dense_network().graph, 10**7) is None


def test_trees_are_shared_and_limited():
    graphs = [cases.graph_of([2, 3, 4], [(), (0,), (0, 1)]) for _ in range(2)]
    tree = plan_tree(graphs[0], 1000)
    assert tree is plan_tree(graphs[1], 1000)
    assert plan_tree(graphs[0], tree.cells - 1) is None
