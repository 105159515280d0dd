"""A hidden Markov model keeps the promises of every other model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import prequent
from prequent.encoding.lags import Context
from prequent.model.model import Model
from prequent.model.spec import Spec
from prequent_client import InvalidArgumentError
from tests.model.sequences.support import EDGES, draw, hidden, interleaved, options, random_peer
from tests.service.transfer.test_damaged_exports import edited, exported, refuse  # noqa: F401


@pytest.fixture(scope="module")
def rows(truth):
    """Most states are blank, and so are some symbols."""
    rows, random = interleaved(draw(truth, 12, 100, seed=5)), np.random.default_rng(0)
    for name, share in (("state", 0.9), ("symbol", 0.1)):
        rows[name] = rows[name].mask(random.random(len(rows)) < share)
    return rows.reset_index(drop=True)


def test_a_row_is_scored_and_then_adds_its_expected_counts(create, rows):
    model = create(**options(key="key"))
    scores = model.observe(rows).log_score
    moves, shows, beliefs, expected = np.full((4, 3), 1 / 3), np.full((3, 4), 1 / 4), {}, []
    for key, state, symbol in rows.itertuples(index=False):
        joint = beliefs.get(key, np.eye(4)[0])[:, None] * moves / moves.sum(axis=1, keepdims=True)
        if symbol >= 0:
            joint *= shows[:, int(symbol)] / shows.sum(axis=1)
        if state >= 0:
            joint *= np.eye(3)[int(state)]
        expected.append(-np.log(joint.sum()))
        joint /= joint.sum()
        beliefs[key] = np.append(0, joint.sum(axis=0))
        moves += joint * (symbol >= 0 or state >= 0)
        if symbol >= 0:
            shows[:, int(symbol)] += joint.sum(axis=0)
    assert_allclose(scores, expected, atol=1e-10)
    assert_allclose(model.table("state").counts, moves - 1 / 3, atol=1e-9)
    assert model.monitors().total.score == pytest.approx(sum(expected))

    ahead = beliefs[3] @ model.table("state").probabilities
    answer = model.query("state", evidence={"key": 3})["state"]
    assert list(answer.values()) == pytest.approx(ahead)
    assert model.predict([{"key": 3}], "state").probabilities[0] == pytest.approx(ahead)


@pytest.mark.parametrize("shows_states", [True, False])
def test_batches_restarts_and_exports_change_nothing(create, rows, tmp_path, shows_states):
    rows = rows if shows_states else hidden(rows)
    chosen = options(key="key", forgetting="auto", node_monitors="all")
    whole, parts = create(**chosen), []
    scores = whole.observe(rows).log_score
    with prequent.local(tmp_path / "own.db") as client:
        model = client.create_model("hmm", **chosen)
        parts += [model.observe(rows[a:b]) for a, b in ((0, 1), (1, 2), (2, 99), (99, 333))]
    with prequent.local(tmp_path / "own.db") as client:
        parts.append(client.model("hmm").observe(rows[333:700][rows.columns[::-1]]))
        client.model("hmm").export(tmp_path / "hmm.prequent")
        twin = client.import_model("twin", tmp_path / "hmm.prequent")
        twin.filter(rows), twin.score(rows), twin.posteriors(rows)
        parts.append(twin.observe(rows[700:]))
        assert_array_equal(np.concatenate([part.log_score for part in parts]), scores)
        assert twin.monitors() == whole.monitors()
        assert_array_equal(twin.smooth().probabilities, whole.smooth().probabilities)


@pytest.mark.parametrize("belief", [[0, 0, 0], [2, -1, 0], [np.nan, 0.5, 0.5]])
def test_an_export_with_impossible_beliefs_is_refused(create, tmp_path, refuse, belief):  # noqa: F811
    model = create(**options())
    model.observe({"symbol": [0, 1, 2]})
    good = exported(model, tmp_path)
    state = edited(good.state, lambda parts: np.copyto(parts["model.context:beliefs"], belief))
    refuse(replace(good, state=state), "beliefs")


def test_a_rollback_unlearns_rows_and_baum_welch_leaves_them_out(create, truth):
    rows = hidden(draw(truth, 1, 900, seed=6))
    model, clean = create(**options(key="key")), create(**options(key="key"))
    for own in (model, clean):
        own.observe(rows[:500])
    model.observe(rows[500:600].assign(symbol=0))
    model.rollback(500)
    assert_array_equal(model.table("state").counts, clean.table("state").counts)
    # Without weight the tables stay alike, and after the gap the rows are a new sequence.
    model.observe(rows[600:], weights=0)
    clean.observe(rows[600:].assign(key=1), weights=0)
    for own in (model, clean):
        own.fit_em(max_passes=3, starts=1).result()
    assert_allclose(model.table("state").counts, clean.table("state").counts)


def test_a_new_graph_gives_each_key_its_belief(create, rows):
    model = create(**options(key="key", edges=EDGES[1:]))
    model.observe(rows)
    model.set_edges(EDGES)
    following = pd.DataFrame({"key": range(12), "symbol": 1})
    expected = model.filter(pd.concat([rows, following])).log_score[-12:]
    assert_allclose(model.score(following).log_score, expected)
    model.rollback(600)
    assert model.edges == EDGES[1:]


def test_new_bins_leave_the_hidden_states_their_meanings(create):
    random = np.random.default_rng(0)
    is_busy = np.cumsum(random.random(8000) < 0.03) % 2
    loads = is_busy + random.normal(0, 0.3, 8000)
    loads[3000:] += 5 * is_busy[3000:] * (random.random(5000) < 0.1)  # which overruns the bins
    edges = [EDGES[0], ("state", "load")]
    chosen = {"variables": {"state": [0, 1]}, "columns": {"load": "number"}, "edges": edges}
    model = create(**chosen, warmup=200, forgetting="never")
    model.observe({"load": loads[:3000]})
    model.fit_em().result()
    before = model.viterbi({"load": loads[:3000]}).codes
    model.observe({"load": loads[3000:]})
    assert "new states for 'load'" in [version.reason for version in model.versions()]
    after = model.viterbi({"load": loads}).codes
    assert (after[:3000] == before).mean() > 0.97
    assert abs(np.corrcoef(after, is_busy)[0, 1]) > 0.95


def test_a_member_may_be_a_hidden_markov_model(create, rows):
    plain = create(**options(key="key"))
    members = [{"name": "hmm", "edges": EDGES}, {"name": "still"}]
    both = create(**options(key="key", edges=EDGES[1:], members=members))
    scores = plain.observe(rows).log_score
    both.observe(rows)
    assert both.monitors().ensemble.members["hmm"].score == pytest.approx(scores.sum())
    assert both.score(rows[:1]).combined_log_score == pytest.approx(
        both.observe(rows[:1]).combined_log_score
    )


def test_a_fault_is_blamed_though_some_states_are_blank(create, truth):
    rows, random = draw(truth, 60, 100, seed=7), np.random.default_rng(0)
    rows.loc[4000:, "state"] = rows.state[4000:].map({0: 1, 1: 0, 2: 2})
    rows["state"] = rows.state.mask(random.random(len(rows)) < 0.3)
    [alert] = create(**options(key="key")).observe(rows).alerts
    assert 4000 <= alert.row < 4200


def test_a_model_of_the_outputs_alone_alerts_where_the_state_is_never_shown(create):
    before, after = (draw(random_peer(2, 6, seed, 0.9), 1, 3000, seed) for seed in (7, 3))
    model = create(variables={"symbol": range(6)}, edges=[("symbol[t-1]", "symbol")])
    [alert] = model.observe(pd.concat([before, after])[["symbol"]]).alerts
    assert alert.kind == "mechanism" and 3000 <= alert.row < 3200


def test_beliefs_take_bounded_memory_and_a_forgotten_key_starts_anew(create):
    for states in (2, 999):
        variables = {"state": list(map(str, range(states))), "symbol": ["a"]}
        design = Model.create(Spec(variables=variables, edges=EDGES, key="key")).design
        assert Context(design).beliefs.nbytes <= 16 << 20
    model = create(**options(key="key"))
    model.observe({"key": np.arange(400_000) % 399_999, "symbol": np.zeros(400_000, int)})
    assert model.table("state").counts[0].sum() == pytest.approx(400_000)


def test_hundreds_of_outputs_and_a_long_run_stay_finite(create):
    names, random = [f"y{n}" for n in range(400)], np.random.default_rng(0)
    variables = {"state": ["a", "b"]} | dict.fromkeys(names, range(20))
    model = create(variables=variables, edges=[EDGES[0], *(("state", n) for n in names)])
    rows = {name: random.integers(20, size=40) for name in names}
    model.observe(rows | {"state": ["a", "b"] * 20})
    smoothed = model.smooth(rows)
    assert smoothed.log_score.min() > 750  # past the range of a float's probability
    assert smoothed.states.tolist() == model.viterbi(rows).states.tolist() == ["a", "b"] * 20
    assert model.filter(rows, resume=True).log_score[0] == pytest.approx(
        model.observe(rows).log_score[0]
    )


def test_a_row_that_hits_a_zero_is_flagged_and_the_sequence_goes_on(create, tmp_path):
    (path := tmp_path / "zero.bif").write_text(
        "network n {}\nvariable state { type discrete [2] {a, b}; }\n"
        "variable symbol { type discrete [3] {x, y, z}; }\n"
        "probability (state) { table 0.5, 0.5; }\n"
        "probability (symbol | state) { (a) 0.9, 0.1, 0; (b) 0.2, 0.8, 0; }"
    )
    model, rows = create(network=path), {"symbol": ["x", "z", "y"]}
    model.set_edges(EDGES)
    smoothed, best = model.smooth(rows), model.viterbi(rows)
    assert smoothed.log_score == pytest.approx(-np.log([0.55, 1e-12, 0.45]))
    assert best.log_probability == pytest.approx(np.log(0.45 * 0.5e-12 * 0.4))
    assert (smoothed.impossible_rows, best.impossible_rows) == (1, 1)
    assert model.observe(rows).impossible.tolist() == [False, True, False]


def test_other_graphs_still_take_a_blank_as_unknown(create):
    edges = [*EDGES, ("other[t-1]", "other"), ("other", "symbol")]
    model = create(variables={"state": [0, 1], "other": [0, 1], "symbol": [0, 1]}, edges=edges)
    model.observe({"state": [0, None, 1], "other": [0, 0, 0]})
    assert model.table("state").counts.tolist() == [[1, 1], [0, 0], [0, 0]]
    with pytest.raises(InvalidArgumentError, match="one state, but 'other', 'state'"):
        model.smooth()
