import math

import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose, assert_array_equal

from prequent.errors import InvalidInput, LimitExceeded
from prequent.inference.batch import decide, posteriors, predict
from prequent.inference.evidence import ImpossibleEvidence
from prequent.inference.explain import explain
from prequent.inference.interventions import by_intervention
from prequent.network.cells import SET
from tests.inference import cases

COPY = cases.network_of([(), (0,), ()], [[0.5, 0.5], np.eye(2), [0.2, 0.8]])


def given_the_rest(network, row, node):
    rest = {other: code for other, code in cases.observed(row).items() if other != node}
    return cases.posterior(cases.enumerated(network, rest), [node])


@settings(max_examples=200)
@given(cases.SEEDS)
def test_batches_equal_enumeration(seed):
    network = cases.random_network(random := np.random.default_rng(seed))
    codes = cases.possible_rows(network, random, 6, random.choice([0.1, 0.5, 0.9]))
    target = int(random.integers(len(codes)))
    costs = random.random((network.graph.sizes[target],) * 2)
    blanks, plain = posteriors(network, codes), predict(network, codes, target)
    likeliest, costed = decide(plain, None), decide(plain, costs)
    for index, row in enumerate(codes.T):
        joint = cases.enumerated(network, cases.observed(row))
        for node, own in enumerate(blanks):
            assert_allclose(own[index], cases.posterior(joint, [node]))
        expected = given_the_rest(network, row, target)
        assert_allclose(plain[index], expected)
        assert expected[likeliest.codes[index]] == pytest.approx(expected.max())
        assert costed.codes[index] == (expected @ costs).argmin()
        assert costed.expected_costs[index] == pytest.approx((expected @ costs).min())


@settings(max_examples=150)
@given(cases.SEEDS)
def test_explanations_equal_enumeration(seed):
    network = cases.random_network(random := np.random.default_rng(seed))
    row = cases.possible_rows(network, random, 1, 0.3)[:, 0]
    found, cells = explain(network, row), cases.observed(row)
    assert [cell.node for cell in found.cells] == list(cells) and not found.impossible
    for cell in found.cells:
        assert_allclose(cell.expected, expected := given_the_rest(network, row, cell.node))
        assert cell.surprise == pytest.approx(-math.log(expected[row[cell.node]]))
        assert expected[cell.mode] == pytest.approx(expected.max())
    apart = math.prod(cases.enumerated(network, [cell]).sum() for cell in cells.items())
    together = cases.enumerated(network, cells).sum()
    assert found.conflict == pytest.approx(math.log(apart / together))
    assert found.log_score == pytest.approx(-math.log(together))


def test_an_impossible_row_is_explained_and_flagged():
    found = explain(COPY, np.array([0, 1, 1], np.int16))
    assert found.impossible
    assert_allclose([cell.surprise for cell in found.cells], -np.log([1e-12, 1e-12, 0.8]))


def test_the_first_impossible_row_is_named():
    codes = np.zeros((3, 20_000), np.int16)
    codes[1, [1500, 4000]] = 1
    with pytest.raises(ImpossibleEvidence, match=r"row 1500: .* impossible"):
        posteriors(COPY, codes)
    with pytest.raises(ImpossibleEvidence, match="row 1500"):
        predict(COPY, codes, 2)


def test_batch_sizes_change_nothing(data):
    network = cases.shared_network(data, "alarm")
    codes = cases.possible_rows(network, np.random.default_rng(0), 3000, 0.5)
    before, whole = codes.copy(), np.hstack(posteriors(network, codes))
    assert_array_equal(np.hstack(posteriors(network, codes[:, 7:])), whole[7:])
    assert_array_equal(np.hstack(posteriors(network, codes[:, 7:8])), whole[7:8])
    assert_array_equal(predict(network, codes[:, 7:], 20), predict(network, codes, 20)[7:])
    assert_array_equal(codes, before)


def test_rows_over_the_trees_budget_get_a_plan_of_their_own(data, monkeypatch):
    network = cases.shared_network(data, "andes")
    codes = cases.possible_rows(network, np.random.default_rng(0), 12, 0.7)

    def ask():
        return np.hstack([*posteriors(network, codes), predict(network, codes, 150)])

    together = ask()
    monkeypatch.setattr("prequent.inference.rows.MOST_CELLS", 25_000)
    assert_allclose(ask(), together, atol=1e-12)


def test_a_dense_graph_answers_rows_with_few_blanks():
    network = cases.dense_network()
    codes = cases.possible_rows(network, np.random.default_rng(0), 3, 0.05)
    codes[40] = -1
    assert_allclose(posteriors(network, codes)[40], predict(network, codes, 40))
    found = explain(network, codes[:, 0])
    assert found.log_score > 0 and found.conflict is None
    codes[:280, 2] = -1
    with pytest.raises(LimitExceeded, match=r"row 2: .* cells"):
        posteriors(network, codes)


def test_no_rows_give_no_answers():
    codes = np.zeros((3, 0), np.int16)
    assert posteriors(COPY, codes)[0].shape == predict(COPY, codes, 0).shape == (0, 2)


def test_bad_codes_and_costs_are_refused():
    for codes in (np.full((3, 1), 2, np.int16), np.zeros((2, 1), np.int16), np.zeros((3, 1))):
        with pytest.raises(InvalidInput):
            posteriors(COPY, codes)
    with pytest.raises(InvalidInput, match="2 by 2"):
        decide(np.array([[0.5, 0.5]]), [[0, 1]])


def test_rows_are_grouped_by_the_nodes_that_they_set():
    is_set, asked = np.random.default_rng(0).random((5, 200)) < 0.3, np.arange(0, 200, 2)
    expected = {}
    for row in asked:
        expected.setdefault(tuple(np.flatnonzero(is_set[:, row])), []).append(row)
    groups = by_intervention((SET * is_set).astype(np.int16), asked)
    assert {tuple(nodes): rows.tolist() for rows, nodes in groups} == expected
