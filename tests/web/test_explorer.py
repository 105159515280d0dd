import html
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.service.support import wait_until
from tests.web.support import poll_now

SIZE, KIND = "<img src=x onerror=alert(1)>", "__proto__"
ROWS, FAULT = 900, 700
COMPONENTS = """async (model) => {
    const { readRows } = await import("./explore/rows.js");
    const { principalComponents } = await import("./explore/pca.js");
    const { columns, rowNumbers } = await readRows({ model });
    const found = principalComponents([...columns.values()].slice(1), rowNumbers.length);
    return found.map(({ scores, share }) => [[...scores], share]);
}"""


@pytest.fixture(scope="module")
def sent():
    """From the fault on, KIND no longer follows SIZE."""
    random = np.random.default_rng(0)
    size = random.uniform(0, 30, ROWS)
    is_large = (size > 10) ^ (np.arange(ROWS) >= FAULT) ^ (random.random(ROWS) < 0.05)
    city = random.choice(np.array(["Oslo", "%{x}", None], object), ROWS)
    kind = np.where(is_large, "<b>large", "small")
    return pd.DataFrame(
        {SIZE: np.where(np.arange(ROWS) % 9, size, np.nan), KIND: kind, "city": city}
    )


@pytest.fixture(scope="module")
def model(create, sent):
    variables = {KIND: ["small", "<b>large"], "city": ["Oslo", "%{x}"]}
    model = create(variables=variables, columns={SIZE: [10, 20]}, edges=[(SIZE, KIND)])
    model.observe(sent)
    return model


def plot(page, title):
    return page.get_by_role("region", name=title)


def traces(page, title, field):
    read = "(chart, field) => chart.data.map(trace => trace[field])"
    return plot(page, title).locator(".chart").evaluate(read, field)


def drag(page, target, start, end):
    """The ends are shares of the target's width and height."""
    target.evaluate("element => element.scrollIntoView({ block: 'center' })")
    box = target.bounding_box()
    points = [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in (start, end)]
    page.mouse.move(*points[0])
    page.mouse.down()
    page.mouse.move(*points[1], steps=2)
    page.mouse.up()


def said(page):
    return page.locator(".showing").text_content()


def selected_rows(page, description):
    expect(page.locator(".showing")).to_contain_text(description)
    return traces(page, "Principal components", "customdata")[1]


def assert_every_plot_shows(page, chosen):
    """The plots must have the columns that they have for the alert."""
    assert traces(page, "Principal components", "customdata")[1] == chosen.index.tolist()
    bars = traces(page, "Histogram", "customdata")[1]
    counted = {html.unescape(label): rows for label, _, rows in bars if rows}
    assert counted == chosen[KIND].value_counts().to_dict()
    medians = chosen.groupby(KIND)[SIZE].median().dropna()[::-1]
    assert traces(page, "Box plot", "median")[3] == pytest.approx(medians.tolist())
    bins = pd.cut(chosen[SIZE], [0, 10, 20, 30], labels=["is < 10", "in [10, 20)", "is >= 20"])
    for title, column, levels in (
        ("Mosaic", SIZE, bins.astype(object).fillna("is (blank)")),
        ("Fluctuation", "city", "is " + chosen["city"].fillna("(blank)")),
    ):
        tiles = plot(page, title).locator(".tile:has(.selected)").all_text_contents()
        counts = chosen.groupby([levels, KIND]).size().items()
        assert {re.sub(r"\d+ rows?, | \w+$", "", tile) for tile in tiles} == {
            f"{column} {level} and {KIND} is {kind}: {rows}" for (level, kind), rows in counts
        }
    expect(page.locator("canvas")).to_have_accessible_name(re.compile(f" {len(chosen)} rows sel"))


def test_an_alert_preselects_its_rows_and_any_plot_selects_in_all(page, model, sent):
    [alert] = model.alerts(node=KIND)
    assert abs(alert.changed_at - FAULT) < 10 and alert.state == "open"
    page.goto(f"/#/models/{model.name}/explore?alert={alert.id}")
    page.get_by_label("Rows", exact=True).select_option("All retained")
    expect(page.locator(".showing")).to_contain_text(f"Showing all {ROWS} rows")
    expect(plot(page, "Principal components").locator(".point")).to_have_count(ROWS)
    assert_every_plot_shows(page, sent[alert.changed_at :])
    earlier = sent[: alert.changed_at]
    expect(page.locator(".showing")).to_contain_text(f"against {len(earlier)} earlier")
    shares = earlier[KIND].value_counts(normalize=True)[["small", "<b>large"]].tolist()
    assert traces(page, "Histogram", "y")[0] == pytest.approx(shares)
    medians = earlier.groupby(KIND)[SIZE].median()[::-1].tolist()
    assert traces(page, "Box plot", "median")[0] == pytest.approx(medians)

    drag(page, plot(page, "Histogram").locator(".nsewdrag"), (0.6, 0.5), (0.7, 0.5))
    expect(page.locator(".showing")).to_contain_text(f"{KIND} is <b>large")
    assert_every_plot_shows(page, large := sent[sent[KIND] == "<b>large"])

    page.keyboard.down("Shift")
    drag(page, plot(page, "Histogram").locator(".nsewdrag"), (0.1, 0.5), (0.2, 0.5))
    page.keyboard.up("Shift")
    assert len(selected_rows(page, f"large, or {KIND} is small")) == ROWS
    page.keyboard.press("Escape")
    assert selected_rows(page, "Click or drag") == []

    drag(page, plot(page, "Principal components").locator(".nsewdrag"), (0.02, 0.02), (0.6, 0.6))
    region = selected_rows(page, "a region")
    assert 0 < len(region) < ROWS
    assert_every_plot_shows(page, sent.loc[region])

    drag(page, plot(page, "Box plot").locator(".nsewdrag"), (0.55, 0.02), (0.98, 0.5))
    upper = sent.loc[selected_rows(page, f"{SIZE} in [")]
    low, high = map(float, re.findall(r"in \[(\S+), (\S+)\]", said(page))[0])
    assert upper.equals(large[large[SIZE].between(low, high)]) and len(upper)

    page.keyboard.press("Escape")
    expect(page.locator(".brush")).to_have_count(0)
    drag(page, page.locator(".grip").nth(1), (0.5, 0.01), (0.5, 0.3))
    expect(page.locator(".showing")).to_contain_text(f"{SIZE} is >= ")
    low = float(said(page).rpartition(" ")[2])
    drag(page, page.locator(".grip").nth(0), (0.5, 0.01), (0.5, 0.1))
    expect(page.locator(".showing")).to_contain_text(f"and {KIND} is small")
    assert_every_plot_shows(page, sent[(sent[SIZE] >= low) & (sent[KIND] == "small")])

    plot(page, "Fluctuation").locator(".tile").first.press("Enter")
    expect(page.locator(".showing")).to_contain_text("city is Oslo")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Shift+Enter")
    expect(page.locator(".showing")).to_contain_text("or city is (blank)")
    assert_every_plot_shows(page, sent[(sent["city"] != "%{x}") & (sent[KIND] == "small")])
    expect(page.locator("main img, main .explorer b")).to_have_count(0)


@pytest.mark.parametrize("numbers", [0, 3])
def test_the_components_are_those_of_numpys_svd(page, create, numbers):
    """More features than the method takes steps, with blanks."""
    random = np.random.default_rng(numbers)
    hidden = random.normal(size=(400, 2)) @ random.normal(size=(2, 30)) + random.normal(
        size=(400, 30)
    )
    frame = pd.DataFrame(hidden).add_prefix("c").mask(random.random(hidden.shape) < 0.05)
    measured, named = (
        frame.iloc[:, :numbers] * 1e3 + 5e6,
        frame.iloc[:, numbers:].clip(-1, 1).round(),
    )
    variables, columns = dict.fromkeys(named, (-1, 0, 1)), dict.fromkeys(measured, (0,))
    model = create(variables=variables, columns=columns, edges=[])
    model.observe(measured.join(named + 0.0))
    standard = ((measured - measured.mean()) / measured.std(ddof=0)).fillna(0)
    matrix = np.hstack([standard, pd.get_dummies((named + 0.0).fillna(9).astype(str), dtype=float)])
    left, values, _ = np.linalg.svd(matrix - matrix.mean(axis=0), full_matrices=False)
    page.goto("/")
    for rank, (scores, share) in enumerate(page.evaluate(COMPONENTS, f"models/{model.name}")):
        expected = left[:, rank] * values[rank]
        np.testing.assert_allclose(scores, expected * np.sign(expected @ scores), atol=1e-6)
        assert share == pytest.approx(values[rank] ** 2 / (values**2).sum())


def test_models_with_little_to_show(page, create):
    variables = {"only": ["x", "y"]}
    (forgetful := create(variables=variables, retain_rows=0)).observe({"only": "x"})
    page.goto(f"/#/models/{forgetful.name}/explore")
    expect(page.get_by_text("This model retains no rows")).to_be_visible()

    page.goto(f"/#/models/{(model := create(variables=variables)).name}/explore?alert=7")
    expect(page.get_by_text("No rows have come yet")).to_be_visible()
    model.observe({"only": "x"})
    poll_now(page)
    expect(page.get_by_text("The model has no such alert")).to_be_visible()
    expect(plot(page, "Principal components").locator(".point")).to_have_count(1)
    page.get_by_label("Select by state").select_option("x")
    expect(page.locator(".showing")).to_contain_text("1 selected (100.0%): only is x")


def test_a_column_chosen_offline_is_drawn_once_the_network_is_back(page, create, tolerated):
    model = create(variables={f"n{number}": ["a", "b"] for number in range(8)}, edges=[])
    model.observe({f"n{number}": ["a", "b", "b"] for number in range(7)} | {"n7": ["a"] * 3})
    page.goto(f"/#/models/{model.name}/explore")
    expect(plot(page, "Histogram").locator(".xtitle")).to_have_text("n0")
    tolerated.append("ERR_INTERNET_DISCONNECTED")
    page.context.set_offline(True)
    plot(page, "Histogram").get_by_label("Column", exact=True).select_option("n7")
    expect(plot(page, "Histogram")).to_contain_text("could not be read")
    expect(plot(page, "Histogram").locator(".xtitle")).to_be_hidden()
    expect(plot(page, "Mosaic").locator(".tile").first).to_be_visible()
    page.context.set_offline(False)
    expect(plot(page, "Histogram").locator(".xtitle")).to_have_text("n7")
    assert traces(page, "Histogram", "y") == [[1]]
    expect(page.get_by_role("alert")).to_have_count(0)


def test_an_alert_whose_earlier_rows_are_gone_says_so(page, create, sent):
    variables = {KIND: ["small", "<b>large"]}
    model = create(variables=variables, columns={SIZE: [10]}, edges=[(SIZE, KIND)], retain_rows=100)
    model.observe(sent[[SIZE, KIND]])
    page.goto(f"/#/models/{model.name}/explore?alert={model.alerts(node=KIND)[0].id}")
    expect(
        page.get_by_text("from 800 on, so those from before the change are gone")
    ).to_be_visible()
    expect(page.locator(".showing")).to_contain_text("100 changed, against 0 earlier")


def test_back_undoes_the_last_choice_and_another_tab_keeps_them(page, model, sent):
    page.goto(f"/#/models/{model.name}/explore")
    column = plot(page, "Histogram").get_by_label("Column", exact=True)
    column.select_option("city")
    page.get_by_label("Select by column").select_option("city")
    for city in ("Oslo", "%{x}"):
        page.get_by_label("Select by state").select_option(city)
        expect(page.locator(".showing")).to_contain_text(f"city is {city}")
    page.go_back()
    oslo = f"{(sent['city'] == 'Oslo').sum()} selected"
    expect(page.locator(".showing")).to_contain_text(oslo)

    page.get_by_role("link", name="Settings").click()
    expect(page.locator(".showing")).to_have_count(0)
    page.get_by_role("link", name="Explore").click()
    expect(page.locator(".showing")).to_contain_text(oslo)
    expect(column).to_have_value("city")

    page.goto(f'/#/models/{model.name}/explore?select=[[["gone",["x"]]]]')
    expect(page.get_by_text("do not fit the model's columns")).to_be_visible()


def test_a_swipe_scrolls_the_page_and_a_tap_selects(page, model):
    def touch(target, upwards):
        """Until it selects or scrolls, since a busy machine can make a long press of one."""
        wait_until(lambda: has_effect(target, upwards))

    def has_effect(target, upwards):
        target.evaluate("element => element.scrollIntoView({ block: 'center' })")
        box, top, url = target.bounding_box(), page.evaluate("scrollY"), page.url
        x, y = box["x"] + 0.2 * box["width"], box["y"] + 0.9 * box["height"]
        moves = [("touchMove", n * upwards / 4) for n in range(1, 5) if upwards]
        for kind, way in [("touchStart", 0), *moves]:
            points = [{"x": x + way / 8, "y": y - way}]
            device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        page.wait_for_timeout(300)
        return page.url != url or page.evaluate("scrollY") > top + 40

    device = page.context.new_cdp_session(page)
    device.send("Emulation.setTouchEmulationEnabled", {"enabled": True})
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(address := f'/#/models/{model.name}/explore?histogram=["city"]')
    bars = plot(page, "Histogram").locator(".nsewdrag")
    touch(bars, 0)
    expect(page.locator(".showing")).to_contain_text("city is Oslo")
    page.goto(address)
    page.get_by_label("Drag to select").check()
    touch(boxes := plot(page, "Box plot").locator(".nsewdrag"), 120)
    expect(page.locator(".showing")).to_contain_text(f"{SIZE} in [")

    page.get_by_label("Drag to select").uncheck()
    chosen = page.url
    for target in (bars, boxes, page.locator(".grip").first):
        touch(target, 120)
        assert page.url == chosen
