import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import gammaln

from prequent.plugin import Dataset, check_score
from tests.structure.support import (
    builtin,
    dataset,
    fed,
    frame_of,
    make,
    plain_counts,
    problem,
    random_codes,
)


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from([1, 2, 3, 5, 40]), min_size=1, max_size=5),
    st.integers(0, 300),
    st.integers(0, 2**32),
)
def test_counts_equal_a_plain_tally(sizes, rows, seed):
    random = np.random.default_rng(seed)
    codes = np.array([random.integers(size, size=rows) for size in sizes])
    weights = [None, random.integers(2, size=rows), random.random(rows)][seed % 3]
    is_set = random.random(codes.shape) < 0.3 if seed % 2 else None
    data = Dataset("abcde"[: len(sizes)], sizes, codes, weights=weights, is_set=is_set)
    sets = list(
        itertools.permutations(range(1, len(sizes)), int(random.integers(min(len(sizes), 4))))
    )
    counts = data.count_many(0, np.array(sets, np.int64))
    for parents, table in zip(sets, np.split(counts.table, counts.bounds[1:-1]), strict=True):
        expected = np.zeros(data.sizes[[*parents, 0]])
        for cell, count in plain_counts(data, 0, parents).items():
            expected[cell] = count
        np.testing.assert_allclose(table.ravel(), expected.ravel())


def test_a_dataset_refuses_what_would_count_out_of_bounds():
    with pytest.raises(ValueError, match="every code"):
        Dataset(["a"], [2], [[0, 2]])
    for node, parents in ((0, [1]), (0, [-1]), (1, []), (-1, [])):
        with pytest.raises(IndexError):
            Dataset(["a"], [2], [[0, 1]]).counts(node, parents)
    with pytest.raises(ValueError, match="too many cells"):
        Dataset(["a"], [16_000], [[0, 1]]).counts(0, [0] * 9)


@pytest.mark.parametrize("name", builtin("score"))
def test_every_score_conforms(name):
    check_score(make("score", name))


@pytest.mark.parametrize("name", ["asia", "coronary", "alarm"])
def test_scores_match_the_reference(known, reference, name):
    model, frame = known[name]
    for key, expected in reference("scores")[name].items():
        score, _, ess = key.partition("_iss")
        options = {
            "score": {"bde": "bdeu", "mbde": "bdeu"}.get(score, score),
            "ess": float(ess) if ess else None,
        }
        if rows := expected.get("intervened_rows"):
            options |= {
                "rows": frame,
                "do": {node: frame.index.isin(own) for node, own in rows.items()},
            }
        found = model.score_graph(**options)
        assert found.node_scores == pytest.approx(expected["by_node"], abs=1e-8), key
        assert found.score == pytest.approx(expected["total"], abs=1e-8), key


def test_the_worked_cases():
    rows = np.arange(16)
    apart = dataset([rows < 9, rows < 9, rows < 2])
    totals = [problem(apart, score).total([frozenset()] * 3) for score in ("loglik", "bic", "k2")]
    assert totals == pytest.approx([-27.96, -32.12, -31.98], abs=0.005)

    xor = dataset([[0, 0, 1, 1] * 2, [0, 1, 0, 1] * 2, [0, 1, 1, 0] * 2])
    chances = [math.exp(-make("score", "k2").family(xor, 2, own)) for own in ([], [0], [0, 1])]
    assert chances == pytest.approx([630, 900, 81])
    assert make("search", "k2").search(problem(xor, "k2"))[2] == set()
    assert make("search", "reverse_k2").search(problem(xor, "k2"))[2] == {0, 1}

    for counts, bits in (([2, 0, 2, 6], [-20.251, -18.692]), ([4, 4, 4, 4], [-36, -38])):
        pair = problem(dataset(np.repeat([[0, 0, 1, 1], [0, 1, 0, 1]], counts, axis=1)), "mdl")
        totals = [pair.total([frozenset(), frozenset(own)]) / math.log(2) for own in ([], [0])]
        assert totals == pytest.approx(bits, abs=0.0005)


def test_bde_takes_its_prior_from_the_network_file(create, data):
    model = create(network=data / "networks/cancer.bif")
    frame = model.sample(300, seed=1).to_pandas()
    joint = np.reshape([*model.query(["Smoker", "Xray"], joint=True).values()], (2, 2))
    counts = (
        pd.crosstab(frame["Smoker"], frame["Xray"])
        .loc[["True", "False"], ["positive", "negative"]]
        .to_numpy()
    )
    alphas = 20 * joint
    cells = (gammaln(alphas + counts) - gammaln(alphas)).sum()
    expected = cells + (gammaln(alphas.sum(1)) - gammaln((alphas + counts).sum(1))).sum()
    model.observe(frame)
    found, turned = (
        model.score_graph([e], score="bde", ess=20)
        for e in (("Smoker", "Xray"), ("Xray", "Smoker"))
    )
    assert found.node_scores["Xray"] == pytest.approx(expected, abs=1e-8)
    assert found.score == pytest.approx(turned.score, abs=1e-8)


@pytest.mark.parametrize("half_life", [8, 300])
def test_the_prequential_score_is_what_a_forgetting_model_scores(create, half_life):
    frame = frame_of(random_codes(3, 4_000, 1))
    model = fed(
        create, frame, edges=[("a", "b"), ("a", "c"), ("b", "c")], forgetting=half_life, ess=2
    )
    found = model.score_graph(score="prequential", half_life=half_life, ess=2)
    assert found.score == pytest.approx(-model.monitors().total.score, abs=1e-6)


def test_the_per_row_score_is_what_an_exact_model_scores(create):
    edges = [("a", "b"), ("a", "c"), ("b", "c")]
    model = fed(create, frame_of(random_codes(3, 4_000, 1)), edges=edges, forgetting="never")
    assert model.score_graph(score="per_row").score == pytest.approx(
        -model.monitors().total.score, abs=1e-6
    )


def test_conditional_likelihood_is_that_of_the_fitted_networks_predictions(create):
    frame, edges = (
        frame_of(random_codes(5, 600, 2)),
        [("b", "a"), ("a", "c"), ("d", "c"), ("c", "e"), ("a", "e")],
    )
    model = fed(create, frame, edges=edges, forgetting="never", ess=1e-9)
    chances = model.predict(frame, "a").probabilities[np.arange(600), frame["a"].astype(int)]
    found = model.score_graph(score="cll", target="a")
    assert found.score == pytest.approx(np.log(chances).sum(), abs=1e-5)
    assert model.search(score="cll", target="a", start="current").result().score >= found.score


def test_a_weight_counts_as_so_many_rows(create):
    frame, weights = frame_of(random_codes(3, 200, 3)), np.arange(200) % 4
    model = fed(create, frame.loc[frame.index.repeat(weights)], edges=[("a", "b")])
    for score in ("bic", "bds", "fnml", "qnml"):
        weighted = model.score_graph(score=score, rows=frame, weights=weights)
        assert weighted.score == pytest.approx(model.score_graph(score=score).score)


def test_structure_priors_add_their_log_odds(create):
    model = fed(
        create, frame_of(random_codes(4, 200, 4)), edges=[("a", "c"), ("b", "c"), ("c", "d")]
    )
    plain = model.score_graph()
    found = model.score_graph(
        edge_prior={None: 0.2, ("c", "d"): 0.9}, parent_count_prior=[0.5, 0.3, 0.2]
    )
    assert (found.score, plain.log_prior) == (pytest.approx(plain.score), 0)
    assert found.log_prior == pytest.approx(math.log(0.25**2 * 9 * 0.5**2 * (0.3 / 3) * (0.2 / 3)))
    assert model.search(edge_prior=1e-100).result().edges == []
