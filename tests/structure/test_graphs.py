import itertools
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from prequent.plugin import Pattern, Walk, graphs, independence
from tests.structure.support import all_dags, dataset, fed, frame_of, named, problem, random_codes


def pairs(edges):
    return set(map(frozenset, edges))


def classes(nodes):
    """Graphs by their links and v-structures (Verma and Pearl)."""
    found = defaultdict(list)
    for graph in all_dags(nodes):
        links = frozenset(pairs(graphs.arcs(graph)))
        colliders = frozenset(
            (a, c, b)
            for c, own in enumerate(graph)
            for a, b in itertools.combinations(sorted(own), 2)
            if {a, b} not in links
        )
        found[links, colliders].append(graph)
    return list(found.values())


def test_three_nodes_have_25_graphs_in_11_classes():
    patterns = {
        repr([sorted(own) for own in (*p.parents, *p.undirected)])
        for p in map(Pattern.of, all_dags(3))
    }
    assert (len(all_dags(3)), len(patterns)) == (25, 11)


def test_a_pattern_has_the_arrows_that_all_consistent_graphs_share():
    """With arrows that are known beforehand, this takes all four of Meek's rules."""
    for members in classes(4):
        for graph, count in itertools.product(members, range(3)):
            for known in map(set, itertools.combinations(graphs.arcs(graph), count)):
                consistent = [own for own in members if known <= set(graphs.arcs(own))]
                pattern = Pattern.of(graph, lambda *arc, known=known: arc in known)
                assert set(graphs.arcs(pattern.parents)) == set.intersection(
                    *(set(graphs.arcs(g)) for g in consistent)
                )
                assert tuple(pattern.extension()) in consistent


@pytest.mark.parametrize("name", ["asia", "alarm"])
def test_cpdags_match_the_reference(known, reference, name):
    found, expected = known[name][0].cpdag(), reference("structure")["cpdag"][name]
    assert set(found.directed) == set(map(tuple, expected["directed"]))
    assert pairs(found.undirected) == pairs(expected["undirected"])


def test_trees_match_the_reference(known, reference):
    for name, edges in reference("structure")["chow_liu"].items():
        assert pairs(known[name][0].search("chow_liu").result().edges) == pairs(edges)
    for case in reference("structure")["tan"]:
        found = known[case["data"]][0].search("tan", target=case["class"], root=case["root"])
        assert set(found.result().edges) == set(map(tuple, case["edges"]))


def test_tests_of_independence_match_the_reference(known, reference):
    for case, test in itertools.product(reference("ci_tests"), ("g2", "chi2")):
        found = known[case["data"]][0].test_independence(
            case["x"], case["y"], case["given"], test=test
        )
        assert found.statistic == pytest.approx(case[test]["statistic"], abs=1e-8)
        assert found.p_value == pytest.approx(case[test]["p_value"], rel=1e-8)
        assert found.degrees == case[test]["df"]


def test_the_permutation_test_nears_the_exact_one():
    tables = np.array([[[6, 2], [1, 4]], [[3, 3], [0, 5]]])
    codes = np.repeat(np.indices(tables.shape).reshape(3, -1), tables.ravel(), axis=1)

    def outcomes(table):
        law = stats.hypergeom(table.sum(), table[0].sum(), table[:, 0].sum())
        for corner in range(law.support()[0], law.support()[1] + 1):
            own = table + (corner - table[0, 0]) * np.array([[1, -1], [-1, 1]])
            yield (
                2
                * stats.entropy(own.ravel(), stats.contingency.expected_freq(own).ravel())
                * own.sum(),
                law.pmf(corner),
            )

    found = independence(dataset(codes), 2, [1], [0], "permutation", permutations=50_000)
    both = itertools.product(*map(outcomes, tables))
    exact = sum(p * q for (g, p), (h, q) in both if g + h > found.statistics[0] - 1e-9)
    assert found.p_values[0] == pytest.approx(exact, abs=0.003)


def test_a_test_leaves_out_blank_and_set_cells(create):
    frame = frame_of(random_codes(3, 500, 1))
    model = fed(create, frame[200:])
    holed = frame.assign(c=frame["c"].mask(frame.index < 100))
    found = model.test_independence(
        "a", "b", "c", rows=holed, do={"b": frame.index.isin(range(100, 200))}
    )
    assert found == model.test_independence("a", "b", "c")


@settings(max_examples=40)
@given(st.sampled_from(all_dags(4)), st.permutations(range(4)), st.integers(0, 2))
def test_d_separation_is_independence_under_random_tables(graph, nodes, given_count):
    random, joint = np.random.default_rng(1), np.ones([2] * 4)
    for node, own in enumerate(graph):
        table = random.uniform(0.1, 1, [2 if n in own or n == node else 1 for n in range(4)])
        joint = joint * table / table.sum(axis=node, keepdims=True)
    joint = joint.transpose(nodes).sum(axis=tuple(range(2 + given_count, 4)))
    is_independent = np.allclose(
        joint * joint.sum((0, 1)), joint.sum(0)[None] * joint.sum(1)[:, None], atol=1e-12, rtol=0
    )
    assert (
        graphs.is_separated(graph, nodes[:1], nodes[1:2], nodes[2 : 2 + given_count])
        == is_independent
    )


def test_questions_about_asia(known):
    model, _ = known["asia"]
    assert model.markov_blanket("E") == ["B", "D", "L", "T", "X"]
    assert [model.d_separated("T", "L", given) for given in ([], "E", "X")] == [True, False, False]
    other = {*model.edges, ("A", "S"), ("L", "S")} - {("S", "L"), ("E", "X")}
    found = model.compare_graphs("current", other)
    assert (found.added, found.removed, found.reversed) == (
        [("A", "S")],
        [("E", "X")],
        [("L", "S")],
    )
    assert found.shd == 4  # the new v-structure at S also directs S -> B
    assert model.compare_graphs(1, {*model.edges, ("T", "A")} - {("A", "T")}).shd == 0


@settings(max_examples=25)
@given(
    st.sampled_from(
        [g for g in all_dags(4) if max(map(len, g)) < 3 and 0 in g[1] and 3 not in g[2]]
    )
)
def test_a_walk_offers_each_legal_move_with_its_gain(graph):
    data = dataset(random_codes(4, 100, 1))
    own = problem(
        data, required=[("a", "b")], forbidden=[("d", "c")], max_parents=2, edge_probability=0.3
    )
    walk, edges = Walk(own, graph), named(graph, range(4))
    for (child, parent), gain in np.ndenumerate(walk.gains()):
        moved = graphs.from_arcs(4, edges - {(child, parent)} ^ {(parent, child)})
        is_legal = (
            tuple(moved) in all_dags(4)
            and max(map(len, moved)) < 3
            and 0 in moved[1]
            and 3 not in moved[2]
        )
        assert gain == (pytest.approx(own.total(moved) - walk.score) if is_legal else -np.inf)
        if is_legal:
            back = walk.make((child, parent))
            assert list(walk.graph) == moved
            walk.make(back)


def test_a_family_keeps_its_score_once_a_forbidden_part_of_it_was_looked_at():
    data, family = dataset(random_codes(3, 100, 1)), frozenset([0])
    own = problem(data, required=[("a", "b")])
    assert own.gains(1, frozenset()).max() == -np.inf
    assert own.score(1, family) == problem(data).score(1, family)


def test_a_long_walk_over_many_nodes_keeps_its_gains_up_to_date():
    own = problem(dataset(random_codes(70, 200, 1)), max_parents=3)
    walk = Walk(own)
    for step in range(300):
        gains, edges = walk.gains(), walk.edges
        assert np.array_equal(gains, Walk(own, walk.graph).gains())
        assert walk.best() == walk.best(gains)
        assert walk.best()[1] == gains.max()
        walk.make(walk.draw((gains > -np.inf) & (edges | edges.T | (step % 3 < 2))))
        assert len(graphs.topological(walk.graph)) == 70
