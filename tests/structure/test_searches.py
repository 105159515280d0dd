import itertools
import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prequent.plugin import DirichletScore, Pattern, Walk, check_search, graphs
from prequent_client import InvalidArgumentError
from tests.structure.support import (
    PlainBIC,
    builtin,
    dataset,
    fed,
    frame_of,
    make,
    named,
    plain_totals,
    problem,
    random_codes,
    stream,
)

SEEDS = st.integers(0, 2**32)
QUICK = {
    "annealing": {"moves": 300},
    "genetic": {"generations": 10},
    "structural_em": {"rounds": 4},
}


def quick(name):
    return make("search", name, **QUICK.get(name, {}))


@pytest.mark.parametrize("name", builtin("search"))
def test_every_search_conforms(name):
    check_search(quick(name))


@pytest.mark.parametrize(
    "name", [name for name in builtin("search") if not quick(name).needs_prior]
)
def test_a_plain_python_score_works_with_every_search(name):
    data = dataset(random_codes(4, 300, 5))
    plain, fast = problem(data, PlainBIC()), problem(data)
    assert plain.total(quick(name).search(plain)) == pytest.approx(
        fast.total(quick(name).search(fast))
    )


@pytest.mark.parametrize("name", builtin("search"))
@pytest.mark.parametrize("codes", [[[0]], [[0, 1]], [[0, 0], [0, 0], [0, 1]]])
def test_every_search_takes_the_smallest_tables(name, codes):
    own = problem(dataset(np.array(codes)), "bdeu" if quick(name).needs_prior else "bic")
    assert graphs.is_acyclic(list(quick(name).search(own)))


@settings(max_examples=15)
@given(SEEDS, st.sampled_from(["bic", "k2", "fnml"]), st.booleans())
def test_exact_searches_match_brute_force(seed, score, has_rules):
    codes = random_codes(4, 120, seed)
    data = dataset(codes, is_set=np.random.default_rng(seed).random(codes.shape) < 0.1 * (seed % 2))
    rules = (
        {"required": [("c", "a")], "tiers": [["b"], ["d"]], "max_parents": 2} if has_rules else {}
    )
    totals = {
        graph: total
        for graph, total in plain_totals(data, make("score", score)).items()
        if not has_rules or (2 in graph[0] and 3 not in graph[1] and max(map(len, graph)) <= 2)
    }
    order = [2, 1, 0, 3]
    for name, options, fits in (
        ("exact", {}, lambda graph: True),
        ("exhaustive", {}, lambda graph: True),
        ("chow_liu", {}, lambda graph: max(map(len, graph)) <= 1),
        (
            "tan",
            {"target": "c"},
            lambda g: not g[2] and all(2 in g[n] and len(g[n]) <= 2 for n in (0, 1, 3)),
        ),
        (
            "best_for_order",
            {"order": list("cbad")},
            lambda g: all(order.index(a) < order.index(b) for a, b in graphs.arcs(g)),
        ),
    ):
        if name == "tan" and has_rules:
            continue
        found = make("search", name, **options).search(problem(data, score, **rules))
        assert fits(found), name
        assert totals[tuple(found)] == pytest.approx(
            max(t for g, t in totals.items() if fits(g)), abs=1e-3
        ), name


@settings(max_examples=10)
@given(SEEDS)
def test_the_default_search_on_many_nodes_finds_what_the_exact_one_does(seed):
    own = problem(dataset(random_codes(9, 1_000, seed, states=2)))
    exact, found = (
        own.total(make("search", name).search(own)) for name in ("exact", "order_search")
    )
    assert found == pytest.approx(exact, abs=1e-3)


@pytest.mark.parametrize("seed", [7, 33, 283])
def test_the_order_search_drops_edges_that_only_an_equivalent_graph_shows_needless(seed):
    own = problem(dataset(random_codes(8, 1_000, seed, states=2)))
    found = make("search", "order_search", patience=0).search(own)
    assert own.total(found) == pytest.approx(own.total(make("search", "exact").search(own)))


@settings(max_examples=15)
@given(
    st.integers(2, 7),
    SEEDS,
    st.sampled_from(["hill_climbing", "tabu", "annealing", "genetic", "ges", "order_search"]),
)
def test_local_searches_end_where_no_single_move_gains(nodes, seed, name):
    own = problem(dataset(random_codes(nodes, 400, seed)), seed=seed)
    gains = Walk(own, found := quick(name).search(own)).gains()
    if name == "ges":  # it reverses no edge
        for parent, child in graphs.arcs(found):
            gains[parent, child] = -np.inf
    assert gains.max() < 1e-3


def test_annealing_finds_a_v_structure_that_no_single_edge_hints_at():
    a, b = np.indices((2, 2)).reshape(2, -1).repeat(25, axis=1)
    own = problem(dataset(np.array([a, b, a ^ b])))
    cold = {
        "moves": 20,
        "first_temperature": 0.01,
        "last_temperature": 0.01,
        "v_structure_share": 1,
    }
    assert not any(make("search", "hill_climbing").search(own))
    assert max(map(len, make("search", "annealing", **cold).search(own))) == 2


@pytest.fixture(scope="module")
def drawn(create, data):
    def draw(name, rows, seed=1):
        source = create(network=data / f"networks/{name}.bif")
        return source, source.sample(rows, seed=seed).to_pandas()

    return draw


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in ("auto", "exact", "ges", "tabu", "genetic", "order_search", "pc")),
        ("annealing", {"moves": 2_000}),
        ("hill_climbing", {"restarts": 20}),
        ("pc", {"test": "chi2"}),
        ("pc", {"test": "permutation", "permutations": 300}),
    ],
)
def test_searches_recover_a_network(create, name, options):
    edges = [("a", "c"), ("b", "c"), ("c", "d"), ("d", "e"), ("a", "e")]
    model = fed(create, stream(edges, 5_000, 1))
    assert set(model.search(name, **options).result().edges) == set(edges)


def test_the_default_search_beats_alarms_own_graph_in_any_column_order(drawn, create):
    source, frame = drawn("alarm", 20_000)
    found = create().search(rows=frame).result()
    assert found.score > source.score_graph(rows=frame).score
    assert source.compare_graphs(found.edges).shd <= 5
    assert create().search(rows=frame[frame.columns[::-1]]).result() == found


@pytest.mark.parametrize("name", ["hill_climbing", "pc", "chow_liu", "ges"])
def test_declared_order_decides_nothing(create, name):
    frame = frame_of(random_codes(7, 500, 2))
    first, second = (
        fed(create, own).search(name).result() for own in (frame, frame[frame.columns[::-1]])
    )
    assert first == second


def test_interventions_direct_what_observation_cannot(create):
    random, is_set = np.random.default_rng(1), np.arange(2_000) >= 1_000
    cause = random.integers(2, size=2_000)
    effect = np.where(is_set | (random.random(2_000) < 0.3), random.integers(2, size=2_000), cause)
    for names in ("ab", "ba"):
        frame = pd.DataFrame(dict(zip(names, (cause.astype(str), effect.astype(str)), strict=True)))
        model = fed(create, frame[:1_000])
        assert len(model.search().result().undirected) == 1
        model.observe(frame[1_000:], do=names[1])
        for name in ("auto", "ges", "hill_climbing", "chow_liu", "pc"):
            found = model.search(name).result()
            assert (found.edges, found.undirected) == ([tuple(names)], []), name


@pytest.mark.parametrize("name", [None, "structural_em", "ges"])
def test_blank_cells_bring_no_false_edges(drawn, name):
    source, frame = drawn("sachs", 8_000)
    complete = source.compare_graphs(source.search(rows=frame).result().edges)
    holed = frame.mask(np.random.default_rng(1).random(frame.shape) < 0.2)
    found = source.search(name, rows=holed).result()
    difference = source.compare_graphs(found.edges)
    assert "structural EM" in found.notes[0]
    assert (difference.added, len(difference.removed)) == ([], len(complete.removed))


def test_augmented_naive_bayes_keeps_the_target_on_top(known):
    model, frame = known["asia"]
    edges = model.search("augmented_naive_bayes", target="S").result().edges
    assert {child for parent, child in edges if parent == "S"} == set(frame) - {"S"}
    assert {("T", "E"), ("L", "E")} <= set(edges)


def enumerated(data, weight):
    totals = plain_totals(data, make("score", "bdeu"))
    weights = {g: math.exp(total - max(totals.values())) * weight(g) for g, total in totals.items()}
    edges, blankets = {}, {}
    for a, b in itertools.permutations(range(4), 2):
        pair, whole = (data.names[a], data.names[b]), sum(weights.values())
        edges[pair] = sum(w for g, w in weights.items() if a in g[b]) / whole
        blankets[pair] = (
            sum(
                w for g, w in weights.items() if any({a, b} <= {n, *own} for n, own in enumerate(g))
            )
            / whole
        )
    return edges, blankets


def orders_that_fit(graph):
    return sum(
        all(o.index(a) < o.index(b) for a, b in graphs.arcs(graph))
        for o in itertools.permutations(range(4))
    )


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("mcmc", {}),
        ("tempered_mcmc", {"temperatures": 2, "thinning": 2}),
        ("order_mcmc", {"thinning": 2}),
    ],
)
@pytest.mark.parametrize("has_rules", [False, True])
def test_samplers_match_enumeration(create, name, options, has_rules):
    codes = random_codes(4, 40, 3, states=2, strength=0.5)
    rules = {"forbidden": [("a", "b")], "max_parents": 2, "edge_prior": 0.75} if has_rules else {}

    def weight(graph):
        prior = (
            (0 not in graph[1] and max(map(len, graph)) <= 2) * 3 ** sum(map(len, graph))
            if has_rules
            else 1
        )
        return prior * (orders_that_fit(graph) if name == "order_mcmc" else 1)

    found = (
        fed(create, frame_of(codes))
        .search(name, score="bdeu", draws=5_000, **options, **rules)
        .result()
    )
    for own, expected in zip(
        (found.edge_probabilities, found.blanket_probabilities),
        enumerated(dataset(codes), weight),
        strict=True,
    ):
        assert {pair: own.get(pair, 0) for pair in expected} == pytest.approx(expected, abs=0.025)
    assert (found.graphs, found.notes) == (20_000, [])
    assert found.diagnostics.gelman_rubin < 1.02
    assert max(map(abs, found.diagnostics.geweke)) < 4


class Misleading(DirichletScore):
    """BDeu's prior, with scores that make each edge look four times as likely as it is."""

    def prior(self, *family):
        return make("score", "bdeu").prior(*family)

    def families(self, data, node, parent_sets):
        return super().families(data, node, parent_sets) + parent_sets.shape[1] * math.log(4)


def test_reversible_jumps_match_enumeration_by_their_tables_and_not_by_the_scores():
    data = dataset(random_codes(4, 40, 3, states=2, strength=0.5))
    own = problem(data, Misleading(), forbidden=[("a", "b")], edge_probability=0.4)
    drawn = list(make("search", "reversible_jump", thinning=1).sample(own, 12_000))
    expected, _ = enumerated(data, lambda g: (0 not in g[1]) * (2 / 3) ** sum(map(len, g)))
    edges = Counter(edge for graph in drawn for edge in named(graph, data.names))
    assert {edge: edges[edge] / len(drawn) for edge in expected} == pytest.approx(
        expected, abs=0.04
    )


def test_reversible_jumps_run_as_a_job_and_need_a_prior(create):
    model = fed(create, frame_of(codes := random_codes(4, 40, 3, states=2, strength=0.5)))
    found = model.search("reversible_jump", draws=800, chains=2).result()
    expected, _ = enumerated(dataset(codes), lambda _: 1)
    own = {pair: found.edge_probabilities.get(pair, 0) for pair in expected}
    assert own == pytest.approx(expected, abs=0.05)
    with pytest.raises(InvalidArgumentError, match=r"'bic' has no prior over tables.*k2, per_row"):
        model.search("reversible_jump", score="bic")


def test_an_extension_with_no_consistent_graph_still_has_no_cycle():
    square = Pattern(4, [(0, 1), (1, 2), (2, 3), (3, 0)]).extension()
    assert graphs.is_acyclic(square)
    assert len(named(square, "abcd")) == 4
