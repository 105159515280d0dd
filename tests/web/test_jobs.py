import pytest
from playwright.sync_api import expect

from tests.structure.support import stream

HTML = "<img src=x onerror=alert(1)>"
TRUE = [("a", "c"), ("b", "c"), ("c", "d")]


def edges(page, change):
    ends = "all => all.map(edge => [edge.dataset.parent, edge.dataset.child])"
    return set(map(tuple, page.locator(f".edge.{change}").evaluate_all(ends)))


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


@pytest.fixture
def model(page, create):
    """Its graph has one true edge, one reversed and one false."""
    rows = stream(TRUE, 2_000, 1).rename(columns={"d": HTML})
    variables = {name: ["x", "y", "z"] for name in rows}
    model = create(variables=variables, edges=[("a", "c"), ("c", "b"), ("a", "e")])
    model.observe(rows)
    page.goto(f"/#/models/{model.name}/jobs")
    return model


def test_a_bootstrap_is_drawn_with_its_probabilities_and_as_a_difference_and_applied(page, model):
    press(page, "Bootstrap")
    page.get_by_label("Method").select_option("exact")
    page.get_by_label("Resamples").fill("4")
    press(page, "Start")
    expect(page.get_by_role("heading", name="Bootstrap 1")).to_be_visible()
    found = model.job(1).result()
    assert (found.graphs, set(found.edges)) == (4, {("a", "c"), ("b", "c"), ("c", HTML)})
    listed = page.get_by_role("row").filter(has_text=f"c → {HTML}")
    expect(listed).to_contain_text(f"added{found.strength('c', HTML):.0%}")

    press(page, "Difference")
    assert {change: edges(page, change) for change in ("added", "removed", "reversed", "kept")} == {
        "added": {("c", HTML)},
        "removed": {("a", "e")},
        "reversed": {("b", "c")},
        "kept": {("a", "c")},
    }
    press(page, "Apply this graph")
    press(page, "Apply")
    expect(page.get_by_text("The model has this graph")).to_be_visible()
    assert set(model.edges) == set(found.edges)


def test_a_job_shows_its_options_and_progress_and_em_is_applied_with_the_same_ones(page, model):
    model.observe({"a": ["x"] * 2_000, "b": ["y", "z"] * 1_000})  # EM needs passes for blanks
    page.get_by_label("Method").select_option("annealing")
    page.get_by_text("More options").click()
    page.get_by_label("moves").fill("1000000000")
    press(page, "Start")
    expect(page.locator(".job-list progress")).to_be_visible()
    press(page, "Cancel job")
    expect(page.get_by_text("This job was cancelled")).to_be_visible()

    asked = page.locator(".asked .badge")
    expect(asked).to_have_text(["method annealing", "moves 1000000000"])

    press(page, "EM")
    page.get_by_label("Most passes").fill("2")
    page.get_by_label("Seed").fill("7")
    press(page, "Start")
    expect(page.get_by_text("The model's tables were left as they are")).to_be_visible()
    page.reload()
    press(page, "Fit again and apply")
    press(page, "Fit and replace")
    expect(page.get_by_text("The model took these tables at row 4,000")).to_be_visible()
    assert [job.state for job in model.jobs()] == ["cancelled", "succeeded", "succeeded"]
    expect(asked).to_have_text(["most passes 2", "seed 7"])
    first, second = (model.job(number).result() for number in (2, 3))
    assert (first.stopped, list(first.objectives)) == ("pass_limit", list(second.objectives))
    expect(page.locator(".job-list .brief").last).to_have_text("annealing · moves 1000000000")


def test_the_challenger_is_drawn_as_a_difference(page, create):
    model = create(warmup=500, graph_updates="always", edges=[*TRUE, ("a", "e")])
    model.observe(stream(TRUE, 5_001, 1))
    assert set(model.info().challenger.edges) == set(TRUE)
    page.goto(f"/#/models/{model.name}/jobs")
    expect(page.locator(".edge.removed")).to_have_count(1)
    assert (edges(page, "kept"), edges(page, "removed")) == (set(TRUE), {("a", "e")})
