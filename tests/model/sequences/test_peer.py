"""Likelihoods, posteriors, paths and Baum-Welch, against hmmlearn."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from prequent_client.rows.chunks import MAX_ROWS
from tests.model.sequences.support import (
    draw,
    for_peer,
    hidden,
    interleaved,
    options,
    peer,
    peer_of,
    random_peer,
)

EXACT = {"rtol": 0, "atol": 1e-8}


def test_known_states_are_counted(taught, truth):
    rows = draw(truth, 50, 40, seed=1)
    previous = rows.groupby("key").state.shift().fillna(-1)
    assert_array_equal(taught.table("state").counts, pd.crosstab(previous, rows.state))
    assert_array_equal(taught.table("symbol").counts, pd.crosstab(rows.state, rows.symbol))


@pytest.mark.parametrize(("states", "symbols"), [(2, 2), (3, 7), (17, 5)])
def test_likelihoods_posteriors_and_paths(create, states, symbols):
    truth, model = (
        random_peer(states, symbols, states),
        create(**options(states, symbols, key="key")),
    )
    model.observe(draw(truth, 100, 50, seed=0))
    rows, theirs = draw(truth, 7, 300, seed=1), peer_of(model)
    mixed = interleaved(rows)
    in_turn = np.argsort(mixed.index)

    likelihood, posteriors = theirs.score_samples(*for_peer(rows))
    smoothed = model.smooth(hidden(mixed))
    assert_allclose(
        [smoothed.log_likelihood, model.log_likelihood(hidden(mixed))], likelihood, **EXACT
    )
    assert_allclose(smoothed.probabilities[in_turn], posteriors, **EXACT)
    assert_array_equal(smoothed.codes[in_turn], posteriors.argmax(axis=1))

    chance, path = theirs.decode(*for_peer(rows))
    best = model.viterbi(hidden(mixed))
    assert_allclose(best.log_probability, chance, **EXACT)
    assert_array_equal(best.states[in_turn], path.astype(str))

    filtered = model.filter(hidden(rows))
    for stop in (1, 2, 150):
        likelihood, posteriors = theirs.score_samples(*for_peer(rows[:stop]))
        assert_allclose(filtered.probabilities[stop - 1], posteriors[-1], **EXACT)
        assert_allclose(-filtered.log_score[:stop].sum(), likelihood, **EXACT)


def test_one_sequence_may_span_the_clients_chunks(taught, truth):
    rows = draw(truth, 2 * MAX_ROWS // 100, 101, seed=2).assign(key=-1)
    theirs = peer_of(taught, implementation="scaling")
    likelihood, posteriors = theirs.score_samples(*for_peer(rows))
    smoothed = taught.smooth(hidden(rows))
    assert smoothed.log_likelihood == pytest.approx(likelihood, rel=1e-12)
    assert_allclose(smoothed.probabilities, posteriors, **EXACT)
    assert_array_equal(taught.viterbi(hidden(rows)).codes, theirs.predict(*for_peer(rows)))


def test_a_frozen_models_stream_scores_are_the_likelihood(create, truth):
    model = create(
        **options(key="key", forgetting="frozen", warmup=1000, columns={"extra": "category"})
    )
    model.observe(draw(truth, 25, 40, seed=1))
    rows = draw(truth, 5, 200, seed=3).eval("key = key + 100")
    likelihood = peer_of(model).score(*for_peer(rows))
    mixed = hidden(interleaved(rows))
    read, learned = model.score(mixed).log_score, model.observe(mixed).log_score
    assert_allclose(read, learned, **EXACT)
    assert_allclose(-learned.sum(), likelihood, **EXACT)


def test_baum_welch_takes_hmmlearns_steps(create, truth):
    model, rows = create(**options(key="key", prior="k2")), draw(truth, 20, 100, seed=4)
    model.observe(hidden(interleaved(rows)))
    # The posterior's mean under a prior of 1 is its mode under a prior of 2.
    priors = dict.fromkeys(("startprob_prior", "transmat_prior", "emissionprob_prior"), 2.0)
    theirs = peer_of(model, n_iter=15, tol=-np.inf, **priors).fit(*for_peer(rows))
    fit = model.fit_em(max_passes=15, tolerance=0, starts=1).result()
    ours = peer_of(model)
    for table in ("startprob_", "transmat_", "emissionprob_"):
        assert_allclose(getattr(ours, table), getattr(theirs, table), **EXACT)
    assert (fit.stopped, fit.applied_at) == ("pass_limit", 2000)
    assert (np.diff(fit.objectives) > 0).all()


def share_learned(truth, rows, log_likelihood):
    """0 for a model that ignores the order of the rows, and 1 for the true one."""
    memoryless = np.log(rows.symbol.map(rows.symbol.value_counts(normalize=True))).sum()
    return (log_likelihood - memoryless) / (truth.score(*for_peer(rows)) - memoryless)


@pytest.mark.parametrize("moves", [[[0.95, 0.05], [0.1, 0.9]], [[0.05, 0.95], [0.9, 0.1]]])
def test_baum_welch_finds_a_loaded_die_with_its_defaults(create, moves):
    dice = np.array([[1 / 6] * 6, [0.1] * 5 + [0.5]])
    truth = peer(np.array([0.5, 0.5]), np.array(moves), dice)
    model = create(**options(2, 6, key="key", forgetting="auto"))
    model.observe(hidden(draw(truth, 20, 1000, seed=0)))
    model.fit_em().result()
    fresh = draw(truth, 20, 1000, seed=1)
    assert share_learned(truth, fresh, model.log_likelihood(hidden(fresh))) > 0.9


def test_the_stream_alone_parts_states_that_persist(create):
    truth, model = random_peer(2, 6, seed=7, stays=0.9), create(**options(2, 6, forgetting="auto"))
    rows = draw(truth, 1, 10_000, seed=0)
    scores = model.observe({"symbol": rows.symbol}).log_score
    assert share_learned(truth, rows[5000:], -scores[5000:].sum()) > 0.5
