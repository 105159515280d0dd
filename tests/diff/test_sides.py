"""The sample that a side keeps, and the metric over all of its rows."""

import math

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from prequent.diff import side as sides
from prequent.diff.explain import explain
from prequent.diff.hashing import row_hashes
from prequent.diff.question import Question
from prequent.encoding.batch import Batch
from prequent_client.rows.coded import Coded
from tests.diff.tables import diff, named, shop, side_of


def _worse_gateway(table, usual):
    return usual + 0.09 * (table.gateway == "b")


@pytest.mark.parametrize("most_rows", [1_500, 100_000])
def test_no_order_of_rows_or_columns_and_no_batching_alters_the_answer(monkeypatch, most_rows):
    monkeypatch.setattr(sides, "MOST_ROWS", most_rows)
    tables, question = [shop(1), shop(2, german=0.4, failing=_worse_gateway)], Question("amount")
    answers = [
        explain(*(side_of(arranged(table), question, rows) for table in tables), question)
        for arranged, rows in (
            (lambda table: table, 8_000),
            (lambda table: table.sample(frac=1, random_state=1).iloc[:, ::-1], 700),
            (lambda table: table.sort_values(["status", "amount"]), 1_111),
        )
    ]
    assert answers[0].causes
    assert answers[0] == answers[1] == answers[2]


def test_each_copy_of_a_row_is_sampled_by_itself(monkeypatch):
    monkeypatch.setattr(sides, "MOST_ROWS", 2_000)
    values = np.repeat(["a", "b", "c"], [30_000, 15_000, 5_000])
    samples = [
        side_of({"x": each}, Question(), 3_000).sample().column("x").to_pylist()
        for each in (values, values[::-1])
    ]
    assert samples[0] == samples[1]
    assert len(samples[0]) == 2_000
    shares = pd.Series(samples[0]).value_counts(normalize=True)
    assert shares.tolist() == pytest.approx([0.6, 0.3, 0.1], abs=0.04)


def test_a_cell_has_one_hash_in_every_form():
    texts = ["7", "2.5", None, "a text of more than eight bytes"]
    forms = [
        [7, 2.5, None, texts[3]],
        pa.array(["cut off", *texts])[1:],
        pa.array(texts).dictionary_encode(),
        Coded([text or "" for text in texts], np.arange(4, dtype=np.uint8)),
    ]
    first, *others = (row_hashes(Batch(4, {"x": form})).tolist() for form in forms)
    assert others == [first] * 3
    assert len(set(first)) == 4
    assert row_hashes(Batch(3, {"x": pa.array([7, 2.5, math.nan])})).tolist() == first[:3]


def test_the_parts_and_remainder_add_up_to_the_change_in_all_the_rows(monkeypatch):
    monkeypatch.setattr(sides, "MOST_ROWS", 12_000)
    before, after = shop(1, 20_000), shop(2, 20_000, 0.5, _worse_gateway)
    found = diff(before, after, metric="status=failed")
    then, now = ((table.status == "failed").mean() for table in (before, after))
    assert (found.metric.before, found.metric.after) == (then, now)
    parts = {cause.node: cause.contribution for cause in found.causes}
    total = sum(part.value for part in parts.values()) + found.metric.remainder
    assert total == pytest.approx(now - then, abs=1e-15)
    assert parts["status"].low < 0.09 / 3 < parts["status"].high
    assert parts["country"].low < 0.3 * (0.08 - 0.02) < parts["country"].high
    assert "from status itself where gateway is b" in found.metric.summary
    assert "from the mix of country" in found.metric.summary
    assert "sample of 12,000 rows" in found.notes[0]


def test_with_a_metric_another_change_is_as_severe_as_its_harm():
    before, after = shop(1), shop(2)
    after = after.assign(os=after.os.replace("web", "ios"))
    assert named(diff(before, after)) == [("os", {})]
    assert named(diff(before, after, metric="amount")) == []


@pytest.mark.parametrize(
    ("older", "drift", "causes"), [(8, 0, {"age"}), (0, 1.5, {"right"}), (8, 1.5, {"age", "right"})]
)
def test_a_changed_mix_is_told_from_concept_drift(older, drift, causes):
    random = np.random.default_rng(5)

    def predictions(older, drift, rows=10_000):
        age, region = random.normal(40 + older, 10, rows), random.choice(list("nsew"), rows)
        odds = np.exp(2 - (age - 40) / 10 - drift * (region == "s"))
        income, is_right = random.lognormal(age / 40, 0.5), random.random(rows) < odds / (1 + odds)
        return {"age": age, "income": income, "region": region, "right": is_right}

    def accuracy(older, drift):
        return predictions(older, drift, 200_000)["right"].mean()

    worth = np.array([[accuracy(older * a, drift * b) for b in (0, 1)] for a in (0, 1)])
    truths = {"age": np.diff(worth, axis=0).mean(), "right": np.diff(worth, axis=1).mean()}
    found = diff(predictions(0, 0), predictions(older, drift), metric="right")
    assert found.metric.is_rate
    assert {cause.node for cause in found.causes} == causes
    for cause in found.causes:
        assert cause.contribution.value == pytest.approx(truths[cause.node], abs=0.012)
