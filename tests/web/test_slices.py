"""Alerts with a slice, and those that are on no node."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from prequent.web.report import render
from tests.service.alerts.traffic import COUNTRY, shop_with_alerts
from tests.service.support import inside

SLICE = f"country is {COUNTRY} and os is android"
SHOWN = {
    1: (f"status changed where {SLICE}", f"Only where {SLICE}."),
    2: ("The number of rows changed", "60.0 a minute"),
    3: ("The number of rows changed where os is android", "0.0 a minute"),
    4: ("order_id repeats", "Rows 0\N{EN DASH}1,999 against"),
}


@pytest.fixture
def shop(client, tmp_path, request):
    async def export():
        async with inside(tmp_path / "shop.db") as server:
            await (await shop_with_alerts(server)).export(tmp_path / "shop.prequent")

    with ThreadPoolExecutor(1) as thread:  # Playwright has this thread's event loop
        thread.submit(asyncio.run, export()).result()
    return client.import_model(request.node.name[:60], tmp_path / "shop.prequent")


def check_alerts(page, address):
    details = page.get_by_role("region", name="Details")
    for alert, (headline, words) in SHOWN.items():
        page.goto(f"{address}?alert={alert}")
        expect(details.get_by_role("heading", level=2)).to_have_text(headline)
        expect(details.locator(".change")).to_contain_text(words)
        expect(details.locator(".barlayer .point").first).to_be_attached()
    expect(details.get_by_role("link", name="order_id", exact=True)).to_have_count(0)
    expect(page.locator("main b")).to_have_count(0)


def test_the_dashboard_and_the_report_show_them(page, shop, tmp_path):
    check_alerts(page, f"/#/models/{shop.name}")
    page.goto(f"/#/models/{shop.name}/explore?alert=1")
    expect(page.get_by_text(f"rows 2,000 to 2,999 where {SLICE}")).to_be_visible()
    page.goto(f"/#/models/{shop.name}/explore?alert=2")
    expect(page.get_by_text("earlier: rows 2,000 to 2,999")).to_be_visible()
    report = tmp_path / "report.html"
    report.write_text(render(shop, "shop", []), "utf-8")
    check_alerts(page, f"{report.as_uri()}#/")
