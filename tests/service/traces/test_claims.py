"""A sentence is read back into the rows that its symptom speaks of."""

import numpy as np
import pyarrow as pa
import pytest

from prequent.alerts.alert import Alert
from prequent.diagnosis import sentences
from prequent.diagnosis.symptom import Sign, Symptom, Term
from prequent.diagnosis.table_symptom import Claim
from prequent.encoding.batch import Batch
from prequent.encoding.columns import Bins, Category
from prequent.encoding.design import Design
from prequent.service.traces.claims import measure_of
from prequent.service.traces.measures import Statistic

PLACES = ("NO", "Trinidad and Tobago", "Korea, South", "not known")
CODERS = (
    Category("country", PLACES),
    Category("is it", ("ok", "failed")),
    Bins("amount", ((0.0, False),)),
)
DESIGN = Design(CODERS, (), {}, key="user")
RANDOM = np.random.default_rng(0)
ROWS = {
    "country": RANDOM.choice(PLACES, 200),
    "is it": RANDOM.choice(["ok", "failed"], 200),
    "amount": RANDOM.normal(0, 2_000, 200),
    "user": RANDOM.choice(["a", "b"], 200),
}
BATCH = Batch(200, {name: pa.array(values) for name, values in ROWS.items()})
FAILED = Sign((Term("is it"),), ("failed",))


def country(*states, **more):
    return Sign((Term("country"),), states, **more)


def amount(**bounds):
    return Sign((Term("amount"),), **bounds)


def alert_saying(node, summary, kind="mechanism"):
    return Alert(1, node, kind, 9, 5, 1.0, summary, (), 0.5, 1.0, 1, 9)


def last_of_user(row):
    earlier = np.flatnonzero(ROWS["user"][:row] == ROWS["user"][row])
    return ROWS["country"][earlier[-1]] if len(earlier) else None


@pytest.mark.parametrize(
    ("conditions", "wanted"),
    [
        ((), np.ones(200, bool)),
        *(((country(place),), ROWS["country"] == place) for place in PLACES),
        ((country("NO", "not known"),), np.isin(ROWS["country"], ["NO", "not known"])),
        ((country("NO", is_negated=True),), ROWS["country"] != "NO"),
        ((amount(high=1_250.5),), ROWS["amount"] > 1_250.5),
        ((amount(high=-3, is_negated=True),), ROWS["amount"] <= -3),
        (
            (country(PLACES[1]), amount(low=-1_000, is_negated=True)),
            (ROWS["country"] == PLACES[1]) & (ROWS["amount"] >= -1_000),
        ),
        (
            (Sign((Term("country", is_previous=True),), ("NO",)),),
            np.array([last_of_user(row) == "NO" for row in range(200)]),
        ),
    ],
)
def test_each_kind_of_condition_picks_its_rows(conditions, wanted):
    words = Claim(Symptom(FAILED, conditions, 0.05, 100), 30, 60, 1.0, False).words()
    summary = f"is it changed near {sentences.moment(1_234, None)}: {words}."
    measure = measure_of(alert_saying("is it", summary), DESIGN)
    assert (measure.subject, measure.usual) == ("is it is failed", 0.05)
    assert measure.is_among(DESIGN, BATCH).tolist() == wanted.tolist()
    assert measure.read(DESIGN, BATCH).tolist() == (ROWS["is it"] == "failed").tolist()


def test_a_sentence_that_cannot_be_read_leaves_the_choice_to_the_rows():
    assert measure_of(alert_saying("amount", "Who knows."), DESIGN).statistic is Statistic.MEDIAN
    measure = measure_of(alert_saying("country", "Who knows."), DESIGN)
    is_during = ROWS["country"] == PLACES[2]
    chosen = measure.with_likeliest_hit(BATCH, ~is_during, is_during)
    assert chosen.subject == f"country is {PLACES[2]}"
