import datetime
import itertools
import math

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from bench.support import draw_frame, load_network
from prequent.encoding.batch import Batch, concatenate, distinct
from prequent.encoding.kinds import infer_column
from prequent_client import InvalidArgumentError, LimitExceededError, WarmingUpError
from prequent_client.rows.coded import Coded

ROWS = 2000


def test_the_warmup_tells_the_kinds_apart(create):
    random = np.random.default_rng(0)
    start = datetime.datetime(2024, 1, 1)
    times = [start + datetime.timedelta(minutes=int(m)) for m in random.integers(10**5, size=ROWS)]
    postcodes = random.choice(np.arange(10_000, 99_999), 200, replace=False)
    model = create()
    model.observe(
        {
            "price": random.lognormal(size=ROWS),
            "price_text": [f"{value:.2f}" for value in random.lognormal(size=ROWS)],
            "age": random.integers(18, 90, ROWS),
            "salary": random.integers(300, 900, ROWS) * 100,
            "stars": random.integers(1, 6, ROWS),
            "area": random.choice(postcodes, ROWS),
            "padded": [f"{value:04}" for value in random.integers(60, size=ROWS)],
            "store_id": random.integers(40, size=ROWS),
            "constant": ["same"] * ROWS,
            "flag": random.random(ROWS) < 0.5,
            "counter": np.arange(ROWS),
            "order_id": random.permutation(ROWS),
            "token": [f"{value:x}z" for value in random.integers(10**12, size=ROWS)],
            "comment": [f"it was {value} again" for value in random.integers(10**6, size=ROWS)],
            "when": times,
            "when_text": [time.strftime("%d/%m/%Y %H:%M") for time in times],
            "nothing": [None] * ROWS,
        }
    )
    info = model.info()
    assert info.kinds == {
        **dict.fromkeys(["price", "price_text", "age", "salary"], "number"),
        **dict.fromkeys(["stars", "area", "padded", "store_id", "constant", "flag"], "category"),
    }
    assert {name: reason.split(":")[0] for name, reason in info.ignored.items()} == {
        "counter": "a counter",
        "order_id": "an identifier",
        "token": "an identifier",
        "comment": "free text",
        "when": "the time",
        "when_text": "a timestamp",
    }
    assert info.variables["stars"] == ["1", "2", "3", "4", "5", "other"]
    assert len(info.variables["area"]) == 201


def test_bins_are_quantiles_with_room_beyond_and_a_bin_for_a_dominant_value(create):
    values = np.random.default_rng(1).permutation(np.arange(ROWS, dtype=float))
    model = create(edges=[], forgetting="never")
    model.observe({"even": values, "spiky": np.where(values < 1200, 0, values)})
    assert model.table("even").counts.tolist() == [[0, 400, 400, 400, 400, 400, 0]]
    spiky = model.table("spiky")
    assert spiky.states == ["< 0", "0", "(0, 1600)", "[1600, 1999]", "> 1999"]
    assert spiky.counts.tolist() == [[0, 1200, 400, 400, 0]]
    result = model.observe({"even": [-math.inf, 1e308], "spiky": ["1999", "1999.5"]})
    assert np.isfinite(result.log_score).all()
    assert model.table("even").counts[0, [0, -1]].tolist() == [1, 1]
    assert model.table("spiky").counts[0, -2:].tolist() == [401, 1]
    assert model.observe([{"even": "many", "spiky": 0}]).set_aside == 0
    with pytest.raises(
        InvalidArgumentError, match="row 0: column 'even' holds 'many', which is not a number"
    ):
        model.score([{"even": "many", "spiky": 0}])


def test_stray_text_among_the_warmups_numbers_is_learned_as_a_blank(create):
    values = [*np.random.default_rng(2).normal(size=ROWS - 5).tolist(), *["n/a"] * 5]
    model = create(forgetting="never")
    model.observe({"size": values})
    counts = model.table("size").counts[0]
    assert (counts.sum(), counts[-1]) == (ROWS - 5, 0)


def test_given_edges_and_kinds_overrule_the_inference(create):
    model = create(
        variables={"rain": ["no", "yes"]},
        columns={"heat": [0, 10]},
        edges=[("heat", "rain")],
        ignore=["note"],
    )
    assert not np.isnan(model.observe([{"rain": "no", "heat": 10, "note": "hello"}]).log_score[0])
    assert model.table("heat").states == ["< 0", "[0, 10)", ">= 10"]
    assert model.table("heat").counts.tolist() == [[0, 0, 1]]

    model = create(columns={"hour": "category", "stars": "number"}, edges=[], warmup=480)
    model.observe({"hour": np.arange(480) % 24, "stars": np.arange(480) % 7})
    assert model.info().kinds == {"hour": "category", "stars": "number"}


def test_warmup_rows_are_learned_but_never_scored(create):
    model = create(warmup=100, forgetting="never")
    first = model.observe({"coin": ["heads", "tails", "heads"] * 10})
    with pytest.raises(WarmingUpError, match="warming up, 30 of 100"):
        model.monitors()
    second = model.observe({"coin": ["heads"] * 72})
    assert np.isnan(first.log_score).all()
    assert np.isnan(second.log_score).tolist() == [True] * 70 + [False] * 2
    assert second.log_score[70] == pytest.approx(-math.log((90 + 1 / 3) / 101))
    monitors = model.monitors()
    assert (monitors.rows, monitors.total.rows) == (102, 2)
    assert monitors.total.score == pytest.approx(second.log_score[70:].sum())


def test_finish_warmup_uses_the_rows_so_far(create):
    model = create(forgetting="frozen", edges=[])
    with pytest.raises(InvalidArgumentError, match="no column to model"):
        model.finish_warmup()
    model.observe({"coin": ["heads", "tails", "heads"]})
    assert model.finish_warmup().variables == {"coin": ["heads", "tails", "other"]}
    model.observe({"coin": ["tails"] * 5})
    assert model.table("coin").counts.tolist() == [[2, 1, 0]]


def test_a_refusal_past_the_end_of_the_warmup_leaves_the_warmup_open(create):
    sizes = np.random.default_rng(3).normal(size=120).tolist()
    model = create(warmup=100, columns={"size": "number"})
    with pytest.raises(InvalidArgumentError, match="row 120: column 'size' holds 'huge'"):
        model.observe({"size": [*sizes, "huge"]})
    assert (model.info().rows, model.info().warming_up) == (0, True)
    result = model.observe({"size": [*sizes, "huge"]}, skip_bad_rows=True)
    assert (len(result.log_score), [bad.index for bad in result.bad_rows]) == (120, [120])


def test_a_new_value_is_scored_as_other_and_then_gets_its_own_state(create):
    model = create(warmup=10, edges=[("city", "paid")], forgetting="never", prior="k2")
    model.observe({"city": ["Oslo", "other"] * 5, "paid": [True] * 10})
    assert model.info().variables["city"] == ["Oslo", "other", "other*"]
    rows = {"city": ["Bern", " Bern", "Riga"], "paid": ["TRUE", True, "maybe"]}
    assert model.score(rows).log_score == pytest.approx([math.log(13 * 2)] * 3)
    expected = [1 / 13 * 1 / 2, 2 / 15 * 2 / 3, 1 / 16 * 1 / 2]
    assert model.observe(rows).log_score == pytest.approx(-np.log(expected))
    assert model.table("city").states == ["Oslo", "other", "Bern", "Riga", "other*"]
    assert model.table("paid").counts.tolist() == [
        [5, 0, 0],
        [5, 0, 0],
        [2, 0, 0],
        [0, 1, 0],
        [0, 0, 0],
    ]


def test_past_the_cap_new_values_stay_in_other(create):
    model = create(warmup=10, forgetting="never")
    values = ["a"] * 10 + ["x" * 5000, "nul\0"] + [f"v{number}" for number in range(700)]
    assert np.isfinite(model.observe({"word": values}).log_score[10:]).all()
    table = model.table("word")
    assert (len(table.states), table.counts[0, -1], table.counts.sum()) == (500, 204, 712)


def test_spellings_of_one_state(create):
    states = {"level": [1, 2], "flag": ["TRUE", "FALSE"], "kind": ["None", "NA", "1.10", "1.1"]}
    model = create(variables=states, edges=[], forgetting="never")
    rows = {
        "level": [1, "1", 1.0, "1.0"],
        "flag": [True, "true", "TRUE", False],
        "kind": states["kind"],
    }
    model.observe(rows)
    counts = [model.table(name).counts[0].tolist() for name in states]
    assert counts == [[4, 0], [3, 1], [1, 1, 1, 1]]
    with pytest.raises(InvalidArgumentError, match=r"holds 'true', .* states: '1', '2'"):
        model.observe([{"level": True}])


def test_the_warmup_finds_the_edges_of_a_known_network(create, data):
    model = create(warmup=10_000)
    model.observe(draw_frame("alarm", 10_000))
    found, true = (
        {frozenset(edge) for edge in own}
        for own in (model.edges, load_network("alarm").graph.edges)
    )
    assert len(found & true) >= 40
    assert len(found - true) <= 12


def test_declared_variables_without_edges_learn_their_graph(create):
    coin = np.random.default_rng(4).integers(2, size=(2, 200))
    model = create(variables=dict.fromkeys("abc", (0, 1)), warmup=200)
    model.observe(pd.DataFrame({"a": coin[0], "b": coin[1], "c": coin[0]}))
    assert list(map(sorted, model.edges)) == [["a", "c"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": "flat"}, "must be one of 'per_row'"),
        ({"prior": "network"}, "needs a network file"),
        ({"ess": 0}, "ess is 0"),
        ({"ess": math.nan}, "ess is nan"),
        ({"forgetting": "sometimes"}, "half-life in rows, one in time such as '7d'"),
        ({"forgetting": 0}, "half-life in rows"),
        ({"node_monitors": "some"}, "node_monitors is 'some'"),
        ({"warmup": 0}, "warmup is 0"),
        ({"columns": {"a": [2, 1]}}, "rising order"),
        ({"columns": {"a": "catgory"}}, "did you mean 'category'"),
        ({"columns": {"a": "number"}, "ignore": ["a"]}, "both in the model and in `ignore`"),
        ({"variables": {"a": []}}, "has no states"),
        ({"variables": {"a": [1, "1"]}}, "'1' appears 2 times"),
        ({"edges": [("a", "b"), ("b", "a")]}, "cycle"),
        ({"variables": {"rain": [1]}, "edges": [("rian", "rain")]}, "did you mean 'rain'"),
    ],
)
def test_bad_options_are_refused_at_creation(create, options, message):
    with pytest.raises(InvalidArgumentError, match=message):
        create(**options)


def test_a_node_with_45_parents_is_refused_by_name(create):
    parents = [f"p{number}" for number in range(45)]
    with pytest.raises(LimitExceededError, match=r"'child' is too large.*45 parents"):
        create(
            variables=dict.fromkeys([*parents, "child"], (0, 1)),
            edges=[(p, "child") for p in parents],
        )


@pytest.mark.parametrize("odd", ["NaN", "inf", "", None, "007", "1e3", "n/a"])
@pytest.mark.parametrize("every", [10, 100])
@pytest.mark.parametrize("step", [1, 0.25])
def test_the_form_of_a_column_does_not_change_what_it_is_taken_for(odd, every, step):
    numbers = step * np.random.default_rng(0).integers(20, size=1000)
    texts = [odd if row % every == 0 else f"{own:g}" for row, own in enumerate(numbers)]
    array = pa.array(texts, pa.string())
    found = [infer_column("x", own, None) for own in (texts, array, array.dictionary_encode())]
    assert found[0] == found[1] == found[2]


@pytest.mark.parametrize("last", [["b"], [1.5], pa.array([1.5]), pa.array([True])])
def test_joined_columns_keep_their_values_whatever_their_forms(last):
    forms = [
        Coded(["a", ""], np.array([1, 0], np.uint8)),
        pa.array(["c", None]).dictionary_encode(),
        pa.nulls(1),
        pa.array([None], pa.int64()),
        ["d"],
        [None],
        last,
    ]

    def texts(column):
        labels, positions = distinct("x", column)
        return [labels[position] or None for position in positions]

    for parts in itertools.product(forms, repeat=3):
        joined = concatenate([Batch(len(part), {"x": part}) for part in parts])
        assert texts(joined.columns["x"]) == [text for part in parts for text in texts(part)]


def test_every_row_that_is_set_aside_is_placed_in_and_after_the_warm_up(create):
    sizes = ["huge" if row % 3 == 1 else row % 17 for row in range(300)]
    model = create(columns={"size": "number"}, warmup=100)
    for part in (sizes[:90], sizes[90:210], sizes[210:]):
        found = model.observe({"size": part}, skip_bad_rows=True)
        assert found.set_aside_at == tuple(range(1, len(part), 3))
