"""Reads that sum out context, or meet unseen parents, against the rows' own frequencies."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from prequent.network.graph import Graph, Variable
from prequent.structure import context

RECENT = 4096
LEVELS = ["lo", "mid", "hi"]


@pytest.fixture(scope="module")
def weather():
    """`sun` and `heat` follow a slow cause that is no column, so only their pasts link them."""
    random, size = np.random.default_rng(0), 12_000
    cause = np.repeat(random.integers(3, size=size // 40), 40)
    return pd.DataFrame({"sun": np.take(LEVELS, cause), "heat": np.take(LEVELS, cause)})


@pytest.fixture(scope="module")
def followed(create, weather):
    edges = [("sun[t-1]", "sun"), ("heat[t-1]", "heat")]
    model = create(columns=dict.fromkeys(weather, "category"), edges=edges, forgetting="never")
    model.observe(weather)
    return model


def test_single_queries_keep_what_previous_values_have_in_common(followed, weather):
    # Each column may jump on its own, once in 60 rows. Taken as independent, it would be 1/3.
    answer = followed.query("heat", {"sun": "hi"}, level=0.9)
    assert answer["heat"]["hi"] == approx(0.97, abs=0.02)
    assert answer.upper["heat"]["hi"] - answer.lower["heat"]["hi"] < 0.05
    both = {"sun": "hi", "heat": "hi"}
    share = (weather[-RECENT:].sun == "hi").mean()
    assert followed.evidence_probability(both).probability == approx(share, abs=0.02)
    assert followed.explain(both)["heat"].surprise < 0.05
    assert followed.explain({"sun": "hi", "heat": "lo"}).conflict > 2
    for level in LEVELS:
        assert followed.most_probable({"sun": level})["heat"] == level
    drawn = followed.sample(5000, seed=0)
    assert (drawn["sun"] == drawn["heat"]).mean() == approx(0.97, abs=0.02)


def test_setting_a_node_moves_no_other_previous_value(followed, weather):
    usual = weather[-RECENT:].heat.value_counts(normalize=True)["hi"]
    for node in ("sun", "sun[t-1]", "heat[t-1]"):
        other = "sun" if node.startswith("heat") else "heat"
        assert followed.query(other, do={node: "hi"})[other]["hi"] == approx(usual, abs=0.02)


@pytest.mark.parametrize("level", LEVELS)
def test_reads_of_many_rows_infer_a_blank_previous_value(followed, level):
    rows = [{"sun": level, "heat": None}] * 3
    found = followed.posteriors(rows)
    assert found[2]["heat"][level] > 0.95
    predicted = followed.predict(rows, "heat")
    assert predicted.probabilities[2, predicted.classes.index(level)] > 0.95
    filled = followed.impute(rows)
    assert filled.rows[2]["heat"] == level and filled.probabilities["heat"][2] > 0.95


@pytest.mark.parametrize("suffix", ["bif", "net"])
def test_a_network_file_gives_the_same_answers(followed, create, tmp_path, suffix):
    followed.export(path := tmp_path / f"weather.{suffix}")
    expected = followed.query("heat", {"sun": "hi"})["heat"]
    assert expected["hi"] > 0.95
    assert create(network=path).query("heat", {"sun": "hi"})["heat"] == approx(expected, abs=1e-4)


def test_answers_say_that_they_describe_recent_rows(followed, cli):
    row = {"sun": "hi"}
    answers = [followed.query(), followed.most_probable(), followed.sample(1)]
    answers += [followed.explain(row), followed.evidence_probability(row)]
    assert [answer.recent_rows for answer in answers] == [RECENT] * 5
    assert followed.query("sun", {"sun[t-1]": "lo", "heat[t-1]": "lo"}).recent_rows == 0
    assert "as in the last 4,096" in cli("query", followed.name, "sun").err


def test_a_detector_sums_previous_values_out_of_its_counts(create, weather):
    edges = [("sun[t-1]", "sun"), ("sun[t-1]", "heat"), ("heat[t-1]", "heat"), ("sun", "heat")]
    model = create(columns=dict.fromkeys(weather, "category"), edges=edges)
    model.observe(weather)
    [surprise] = model.detect([{"sun": "hi", "heat": "hi"}], "surprise").score
    assert np.exp(-surprise) == approx((weather.sun == "hi").mean(), abs=0.001)


def test_no_rows_are_allocated_to_a_previous_value_that_never_came(followed):
    assert set(followed.allocate("sun", 300).strata) == {(level,) for level in LEVELS}


def test_a_previous_value_goes_with_the_hour_and_the_weekday(create):
    times = pd.date_range("2026-01-05", periods=8000, freq="30min")
    is_open = (times.day_of_week < 5) & (times.hour >= 9) & (times.hour < 17)
    frame = pd.DataFrame({"at": times, "shop": np.where(is_open, "open", "shut")})
    frame["queue"] = frame.shop.shift(1, fill_value="shut").map({"open": "long", "shut": "none"})
    model = create(
        variables={"shop": ["open", "shut"], "queue": ["long", "none"]},
        edges=[("at[hour]", "shop"), ("at[weekday]", "shop"), ("shop[t-1]", "queue")],
        time="at",
        forgetting="never",
    )
    model.observe(frame)
    for time, queue in [("2026-03-03 12:00", 1), ("2026-03-07 12:00", 0), ("2026-03-03 03:00", 0)]:
        assert model.query("queue", {"at": time})["queue"]["long"] == approx(queue, abs=0.03)


def test_a_merged_model_knows_its_shards_hours(client, create):
    times = pd.Timestamp("2026-01-05 09:00") + pd.to_timedelta(np.arange(500), "D")
    shard = create(
        variables={"shop": ["open", "shut"]},
        edges=[("at[hour]", "shop")],
        time="at",
        forgetting="never",
    )
    shard.observe(pd.DataFrame({"at": times, "shop": "open"}))
    assert client.merge(f"m{shard.name}", [shard.name]).query("shop")["shop"]["open"] > 0.99


def test_bike_rentals(create, data):
    frame = pd.read_csv(data / "streams" / "bike_sharing_hour.csv.gz")
    (model := create()).observe(frame)
    recent, answer = frame[-RECENT:], model.query(["holiday", "hr"])
    assert answer["holiday"]["other"] < 0.001
    assert answer["hr"]["< 0"] + answer["hr"]["> 23"] < 0.001
    few_at_night = (recent[recent.hr < 5].cnt < 26).mean()
    assert model.query("cnt", {"hr": 2})["cnt"]["[1, 26)"] == approx(few_at_night, abs=0.1)


def test_links_stop_where_exact_inference_would_cost_too_much():
    """A chain of columns, whose previous values are linked in a far different order."""
    random, width = np.random.default_rng(0), 60
    variables = [Variable(str(node), tuple("abcdefgh")) for node in range(2 * width)]
    edges = [(str(node + width), str(node)) for node in range(width)]
    edges += [(str(node - 1), str(node)) for node in range(1, width)]
    graph = Graph.from_edges(variables, edges)
    order, codes = random.permutation(width) + width, random.integers(8, size=(width, 2000))
    for node in range(1, width):
        codes[node] = np.where(random.random(2000) < 0.7, codes[node - 1], codes[node])
    families = context.context_families(graph, order.tolist(), codes.astype(np.int16))
    assert 5 < len(families) < width - 1
    scopes = [(*graph.parents[node], node) for node in range(width)]
    scopes += [(*family.parents, node) for node, family in families.items()]
    assert context.FactorTree(graph.sizes, scopes, 20_000_000).cells <= 5_000_000


@pytest.fixture(scope="module")
def sparse():
    """No row has `a` = "y" with `b` = "q". `a` tells much of `load`, and `b` little."""
    random, size = np.random.default_rng(1), 6000
    a = random.choice(["x", "y"], size, p=[0.8, 0.2])
    b = np.where(a == "y", "p", random.choice(["p", "q"], size))
    is_high = random.random(size) < np.where(a == "y", 0.4, 0.04)
    return pd.DataFrame({"a": a, "b": b, "load": np.where(is_high, "hi", "lo")})


@pytest.mark.parametrize("forgetting", ["auto", "never"])
def test_an_unseen_configuration_backs_off_in_every_read(create, sparse, forgetting):
    model = create(edges=[("a", "load"), ("b", "load")], forgetting=forgetting)
    model.observe(sparse)
    unseen, new = {"a": "y", "b": "q"}, {"a": "new", "b": "new"}
    for given, like in [
        (unseen, sparse.a == "y"),
        (new, sparse.a != ""),
        ({"a": "new", "b": "q"}, sparse.b == "q"),
    ]:
        expected = {"other": 0, **sparse[like].load.value_counts(normalize=True)}
        assert model.query("load", given)["load"] == approx(expected, abs=0.01)
        assert model.posteriors([given])[0]["load"] == approx(expected, abs=0.01)
        explained = model.explain(given | {"load": "hi"})["load"]
        assert explained.probabilities == approx(expected, abs=0.01)
        drawn = model.sample(4000, do=given, seed=0)
        assert (drawn["load"] == "hi").mean() == approx(expected["hi"], abs=0.03)
        for method in ("most_probable", "bound_and_collapse", "complete_cases", "markov_blanket"):
            filled = model.impute([given], method)
            assert filled.rows[0]["load"] == "lo"
            assert filled.probabilities["load"][0] == approx(expected["lo"], abs=0.01)
    table = model.table("load")
    assert table.probabilities[:, table.states.index("other")].max() < 0.001
    assert table.probabilities.sum(axis=1) == approx(1)


def test_a_new_value_says_nothing_of_its_parents(create, sparse):
    model = create(edges=[("a", "load"), ("b", "load")])
    model.observe(sparse)
    assert model.query("a", {"load": "melted"})["a"] == approx(model.query("a")["a"], abs=0.01)
    assert 1e-5 < model.query("load", {"a": "x", "b": "p"})["load"]["other"] < 1e-4


def test_a_declared_model_keeps_its_prior(create, sparse):
    variables = {name: sorted(set(column)) for name, column in sparse.items()}
    model = create(variables=variables, edges=[("a", "load"), ("b", "load")])
    model.observe(sparse)
    assert model.query("load", {"a": "y", "b": "q"})["load"] == approx({"hi": 0.5, "lo": 0.5})
