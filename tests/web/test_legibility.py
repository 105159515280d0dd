"""What the plots and tables say is true, and can be read."""

import itertools
import json
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.encoding.test_bin_names import is_named
from tests.web.test_explorer import plot, traces

ROWS = 1_200
CITIES = [f"city {number}" for number in range(285)]
NUMBERS = [f"n{number}" for number in range(14)]
BOXES = """(all) => all.map((each) => {
    const { left, right, top, bottom } = each.getBoundingClientRect();
    return { left, right, top, bottom, text: each.ariaLabel ?? each.lastChild.textContent };
})"""


@pytest.fixture(scope="module")
def sent():
    random = np.random.default_rng(3)
    times = pd.date_range("2026-03-01", periods=ROWS, freq="3min", tz="Asia/Tokyo")
    plan = random.choice(
        ["a free plan", "b", "c", "the dearest plan"], ROWS, p=[0.9, 0.01, 0.01, 0.08]
    )
    return pd.DataFrame(
        {
            "at": [time.isoformat() for time in times],
            "flag": random.integers(2, size=ROWS),
            "stars": random.integers(20, size=ROWS),
            "gain": np.where(np.arange(ROWS) % 10, 0, random.lognormal(7, 2, ROWS).round()),
            "city": random.choice(CITIES, ROWS),
            "plan": plan,
            # The first plan lacks the first sizes.
            "size": np.where(plan == "a free plan", "xl", random.choice(["s", "m", "xl"], ROWS)),
        }
        | {name: random.random(ROWS) for name in NUMBERS}
    )


@pytest.fixture(scope="module")
def model(create, sent):
    states = {"plan": sorted(set(sent["plan"])), "size": ["s", "m", "xl"], "city": CITIES}
    edges = [n / 7 for n in range(1, 7)]
    columns = {"flag": [1], "stars": [10], "gain": [1]} | dict.fromkeys(NUMBERS, edges)
    parents = [("n1", "n0"), ("n2", "n0")]
    model = create(variables=states, columns=columns, edges=parents, time="at", node_monitors="off")
    model.observe(sent)
    return model


def explore(page, model, **choices):
    query = "&".join(f"{name}={json.dumps(value)}" for name, value in choices.items())
    page.goto(f"/#/models/{model.name}/explore?{query}")
    expect(page.locator(".showing")).to_contain_text("Showing")


def test_a_bins_label_selects_the_rows_of_the_file_that_it_names(page, create, data):
    rows = pd.read_csv(data / "streams/bike_sharing_hour.csv.gz")[["windspeed", "hum"]]
    model = create(edges=[], node_monitors="off")
    model.observe(rows)
    latest = rows["windspeed"][-1_000:]
    explore(page, model, rows=1_000, where="windspeed")
    states = page.get_by_label("Select by state")
    labels = states.locator("option").all_text_contents()[1:]
    assert "[0.2537, 0.3284)" in labels
    for label in labels:
        states.select_option(label)
        named = sum(is_named(label, value) for value in latest)
        expect(page.locator(".showing")).to_contain_text(f"{named} selected ({named / 1000:.1%})")
        expect(page.locator(".showing")).to_contain_text(label)


def test_bars_stand_on_their_values_and_flat_boxes_show_their_outliers(page, model, sent):
    explore(page, model, histogram=["flag"], box=["gain", "flag"])
    expect(plot(page, "Histogram").locator(".xtick")).to_have_text(["0", "1"])
    assert traces(page, "Histogram", "x") == [[0, 1]]
    assert traces(page, "Histogram", "y")[0][1] == pytest.approx(sent["flag"].mean())
    plot(page, "Histogram").get_by_label("Column", exact=True).select_option("stars")
    expect(plot(page, "Histogram").locator(".xtitle")).to_have_text("stars")
    assert traces(page, "Histogram", "x") == [list(range(20))]

    expect(plot(page, "Box plot")).to_contain_text("A flat box means")
    expect(plot(page, "Box plot").locator(".ytitle")).to_have_text("gain (log scale)")
    dots = set(traces(page, "Box plot", "customdata")[1])
    assert sent["gain"].max() in dots and dots <= set(sent["gain"]) - {0} and len(dots) > 100


def test_time_is_on_the_datas_own_clock(page, model, sent):
    explore(page, model, histogram=["at"], where="at")
    expect(page.locator(".showing")).to_contain_text("2026-03-01 to 2026-03-03 11:57 UTC+09:00")
    expect(plot(page, "Histogram").locator(".xtitle")).to_have_text("at (UTC+09:00)")
    expect(plot(page, "Histogram").locator(".xtick").nth(1)).to_have_text("12:0003-01")
    page.get_by_label("Select by state").select_option("from 03-02 00:00")
    expect(page.locator(".showing")).to_contain_text("from 2026-03-02 and before 2026-03-02 12:00")
    morning = sent.index[sent["at"].between("2026-03-02T00", "2026-03-02T12")].tolist()
    assert traces(page, "Principal components", "customdata")[1] == morning


def test_many_states_can_be_searched(page, model, sent):
    explore(page, model, where="city")
    page.get_by_label("Search the states").fill("CITY 12")
    page.keyboard.press("Enter")
    expect(page.locator(".chosen")).to_contain_text(f"{(sent['city'] == 'city 12').sum()} selected")
    expect(page.locator(".showing")).to_contain_text(re.compile("city is city 12$"))

    page.get_by_role("link", name="What if").click()
    page.get_by_label("Search the states of city").fill("28")
    found = page.get_by_role("region", name="city", exact=True).locator(".state .label")
    expect(found).to_have_text([city for city in CITIES if "28" in city])

    page.goto(f"/#/models/{model.name}?node=city")
    page.get_by_label("Search states").fill("284")
    expect(page.locator(".node-table th.state")).to_have_text(["city 284"])


@pytest.mark.parametrize("width", [1280, 390])
def test_labels_keep_apart_and_nothing_is_cut_off(page, model, width):
    page.set_viewport_size({"width": width, "height": 900})
    explore(page, model, most=1_000, mosaic=["plan", "size"], axes=NUMBERS)
    mosaic = plot(page, "Mosaic")
    labels = mosaic.locator("text").evaluate_all(BOXES)
    for one, other in itertools.combinations(labels, 2):
        is_beside = one["right"] <= other["left"] or other["right"] <= one["left"]
        assert is_beside or one["bottom"] <= other["top"] or other["bottom"] <= one["top"]
    tiles = mosaic.locator(".tile").evaluate_all(BOXES)
    for label in labels:
        if label["text"] in ("s", "m", "xl"):
            x, y = max(label["left"], tiles[0]["left"]) + 1, (label["top"] + label["bottom"]) / 2
            [tile] = [t for t in tiles if t["left"] < x < t["right"] and t["top"] < y < t["bottom"]]
            assert f"size is {label['text']}:" in tile["text"]

    [card] = plot(page, "Parallel coordinates").evaluate_all(BOXES)
    texts = page.locator(".parallel text").evaluate_all(BOXES)
    assert set(NUMBERS) <= {text["text"] for text in texts}
    assert all(card["left"] < text["left"] and text["right"] < card["right"] for text in texts)

    page.goto(f"/#/models/{model.name}?node=n0")
    expect(page.locator(".node-table .estimate").first).to_be_visible()
    page.wait_for_function("""[document.documentElement, ...document.querySelectorAll(".scroll")]
        .every((box) => box.scrollWidth <= box.clientWidth)""")
