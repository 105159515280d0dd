"""One mechanism in a chain changes, and the columns around it only seem to."""

import re

import numpy as np
import pandas as pd
import pytest

from prequent.clock.columns import Columns, key_of
from prequent.clock.fault import Subject
from prequent.clock.inquiry import Account
from prequent.clock.scales import Scales
from prequent.clock.wording import sentence
from tests.alerts.support import alerts_on

EDGES = [("kg", "minutes"), ("jam", "minutes"), ("minutes", "late"), ("late", "refund")]
BIKES, GENT = {"carrier": ["bike"], "depot": ["Gent"]}, {"depot": ["Gent"]}


def within(frame, where):
    return np.logical_and.reduce([frame.index >= 0, *(frame[c].isin(v) for c, v in where.items())])


def parcels(seed, causes, where, rows=9_000, seconds=20.0, delay=24.0):
    """The causes change in the last third of the rows."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "depot": random.choice(["Cork", "Gent", "Oslo"], rows),
            "carrier": random.choice(["bike", "rail", "van"], rows),
        }
    )
    is_hit = within(frame, where) & (frame.index >= rows * 2 // 3)

    def struck(name):
        return is_hit & (name in causes)

    def comes(chances):
        return np.where(random.random(rows) < chances, "yes", "no")

    frame["kg"] = random.lognormal(1, 0.6, rows) * np.where(struck("kg"), 4, 1)
    frame["jam"] = comes(np.where(struck("jam"), 0.6, 0.03))
    usual = 22 + 2.2 * frame.kg + 12 * (frame.jam == "yes") * ("jam" in causes)
    frame["minutes"] = random.normal(usual, 3) + delay * struck("minutes")
    is_slow = random.normal(frame.minutes, 3) > 41
    frame["late"] = comes(np.where(is_slow, 1.0, 0.6 * struck("late")))
    frame["refund"] = comes(np.where(frame.late == "yes", 0.6, 0.02))
    if seconds:
        frame["at"] = pd.Timestamp("2026-05-04") + pd.to_timedelta(frame.index * seconds, "s")
    return frame


@pytest.mark.parametrize("edges", [EDGES, None], ids=["given", "learned"])
@pytest.mark.parametrize(
    ("seed", "cause", "where", "effect", "stream"),
    [
        (0, "minutes", BIKES, "late", {}),
        (2, "minutes", BIKES, "refund", {"seconds": 4.0}),
        (3, "minutes", GENT, "late", {"rows": 12_000, "seconds": 0.2}),
        (4, "minutes", {}, "late", {"seconds": 5.0, "delay": 12.0}),
        (5, "minutes", {}, "late", {"seconds": 0, "delay": 12.0}),
        (6, "jam", GENT, "late", {}),
        (7, "late", BIKES, "refund", {"seconds": 4.0}),
    ],
)
def test_only_the_mechanism_that_changed_is_blamed(
    create, edges, seed, cause, where, effect, stream
):
    model = create(edges=edges)
    revisions = model.observe(parcels(seed, [cause], where, **stream)).revisions
    (alert,) = model.alerts()
    assert (alert.node, alert.where) == (cause, where)
    assert effect in alert.effects
    assert not any("late" in each.where for each in revisions)


def test_a_given_edge_tells_which_of_two_numbers_moved_the_other(create):
    (alert,) = alerts_on(create(edges=EDGES), parcels(8, ["kg"], BIKES, 15_000, 2.0))
    assert (alert.node, alert.where) == ("kg", BIKES)
    assert {"minutes", "late"} <= set(alert.effects)


def test_an_effect_may_have_a_fault_of_its_own_in_another_slice(create):
    frame, oslo = parcels(9, ["minutes"], BIKES, 24_000, 2.0), {"depot": ["Oslo"]}
    frame.loc[within(frame, oslo) & (frame.index >= 21_000), "late"] = "yes"
    found = [(alert.node, alert.where) for alert in alerts_on(create(), frame)]
    assert found == [("minutes", BIKES), ("late", oslo)]


def test_a_small_move_is_as_severe_as_the_share_that_follows_it(create):
    frame = parcels(10, ["minutes"], GENT, 15_000, 2.0)
    frame["minutes"] += 1_000
    (alert,) = alerts_on(create(), frame)
    assert (alert.node, alert.where, alert.severity) == ("minutes", GENT, "high")


def test_a_sentence_counts_all_of_its_slices_rows_beside_another_alert(create):
    frame = parcels(11, [], {}, 20_000, 2.0)[["at", "depot", "carrier", "jam"]].copy()
    frame.loc[within(frame, GENT) & (frame.index >= 9_000) & (frame.index % 2 > 0), "jam"] = "yes"
    frame.loc[(frame.carrier == "van") & (frame.index >= 15_000), "jam"] = "yes"
    _, alert = alerts_on(create(), frame)
    told = re.search(r"was (\w+) in (\S+) of (\S+) .* against (\d+)%", alert.summary)
    value, hits, rows, usual = told.groups()
    own = frame.jam[within(frame, alert.where)] == value
    since = own.loc[alert.changed_at : alert.revised_at]
    assert alert.where == {"carrier": ["van"]}
    # The rows of the period that is still open are not yet counted.
    counted = [int(each.replace(",", "")) for each in (hits, rows)]
    assert counted == pytest.approx([since.sum(), len(since)], abs=5)
    assert int(usual) == pytest.approx(100 * own.loc[1_100 : alert.changed_at].mean(), abs=1)


def test_a_new_slice_is_set_against_all_the_earlier_rows():
    def rows(depot, jams, others):
        cells = ["yes"] * jams + ["no"] * others
        return np.array([[0, 0, key_of("depot", depot), key_of("jam", jam)] for jam in cells])

    subject = Subject("share", "jam", "yes", (("depot", ("Riga",)),))
    account = Account(subject, 1, 0.0, 20.0, rows("Cork", 3, 97), rows("Riga", 9, 1))
    told, _ = sentence(account, Columns(("depot", "jam"), ()), Scales(0), "noon", (1.0, 1.0))
    assert told.endswith("in 9 of 10 such rows since (90%), against 3% of all rows before.")
