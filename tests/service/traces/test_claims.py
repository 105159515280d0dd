"""A stored alert leads back to the rows that its sentence speaks of, and to its figures."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import prequent
from prequent.alerts.alert import Alert
from prequent.diagnosis.symptom import Sign, Symptom, Term
from prequent.diagnosis.table_symptom import Claim
from prequent.encoding.batch import Batch
from prequent.encoding.columns import Bins, Category
from prequent.encoding.design import Design
from prequent.service.alerts.messages import to_alert, to_columns, to_message
from prequent.service.traces.claims import measure_of
from prequent.service.traces.measures import Statistic
from tests.service.traces.support import FAULT, checkouts
from tests.upgrades.support import unpack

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


def stored(node, statement=None):
    alert = Alert(1, node, "mechanism", 9, 5, 1.0, "", (), 0.5, 1.0, 1, 9, statement=statement)
    return to_columns(alert)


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
    claim = Claim(Symptom(FAILED, conditions, 0.05, 100), 30, 60, 1.0, False)
    columns = stored("is it", claim.statement)
    measure = measure_of(to_alert(columns), DESIGN)
    condition = to_message(columns).condition
    assert claim.words().startswith(f"where {condition}, it" if conditions else "it")
    assert (measure.subject, measure.usual) == ("is it is failed", 0.05)
    assert measure.is_among(DESIGN, BATCH).tolist() == wanted.tolist()
    assert measure.read(DESIGN, BATCH).tolist() == (ROWS["is it"] == "failed").tolist()


def test_an_alert_with_no_statement_leaves_the_choice_to_the_rows():
    assert measure_of(to_alert(stored("amount")), DESIGN).statistic is Statistic.MEDIAN
    measure = measure_of(to_alert(stored("country")), DESIGN)
    is_during = ROWS["country"] == PLACES[2]
    chosen = measure.with_likeliest_hit(BATCH, ~is_during, is_during)
    assert chosen.subject == f"country is {PLACES[2]}"


def test_released_alerts_are_charted_where_their_rows_moved_most(tmp_path):
    with prequent.local(unpack("v1", "clean.db", tmp_path)) as client:
        fan, lamp = client.model("plant").trace(alert=1), client.model("lawn").trace(alert=2)
        told = client.model("lawn").alerts()[1].summary
    assert (fan.subject, fan.among) == ("fan is on", "")
    assert (fan.during, fan.usual) == pytest.approx((0.49, 0.29), abs=0.05)
    assert "where timer is no, it was yes in 171 of 248 such rows since (69%)" in told
    assert (lamp.subject, lamp.among) == ("lamp is yes", "timer is no")
    assert (lamp.during, lamp.usual) == pytest.approx((0.7, 0.1), abs=0.05)


def untimed(fault):
    random, is_late = np.random.default_rng(4), np.arange(3_000) >= 2_000
    rows = pd.DataFrame({"ms": random.normal(100, 5, 3_000), "ok": random.random(3_000) < 0.8})
    return fault(rows, is_late, random.random(3_000))


def timed(fault):
    rows = checkouts().assign(status="ok")
    return fault(rows, (rows["country"] == "NO") & rows["at"].between(*FAULT))


@pytest.mark.parametrize(
    ("rows", "subject"),
    [
        (untimed(lambda r, late, _: r.assign(ms=r.ms + 40 * late)), "ms"),
        (untimed(lambda r, late, u: r.assign(ms=r.ms + 60 * late * (u < 0.15))), "ms is over"),
        (untimed(lambda r, late, u: r.assign(ok=r.ok & ~(late & (u < 0.5)))), "ok is false"),
        (untimed(lambda r, late, u: r.assign(ms=r.ms.mask(u < 0.1 + late / 2))), "ms is blank"),
        (checkouts(), "status is failed"),
        (timed(lambda r, struck: r.assign(amount=r.amount * (1 + struck))), "amount"),
        (timed(lambda r, struck: r[~struck]), ""),
    ],
    ids=["level", "tail", "share", "blanks", "timed share", "timed level", "timed volume"],
)
def test_the_usual_figure_is_that_of_the_sentence(create, rows, subject):
    model = create(warmup=1_000)
    model.observe(rows)
    alert = model.alerts()[0]
    trace = model.trace(alert=alert.id)
    told = re.search(r"(?:against|from|where) ([\d.]+)", alert.summary)[1]
    scale = {"share": 100, "rows": 60 / trace.step}.get(trace.statistic, 1)
    assert trace.subject.startswith(subject)
    assert round(scale * trace.usual, len(told.partition(".")[2])) == float(told)


def test_a_stuck_number_is_followed_at_its_exact_value(create):
    model = create(warmup=1_000)
    model.observe(untimed(lambda r, late, _: r.assign(ms=r.ms.mask(late, 101.23456789))))
    trace = model.trace(alert=model.alerts()[0].id)
    assert (trace.subject, trace.during) == ("ms is 101.235", 1)
