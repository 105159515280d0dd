"""Dropping files, and changing, copying and deleting a model."""

import gzip
import json
import re

import pyarrow as pa
import pytest
from playwright.sync_api import expect
from pyarrow import parquet

from prequent.api.running import in_thread
from prequent_client import Client
from tests.web.support import CAUSE, CHILD, EDGES, PARENT, RARE, VARIABLES, planted, write_csv
from tests.web.test_what_if import NETWORK

SOUND = b"a,b\n" + b"x,y\ny,x\n" * 20


def drop(page, files):
    expect(page.locator(".overview")).to_be_visible()
    page.evaluate(
        """(files) => {
            const dataTransfer = new DataTransfer();
            for (const [name, bytes] of files) {
                dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
            }
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }""",
        [[name, list(content)] for name, content in files.items()],
    )


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def entry(page, name):
    return page.get_by_role("region", name=name, exact=True)


def add_edge(page, parent, child):
    page.get_by_label("Edge from").fill(parent)
    page.get_by_label("Edge to").fill(child)
    page.get_by_label("Edge to").press("Enter")


def open_as(page, guarded, role, path="/"):
    secret = json.dumps(guarded.secrets[role])
    page.add_init_script(f"sessionStorage.setItem('prequent-token', {secret})")
    page.goto(guarded.http + path)


def test_a_first_file_becomes_a_model_with_the_choices_made(page, tmp_path, tolerated):
    file = write_csv(tmp_path / "Café orders.csv", planted(3_000, fault_at=2_200))
    with in_thread(http="127.0.0.1:0") as fresh, Client(fresh.grpc) as client:
        page.goto(fresh.http)
        expect(page.get_by_role("heading", name="Send your first rows")).to_be_visible()
        expect(page.get_by_text(f"{fresh.http}/v1/models/orders/rows")).to_be_visible()
        page.get_by_label("Choose a file").set_input_files(file)
        expect(page.get_by_label("Name", exact=True)).to_have_value("Cafe-orders")
        suggested = page.get_by_role("group", name="Metrics").locator("option")
        expect(suggested).to_have_count(6)
        assert f"{CAUSE}={RARE}" in suggested.evaluate_all("all => all.map(each => each.value)")
        page.get_by_label("Name", exact=True).fill("shop.orders")
        page.get_by_label("Add a metric").fill("__proto__=plain")
        page.get_by_label("Add a dimension").fill("__prot__")
        page.get_by_label("Add a dimension").press("Enter")
        press(page, "Given")
        for edge in EDGES:
            add_edge(page, *edge)

        tolerated.append("status of 400")
        press(page, "Create model")
        expect(page.get_by_role("alert")).to_contain_text(f"did you mean '{PARENT}'")
        assert client.list_models() == []
        press(page, "Remove __prot__")
        page.get_by_label("Add a dimension").fill(CHILD)
        press(page, "Create model")
        expect(page).to_have_url(re.compile("models/shop.orders$"))
        expect(page.get_by_text(f"{CAUSE} changed").first).to_be_visible()
        info = client.model("shop.orders").info()
        chosen = [list(info.options[name]) for name in ("metrics", "dimensions")]
        assert chosen == [["__proto__=plain"], [CHILD]]
        assert (set(info.edges), info.options["warmup"]) == (set(EDGES), 1_500)
        page.close()


def test_each_file_makes_a_model_and_one_that_fails_leaves_none(page, guarded, tolerated):
    tolerated.append("status of 400")
    table, packed = (
        pa.table({"n": [0, 1] * 150, "word": ["a", "b", "c"] * 100}),
        pa.BufferOutputStream(),
    )
    parquet.write_table(table, packed)
    open_as(page, guarded, "write")
    files = {
        "few.csv": SOUND.replace(b"y,x\n", b"x,y,z\n", 1) + b"lone\n",
        "few.parquet": packed.getvalue().to_pybytes(),
        "few-lawn.txt": NETWORK.encode(),
        "few-empty.csv": b"a,b\n",
        # Its first rows are sound, so only reading it all shows the damage.
        "few-cut.csv.gz": gzip.compress(b"a\n" + (b"x" * 99 + b"\n") * 90_000)[:-20],
    }
    drop(page, files)
    expect(entry(page, "few-empty.csv").get_by_role("alert")).to_contain_text("no rows")
    press(page, "Create all")
    expect(entry(page, "few-cut.csv.gz").get_by_role("alert")).to_contain_text("Cannot read")
    expect(page.get_by_role("link", name="Open few")).to_have_count(3)
    made = {each.name: each.rows for each in guarded.admin.list_models() if "few" in each.name}
    assert made == {"few": 39, "few-2": 300, "few-lawn": 0}
    assert guarded.admin.model("few-lawn").query("wet")["wet"]["yes"] == pytest.approx(0.4)

    reasons = ["Line 33 cells, where the header has 2", "Line 421 cell, where the header has 2"]
    expect(entry(page, "few.csv").get_by_role("row")).to_have_text(reasons)
    page.get_by_role("link", name="Open few", exact=True).click()
    page.reload()
    page.get_by_text("2 rows could not be read").click()
    expect(page.locator(".set-aside h3")).to_contain_text("few.csv")
    expect(page.locator(".set-aside").get_by_role("row")).to_have_text(reasons)
    page.get_by_role("link", name="Settings").click()
    expect(page.get_by_text("takes an admin's token")).to_be_visible()


def test_a_file_that_was_cut_off_goes_on_in_the_same_model(page, client, tmp_path, tolerated):
    def lose_the_reply(route):
        page.request.post(route.request.url, data=file.read_bytes())
        route.abort("connectionreset")

    file = write_csv(tmp_path / "dropped.csv", planted(600))
    tolerated.append("ERR_CONNECTION_RESET")
    page.goto("/")
    page.route("**/v1/models/*", lose_the_reply, times=1)
    page.get_by_label("Choose a file").set_input_files(file)
    page.get_by_label("Add a dimension").fill(PARENT)
    press(page, "Create model")
    expect(page.get_by_role("alert").filter(has_text="drop the file again")).to_be_visible()
    page.reload()
    page.get_by_label("Choose a file").set_input_files(file)
    press(page, "Create model")
    expect(page.get_by_text("had 600 rows of this file")).to_be_visible()
    made = [(model.name, model.rows) for model in client.list_models() if "dropped" in model.name]
    assert (made, page.evaluate("localStorage.length")) == ([("dropped", 600)], 0)


def test_a_model_is_changed_copied_and_deleted(page, client, create, tolerated):
    model = create(variables=VARIABLES, edges=EDGES, dimensions=[PARENT], forgetting="never")
    model.observe(planted(300))
    page.goto(f"/#/models/{model.name}/settings")
    tolerated.append("status of 400")
    add_edge(page, CHILD, PARENT)
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("cycle")
    press(page, f"Remove {CAUSE} → {CHILD}")
    press(page, f"Remove {PARENT}")
    page.get_by_label("Add a metric").fill(f"{CAUSE}={RARE}")
    press(page, "Save")
    expect(page.get_by_text("Saved, as version 2")).to_be_visible()
    info = model.info()
    assert set(info.edges) == {(PARENT, CAUSE), (CHILD, PARENT)}
    assert [list(info.options[name]) for name in ("metrics", "dimensions")] == [
        [f"{CAUSE}={RARE}"],
        [],
    ]
    assert info.options["forgetting"] == "never"

    press(page, "Copy")
    expect(page).to_have_url(re.compile(f"{model.name}-copy/settings$"))
    copy = client.model(f"{model.name}-copy")
    assert copy.table(PARENT).counts.tolist() == model.table(PARENT).counts.tolist()


def test_a_model_that_is_warming_up_can_be_deleted(page, client, create, tolerated):
    tolerated.append("status of 404")  # a poll may come between the deletion and its answer
    page.goto(f"/#/models/{(model := create()).name}")
    expect(page.get_by_role("heading", name="Warming up")).to_be_visible()
    page.get_by_role("link", name="Settings").click()
    press(page, "Delete this model")
    press(page, "Delete")
    expect(page.get_by_text("Drop a CSV file here")).to_be_visible()
    assert model.name not in [each.name for each in client.list_models()]


def test_a_read_token_is_offered_no_action(page, guarded):
    model = guarded.admin.create_model("seen", variables=VARIABLES, edges=[], dimensions=[PARENT])
    model.observe(planted(300))
    model.fit_em(report_only=True).result()
    model.search().result()
    open_as(page, guarded, "read")
    drop(page, {"a.csv": SOUND})
    expect(page.get_by_text("Your token can only read")).to_be_visible()
    expect(page.locator(".drop-zone, .new-model")).to_have_count(0)
    actions = page.get_by_role("button", name=re.compile("Start|apply|Save|Copy|Delete", re.I))
    for path, shown in (
        ("jobs?job=1", "tables were left as they are"),
        ("jobs?job=2", "as in the model's graph"),
        ("settings", PARENT),
    ):
        page.goto(f"{guarded.http}/#/models/seen/{path}")
        expect(page.get_by_text(shown)).to_be_visible()
        expect(actions).to_have_count(0)
