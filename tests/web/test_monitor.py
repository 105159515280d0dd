import itertools
import re
from urllib.parse import urlencode

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support import http_client
from tests.web.support import (
    CAUSE,
    CHILD,
    EDGES,
    FAULT_AT,
    PARENT,
    RARE,
    VARIABLES,
    node,
    planted,
    poll_now,
)

SCENE = ".graph > svg[role=group] > g"


def test_from_a_planted_fault_to_its_explanation_and_back(page, create):
    model, rows = create(variables=VARIABLES, edges=EDGES, forgetting="never"), planted(3_600)
    model.observe({name: column[:FAULT_AT] for name, column in rows.items()})
    page.goto(f"/#/models/{model.name}")
    expect(page.get_by_text("No change found")).to_be_visible()
    expect(page.locator(".node.steady .name")).to_have_text(list(VARIABLES))
    page.get_by_role("button", name="Log-score").click()
    page.get_by_role("button", name="Zoom in").click()
    view = page.locator(SCENE).get_attribute("transform")

    model.observe({name: column[FAULT_AT:] for name, column in rows.items()})
    [alert] = model.alerts()
    assert (alert.node, alert.changed_at) == (CAUSE, pytest.approx(FAULT_AT, abs=60))
    poll_now(page)
    expect(page.locator(".node.open .name")).to_have_text(CAUSE)
    expect(page.locator(".scatterlayer .point")).to_have_count(1)
    expect(page.locator("th[aria-sort]")).to_have_text("Log-score")
    expect(page.get_by_role("button", name="Zoom in")).to_be_focused()
    assert page.locator(SCENE).get_attribute("transform") == view

    details, table = page.get_by_role("region", name="Details"), model.table(CAUSE)
    node(page, CAUSE).press("Enter")
    expect(details.get_by_role("heading", level=2)).to_have_text(CAUSE)
    expect(details.locator("th")).to_have_text([PARENT, "fine", RARE, "Rows", "z"])
    chance, lower, upper = (
        100 * figures[0, 1] for figures in (table.probabilities, table.lower, table.upper)
    )
    wanted = f"{chance:.1f}%{lower:.1f}\N{EN DASH}{upper:.1f}"
    expect(details.locator(".estimate").nth(1)).to_have_text(wanted)
    expect(details.get_by_label("Rows to compare")).to_have_value(f"Where {PARENT} is constructor")
    expect(details.locator(".change .ytick")).to_have_text(VARIABLES[CAUSE])
    is_rare, is_given = np.array(rows[CAUSE]) == RARE, np.array(rows[PARENT]) == "constructor"
    spans = (slice(alert.changed_at), slice(alert.changed_at, alert.row + 401))
    before, after = (is_rare[span][is_given[span]].mean() for span in spans)
    shares = [f"{share:.1%}" for share in (1 - before, before, 1 - after, after)]
    expect(details.locator(".change .annotation-text")).to_have_text(shares)
    details.get_by_role("button", name="Evidence").click()
    expect(details.get_by_text("Alert level")).to_be_visible()
    for name in (CHILD, CAUSE, PARENT):
        details.get_by_role("link", name=name, exact=True).click()
        expect(details.get_by_role("heading", level=2)).to_have_text(name)
    expect(page.locator("main img, main b, main script")).to_have_count(0)


def test_a_change_before_the_retained_rows_leaves_its_summary(page, create, tolerated):
    model = create(variables=VARIABLES, edges=EDGES, retain_rows=100)
    model.observe(planted())
    tolerated.append("status of 400")
    page.goto(f"/#/models/{model.name}?alert=1")
    expect(page.get_by_text("older than the rows that the model retains")).to_be_visible()
    expect(page.locator(".summary")).to_have_text(model.alerts()[0].summary)


def test_a_wide_model_and_a_long_table_can_be_searched(page, create):
    names = [f"n{number}" for number in range(300)]
    edges = [(name, "n299") for name in names[:12]] + [("n299", name) for name in names[12:299]]
    model = create(variables=dict.fromkeys(names, ("a", "b")), edges=edges)
    page.set_viewport_size({"width": 380, "height": 800})
    page.goto(f"/#/models/{model.name}")
    expect(page.locator(".node")).to_have_count(300)
    page.get_by_label("Filter nodes").fill("n29")
    expect(page.get_by_role("table", name="nodes").get_by_role("link")).to_have_count(11)

    page.get_by_label("Find a node").fill("n299")
    page.keyboard.press("Enter")
    expect(page.get_by_text("of 2,000 configurations")).to_be_visible()
    for block in (2, 3):
        page.get_by_role("button", name="Next block").click()
        expect(page.get_by_text(f"Block {block}")).to_be_visible()
    expect(page.get_by_text(f"of {2**12 - 4_000} configurations")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 380

    page.get_by_role("region", name="Details").get_by_role("link", name="n0", exact=True).click()
    page.get_by_label("Only near the chosen node").check()
    expect(page.locator(".node .name")).to_have_text(["n0", "n299"])
    expect(node(page, "n0")).to_have_class(re.compile("selected"))
    page.get_by_label("Find a node").fill("n20")
    page.keyboard.press("Enter")
    expect(page.locator(".node .name")).to_have_text(["n20", "n299"])
    expect(page.locator(".detail h2")).to_have_text("n20")


def test_a_large_graph_opens_readable_at_its_incident(page, create):
    def is_readable(name):
        box, frame = node(page, name).bounding_box(), page.locator(".graph").bounding_box()
        return box["height"] >= 14 and 0 < box["y"] - frame["y"] < frame["height"]

    names, rows = [f"n{number}" for number in range(90)], planted(3_600)
    edges = [*itertools.pairwise([*names, PARENT]), *EDGES]
    model = create(variables=dict.fromkeys(names, ("a", "b")) | VARIABLES, edges=edges)
    page.goto(f"/#/models/{model.name}")
    expect(page.locator(".minimap")).to_be_visible()
    assert (is_readable("n0"), is_readable(CHILD)) == (True, False)

    coins = np.random.default_rng(1).choice(["a", "b"], (len(names), 3_600)).tolist()
    model.observe(dict(zip(names, coins, strict=True)) | rows)
    poll_now(page)
    expect(page.locator(".minimap circle")).to_have_count(1)
    assert (is_readable("n0"), is_readable(CHILD)) == (False, True)
    page.locator(".minimap").click()
    assert is_readable("n46")
    page.get_by_role("button", name="Fit the whole graph").click()
    expect(page.locator(".minimap")).to_be_hidden()


def test_a_table_names_its_bins_and_sampled_monitors_say_so(page, create):
    model = create(columns={"x": [0.1234567, 0.7654321]}, warmup=100)
    random = np.random.default_rng(1)
    model.observe({"x": random.random(100_000), "y": random.choice(["a", "b"], 100_000)})
    page.goto(f"/#/models/{model.name}?node=x")
    expect(page.locator("th.state").filter(has_text="[0.1234567, 0.7654321)")).to_be_visible()
    expect(page.get_by_text("lean towards the start of the stream")).to_be_visible()


def test_a_model_is_followed_from_its_warm_up_to_its_deletion(page, client, create, tolerated):
    model = create()
    model.observe(planted(500))
    page.goto(f"/#/models/{model.name}")
    expect(page.get_by_text("500 of the 2,000 rows")).to_be_visible()
    page.get_by_role("button", name="Finish with these rows").click()
    expect(page.get_by_text("Nothing tested yet")).to_be_visible()
    model.observe(planted(5))
    poll_now(page)
    expect(page.get_by_text("No alert in 5 scored rows")).to_be_visible()
    expect(page.locator("td.optional")).to_have_text(["\N{EN DASH}"] * 9)

    tolerated.append("status of 404")
    client.delete_model(model.name)
    poll_now(page)
    expect(page.get_by_text("This model has been deleted")).to_be_visible()


def test_of_a_long_list_of_incidents_only_the_end_is_read_again(page, create):
    def incident(number):
        shared = {"id": str(number), "changedAt": "0", "state": "settled", "severity": "low"}
        alert = shared | {"incident": str(number), "row": "0", "node": PARENT, "kind": "stuck"}
        return shared | {"alerts": [alert]}

    def answer(route):
        request = route.request.post_data_json
        start, size = int(request.get("pageToken") or 0), request["pageSize"]
        found = [] if request.get("state") == "open" else incidents[start : start + size]
        starts.extend([start] if found else [])
        token = str(start + size) if len(found) == size else ""
        route.fulfill(json={"incidents": found, "nextPageToken": token})

    incidents, starts = [incident(number) for number in range(1, 1_201)], []
    page.route("**/ListIncidents", answer)
    page.goto(f"/#/models/{create(variables=VARIABLES, edges=EDGES).name}")
    for total in (1_200, 1_201, 1_202):
        expect(page.get_by_text(f"0 open, {total:,} settled")).to_be_visible()
        incidents.append(incident(total + 1))
        poll_now(page)
    assert starts[-1] == 1_000
    assert starts.count(0) <= 2
    page.unroute_all(behavior="ignoreErrors")


def test_after_grows_with_the_stream_until_the_last_verdict(page, create):
    reference, model = (create(variables=VARIABLES, edges=EDGES) for _ in range(2))
    rows, fed = planted(3_700), 0
    [alert] = reference.observe(rows).alerts
    for later, last in ((150, 149), (160, 159), (500, 400)):
        model.observe({name: column[fed : alert.row + later] for name, column in rows.items()})
        fed = alert.row + later
        page.goto(f"/#/models/{model.name}?{urlencode({'node': CAUSE})}")
        poll_now(page)
        expect(page.get_by_text(f"{alert.row + last:,}, with 95% intervals")).to_be_visible()


def test_the_change_of_an_alert_is_asked_for_by_its_id_alone(endpoints, create):
    name = f"models/{create(variables=VARIABLES, edges=EDGES).name}"
    with http_client(endpoints.http) as web:
        for asked, words in (({}, "has no alert 7"), ({"node": CAUSE}, "not both")):
            request = {"model": name, "alert": 7, **asked}
            assert words in web.post("/prequent.v1.Prequent/GetChange", json=request).text
