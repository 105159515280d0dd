"""Each change in the fields is one alert, with its start, its slice and its end."""

import pandas as pd
import pytest

from prequent_client import InvalidArgumentError
from tests.service.fields.support import (
    WARMUP,
    dropping,
    on,
    orders,
    renaming,
    story,
    with_coupon,
    with_currency,
    with_id_key,
)
from tests.service.support import DRY, LAWN

FIRST, END, ROWS = 1_500, 3_200, 4_000
IOS = {"platform": ["ios"]}


def with_unit(event, _):
    event["items"] = f"{event['items']} pcs"


def as_number(event, _):
    event["status"] = int(event["status"] == "ok")


def test_a_new_field_is_one_notice_and_is_then_watched(create):
    model = create(warmup=WARMUP)

    def all_spring(event, _):
        event["coupon"] = "spring"

    model.observe(orders(ROWS, (FIRST, ROWS, with_coupon), (3_500, ROWS, all_spring)))
    notice, fault = model.alerts()
    assert (notice.kind, notice.node, notice.severity) == ("schema", "coupon", "low")
    assert notice.summary.startswith("coupon is a new field, first seen near row 1,500")
    assert (notice.changed_at, notice.outcome) == (FIRST, "accepted")
    assert model.versions()[1].reason == "took in 'coupon'"
    assert (fault.node, fault.severity, fault.state) == ("coupon", "high", "open")
    assert abs(fault.changed_at - 3_500) < 10


@pytest.mark.parametrize(
    ("change", "node", "where", "words"),
    [
        (on("ios", with_currency), "price", IOS, "it held text, such as '"),
        (with_currency, "price", {}, "USD', in place of a number"),
        (on("ios", with_unit), "items", IOS, "items changed type"),
        (as_number, "status", {}, "in place of text"),
        (dropping("price"), "price", {}, "price vanished near row 1,500"),
        (dropping("user"), "user.country", {}, "The same happened to user.pay."),
        (renaming("price", "amount"), "price", {}, "price was renamed to amount"),
        (on("ios", renaming("status", "result")), "status", IOS, "status was renamed to result"),
        (renaming("user", "buyer"), "user.country", {}, "Also renamed: user.pay to buyer.pay."),
    ],
)
def test_a_change_is_one_alert_that_is_open_while_it_lasts(create, change, node, where, words):
    model, events = create(warmup=WARMUP), orders(ROWS, (FIRST, END, change))
    scores = model.observe(events[:END])
    assert (scores.set_aside, len(scores.log_score)) == (0, END)
    [opened] = scores.alerts
    assert story([opened]) == story(model.alerts()) == [("schema", node, where, "open")]
    assert words in opened.summary
    assert (opened.severity, opened.row - FIRST < 60) == ("high", True)
    model.observe(events[END:])
    [alert] = model.alerts()
    assert story([alert]) == [("schema", node, where, "recovered")]
    touched = [row for row, (a, b) in enumerate(zip(events, orders(ROWS), strict=True)) if a != b]
    assert (alert.changed_at, alert.ended_at) == (touched[0], touched[-1] + 1)


def test_a_field_that_comes_during_the_warmup_is_a_notice_too(create):
    model = create(warmup=WARMUP)
    model.observe(orders(2_500, (700, ROWS, with_coupon)))
    [notice] = model.alerts()
    assert (notice.kind, notice.node, notice.severity) == ("schema", "coupon", "low")
    assert (notice.changed_at, notice.outcome) == (700, "accepted")


def test_a_unit_that_comes_late_in_a_file_is_a_change_of_type(cli, write):
    rows = pd.json_normalize(orders(ROWS, (2_500, ROWS, on("ios", with_currency))))
    found = cli("watch", write(rows.to_csv(index=False)), "--json").json
    assert [(a["kind"], a["node"], a["where"]) for a in found["alerts"]] == [
        ("schema", "price", IOS)
    ]
    assert found["set_aside"] == 0


def test_the_rest_of_a_row_with_a_bad_cell_is_learned(create):
    model = create(warmup=WARMUP, edges=[], forgetting="never")
    events = orders(2_000, (FIRST, ROWS, on("ios", with_currency)))
    model.observe(events)
    failed = model.table("status").counts[0][model.info().variables["status"].index("failed")]
    assert failed == sum(event["status"] == "failed" for event in events)
    assert model.table("price").counts.sum() == sum(type(e["price"]) is float for e in events)


def test_a_change_of_type_hides_no_other_fault(create):
    def failing(event, random):
        event["status"] = "failed" if random.random() < 0.7 else "ok"

    model = create(warmup=WARMUP)
    model.observe(orders(3_000, (FIRST, ROWS, on("ios", with_currency)), (2_500, ROWS, failing)))
    assert [(a.kind, a.node) for a in model.alerts()] == [
        ("schema", "price"),
        ("mechanism", "status"),
    ]


@pytest.mark.parametrize("change", [renaming("platform", "os"), dropping("platform")])
def test_the_slices_of_a_lost_column_are_not_said_to_have_stopped(create, change):
    model = create(warmup=WARMUP)
    model.observe(orders(9_000, (3_000, 6_500, change), seconds=2))
    assert story(model.alerts()) == [("schema", "platform", {}, "recovered")]


def test_a_rename_that_lasts_is_accepted_and_the_old_column_is_let_go(create):
    model = create(warmup=WARMUP)
    events = orders(1_500, seconds=120)
    model.observe(events)
    later = [
        dict(event, time=event["time"] + 180_000) for event in orders(3_000, seed=1, seconds=120)
    ]
    for event in later:
        event["amount"] = event.pop("price")
    model.observe(later)
    assert story(model.alerts()) == [("schema", "price", {}, "accepted")]
    assert model.info().kinds["amount"] == "number"
    assert "price" not in model.info().variables


def test_a_type_that_a_user_accepts_is_inferred_again(create):
    def as_band(event, _):
        event["price"] = "dear" if event["price"] > 11 else "cheap"

    model, events = create(warmup=WARMUP), orders(ROWS, (FIRST, ROWS, as_band))
    [alert] = model.observe(events[:1_700]).alerts
    model.accept(alert.id)
    model.observe(events[1_700:])
    assert story(model.alerts()) == [("schema", "price", {}, "accepted")]
    assert {"cheap", "dear"} < set(model.info().variables["price"])


def test_a_type_that_was_accepted_once_does_not_settle_a_later_change(create):
    model = create(warmup=WARMUP)
    events = orders(6_000, (FIRST, 1_700, with_currency), (3_800, 6_000, with_currency))
    model.accept(model.observe(events[:1_600]).alerts[0].id)
    model.observe(events[1_600:])
    assert [alert.outcome for alert in model.alerts()] == ["accepted", ""]
    assert model.info().kinds["price"] == "number"


def test_a_blank_rate_short_of_all_is_no_change_of_schema(create):
    model = create(warmup=WARMUP)
    model.observe(orders(2_000, (FIRST, ROWS, lambda e, r: r.random() < 0.5 and e.pop("price"))))
    assert story(model.alerts()) == [("missing", "price", {}, "open")]


def test_a_new_kind_of_event_is_no_rename(create):
    def as_refund(event, random):
        if random.random() < 0.3:
            del event["price"]
            event["reason"] = str(random.choice(["late", "broken"]))

    model = create(warmup=WARMUP)
    model.observe(orders(2_000, (FIRST, ROWS, as_refund)))
    assert {(a.kind, a.node) for a in model.alerts()} == {
        ("schema", "reason"),
        ("missing", "price"),
    }


@pytest.mark.parametrize("seed", range(3))
def test_steady_junk_and_optional_fields_are_quiet(create, seed):
    def untidy(event, random):
        if random.random() < 0.02:
            event["price"] = "n/a"
        if event["platform"] == "web":
            del event["items"]
        event["note"] = "gift" if random.random() < 0.05 else None
        event["never"] = None

    model = create(warmup=WARMUP)
    model.observe(events := orders(5_000, (0, 5_000, untidy), seed=seed))
    assert model.alerts() == []
    assert len(model.score([event for event in events[:50] if event["price"] != "n/a"]).log_score)


@pytest.mark.parametrize("first", [0, FIRST])
def test_keys_made_from_ids_fill_nothing_and_keep_no_field_out(create, first):
    model = create(warmup=WARMUP)
    model.observe(orders(ROWS, (first, ROWS, with_id_key), (2_500, ROWS, with_coupon)))
    crowd, notice = model.alerts()
    assert (crowd.kind, crowd.node, crowd.severity) == ("schema", "cart.*", "low")
    assert "further ones are dropped" in crowd.summary
    assert notice.node == "coupon"
    names = {name for name in model.info().variables if "[" not in name}
    assert names == {"platform", "user.country", "user.pay", "price", "items", "status", "coupon"}


def test_what_is_declared_stays_strict(create):
    model = create(**LAWN)
    with pytest.raises(InvalidArgumentError, match="no column 'hose'"):
        model.observe([DRY | {"hose": "on"}])
    model = create(warmup=20, columns={"price": "number"})
    model.observe(orders(30))
    with pytest.raises(InvalidArgumentError, match="'price' holds '9 USD'"):
        model.observe([{"price": "9 USD"}])


def test_a_jump_in_rows_set_aside_is_an_alert_until_it_ends(create):
    def rows(size, every):
        return [{"rain": "hail"} if row % every == 0 else DRY for row in range(size)]

    model = create(**LAWN)
    assert not model.observe(rows(3_000, 100), skip_bad_rows=True).alerts
    [alert] = model.observe(rows(50, 1), skip_bad_rows=True).alerts
    assert (alert.kind, alert.node, alert.severity) == ("schema", "rain", "high")
    assert "More rows are being set aside" in alert.summary
    model.observe(rows(2_000, 3), skip_bad_rows=True)
    assert story(model.alerts()) == [("schema", "rain", {}, "open")]
    model.observe(rows(1_000, 100), skip_bad_rows=True)
    assert story(model.alerts()) == [("schema", "rain", {}, "recovered")]


def test_an_alert_shows_its_field_by_type(create):
    model = create(warmup=WARMUP)
    changes = (FIRST, ROWS, on("ios", with_currency)), (1_800, ROWS, with_coupon)
    model.observe(orders(2_400, *changes))
    retyped, new = (model.change(alert=alert.id).overall for alert in model.alerts())
    assert retyped.before["text"] == retyped.after["a number"] == 0 < retyped.after["text"]
    assert (new.before["absent"], new.after["absent"]) == (1_800, 0)


def test_an_object_that_an_update_ignores_leaves_the_model(create):
    model = create(warmup=WARMUP)
    model.observe(orders(FIRST))
    model.update(ignore=["user"])
    model.observe(orders(500, seed=1))
    assert (model.alerts(), model.info().kinds.keys() & {"user.pay", "user.country"}) == ([], set())
    model.update(ignore=[])
    model.observe(orders(1_000, seed=2))
    assert model.info().kinds["user.pay"] == "category"
