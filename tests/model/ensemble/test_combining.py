import json

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import poisson

import prequent
from prequent.cli.app import run
from prequent.errors import InvalidInput
from prequent.model.ensemble import members
from prequent.model.ensemble.weighting import WEIGHT, poisson_draws
from prequent.model.ensemble_plan import METHODS, Member, Plan
from prequent.model.model import Model
from prequent.model.spec import Spec
from prequent.model.state import snapshot
from prequent_client import InvalidArgumentError
from tests.model.ensemble.support import EXACT, LINKED, VARIABLES, lawn, log_likelihood, orders

ROWS = lawn(300)
MEMBERS = [{"edges": []}, {"name": "same"}, {"forgetting": 20, "prior": "bdeu", "ess": 4}]
OPTIONS = EXACT | {"edges": LINKED}


@pytest.fixture(scope="module")
def alone(create):
    """Each member's scores as a model of its own."""
    each = ({k: v for k, v in member.items() if k != "name"} for member in MEMBERS)
    return np.array([create(**OPTIONS | own).observe(ROWS).log_score for own in each])


def test_averaging_is_the_mean_of_the_marginal_likelihoods(create, alone):
    model = create(**OPTIONS, members=MEMBERS, combine="averaging")
    result, found = model.observe(ROWS), model.monitors().ensemble
    totals = alone.sum(axis=1)
    assert [own.score for own in found.members.values()] == pytest.approx(totals)
    assert found.members["0"].score == pytest.approx(
        -sum(log_likelihood(ROWS, node) for node in VARIABLES)
    )
    assert found.score == pytest.approx(-logsumexp(-totals, b=1 / 3))
    assert (found.rows, found.score) == (300, pytest.approx(result.combined_log_score.sum()))
    assert [own.weight for own in found.members.values()] == pytest.approx(softmax(-totals))
    assert np.array_equal(result.log_score, alone[1])


def test_best_follows_the_leader_before_each_row(create, alone):
    leaders = np.hstack([np.zeros((3, 1)), alone.cumsum(axis=1)[:, :-1]]).argmin(axis=0)
    result = create(**OPTIONS, members=MEMBERS, combine="best").observe(ROWS)
    assert np.array_equal(result.combined_log_score, alone[leaders, np.arange(300)])


def test_bagging_mixes_models_that_were_given_poisson_weights(create):
    draws = [poisson_draws(7, member, 0, 300) for member in range(2)]
    scores = np.array([create(**OPTIONS).observe(ROWS, own).log_score for own in draws])
    result = create(**OPTIONS, members=[{}, {}], combine="bagging", seed=7).observe(ROWS)
    assert result.combined_log_score == pytest.approx(-logsumexp(-scores, b=0.5, axis=0))
    many = np.array([poisson_draws(7, member, 10**12, 50_000) for member in range(2)])
    shares = np.bincount(many[0].astype(int))[:5] / 50_000
    assert shares == pytest.approx(poisson.pmf(range(5), 1), abs=0.01)
    assert abs(np.corrcoef(many)[0, 1]) < 0.02


def test_boosting_weights_rows_by_ozas_rule(create, alone):
    sides, boosts = [1, 1], []
    for row, score in enumerate(alone[1]):
        is_wrong = int(row > 0 and score > alone[1, :row].mean())
        sides[is_wrong] += 1
        boosts.append(sum(sides) / (2 * sides[is_wrong]))
    model = create(**OPTIONS, members=[{}, {}], combine="boosting")
    model.observe(ROWS)
    second = create(**OPTIONS).observe(ROWS, boosts).log_score.sum()
    assert model.monitors().ensemble.members["1"].score == pytest.approx(second)


def test_stacking_beats_members_that_are_each_right_half_the_time(create):
    rows = lawn(1_500, seed=1)
    rows += [row | {"wet": "no", "coin": row["rain"]} for row in rows]
    each = [{"edges": LINKED, "forgetting": 200}, {"edges": [("rain", "coin")], "forgetting": 200}]
    model = create(**OPTIONS, members=each)
    model.observe(rows)
    found = model.monitors().ensemble
    assert found.score < min(own.score for own in found.members.values()) - 100
    assert found.members["1"].weight > 0.9


@pytest.mark.parametrize("combine", METHODS)
def test_the_next_forecast_is_a_distribution_that_observe_then_uses(create, combine):
    model = create(**OPTIONS, members=MEMBERS, combine=combine)
    model.observe(ROWS[:30])
    outcomes = list({tuple(row.values()): row for row in ROWS}.values())
    scores = model.score(outcomes).combined_log_score
    assert (len(scores), np.exp(-scores).sum()) == (8, pytest.approx(1))
    assert model.observe(outcomes[0]).combined_log_score == pytest.approx(scores[:1])


def test_batches_restarts_and_exports_change_nothing_through_refits(create, tmp_path):
    rows, lagged = orders(4_200), [("shop[t-1]", "shop"), ("shop", "amount"), ("absent", "shop")]
    options = {"warmup": 300, "members": [{}, {"edges": lagged, "forgetting": 100}]}
    parts = {combine: [] for combine in METHODS}
    with prequent.local(tmp_path / "own.db") as own:
        for combine, scores in parts.items():
            model = own.create_model(combine, combine=combine, **options)
            for start, stop in ((0, 299), (299, 301), (301, 302), (302, 1_777)):
                scores.append(model.observe(rows[start:stop]).combined_log_score)
    with prequent.local(tmp_path / "own.db") as own:
        for combine, scores in parts.items():
            own.model(combine).export(tmp_path / "moved.prequent")
            model = own.import_model(f"{combine}2", tmp_path / "moved.prequent")
            scores.append(model.observe(rows[1_777:]).combined_log_score)
            whole = create(combine=combine, **options)
            expected = whole.observe(rows).combined_log_score
            assert np.isnan(expected).tolist() == [True] * 300 + [False] * 3_900
            assert np.array_equal(np.concatenate(scores), expected, equal_nan=True)
            assert model.monitors().ensemble == whole.monitors().ensemble
    assert whole.info().version > 1
    copy, other = whole.monitors().ensemble.members.values()
    assert copy.score == pytest.approx(whole.monitors().total.score)
    assert other.edges == lagged[:2]


def test_a_member_reads_times_keys_weights_and_interventions_as_a_model_does(create):
    rows = [
        row | {"at": f"2024-01-{1 + n // 24:02}T{n % 24:02}:00:00", "site": f"k{n % 3}"}
        for n, row in enumerate(ROWS)
    ]
    member = {"edges": [("wet[t-1]", "wet"), ("at[hour]", "rain")], "forgetting": "2d"}
    options = OPTIONS | {"time": "at", "key": "site"}
    weights, is_set = np.arange(300) % 4, np.arange(300) % 5 == 0
    model, plain = create(**options, members=[member, member]), create(**options | member)
    for part in (slice(0, 7), slice(7, 300)):
        found, expected = (
            own.observe(rows[part], weights[part], do={"rain": is_set[part]})
            for own in (model, plain)
        )
        assert found.combined_log_score == pytest.approx(expected.log_score)
    assert model.score(rows).combined_log_score == pytest.approx(plain.score(rows).log_score)


def test_members_follow_a_rollback_past_a_new_state(create):
    rows, options = orders(400), {"warmup": 100, "forgetting": "never", "combine": "bagging"}
    model, twin = (create(members=[{}, {"edges": []}], **options) for _ in range(2))
    model.observe(rows)
    twin.observe(rows[:120])
    model.rollback(120)
    scores = [own.score(rows).combined_log_score for own in (model, twin)]
    assert np.array_equal(*scores)
    assert np.isfinite(model.observe(rows).combined_log_score).all()
    assert model.monitors().ensemble.rows == 700


@pytest.mark.parametrize("damage", ["weights", "states", "count"])
def test_an_import_refuses_members_that_do_not_fit(damage):
    plan = Plan((Member("a"), Member("b")))
    model = Model.create(Spec(variables=VARIABLES, edges=[], ensemble=plan))
    assert snapshot.load_untrusted(snapshot.dump(model)).ensemble
    ensemble = model.ensemble
    if damage == "weights":
        ensemble.ledger[WEIGHT] = 0.0
    elif damage == "states":
        narrow = Model.create(Spec(variables=VARIABLES | {"wet": ["no"]}, edges=[], ensemble=plan))
        ensemble.forecasters = narrow.ensemble.forecasters
    else:
        ensemble.forecasters.pop()
    with pytest.raises(InvalidInput, match=r"member"):
        snapshot.load_untrusted(snapshot.dump(model))


def test_a_member_gives_up_an_edge_when_new_states_outgrow_its_share(create, monkeypatch):
    monkeypatch.setattr(members, "MAX_MODEL_CELLS", 120)
    model = create(warmup=40, edges=[], members=[{}, {"edges": [("a", "b")]}])
    model.observe([{"a": f"a{n % 2}", "b": f"b{n % 3}"} for n in range(40)])
    assert model.monitors().ensemble.members["1"].edges == [("a", "b")]
    result = model.observe([{"a": f"a{n % 20}", "b": f"b{n % 3}"} for n in range(60)])
    assert np.isfinite(result.combined_log_score).all()
    assert model.monitors().ensemble.members["1"].edges == []


def test_members_of_a_network_file_keep_its_tables_unless_they_change_its_edges(create, tmp_path):
    source = create(**OPTIONS)
    source.observe(ROWS)
    source.export(tmp_path / "lawn.bif")
    model = create(network=tmp_path / "lawn.bif", members=[{}, {"edges": []}])
    first = model.observe(ROWS[0]).log_score[0]
    scores = [own.score for own in model.monitors().ensemble.members.values()]
    assert scores == pytest.approx([first, np.log(8)])


def test_a_model_without_members_has_no_combination(create):
    model = create(**OPTIONS)
    assert model.observe(ROWS).combined_log_score is None
    assert model.monitors().ensemble is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"members": [{}]}, "2 to 32"),
        ({"combine": "best"}, "2 to 32"),
        ({"members": [{}, {}], "combine": "voting"}, "must be one of"),
        ({"members": [{"name": "1"}, {}]}, "'1'"),
        ({"members": [{}, {"warmup": 5}]}, "a member is a dict"),
        ({"members": [{}, {"ess": -1}]}, "member '1': ess"),
        ({"members": [{}, {"prior": "network"}]}, "network file"),
        ({"members": [{}, {"forgetting": "7d"}]}, "event time"),
        ({"members": [{}, {"edges": [("rain", "wett")]}]}, "did you mean 'wet'"),
        ({"members": [{}, {"edges": [("rain", "wet[t-1]")]}]}, "no edge can have"),
        ({"members": [{}, {"edges": [*LINKED, ("wet", "rain")]}]}, "cycle"),
        (
            {"variables": dict.fromkeys(VARIABLES, range(300)), "members": [{}] * 32},
            "over its share",
        ),
    ],
)
def test_bad_members_are_refused(create, options, message):
    with pytest.raises(InvalidArgumentError, match=message):
        create(**OPTIONS | options)


def test_the_commands_create_and_show_members(client, capsys):
    server = ["--server", client.address]
    flags = ["--member", "{}", "--member", '{"forgetting": 50, "edges": []}', "--combine", "best"]
    assert run(["create", "members", "--variable", "a=x,y", *flags, *server, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["options"]["members"] == [
        {"name": "0"},
        {"name": "1", "forgetting": 50, "edges": []},
    ]
    assert run(["monitors", "members", *server]) == 0
    assert "Combined by best" in capsys.readouterr().out
