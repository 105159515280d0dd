"""The screen that a page links to."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.service.traces.support import FAULT, checkouts
from tests.web.support import CAUSE, EDGES, PARENT, RARE, VARIABLES, answer, planted, poll_now

PHONE = {"width": 390, "height": 720}


@pytest.fixture
def faulty(create):
    model = create(variables=VARIABLES, edges=EDGES, forgetting="never")
    model.observe(planted(3_600))
    return model


def press(page, name):
    page.get_by_role("group", name="Actions").get_by_role("button", name=name, exact=True).click()


def test_one_screen_of_a_phone_tells_the_whole_story(page, checkout):
    [alert], rows = checkout.alerts(), checkouts()
    page.set_viewport_size(PHONE)
    page.goto(f"/#/models/{checkout.name}?alert={alert.id}")
    expect(page.get_by_role("heading", level=1)).to_have_text("status changed where country is NO")
    during = rows[rows["at"].between(alert.changed_time, alert.ended_time, "left")]
    failed = (during[during["country"] == "NO"]["status"] == "failed").mean()
    assert abs((alert.changed_time - FAULT[0]).total_seconds()) < 600
    expect(answer(page, "How badly")).to_contain_text(f"{failed:.0%}, usually ")
    expect(answer(page, "Since")).to_contain_text(f"{alert.changed_time:%H:%M, %a}")
    expect(answer(page, "For whom")).to_have_text("country is NO")
    expect(answer(page, "Has it stopped")).to_have_text(f"Yes, at {alert.ended_time:%H:%M}")
    expect(page.locator(".course .annotation-text")).to_have_text(["Began", "Recovered"])
    expect(page.locator(".course .xtitle")).to_have_text("Time (UTC+05:30)")
    marked = page.locator(".course .chart").evaluate("(chart) => chart.layout.shapes[0]")
    ends = [f"{time:%Y-%m-%dT%H:%M:%S}" for time in (alert.changed_time, alert.ended_time)]
    assert [marked["x0"][:19], marked["x1"][:19]] == ends
    chart, bar = (page.locator(part).bounding_box() for part in (".course .chart", ".action-bar"))
    assert chart["y"] + chart["height"] <= bar["y"] <= PHONE["height"] - bar["height"] + 1
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

    points = page.locator(".course .scatterlayer .point")
    page.get_by_label("Range", exact=True).select_option("± 1 day")
    expect(points).to_have_count(16 * 6)  # the whole stream, in steps of ten minutes
    page.get_by_role("link", name="Compare with before").click()
    expect(page.locator(".waterfall th").nth(1)).to_have_text("status where country is NO")


def test_a_condition_that_only_the_sentence_has_is_what_is_compared(page, faulty):
    [alert], rows = faulty.alerts(), planted(3_600)
    assert (alert.where, f"where {PARENT} is " in alert.summary) == ({}, True)
    page.goto(f"/#/models/{faulty.name}")
    page.locator(".incident").click()
    expect(page.locator(".summary")).to_have_text(alert.summary)
    expect(answer(page, "Since")).to_have_text(f"Row {alert.changed_at:,}")
    expect(answer(page, "For whom")).to_have_text(f"{PARENT} is constructor")
    expect(answer(page, "Has it stopped")).to_have_text("Not yet")
    is_rare, is_given = np.array(rows[CAUSE]) == RARE, np.array(rows[PARENT]) == "constructor"
    share = is_rare[alert.changed_at :][is_given[alert.changed_at :]].mean()
    expect(page.locator(".distribution .ytick")).to_have_text([RARE, "fine"])
    expect(page.locator(".distribution .annotation-text").nth(2)).to_have_text(f"{share:.1%}")
    expect(page.locator("main img, main b, main script")).to_have_count(0)

    faulty.observe(planted(3_000, fault_at=3_000))
    poll_now(page)
    ended = faulty.alerts()[0].ended_at
    expect(answer(page, "Has it stopped")).to_have_text(f"Yes, at row {ended:,}")
    expect(page.locator(".course .annotation-text")).to_have_text(["Began", "Recovered"])


def test_each_answer_is_one_click_and_leaves_its_history(page, faulty):
    latest = page.locator(".history li span").first
    page.goto(f"/#/models/{faulty.name}?alert=1")
    page.get_by_label("Note", exact=True).fill("<i>known</i>")
    press(page, "Acknowledge")
    expect(latest).to_have_text("Acknowledged<i>known</i>")
    assert [(seen.acknowledged, seen.note) for seen in faulty.alerts()] == [(True, "<i>known</i>")]

    page.get_by_label("Length of a mute").select_option("4h")
    press(page, "Mute 4 h")
    expect(latest).to_have_text(f"Muted {CAUSE}")
    [mute] = faulty.mutes()
    assert (mute.column, round((mute.until - mute.created).total_seconds())) == (CAUSE, 4 * 3_600)
    press(page, "Unmute")
    expect(latest).to_have_text(f"Unmuted {CAUSE}")
    assert faulty.mutes() == []

    for name, outcome in (("Accept", "accepted"), ("Dismiss", "dismissed")):
        press(page, name)
        expect(latest).to_contain_text(outcome.capitalize())
        assert faulty.alerts()[0].outcome == outcome
    page.reload()
    told = ["Dismissed", "Accepted", "Unmuted", "Muted", "Acknowledged", "Opened"]
    expect(page.locator(".history li span")).to_contain_text(told)
    expect(page.locator(".history li", has_text="mute")).to_have_count(2)


def test_an_alert_that_outlasts_the_first_is_named(page):
    ended = {"kind": "mechanism", "state": "settled", "outcome": "recovered", "changedAt": "100"}
    alerts = [
        ended | {"id": node, "node": node, "summary": "", "severity": "low", "endedAt": end}
        for node, end in (("a", "150"), ("b", "900"))
    ]
    page.goto("/")
    answers, history = page.evaluate(
        """async (alerts) => {
            const { verdict } = await import("./incident/verdict.js");
            const { historyOf } = await import("./incident/history.js");
            const [incident, createTime] = [{ alerts }, "2026-03-01T00:00:00Z"];
            const events = alerts.map((alert) => ({ type: "settled", alert, createTime }));
            return [
                alerts.map((alert) => verdict(alert, incident, null).at(-1).textContent),
                historyOf({ incident, events, decisions: [] }, [], 0)
                    .map((step) => step.lastChild.textContent),
            ];
        }""",
        alerts,
    )
    assert answers[0].endswith(", and b until row 900") and "until" not in answers[1]
    assert history == ["Recovered, as of row 900: b changed", "Recovered, as of row 150: a changed"]


def test_a_rollback_is_on_record_and_is_not_offered_again(page, faulty):
    [alert], button = faulty.alerts(), page.get_by_role("button", name="Roll back…")
    page.goto(f"/#/models/{faulty.name}?alert=1")
    button.click()
    page.get_by_role("dialog").get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert faulty.table(CAUSE).counts.sum() == 3_600
    button.click()
    page.get_by_role("dialog").get_by_role("button", name="Roll back").click()
    expect(button).to_be_hidden()
    assert faulty.table(CAUSE).counts.sum() == alert.changed_at

    page.reload()
    rows = f"rows {alert.changed_at:,} to 3,599"
    expect(page.locator(".history li").first).to_contain_text(f"Rolled back: {rows}")
    expect(button).to_be_hidden()
    faulty.observe(planted(7))
    poll_now(page)
    button.click()
    expect(page.get_by_role("dialog")).to_contain_text("unlearn the 7 rows")
    page.goto(f"/#/models/{faulty.name}")
    about = page.get_by_role("region", name="About the model")
    expect(about).to_contain_text(f"2: rolled back to row {alert.changed_at:,}")
    expect(about).to_contain_text(rows)


def test_a_number_is_shown_in_its_own_units(page, create, tolerated):
    model, random = create(warmup=500), np.random.default_rng(3)
    values = random.normal(200, 10, 3_000) + np.repeat([0, 0, 100], 1_000)
    model.observe({"ms": values})
    [alert] = model.alerts()
    page.goto(f"/#/models/{model.name}?alert=1")
    expect(answer(page, "How badly")).to_contain_text(
        f"{np.median(values[alert.changed_at :]):.0f}"
    )
    expect(page.locator(".distribution .xtitle")).to_have_text("ms")
    peaks = page.locator(".distribution .chart").evaluate(
        "(chart) => chart.data.map(({ x, y }) => x[y.indexOf(Math.max(...y))])"
    )
    assert peaks == pytest.approx([200, 300], abs=10)

    tolerated += ["status of 404", "status of 400"]
    for wrong in ("77", "x"):
        page.goto(f"/#/models/{model.name}?alert={wrong}")
        expect(page.get_by_text("There is no such alert")).to_be_visible()
