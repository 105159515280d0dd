"""Searches on rows with odd weights, blanks and interventions, and with too little time."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest

from prequent.plugin import Dataset, Knowledge, graphs
from prequent.service.search.method import Plan, run_parts
from prequent_client import InvalidArgumentError
from tests.structure.support import (
    REGISTRY,
    builtin,
    dataset,
    fed,
    frame_of,
    make,
    problem,
    random_codes,
    stream,
)

EDGES = [("a", "c"), ("b", "c"), ("c", "d")]


def holed(codes):
    return dataset(codes, is_filled=np.random.default_rng(0).random(codes.shape) < 0.05)


@pytest.fixture
def run(monkeypatch):
    """Run a plan under a clock that ticks each time that it is read."""
    clock = SimpleNamespace(time=itertools.count().__next__)
    for module in ("structure.problem", "service.search.method"):
        monkeypatch.setattr(f"prequent.{module}.time", clock)
    return lambda plan, data, ticks: run_parts(REGISTRY, lambda _: None, plan, data, (), [0], ticks)


@pytest.mark.parametrize("name", builtin("search"))
@pytest.mark.parametrize("ticks", [0, 7, 60])
def test_every_search_can_be_cut_short_anywhere(run, name, ticks):
    options = {"target": "a"} if name in ("tan", "augmented_naive_bayes") else {}
    plan = Plan(name, options=options, knowledge=Knowledge(required=[("b", "c")]))
    found = run(plan, holed(random_codes(5, 200, 1)), ticks).found[0]
    assert (1 in found.graph[2], np.isfinite(found.score)) == (True, True)


@pytest.mark.parametrize("name", ["auto", "exact", "hill_climbing", "order_mcmc", "tempered_mcmc"])
def test_a_search_that_is_cut_short_keeps_what_it_had_found(run, name):
    data = holed(random_codes(14, 1_000, 1))
    findings, empty = (run(Plan(own), data, 250) for own in (name, "given"))
    assert findings.is_cut_short
    assert findings.found[0].score > empty.found[0].score + 1_000
    assert not (findings.found[0].tally and findings.found[0].tally.graphs)


def test_blanks_are_filled_alike_for_every_score_and_search(create):
    frame = stream(EDGES, 2_000, 1)
    model = fed(create, frame.mask(np.random.default_rng(1).random(frame.shape) < 0.1))
    tree = model.search("chow_liu").result()
    assert model.score_graph(tree.edges, score="loglik").score == pytest.approx(tree.score)


def test_filling_many_columns_tries_only_likely_parents_and_loses_little(monkeypatch):
    codes, found, count = random_codes(60, 500, 1), [], Dataset.count_many

    def counting(data, node, sets):
        families.append(len(sets))
        return count(data, node, sets)

    monkeypatch.setattr(Dataset, "count_many", counting)
    for candidates in (8, 60):
        monkeypatch.setattr("prequent_builtin.searches.structural_em._CANDIDATES", candidates)
        own, families = problem(holed(codes)), []
        graph = make("search", "structural_em", rounds=1, ends_with_search=False).search(own)
        found.append((sum(families), problem(dataset(codes)).total(graph)))
    (work, score), (full_work, full_score) = found
    assert score == pytest.approx(full_score, rel=0.005)
    assert work < 0.7 * full_work


def test_a_hidden_nodes_edges_are_neither_scored_nor_dropped(create):
    variables = {name: list("xyz") for name in "abcde"}
    model = create(variables=variables, edges=EDGES, graph_updates="always")
    model.observe(stream(EDGES, 9_000, 1).drop(columns="c"))
    assert model.edges == EDGES
    with pytest.raises(InvalidArgumentError, match="no row shows 'c'"):
        model.score_graph()
    assert ("a", "d") in model.search(columns=list("abd")).result().edges


def test_pc_finds_the_effects_of_a_node_that_is_always_set(create):
    model = fed(create, (frame := stream(EDGES[:1], 3_000, 1))[:100])
    assert model.search("pc", rows=frame, do="a").result().edges == EDGES[:1]


def test_pc_passes_over_a_column_too_wide_to_test():
    codes = np.vstack([random_codes(24, 300, 1), np.arange(300)])
    own = problem(Dataset(dataset(codes).names, [3] * 24 + [7_000], codes))
    assert not graphs.blankets(make("search", "pc").search(own))[24]
    assert "too many states" in own.effort.notes[0]


def test_rows_of_no_weight_change_nothing(create):
    frame, weights = stream(EDGES, 12_000, 1), np.arange(12_000) % 2
    noise = stream([], 12_000, 2)
    mixed = frame.where(np.tile(weights[:, None] > 0, 5), noise)
    mixed.loc[:400:2, "a"] = [f"odd {n % 20}" for n in range(201)]
    results = [
        create().search(rows=rows, weights=own).result()
        for rows, own in ((mixed, weights), (frame[1::2], None))
    ]
    assert results[0].node_scores == pytest.approx(results[1].node_scores)

    model = create(
        variables={name: list("xyz") for name in "abcde"}, edges=[], graph_updates="always"
    )
    model.observe(frame.where(np.tile(weights[:, None] > 0, 5), noise), weights)
    assert set(model.edges) == set(EDGES)


@pytest.mark.parametrize("weight", [1e-4, 100, 1e12])
def test_the_unit_of_the_weights_changes_no_inferred_graph(create, weight):
    (model := create()).observe(stream(EDGES, 6_000, 1), weights=weight)
    assert set(model.edges) == set(EDGES)


def test_tiny_and_huge_weights_are_remarked_on_and_bring_no_complete_graph(create):
    model = fed(create, frame := frame_of(random_codes(12, 500, 1)))
    tiny, huge = (
        model.search(rows=frame, weights=own, max_parents=2).result() for own in (1 / 500, 1e6)
    )
    assert (tiny.edges, tiny.notes) == ([], ["by their weights, the rows counted as 1"])
    assert huge.stopped == "finished"


def test_bde_scores_many_families_as_it_does_one_and_takes_lags(create, data):
    model = create(network=data / "networks/asia.bif")
    model.observe(model.sample(500, seed=1).to_pandas())
    model.set_edges([*model.edges, ("asia[t-1]", "asia")])
    found = model.search("hill_climbing", score="bde", ess=10, first_row=100).result()
    alone = model.score_graph(found.edges, score="bde", ess=10, first_row=100)
    assert found.node_scores == pytest.approx(alone.node_scores, abs=1e-8)


def test_a_model_with_no_retained_rows_keeps_its_tables(create):
    model = fed(create, stream(EDGES, 100, 1), retain_rows=0)
    with pytest.raises(InvalidArgumentError, match="retains no rows"):
        model.set_edges(EDGES)
