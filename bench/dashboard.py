"""How soon a model's page opens, and what an open page costs ingest."""

import shutil
import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack

from playwright.sync_api import Browser, Page, sync_playwright

from bench.support import (
    REPEATS,
    Comparison,
    draw_frame,
    network_path,
    seconds,
    server,
    side_by_side,
)
from prequent_client import Client

MILLIONS = 10
_FEEDING_SECONDS = 6.0


def dashboard() -> Iterator[object]:
    frame = draw_frame("alarm", 1_000_000)
    with server() as running, Client(running.address) as client, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        model = client.create_model("alarm", network=network_path("alarm"))
        for _ in range(MILLIONS):
            model.observe(frame)
        url, first_visits, later_visits = f"{running.http}/#/models/{model.name}", [], []
        for _ in range(REPEATS):
            with browser.new_context() as context:  # with an empty cache
                for visits in (first_visits, later_visits):
                    with context.new_page() as page:
                        visits.append(_open(page, url))
        for visit, openings in (("first", first_visits), ("second", later_visits)):
            drawn, charted = map(statistics.median, zip(*openings, strict=True))
            yield (
                f"A model with {MILLIONS}M rows, {visit} visit: graph and monitors in "
                f"{drawn:.2f} s, chart in {charted:.2f} s  target 1 s"
            )

        def rate(browser: Browser | None) -> float:
            with ExitStack() as stack:
                if browser:
                    _open(stack.enter_context(browser.new_context()).new_page(), url)
                time.sleep(1)
                rows, spent = 0, 0.0
                while spent < _FEEDING_SECONDS:
                    rows, spent = rows + len(frame), spent + seconds(lambda: model.observe(frame))
            return rows / spent

        watched, alone = side_by_side(lambda: rate(browser), lambda: rate(None))
    yield Comparison(
        "Ingest with the page open, on the same cores", watched, "no page", alone, 0.95
    )


def _open(page: Page, url: str) -> tuple[float, float]:
    started, times = time.perf_counter(), []
    page.goto(url, wait_until="commit")
    for selector in (".graph .node", ".js-plotly-plot .trace"):
        page.wait_for_function("(wanted) => document.querySelector(wanted) !== null", arg=selector)
        times.append(time.perf_counter() - started)
    return times[0], times[1]
