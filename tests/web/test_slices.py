"""Alerts with a slice, and those that are on no node."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from prequent.web.report import render
from tests.service.alerts.traffic import COUNTRY, shop_with_alerts
from tests.service.support import inside
from tests.web.support import answer

SLICE = f"country is {COUNTRY} and os is android"
SHOWN = {
    1: (f"status changed where {SLICE}", SLICE, "Share of rows in which status is", "."),
    2: ("Rows changed in number", "All rows", "Rows per", r"^(\d+), usually \1$"),
    3: ("Rows changed in number where os is android", "os is android", "Rows per", "^0, usually"),
    4: ("order_id repeats", "All rows", "order_id is a repeat", r"^1\.0%, usually 0%$"),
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
    for alert, (headline, whom, measure, how_badly) in SHOWN.items():
        page.goto(f"{address}?alert={alert}")
        expect(page.get_by_role("heading", level=1)).to_have_text(headline)
        expect(page.locator(".course h2")).to_contain_text(measure)
        expect(answer(page, "For whom")).to_have_text(whom)
        expect(answer(page, "How badly")).to_have_text(re.compile(how_badly))
        expect(page.locator(".course .annotation-text")).to_have_text("Began")
        # The first two share an incident, and have nearly the same support.
        expect(page.get_by_text("cause in doubt")).to_have_count(int(alert < 3))
    expect(page.get_by_role("link", name="order_id", exact=True)).to_have_count(0)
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
