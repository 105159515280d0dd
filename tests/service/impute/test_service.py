"""Imputation through a real server."""

import numpy as np
import pandas as pd
import pytest

from bench.imputing import blanked as fifth_blanked
from bench.support import draw_codes, to_frame
from prequent_client import AsyncClient, Bookmark, InvalidArgumentError, WarmingUpError
from prequent_client.rows import chunks
from tests.inference import cases
from tests.service.impute.support import BUILT_IN, blanked


def test_two_blanks_are_filled_together(pair):
    found = pair.impute([{"a": None, "b": None}, {"a": 0, "b": 1}])
    assert found.rows == [{"a": 0, "b": 1}] * 2
    np.testing.assert_allclose(list(found.probabilities.values()), [[0.4, np.nan], [0.7, np.nan]])
    assert (found.method, found.filled_cells) == ("most_probable", 2)
    for method in ("posterior_draw", "markov_blanket"):
        assert {"a": 0, "b": 0} not in pair.impute([{}] * 200, method, seed=0).rows


def test_a_learned_alarm_is_within_a_point_of_the_true_one(create, data):
    network, random = cases.shared_network(data, "alarm"), np.random.default_rng(0)
    learned, truth = (to_frame(network, draw_codes(network, n, random)) for n in (8_000, 2_000))
    (model := create()).observe(fifth_blanked(learned, 1))
    asked = fifth_blanked(truth, 2)
    true = create(network=data / "networks" / "alarm.bif").posteriors(asked)
    best = pd.DataFrame({n: np.take(s, true[n].argmax(1)) for n, s in true.states.items()})
    ours, theirs = (
        (own[truth.columns].to_numpy() == truth.to_numpy())[asked.isna()].mean()
        for own in (model.impute(asked).rows, best)
    )
    assert theirs > 0.9 and ours > theirs - 0.01


@pytest.mark.parametrize("method", BUILT_IN)
def test_every_method_fills_with_real_values_whatever_the_chunks(
    staff, people, method, monkeypatch
):
    asked = blanked(people[:80].convert_dtypes())
    ask = {"seed": 1, "rule_out": [{"kids": 2}, {"job": "boss", "owner": True}]}
    found = staff.impute(asked, method, **ask)
    rows, is_blank = found.rows, asked.isna()
    assert rows.notna().all(axis=None) and rows.mask(is_blank).astype(asked.dtypes).equals(asked)
    assert pd.DataFrame(found.is_filled)[asked.columns].equals(is_blank)
    assert rows.pay.between(people.pay.min(), people.pay.max()).all()
    assert {*rows.job} <= {*people.job} and {*rows.kids[is_blank.kids]} <= {0, 1}
    assert not ((rows.job == "boss") & rows.owner & (is_blank.job | is_blank.owner)).any()
    monkeypatch.setattr(chunks, "MAX_ROWS", 50)
    assert staff.impute(asked.iloc[:, ::-1], method, **ask).rows[asked.columns].equals(rows)
    assert staff.info().rows == len(people)


def test_numbers_match_their_closed_forms(staff, people, create):
    assert staff.impute({}, "mode_or_mean").rows["pay"] == pytest.approx(people.pay.mean())
    assert staff.impute({}).rows["pay"] == pytest.approx(people.pay.median(), abs=0.5)
    clerks = people.pay[people.job == "clerk"]
    assert staff.impute({"job": "clerk"}).rows["pay"] == pytest.approx(clerks.median(), abs=1)
    assert {row["pay"] for row in staff.impute([{}] * 50, "hot_deck").rows} <= {*people.pay}

    x = (random := np.random.default_rng(0)).normal(size=2_000)
    (line := create(edges=[])).observe({"x": x, "y": 3 * x + random.normal(0, 0.5, 2_000)})
    drawn = line.impute({"x": np.ones(2_000)}, "stochastic_regression", seed=0).rows["y"]
    assert (np.mean(drawn), np.std(drawn)) == pytest.approx((3, 0.5), abs=0.1)
    best = line.impute({"x": 1.0}, "chained_equations", draw=False)
    assert best.rows["y"] == pytest.approx(3, abs=0.1)


def test_ruling_out_is_evidence_for_the_other_blanks(pair):
    found = pair.impute({}, rule_out={"b": 1})
    assert (found.rows, found.probabilities["a"][0]) == ({"a": 1, "b": 0}, 1)
    assert pair.impute({"b": 1}, rule_out={"b": 1}).rows == {"a": 0, "b": 1}
    assert pair.impute({"b": 1}, do=["b"]).rows == {"a": 1, "b": 1}
    assert pair.impute({}, columns="b").rows == {"b": 1}


def test_bad_and_impossible_rows_are_named_or_left_as_they_were(pair):
    rows = [{"a": 1}, {"a": 7}, {"a": 0}]
    with pytest.raises(InvalidArgumentError, match="row 1: column 'a' holds '7'"):
        pair.impute(rows)
    with pytest.raises(InvalidArgumentError, match=r"row 1: .*probability 0.*rule_out"):
        pair.impute(rows[::2], rule_out={"b": 1})
    found = pair.impute(rows, rule_out={"b": 1}, skip_bad_rows=True)
    assert found.rows == [{"a": 1, "b": 0}, *rows[1:]]
    assert (
        [bad.index for bad in found.bad_rows] == found.is_set_aside.nonzero()[0].tolist() == [1, 2]
    )


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"method": "hotdeck"}, "did you mean 'hot_deck'"),
        ({"method": "hot_deck", "neighbors": 3}, "did you mean 'neighbours'"),
        ({"method": "hot_deck", "neighbours": 0}, "cannot take that `neighbours`"),
        ({"rule_out": {"jobs": "boss"}}, "did you mean 'job'"),
        ({"rule_out": {"job": "chef"}}, "'job' cannot be 'chef'"),
        ({"rule_out": {"owner": [True, False]}}, "leaves no value for 'owner'"),
        ({"rule_out": "job"}, "`rule_out` is of the wrong kind"),
        ({"rule_out": [{"job": "boss"}] * 201}, "the limit is 200"),
        ({"columns": ["id"]}, "leaves out 'id'"),
        ({"reference_rows": 0}, "reference_rows is 0"),
        ({"time_limit": float("nan")}, "time_limit is nan"),
        ({"bookmark": 3}, "takes a Bookmark"),
    ],
)
def test_a_wrong_request_names_its_cause(staff, options, named):
    with pytest.raises(InvalidArgumentError, match=named):
        staff.impute({}, **options)


def test_a_model_without_tables_or_rows_says_so(create, pair):
    with pytest.raises(WarmingUpError):
        create().impute({"a": None})
    with pytest.raises(InvalidArgumentError, match="retained rows, and it has none"):
        pair.impute({}, "hot_deck")


def test_only_recent_rows_that_were_not_rolled_back_count_and_by_weight(create):
    model = create(variables={"a": ["x", "y", "z"]})
    model.observe({"a": list("xxxyy")}, weights=[2, 2, 2, 1, 1])
    assert model.impute({}, "mode_or_mean").probabilities["a"] == [0.75]
    assert model.impute({}, "mode_or_mean", reference_rows=2).rows == {"a": "y"}
    model.observe({"a": ["z"] * 20})
    model.rollback(5)
    assert model.impute({}, "mode_or_mean").rows == {"a": "x"}


def test_previous_values_carry_across_chunks_and_calls(create, monkeypatch):
    model = create(variables={"on": [0, 1]}, edges=[("on[t-1]", "on")], key="lamp")
    model.observe({"lamp": list("ab") * 50, "on": [0, 1] * 50})
    asked = {"lamp": list("ab") * 20, "on": [1, 0, None, None] * 10}
    monkeypatch.setattr(chunks, "MAX_ROWS", 5)
    mark = Bookmark()
    assert model.impute(asked, bookmark=mark).rows["on"] == [1, 0] * 20
    model.impute({"lamp": "a", "on": 1}, bookmark=mark)
    assert model.impute({"lamp": "a"}, bookmark=mark).rows == {"lamp": "a", "on": 1}


def test_calls_that_share_a_bookmark_draw_as_one_call_does(pair):
    mark = Bookmark()
    first, second = (pair.impute([{}] * 20, "posterior_draw", bookmark=mark) for _ in range(2))
    assert first.rows + second.rows == pair.impute([{}] * 40, first.method, seed=first.seed).rows


def test_the_order_of_declaration_changes_no_draw(create):
    states, found = dict.fromkeys("abc", (0, 1, 2)), []
    for variables in (states, dict(reversed(states.items()))):
        model = create(variables=variables, edges=[("a", "b")])
        found.append(model.impute([{}] * 20, "posterior_draw", seed=3).rows)
    assert found[0] == found[1] != model.impute([{}] * 20, "posterior_draw", seed=4).rows


def test_many_cells_come_in_several_replies(pair):
    found = pair.impute({"a": np.full(70_000, np.nan)}, "posterior_draw", seed=0).rows
    joint = np.bincount(2 * found["a"].astype(int) + found["b"]) / 70_000
    assert joint == pytest.approx([0, 0.4, 0.3, 0.3], abs=0.01)


async def test_the_async_client_gives_the_same(client, staff, people):
    asked = blanked(people[:40])
    async with AsyncClient(client.address) as other:
        model = await other.model(staff.name)
        assert (await model.impute(asked)).rows.equals(staff.impute(asked).rows)
        several = await model.impute_multiple(asked, copies=2, seed=1)
        assert several[1].rows.equals(staff.impute_multiple(asked, copies=2, seed=1)[1].rows)
        assert await model.missingness(asked) == staff.missingness(asked)


def test_a_column_that_never_held_a_value_stays_blank(create):
    model = create(columns={"kind": "category", "size": "number"}, edges=[], warmup=30)
    model.observe({"a": list("xxy") * 10, "kind": [None] * 30, "size": [None] * 30})
    assert model.impute({"kind": None}).rows == {"kind": None, "a": "x"}


def test_an_unknown_previous_value_does_not_hide_the_other_parents(create):
    model = create(variables={"a": [0, 1], "b": [0, 1]}, edges=[("a", "b"), ("b[t-1]", "b")])
    model.observe(dict.fromkeys("ab", [0, 0, 1, 1] * 50))
    found = model.impute({"a": [1] * 4})
    assert found.rows["b"] == [1] * 4 and found.probabilities["b"].min() > 0.95
    assert model.posteriors({"a": [1] * 4})["b"][:, 1] == pytest.approx(found.probabilities["b"])
    assert model.predict({"a": [1] * 4}, "b").probabilities[:, 1].min() > 0.95


def test_a_keys_first_row_is_read_as_such_once_many_have_been_learned(create):
    model = create(variables={"page": ["home", "shop"]}, edges=[("page[t-1]", "page")], key="visit")
    model.observe({"visit": np.arange(400) // 4, "page": ["home", "shop", "shop", "shop"] * 100})
    found, home = model.impute({"visit": -1}), model.posteriors({"visit": -1})["page"][0, 0]
    assert found.rows["page"] == "home" and found.probabilities["page"] == pytest.approx([home])


@pytest.mark.parametrize("method", ["most_probable", "markov_blanket"])
def test_a_row_without_a_time_sums_the_hour_out(create, method):
    """At 3 o'clock it is always asleep, and otherwise mostly awake."""
    times = pd.date_range("2024-01-01", periods=4_800, freq="h")
    is_asleep = (times.hour == 3) | (times.day % 5 == 0)
    model = create(variables={"s": ["asleep", "awake"]}, edges=[("ts[hour]", "s")], time="ts")
    model.observe(pd.DataFrame({"ts": times, "s": np.where(is_asleep, "asleep", "awake")}))
    found, awake = model.impute([{}], method), model.query("s")["s"]["awake"]
    assert found.rows == [{"s": "awake"}]
    assert found.probabilities["s"] == pytest.approx([awake], abs=1e-3)
    assert model.predict([{}], "s").probabilities[0, 1] == pytest.approx(awake)


def sticky(create, is_shown=True):
    """Long spells of each state, which `seen` shows nine times in ten. It ends in state 1."""
    random, state = np.random.default_rng(0), np.arange(2_000) // 100 % 2
    seen = state ^ (random.random(2_000) < 0.1)
    model = create(
        variables={"state": [0, 1], "seen": [0, 1], "a": [0, 1], "b": [0, 1]},
        edges=[("state[t-1]", "state"), ("state", "seen"), ("a", "b")],
        forgetting="never",
    )
    a = random.integers(2, size=2_000)
    model.observe({"seen": seen, "a": a, "b": a} | ({"state": state} if is_shown else {}))
    return model


@pytest.mark.parametrize("method", ["most_probable", "markov_blanket"])
def test_a_blank_previous_state_is_not_held_to_the_latest_belief(create, method):
    model = sticky(create, is_shown=False)
    model.fit_em().result()
    model.observe({"seen": [1] * 10})
    states = model.impute({"seen": [0, 1, 0, 1]}, method).rows["state"]
    assert states in ([0, 1, 0, 1], [1, 0, 1, 0])


def test_copies_do_not_draw_the_shares_of_previous_values(create):
    copies = sticky(create).impute_multiple({"a": [0] * 500}, copies=8, seed=1)
    assert all(0.4 < np.mean(copy.rows["state"]) < 0.6 for copy in copies)


def test_a_hidden_previous_state_leaves_rows_complete(create):
    found = sticky(create, is_shown=False).impute({"a": [0, 1]}, "complete_cases")
    assert found.rows["b"] == [0, 1] and found.probabilities["b"].min() > 0.99
