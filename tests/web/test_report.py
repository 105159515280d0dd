import json

from playwright.sync_api import expect

from prequent.cli.app import run
from tests.web.support import CAUSE, CHILD, PARENT, RARE, node, planted, write_csv


def test_a_report_explains_the_fault_from_one_file(page, tmp_path, capsys):
    rows, report = write_csv(tmp_path / "<b>rows.csv", planted()), tmp_path / "out.html"
    assert run(["watch", str(rows), "--report", str(report), "--json"]) == 0
    [alert] = json.loads(capsys.readouterr().out)["alerts"]
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    expect(page.get_by_role("heading", level=1)).to_have_text("<b>rows.csv")
    expect(page.locator(".scatterlayer .point")).to_have_count(1)

    page.get_by_role("link", name=f"{CAUSE} changed").click()
    expect(page.locator(".summary")).to_have_text(alert["summary"])
    expect(page.locator(".distribution .ytick").filter(has_text=RARE)).to_be_visible()
    expect(page.locator(".course .annotation-text")).to_have_text("Began")
    expect(page.get_by_role("button")).to_have_count(0)
    page.go_back()
    details = page.get_by_role("region", name="Details")
    for name in (PARENT, CHILD):
        node(page, name).click()
        expect(details.get_by_role("heading", level=2)).to_have_text(name)
        expect(details.locator(".estimate").first).to_be_visible()
    assert requests == [report.as_uri()]
    policy = page.locator("meta[http-equiv]").get_attribute("content")
    assert policy.startswith("default-src 'none'; script-src 'sha256-")
    assert "unsafe" not in policy


def test_a_report_that_cannot_be_written_is_refused_and_harms_nothing(tmp_path, capsys):
    rows = write_csv(tmp_path / "rows.csv", planted(10))
    content = rows.read_bytes()
    for path, words in [(rows, "ends in .html"), (tmp_path / "no" / "out.html", "cannot write")]:
        assert run(["watch", str(rows), "--report", str(path)]) == 1
        assert words in capsys.readouterr().err
    assert (list(tmp_path.iterdir()), rows.read_bytes()) == ([rows], content)
