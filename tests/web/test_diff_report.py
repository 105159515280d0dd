import json

import pyarrow.csv
import pytest
from playwright.sync_api import expect

from prequent.cli.app import run
from tests.service.diff.support import FAULT, METRIC, orders

MARKUP = "<img src=x onerror=alert(1)>"


def test_a_report_draws_the_parts_to_scale_and_keeps_text_as_text(page, tmp_path, capsys):
    files, report = [tmp_path / "<b>old.csv", tmp_path / "new.csv"], tmp_path / "out.html"
    for file, table in zip(files, (orders(2_000, 0), orders(2_000, 1, **FAULT)), strict=True):
        pyarrow.csv.write_csv(table.rename_columns({"country": MARKUP}), file)
    assert (
        run(["diff", *map(str, files), "--metric", METRIC, "--report", str(report), "--json"]) == 1
    )
    found, requests = json.loads(capsys.readouterr().out), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())

    expect(page.get_by_role("heading", level=1)).to_have_text("<b>old.csv against new.csv")
    steps = ["Before", "status where gateway is b", MARKUP, "Remainder", "After"]
    expect(page.locator(".waterfall th")).to_have_text(steps)
    first, second = (bar.bounding_box() for bar in page.locator(".waterfall .rise").all())
    parts = {cause["node"]: cause["contribution"] for cause in found["causes"]}
    assert first["width"] / second["width"] == pytest.approx(parts["status"] / parts[MARKUP], 0.02)
    assert first["x"] + first["width"] == pytest.approx(second["x"], abs=1)

    card = page.locator(".card", has=page.get_by_role("heading", name=MARKUP))
    german = card.get_by_role("row", name="DE")
    then, now = (german.locator(side).bounding_box()["width"] for side in (".before", ".after"))
    assert now / then == pytest.approx(0.5 / 0.2, 0.15)
    assert (requests, page.locator("script, img, b").count()) == ([report.as_uri()], 0)
