"""Time on the axes, ranges, and diffs of two stretches or two files."""

import io
from datetime import datetime, timedelta
from urllib.parse import parse_qsl

import pytest
from playwright.sync_api import expect
from pyarrow import csv

from tests.service.diff import support as shop
from tests.service.traces.support import FAULT, START, checkouts

DROP = """(files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, text] of files) dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def drag(page, chart, first, end):
    """Over a chart of the stream's sixteen hours."""
    box = chart.locator(".nsewdrag").first.bounding_box()
    ends = [box["x"] + box["width"] * (time - START) / timedelta(hours=16) for time in (first, end)]
    page.mouse.move(ends[0], box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(ends[1], box["y"] + box["height"] / 2, steps=3)
    page.mouse.up()


def test_two_drags_give_the_diff_of_those_stretches(page, checkout):
    page.goto(f"/#/models/{checkout.name}/compare")
    chart = page.get_by_role("img", name="The metric")
    expect(chart.locator(".scatterlayer .js-line")).to_be_visible()
    drag(page, chart, *FAULT)
    expect(page.get_by_text("choose the other stretch")).to_be_visible()
    expect(chart.locator(".shape-label-text")).to_have_text("Before")
    drag(page, chart, START + timedelta(hours=2), START + timedelta(hours=6))
    expect(page.locator(".waterfall th").nth(1)).to_have_text("status where country is NO")

    chosen, rows = dict(parse_qsl(page.url.partition("?")[2])), checkouts()
    spans = [[*map(datetime.fromisoformat, chosen[s].split(".."))] for s in ("before", "after")]
    assert spans[1] == pytest.approx(list(FAULT), abs=timedelta(minutes=3))
    sizes = [rows["at"].between(*span, "left").sum() for span in spans]
    expect(page.get_by_text(f"Compared {sizes[0]:,} rows with {sizes[1]:,}")).to_be_visible()

    page.get_by_label("After, from").fill(f"{FAULT[0] + timedelta(hours=1):%Y-%m-%dT%H:%M}")
    later = rows["at"].between(FAULT[0] + timedelta(hours=1), spans[1][1], "left").sum()
    expect(page.get_by_text(f"rows with {later:,}")).to_be_visible()
    page.go_back()
    expect(page.get_by_text(f"rows with {sizes[1]:,}")).to_be_visible()


def test_row_numbers_stay_rows_beside_an_axis_of_time(page, checkout):
    page.goto(f"/#/models/{checkout.name}/compare?before=1000..3000&after=12000..14000")
    expect(page.get_by_text("Compared 2,000 rows with 2,000")).to_be_visible()
    expect(page.get_by_label("Before, from")).to_have_value("1000")
    page.get_by_label("After, to").fill("13000")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Compared 2,000 rows with 1,000")).to_be_visible()
    expect(page.locator(".shape-label-text")).to_have_count(0)


def test_one_range_on_the_datas_clock_serves_the_volume_and_the_score(page, checkout):
    page.goto(f"/#/models/{checkout.name}")
    over_time = page.get_by_role("region", name="Over time")
    expect(over_time.locator(".xtitle")).to_have_text(["Time (UTC+05:30)"] * 2)
    page.wait_for_function(  # all time has the warm-up in it
        """(first) => document.querySelector(".volume .chart").layout?.xaxis.range[0] === first""",
        arg=f"{START:%Y-%m-%dT%H:%M:%S}.000",
    )
    over_time.get_by_label("Range of the log-score", exact=True).select_option("Last hour")
    expect(over_time.locator(".volume h3")).to_have_text("Rows per 30 seconds")
    (volume, _), last = over_time.locator(".chart").all(), checkouts()["at"].iloc[-1]
    assert set(volume.evaluate("(chart) => chart.data[0].y")) == {10}
    wanted = [f"{time:%Y-%m-%dT%H:%M:%S}.000" for time in (last - timedelta(hours=1), last)]
    for chart in over_time.locator(".chart").all():
        assert chart.evaluate("(chart) => chart.layout.xaxis.range") == wanted


def test_two_dropped_files_are_drawn_as_their_report_is(page, tmp_path, tolerated):
    def as_text(table):
        csv.write_csv(table.rename_columns({"country": "<b>land</b>"}), file := io.BytesIO())
        return file.getvalue().decode()

    old, new = as_text(shop.orders(2_000, 0)), as_text(shop.orders(2_000, 1, **shop.FAULT))
    page.goto("/")
    page.get_by_role("link", name="Compare files").click()
    expect(page.get_by_text("Drop two files")).to_be_visible()
    page.evaluate(DROP, [["day10.csv", new], ["day9.csv", old]])
    expect(page.locator(".file-slot strong")).to_have_text(["day9.csv", "day10.csv"])
    page.get_by_label("Metric").fill(shop.METRIC)
    page.keyboard.press("Enter")
    steps = ["Before", "status where gateway is b", "<b>land</b>", "Remainder", "After"]
    expect(page.locator(".waterfall th")).to_have_text(steps)
    assert page.locator(".waterfall .rise").first.bounding_box()["width"] > 100
    drawn = page.locator(".findings").inner_html()
    with page.expect_download() as saving:
        page.get_by_role("button", name="Save as one file").click()
    saving.value.save_as(tmp_path / "diff.html")

    tolerated.append("status of 400")
    page.evaluate(DROP, [["empty.csv", "a,b\n"]])
    expect(page.get_by_role("alert")).to_contain_text("empty.csv has no rows", ignore_case=True)
    page.goto((tmp_path / "diff.html").as_uri())
    assert page.locator(".findings").inner_html() == drawn
