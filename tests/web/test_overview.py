import gzip
import re

import pyarrow as pa
from playwright.sync_api import expect
from pyarrow import parquet

from prequent.api.running import in_thread
from prequent_client import Client
from tests.api.auth.support import ADMIN
from tests.web.support import CAUSE, EDGES, VARIABLES, planted, poll_now, write_csv

CALLS = "**/prequent.v1.Prequent/*"


def drop(page, name, content):
    page.evaluate(
        """([name, bytes]) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }""",
        [name, list(content)],
    )


def test_a_first_file_becomes_a_model(page, tmp_path, tolerated):
    file = write_csv(tmp_path / "Café orders.csv", planted(3_000, fault_at=2_200))
    with in_thread(http="127.0.0.1:0") as fresh, Client(fresh.grpc) as client:
        page.goto(fresh.http)
        expect(page.get_by_role("heading", name="Send your first rows")).to_be_visible()
        expect(page.get_by_text(f"{fresh.http}/v1/models/orders/rows")).to_be_visible()
        tolerated += ["status of 400", "status of 409"]
        drop(page, "empty.csv", b"a,b\n")
        expect(page.get_by_role("alert")).to_contain_text("no rows")
        assert client.list_models() == []

        drop(page, "Cafe-orders.csv.gz", gzip.compress(b"a,b\n" + b"x,y\ny,x\n" * 20 + b"x,y,z\n"))
        expect(page.get_by_text("1 of 41 rows could not be read")).to_be_visible()
        assert client.model("Cafe-orders").info().options["warmup"] == 20

        page.get_by_label("Choose a file").set_input_files(file)
        expect(page.locator(".incident h3")).to_have_text(f"{CAUSE} changed")
        expect(page).to_have_url(re.compile("models/Cafe-orders-2$"))
        assert client.model("Cafe-orders-2").info().options["warmup"] == 1_500
        page.close()


def test_a_file_that_was_cut_off_goes_on_in_the_same_model(page, client, tmp_path, tolerated):
    def lose_the_reply(route):
        upload = route.request
        page.request.post(upload.url, data=file.read_bytes(), headers=upload.headers)
        page.route(CALLS, lambda later: later.abort("connectionreset"))
        route.abort("connectionreset")

    file = write_csv(tmp_path / "dropped.csv", planted(600))
    tolerated += ["ERR_CONNECTION_RESET", "status of 409"]
    page.goto("/")
    page.route("**/rows", lose_the_reply, times=1)
    page.get_by_label("Choose a file").set_input_files(file)
    expect(page.get_by_role("alert").filter(has_text="drop the file again")).to_be_visible()
    page.unroute(CALLS)
    page.reload()
    page.get_by_label("Choose a file").set_input_files(file)
    expect(page.get_by_text("had 600 rows of this file")).to_be_visible()
    made = [(model.name, model.rows) for model in client.list_models() if "dropped" in model.name]
    assert (made, page.evaluate("localStorage.length")) == ([("dropped", 600)], 0)


def test_half_of_a_short_parquet_file_is_warm_up(page, client, tmp_path, tolerated):
    table = pa.table(
        {f"n{number}": pa.array([0, 1] * 150, pa.int8()) for number in range(20)}
        | {"é" * 100: ["a", "b", "c"] * 100, "at": pa.array(range(300), pa.timestamp("ms", "UTC"))}
    )
    parquet.write_table(table, file := tmp_path / "short.parquet", row_group_size=70)
    page.goto("/")
    expect(page.get_by_text("Drop a CSV file here")).to_be_visible()
    tolerated.append("status of 400")
    drop(page, "cut.parquet", file.read_bytes()[:100])
    expect(page.get_by_role("alert")).to_contain_text("Parquet")
    page.get_by_label("Choose a file").set_input_files(file)
    expect(page).to_have_url(re.compile("models/short$"))
    assert client.model("short").info().options["warmup"] == 150


def test_the_overview_shows_rates_trends_and_incidents(page, create):
    model, rows = create(variables=VARIABLES, edges=EDGES), planted(3_600)
    page.goto("/")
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
        expect(page.get_by_label("Rows to compare")).to_be_visible()
        expect(page.get_by_text("viewer (read only)")).to_be_visible()
        expect(page.get_by_role("button", name="Acknowledge")).to_have_count(0)
        page.get_by_role("link", name="Models").click()
        page.reload()
        expect(page.get_by_role("link", name="feed")).to_be_visible()
        assert page.evaluate("[localStorage.length, document.cookie]") == [0, ""]
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Token", exact=True)).to_be_visible()
        assert page.evaluate("sessionStorage.length") == 0
        page.close()
