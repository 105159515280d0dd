"""Graphs and rows that hmmlearn cannot take, against the sum over every completion."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tests.model.sequences.support import Enumeration

VARIABLES = {"input": ["a", "b"], "state": ["x", "y", "z"], "seen": ["0", "1"], "echo": ["p", "q"]}
CHAIN = [("state[t-1]", "state"), ("state", "seen")]
GRAPHS = {
    "two outputs": [*CHAIN, ("state", "echo")],
    "an input": [("input", "state"), *CHAIN, ("input", "seen"), ("seen", "echo")],
    "a lagged output": [*CHAIN, ("input", "state"), ("state[t-1]", "echo"), ("state", "echo")],
}
CELLS = {name: st.sampled_from([*states, *states, None]) for name, states in VARIABLES.items()}
ROWS = st.lists(
    st.fixed_dictionaries(CELLS | {"state": st.sampled_from([None, None, None, "x", "z"])}),
    min_size=1,
    max_size=4,
).filter(lambda rows: sum(cell is None for row in rows for cell in row.values()) <= 6)


def trained(create, graph, **options):
    model = create(
        variables=VARIABLES, edges=GRAPHS[graph], key="key", forgetting="never", **options
    )
    random = np.random.default_rng(0)
    rows = {name: random.choice(states, 90) for name, states in VARIABLES.items()}
    model.observe(rows | {"key": 1 + np.arange(90) % 15}, random.exponential(size=90) ** 3)
    return model


@pytest.fixture(scope="module", params=GRAPHS)
def model(create, request):
    return trained(create, request.param)


@settings(max_examples=10)
@given(rows=ROWS, sets_state=st.booleans())
def test_every_answer(model, rows, sets_state):
    is_set = [sets_state and row["state"] is not None for row in rows]
    set_cells = {(step, "state") for step in np.flatnonzero(is_set)}
    prefixes = [Enumeration(model, rows[: step + 1], set_cells) for step in range(len(rows))]
    whole, do = prefixes[-1], {"state": is_set}

    filtered, smoothed = model.filter(rows, do=do), model.smooth(rows, do=do)
    totals = -np.log([own.total for own in prefixes])
    assert_allclose(filtered.log_score.cumsum(), totals, atol=1e-10)
    assert_allclose(model.score(rows, do=do).log_score.cumsum(), totals, atol=1e-10)
    posteriors = model.posteriors(rows, do=do)
    for step, prefix in enumerate(prefixes):
        assert_allclose(filtered.probabilities[step], prefix.posterior(step), atol=1e-10)
        assert_allclose(smoothed.probabilities[step], whole.posterior(step), atol=1e-10)
        for name in VARIABLES:
            assert_allclose(posteriors[name][step], prefix.posterior(step, name), atol=1e-10)

    best, paths = model.viterbi(rows, do=do), whole.paths()
    assert paths[tuple(best.states)] == pytest.approx(max(paths.values()))
    assert best.log_probability == pytest.approx(math.log(max(paths.values())))


HOLED = [
    {"input": None, "seen": "1", "echo": "p"},
    {"input": "a", "seen": None, "echo": "q"},
    {"input": "b", "state": "y", "seen": "0", "echo": "q"},
    {"input": None, "seen": "0", "echo": "p"},
    {"input": "a", "seen": "1", "echo": "p"},
]


@pytest.mark.parametrize("discard_older", [False, True])
@pytest.mark.parametrize("graph", GRAPHS)
def test_a_pass_of_baum_welch_gives_the_expected_counts(create, graph, discard_older):
    model = trained(create, graph, retain_rows=len(HOLED))
    older = {name: 0 if discard_older else model.table(name).counts for name in VARIABLES}
    model.observe(HOLED)
    expected = Enumeration(model, HOLED)
    model.fit_em(max_passes=1, discard_older=discard_older).result()
    # A blank with no observed descendant gains no counts, so those two depend on the graph.
    for name in ("state", "echo", *["input", "seen"] * (graph == "an input")):
        assert_allclose(model.table(name).counts - older[name], expected.counts(name), atol=1e-10)


@pytest.mark.parametrize("graph", GRAPHS)
def test_each_row_is_scored_by_the_tables_and_the_belief_before_it(create, graph):
    """Rows without weight leave the tables alone, so the stream's scores are the likelihood."""
    model, rows = trained(create, graph, node_monitors="all"), [*HOLED[:2], {}, HOLED[4]]
    rows = [{"input": "a"} | row for row in rows]
    before = model.monitors().conditional["echo"].score
    scores = model.observe(rows, weights=0).log_score
    prefixes = [Enumeration(model, rows[: step + 1]).total for step in range(len(rows))]
    assert_allclose(scores.cumsum(), -np.log(prefixes), atol=1e-10)
    without = [Enumeration(model, [*rows[:s], row | {"echo": None}]) for s, row in enumerate(rows)]
    surprise = np.log([own.total for own in without]).sum() - np.log(prefixes).sum()
    assert model.monitors().conditional["echo"].score - before == pytest.approx(surprise)


def test_resuming_goes_on_from_the_last_learned_row(create):
    model = trained(create, "an input")
    model.observe(HOLED[:1], weights=0)
    first, whole = Enumeration(model, HOLED[:1]), Enumeration(model, HOLED)
    resumed = model.smooth(HOLED[1:], resume=True)
    assert resumed.log_likelihood == pytest.approx(math.log(whole.total / first.total))
    assert_allclose(resumed.probabilities[0], whole.posterior(1))
    tails = {}
    for path, chance in whole.paths().items():
        tails[path[1:]] = tails.get(path[1:], 0) + chance / first.total
    best = model.viterbi(HOLED[1:], resume=True)
    assert tuple(best.states) == max(tails, key=tails.get)
    assert best.log_probability == pytest.approx(math.log(max(tails.values())))
