import re

from playwright.sync_api import expect

from prequent.api.running import in_thread
from prequent_client import Client
from tests.api.auth.support import ADMIN
from tests.web.support import CAUSE, EDGES, VARIABLES, planted, poll_now

CALLS = "**/prequent.v1.Prequent/*"


def test_the_overview_shows_rates_trends_and_incidents(page, create):
    model, rows = create(variables=VARIABLES, edges=EDGES), planted(3_600)
    page.goto("/")
    expect(page.get_by_role("table", name="models")).to_be_visible()
    if (search := page.get_by_label("Filter models")).is_visible():  # other tests' fill a page
        search.fill(model.name)
    row = page.get_by_role("row").filter(has_text=model.name)
    expect(row).to_contain_text("None")
    model.observe(rows)
    poll_now(page)
    cells = row.get_by_role("cell")
    expect(cells.nth(1)).to_contain_text(f"1 open, {model.alerts()[0].severity}")
    expect(cells.nth(2)).to_have_text("3,600")
    expect(cells.nth(3)).to_have_text(re.compile(r"^[\d.]+K?$"))
    expect(row.locator(".sparkline")).to_be_visible()

    model.observe(planted(3_000, fault_at=3_000))
    [alert] = model.alerts()
    assert (alert.state, alert.outcome) == ("settled", "recovered")
    poll_now(page)
    expect(cells.nth(1)).to_have_text("1 to acknowledge")
    page.set_viewport_size({"width": 380, "height": 800})
    assert page.locator(".scroll").evaluate("(box) => box.scrollWidth <= box.clientWidth")
    model.acknowledge(alert.id)
    poll_now(page)
    expect(cells.nth(1)).to_have_text("None")


def test_the_page_says_when_the_server_is_away_and_rests_while_hidden(page, tolerated):
    page.clock.install()
    page.goto("/")
    expect(page.get_by_text("Drop a CSV file here")).to_be_visible()
    tolerated.append("ERR_CONNECTION_REFUSED")
    page.route(CALLS, lambda route: route.abort("connectionrefused"))
    poll_now(page)
    expect(page.get_by_text("The server is not answering")).to_be_visible()
    page.unroute(CALLS)
    page.clock.fast_forward(60_000)
    expect(page.get_by_text("The server is not answering")).to_be_hidden()

    page.evaluate("""() => {
        Object.defineProperty(document, "hidden", { value: true });
        window.asked = 0;
        window.fetch = () => new Promise(() => window.asked++);
    }""")
    page.clock.run_for(120_000)
    assert page.evaluate("window.asked") == 0


def test_a_server_that_hangs_is_reported_and_asked_again(page):
    page.clock.install()
    page.route(CALLS, lambda route: None, times=1)
    with page.expect_request(CALLS):
        page.goto("/")
    page.clock.run_for(11_000)
    expect(page.get_by_text("The server is not answering")).to_be_visible()
    page.clock.run_for(50_000)
    poll_now(page)
    expect(page.get_by_text("Drop a CSV file here")).to_be_visible()
    expect(page.get_by_text("The server is not answering")).to_be_hidden()


def test_a_token_is_asked_for_and_kept_for_the_session(page, tolerated):
    def sign_in(token):
        page.get_by_label("Token", exact=True).fill(token)
        page.keyboard.press("Enter")

    tolerated += ["status of 401"]
    with (
        in_thread(http="127.0.0.1:0", admin_token=ADMIN) as guarded,
        Client(guarded.grpc, token=ADMIN) as admin,
    ):
        admin.create_model("feed", variables=VARIABLES, edges=EDGES).observe(planted(3_600))
        page.goto(f"{guarded.http}/#/models/feed?alert=1")
        sign_in("wrong")
        expect(page.get_by_text("did not accept that token")).to_be_visible()
        sign_in(admin.create_token("viewer", "read").secret)
        expect(page.locator(".distribution .barlayer")).to_be_visible()
        expect(page.get_by_text("viewer (read only)")).to_be_visible()
        expect(page.get_by_role("main").get_by_role("button")).to_have_count(0)
        page.get_by_role("link", name="Incidents").click()
        page.reload()
        expect(page.get_by_role("link", name="feed", exact=True)).to_be_visible()
        page.get_by_role("region", name="Incidents").get_by_role("link", name=CAUSE).click()
        expect(page).to_have_url(f"{guarded.http}/#/models/feed?alert=1")
        assert page.evaluate("[localStorage.length, document.cookie]") == [0, ""]
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Token", exact=True)).to_be_visible()
        assert page.evaluate("sessionStorage.length") == 0
        page.close()
