import json

import pytest
from playwright.sync_api import expect

from tests.inference import cases
from tests.web.support import poll_now

RAIN, WET = "<img src=x onerror=alert(1)>", "__proto__"
NETWORK = """network lawn {}
variable rain { type discrete [2] { no, yes }; }
variable wet { type discrete [2] { no, yes }; }
probability (rain) { table 0.8, 0.2; }
probability (wet | rain) { (no) 0.75, 0.25; (yes) 0.0, 1.0; }
"""


@pytest.fixture(scope="module")
def lawn(create):
    """With one count in each cell of the prior, P(rain) = 0.2, and P(wet) = 0.25 or 0.9."""
    model = create(
        variables={RAIN: ["no", "<b>yes"], WET: ["no", "yes"]},
        edges=[(RAIN, WET)],
        prior="k2",
        forgetting="never",
    )
    rows = {RAIN: ["no", "no", "<b>yes", "<b>yes"], WET: ["no", "yes", "no", "yes"]}
    model.observe(rows, weights=[587, 195, 18.7, 176.3])
    return model


def card(page, node):
    return page.get_by_role("region", name=node, exact=True)


def state(page, node, code):
    return card(page, node).locator(".state").nth(code)


def test_a_click_straight_after_a_change_of_mode_is_in_that_mode(page, lawn):
    page.goto(f"/#/models/{lawn.name}/what-if")
    page.get_by_role("button", name="Intervene").evaluate(
        "(button, state) => [button, state].forEach((each) => each.click())",
        state(page, WET, 1).element_handle(),
    )
    expect(page.get_by_text("No other node moves")).to_be_visible()


def test_evidence_moves_a_cause_and_an_intervention_does_not(page, lawn):
    page.goto(f"/#/models/{lawn.name}/what-if")
    rain = state(page, RAIN, 1)
    expect(rain).to_have_text("<b>yes20.0%")

    state(page, WET, 1).click()
    posterior = 0.2 * 0.9 / (wet := 0.2 * 0.9 + 0.8 * 0.25)
    expect(rain.locator(".value")).to_have_text(f"{posterior:.1%}")
    expect(rain.locator(".shift")).to_have_text(f"+{100 * (posterior - 0.2):.1f}")
    expect(page.get_by_text(f"The evidence has a probability of {wet:.1%}")).to_be_visible()
    expect(page.locator(".mover")).to_contain_text([f"{RAIN} = <b>yes"])

    page.get_by_role("button", name="Intervene").click()
    state(page, WET, 1).press("Enter")
    expect(page.get_by_text("No other node moves")).to_be_visible()
    expect(rain).to_have_text("<b>yes20.0%")
    expect(page.locator(".edge.dashed")).to_have_count(1)

    page.get_by_role("button", name=f"Remove set {WET} to yes").click()
    rain.click()
    page.reload()
    expect(state(page, WET, 1).locator(".value")).to_have_text("90.0%")
    expect(page.locator("main img")).to_have_count(0)


def test_a_reply_that_comes_late_is_dropped(page, lawn):
    page.goto(f"/#/models/{lawn.name}/what-if")
    expect(state(page, RAIN, 1)).to_contain_text("20.0%")
    held = []
    page.route("**/Query", lambda route: held.append(route), times=1)
    with page.expect_request("**/Query"):
        state(page, WET, 1).click()
    with page.expect_event("requestfailed", lambda request: request.url.endswith("/Query")):
        state(page, WET, 0).click()
    expect(state(page, RAIN, 1)).to_contain_text(f"{0.02 / (0.02 + 0.6):.1%}")


def test_impossible_evidence_is_said_plainly(page, create, tmp_path, tolerated):
    tolerated.append("status of 400")
    (file := tmp_path / "lawn.bif").write_text(NETWORK)
    page.goto(f"/#/models/{create(network=file).name}/what-if")
    state(page, "rain", 1).click()
    expect(state(page, "wet", 0).locator(".value")).to_have_text("0%")
    state(page, "wet", 0).click()
    expect(page.get_by_text("This cannot happen")).to_be_visible()
    state(page, "wet", 1).click()
    expect(page.get_by_text("The evidence has a probability of 20.0%")).to_be_visible()


def test_a_dense_network_is_said_to_be_approximate_and_can_be_filtered(page, create):
    graph = cases.dense_network(nodes=200).graph
    variables = {variable.name: variable.states for variable in graph.variables}
    model = create(variables=variables, edges=graph.edges, node_monitors="off")
    page.goto(f"/#/models/{model.name}/what-if")
    expect(page.get_by_text("Approximate:")).to_be_visible()
    page.get_by_label("Filter nodes").fill(graph.names[-1])
    expect(page.locator(".node-card:visible .value")).to_contain_text(["≈", "≈"])
    expect(page.get_by_text("1 of 200 nodes")).to_be_visible()


def test_rows_that_come_during_a_query_are_not_missed(page, create):
    model, held = create(variables={"coin": ["heads", "tails"]}, prior="k2"), []
    page.route("**/Query", lambda route: held.append((route, route.fetch())), times=1)
    page.goto(f"/#/models/{model.name}/what-if")
    while not held:
        page.wait_for_timeout(20)
    model.observe({"coin": ["heads"] * 8})
    poll_now(page)
    expect(page.get_by_text("8 rows")).to_be_visible()
    [(route, early)] = held
    route.fulfill(response=early)
    expect(state(page, "coin", 0)).to_have_text("heads90.0%")


def test_back_undoes_the_last_choice_and_another_tab_keeps_them(page, lawn):
    page.goto(f"/#/models/{lawn.name}/what-if")
    state(page, WET, 1).click()
    page.get_by_role("button", name="Intervene").click()
    state(page, RAIN, 0).click()
    expect(page.locator(".chip")).to_have_count(2)
    page.go_back()
    expect(page.locator(".chip span")).to_have_text([f"{WET} is yes"])
    page.get_by_role("link", name="Settings").click()
    expect(page.get_by_text("What it watches")).to_be_visible()
    page.get_by_role("link", name="What if").click()
    expect(state(page, RAIN, 1).locator(".value")).to_have_text(f"{0.18 / 0.38:.1%}")
    expect(page.get_by_role("button", name="Intervene")).to_have_attribute("aria-pressed", "true")


def test_a_bin_that_is_gone_is_said_to_be_and_no_other_question_is_answered(page, create):
    def link(name):
        given = json.dumps([["observe", "x", name], ["observe", "z", "a"]])
        return f"/#/models/{model.name}/what-if?given={given}"

    variables, edges = dict.fromkeys("yz", ("a", "b")), [("x", "y"), ("z", "y")]
    model = create(variables=variables, columns={"x": [1 / 3, 5]}, edges=edges)
    model.observe({"x": [0, 1, 4, 9] * 20, "y": list("aabb") * 20, "z": ["a"] * 80})
    page.goto(link("[0.333333, 5)"))  # as an earlier release named it
    expect(state(page, "x", 1)).to_have_attribute("aria-pressed", "true")
    expect(page.get_by_text("The evidence has a probability")).to_be_visible()

    model.update(columns={"x": [0.1, 2, 7]})
    poll_now(page)
    for _ in ("live", "from the link"):
        expect(page.get_by_text("[0.333333, 5) is no longer one of them")).to_be_visible()
        expect(page.get_by_text("There is no answer")).to_be_visible()
        page.reload()
    offers = page.locator(".what-if .notice button")
    expect(offers).to_have_text(["Take [0.1, 2)", "Take [2, 7)", "Leave it out"])
    offers.nth(1).click()
    expected = model.query("y", evidence={"x": 4, "z": "a"})["y"]["b"]
    expect(state(page, "y", 1).locator(".value")).to_have_text(f"{expected:.1%}")
