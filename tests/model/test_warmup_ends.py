"""A warm-up ends whatever has not come yet, and holds little however long its text."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import prequent
from prequent.encoding import arrow, window
from prequent.encoding.batch import Batch
from prequent.encoding.encoder import Screening
from prequent.encoding.window import Window
from prequent.model import warmup
from prequent.model.model import Model
from prequent.model.spec import Spec
from prequent.options import Options

ROWS, LATE = 5000, 1500
TIMES = pd.date_range("2024-01-01", periods=ROWS, freq="min", tz="UTC")
COINS = np.random.default_rng(1).integers(2, size=ROWS)
LATE_COLUMNS = {
    "time": ({"forgetting": "1h"}, TIMES, "no column of times has come yet"),
    "epoch": ({"forgetting": "1h"}, 17 * 10**11 + 60_000 * np.arange(ROWS), "no column of times"),
    "target": ({"target": "late"}, COINS, "'late' is the target, but has had no value"),
    "child": ({"edges": [("coin", "late")]}, COINS, "'late' is named in `edges`, but"),
    "lag": ({"edges": [("late[t-1]", "coin")]}, COINS, "'late' is named in `edges`, but"),
    "hour": ({"edges": [("late[hour]", "coin")]}, TIMES, "no row has had a time in 'late'"),
}


@pytest.mark.parametrize("case", LATE_COLUMNS)
@pytest.mark.parametrize("is_blank", [False, True], ids=["absent", "blank"])
def test_a_column_that_comes_after_the_warmup_is_taken_in(db, case, is_blank):
    options, values, warning = LATE_COLUMNS[case]
    rows = pd.DataFrame({"coin": COINS, "late": values})
    early = rows[:LATE].assign(late=None) if is_blank else rows[:LATE].drop(columns="late")
    scores = {}
    for name, step in (("whole", ROWS), ("pieces", 170)):
        with prequent.local(db) as client:
            model = client.create_model(name, warmup=200, **options)
            parts = [model.observe(early[at : at + step]) for at in range(0, LATE, step)]
            assert warning in model.info().warnings[0]
        with prequent.local(db) as client:
            model = client.model(name)
            parts += [model.observe(rows[at : at + step]) for at in range(LATE, ROWS, step)]
            scores[name] = np.concatenate([part.log_score for part in parts])
            assert (model.info().rows, model.info().warnings) == (ROWS, [])
            if "forgetting" in options:
                assert model.info().options["time"] == "late"
                assert model.table("coin").counts.sum() == pytest.approx(60 / np.log(2), rel=0.01)
            elif case == "target":
                assert parts[-1].target_log_score[-50:].mean() < 0.05
            else:
                assert model.edges == options["edges"]
    np.testing.assert_array_equal(scores["whole"], scores["pieces"])


def test_a_model_that_awaits_its_time_takes_no_other_new_column_for_it(create):
    model = create(forgetting="1h", warmup=10)
    model.observe({"coin": COINS[:20]})
    model.observe({"coin": [0, 1] * 500, "price": np.random.default_rng(0).random(1_000) * 9})
    assert (model.info().options["time"], model.info().kinds["price"]) == (None, "number")


@pytest.mark.parametrize("options", [{"target": "n"}, {"edges": [("n", "coin")]}])
@pytest.mark.parametrize(
    ("values", "kind"), [(np.arange(300), "number"), ([f"n{i}" for i in range(300)], "category")]
)
def test_a_needed_column_is_never_left_out(create, options, values, kind):
    model = create(warmup=100, **options)
    model.observe({"n": values, "coin": COINS[:300]})
    assert (model.info().rows, model.info().kinds["n"]) == (300, kind)


def test_edges_that_turn_out_too_large_are_left_out(create):
    random = np.random.default_rng(2)
    rows = {name: [f"v{n}" for n in random.integers(200, size=1100)] for name in "abc"}
    model = create(warmup=1000, edges=[("a", "c"), ("b", "c")])
    model.observe(rows)
    assert model.edges == [("a", "c")]
    assert "b -> c" in model.info().warnings[0]


def test_columns_that_a_predictor_cannot_hold_are_left_out(monkeypatch):
    monkeypatch.setattr(warmup, "MAX_NAIVE_CELLS", 50_000)
    columns = {"y": COINS[:900], "coin": COINS[:900], "wide": np.arange(900) % 300}
    spec = Spec(Options(target="y", predictor="naive_bayes"), columns={"wide": "category"})
    batch = Batch(900, {name: pa.array(values) for name, values in columns.items()})
    design = warmup.first_design(spec, batch, lambda *_: ())
    assert design.ignored == {"wide": "more than the predictor has cells for"}


def received(columns):
    """As a server gets it: all the columns lie in one block of memory."""
    table, sink = pa.table(columns), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return Batch(*arrow.read(sink.getvalue()))


def test_long_text_is_not_kept_in_the_warmup_or_after_it():
    model, before = Model.create(Spec(Options(warmup=200), edges=())), pa.total_allocated_bytes()
    for start in range(0, 400, 20):
        texts = [f"{row} " + "word " * 20_000 for row in range(start, start + 20)]
        kinds = [text[-300:] + str(row % 2) for row, text in enumerate(texts)]
        batch = {"coin": COINS[start : start + 20], "text": texts, "kind": kinds}
        model.observe(received(batch), Screening(), lambda *_: ())
        assert pa.total_allocated_bytes() - before < 1 << 20
    assert model.design.ignored["text"].startswith("free text")
    assert model.learner.tables.counts(model.design.columns["kind"]).tolist() == [[200, 200, 0]]


@pytest.mark.parametrize("step", [1, 7, 300])
@pytest.mark.parametrize("form", [list, pa.array])
def test_text_bounds_the_warmup_and_the_window_at_the_same_row(monkeypatch, step, form):
    monkeypatch.setattr(warmup, "MOST_TEXT_BYTES", 10_000)
    model, held = Model.create(Spec(edges=())), Window(1000, most_bytes=10_000)
    texts = [str(coin) * 200 if row % 2 else "short" for row, coin in enumerate(COINS[:300])]
    for start in range(0, 300, step):
        batch = Batch(len(some := texts[start : start + step]), {"text": form(some)})
        model.observe(batch, Screening(), lambda *_: ())
        held = held.extended(batch)
    assert (model.design.starts_at, model.window.most_bytes) == (100, window.MOST_TEXT_BYTES)
    assert held.batch.columns["text"].to_pylist() == texts[200:]
