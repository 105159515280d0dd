import asyncio
import csv
import io
import time

import numpy as np
import pandas as pd
import pytest

from prequent.api.handlers import retained
from prequent.api.running import in_thread
from prequent.encoding.batch import Batch
from prequent.service.ingest import entries
from prequent.service.rows import row_reading
from prequent.service.rows.row_reading import spread
from prequent.store import retention
from prequent_client import AsyncClient, Client, InvalidArgumentError, NotFoundError
from prequent_client.v1.retained_pb2 import ReadRowsRequest

ROWS, RETAINED = 3_000, 2_500
FIRST = ROWS - RETAINED


@pytest.fixture(scope="module")
def sent():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "size": random.normal(5, 5, ROWS),
            "city": random.choice(np.array(["=1+1", "Oslo", " Oslo", None], object), ROWS),
            "count": random.integers(0, 40, ROWS).astype(float),
            "ticket": [f"t{number}x" for number in random.permutation(ROWS)],
        }
    )
    frame.loc[::7, "size"] = np.nan
    return frame


@pytest.fixture(scope="module")
def model(create, sent):
    """Fed as frames, as dicts and row by row, so that the log holds every form."""
    model = create(
        columns={"size": [0, 10]}, edges=[], ignore=["note"], warmup=300, retain_rows=RETAINED
    )
    model.observe(sent[:1_000].assign(note="private"))
    for record in sent[1_000:1_010].to_dict("records"):
        model.observe(record)
    model.observe(sent[1_010:1_500].to_dict("records"))
    model.observe(sent[1_500:].astype({"city": "category", "count": int}))
    return model


def assert_same(found, expected):
    assert found.row_numbers.tolist() == expected.index.tolist()
    assert found[:] == expected.astype(object).where(expected.notna(), None).to_dict("records")


def test_the_retained_rows_are_those_that_were_sent(model, sent):
    found = model.rows()
    assert_same(found, sent[FIRST:])
    assert (found.retained, found.rows_in_range) == (range(FIRST, ROWS), RETAINED)
    assert found.to_pandas()["size"].equals(sent["size"][FIRST:])
    assert list(found) == found[:] and found[-1]["ticket"] == sent["ticket"].iloc[-1]


def test_each_cell_has_the_models_state(model, sent):
    found, kept = model.rows(), sent[FIRST:]
    assert found.states["size"] == ["< 0", "[0, 10)", ">= 10"] and "ticket" not in found.states
    bins = np.where(kept["size"].isna(), -1, np.digitize(kept["size"], [0, 10]))
    assert found.codes["size"].tolist() == bins.tolist()
    cities = np.array([*found.states["city"], ""])[found.codes["city"]]
    assert cities.tolist() == kept["city"].fillna("").str.strip().tolist()


@pytest.mark.parametrize(("first", "end"), [(0, 600), (995, 1_020), (2_990, 9_999), (0, 9), (7, 7)])
def test_a_range_and_some_columns(model, sent, first, end):
    found = model.rows(["count", "city"], first_row=first, end_row=end)
    assert list(found.columns) == ["count", "city"]
    assert_same(found, sent[["count", "city"]][max(first, FIRST) : end])


def test_columns_that_are_not_asked_for_are_not_decoded():
    columns = {"a": [0.5], "b": [1.5], "c": [2.5], "d": ["x"], "e": ["y"]}
    _, payload = entries.to_entry(Batch(1, columns), "zstd")
    # Arrow's first column always comes, as it gives the number of rows.
    assert set(entries.to_rows(payload, only={"c", "e"}).columns) == {"a", "c", "e"}


def test_a_sample_is_repeatable(model, sent):
    found = model.rows(most_rows=100)
    assert (len(found), found.rows_in_range) == (100, RETAINED)
    assert_same(found, sent.loc[found.row_numbers])
    assert model.rows("city", most_rows=100).row_numbers.tolist() == found.row_numbers.tolist()


def test_a_sample_is_even_and_steady_and_keeps_step_with_no_cycle():
    rows = spread(range(10**7, 10**7 + 240_000), 5_000)  # every 48th row would fit exactly
    assert len(rows) == 5_000 and 48 / 3 < np.diff(rows).min() <= np.diff(rows).max() < 48 * 3
    assert np.ptp(np.bincount(rows % 48, minlength=48)) < 15
    later = spread(range(10**7 + 2_400, 10**7 + 242_400), 5_000)
    assert len(np.intersect1d(rows, later)) > 4_940


def test_replies_are_bounded_even_for_long_texts(client, create, monkeypatch):
    monkeypatch.setattr(retained, "PAGE_BYTES", 4_000)
    model = create(variables={"a": ["x", "y"]}, key="who")
    sent = pd.DataFrame({"a": ["x", "y"] * 200, "who": [f"{n:0>200}" for n in range(400)]})
    weights = np.r_[np.ones(250), np.arange(150)]
    model.observe(sent[:250])
    model.observe(sent[250:], weights[250:], do="a")
    replies = list(client._stub.ReadRows(ReadRowsRequest(model=f"models/{model.name}")))
    assert max(reply.ByteSize() for reply in replies) < 4_100
    assert_same(found := model.rows(), sent)
    assert found.weights.tolist() == weights.tolist()
    assert found.set_cells["a"].tolist() == [False] * 250 + [True] * 150


def test_a_warm_up_gives_its_rows_with_a_guess_at_their_kinds(create, sent):
    model = create(retain_rows=10)
    assert len(model.rows()) == len(model.rows().to_pandas()) == 0
    model.observe(sent[:200])
    assert_same(found := model.rows(), sent[:200])
    assert set(found.states) == {"size", "city", "count"}


def test_a_model_that_retains_nothing(create):
    model = create(variables={"a": ["x", "y"]}, retain_rows=0)
    model.observe([{"a": "x"}] * 5)
    found = model.rows()
    assert (len(found), len(found.retained), found.to_arrow().column_names) == (0, 0, ["a"])


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"columns": "sise"}, NotFoundError, "did you mean 'size'"),
        ({"columns": "note"}, InvalidArgumentError, "named in `ignore`"),
        ({"columns": ["size", "size"]}, InvalidArgumentError, "twice"),
        ({"first_row": -1}, InvalidArgumentError, "first_row is -1"),
        ({"first_row": 5, "end_row": 4}, InvalidArgumentError, "end_row is 4"),
        ({"most_rows": 0}, InvalidArgumentError, "most_rows is 0"),
        ({"most": 3}, InvalidArgumentError, "no option 'most'"),
    ],
)
def test_bad_requests(model, options, error, cause):
    with pytest.raises(error, match=cause):
        model.rows(**options)


async def test_the_async_client(client, model, sent):
    async with AsyncClient(client.address) as other:
        found = await (await other.model(model.name)).rows(first_row=2_900)
    assert_same(found, sent[2_900:])


def test_the_command(cli, model, sent):
    result = cli("rows", model.name, "size", "city", "--first-row", 2_900, "--numbered")
    records, kept = list(csv.DictReader(io.StringIO(result.out))), sent[2_900:]
    assert [int(record["row"]) for record in records] == kept.index.tolist()
    np.testing.assert_array_equal([float(r["size"] or "nan") for r in records], kept["size"])
    assert [r["city"] for r in records] == kept["city"].fillna("").replace("=1+1", "'=1+1").tolist()
    found = cli("rows", model.name, "ticket", "--most-rows", 5, "--json").json
    assert found["rows"] == sent.loc[found["row_numbers"], ["ticket"]].to_dict("records")
    nothing = cli("rows", model.name, "size", "--end-row", 3)
    assert nothing.out == '"size"\n' and "retains rows 500 to 2,999" in nothing.err


def slowed(function, seconds):
    async def later(*given):
        await asyncio.sleep(seconds)
        return await function(*given)

    return later


@pytest.mark.parametrize("is_amid_a_trim", [False, True])
def test_the_byte_caps_leave_fewer_rows_than_were_asked_for(monkeypatch, is_amid_a_trim):
    if is_amid_a_trim:  # which deletes after the range is known, and before its rows are read
        monkeypatch.setattr(retention, "delete", slowed(retention.delete, 0.1))
        monkeypatch.setattr(row_reading, "read_logged", slowed(row_reading.read_logged, 0.3))
    values = np.random.default_rng(0).normal(size=400_000)
    with in_thread(retain_model_mb=1) as endpoints, Client(endpoints.grpc) as client:
        model = client.create_model(
            "capped", variables={"a": ["x", "y"]}, columns={"v": [0]}, edges=[], retain_rows=10**6
        )
        for number, part in enumerate(np.split(values, 20)):
            model.observe({"v": part})
            if is_amid_a_trim and number >= 8:
                time.sleep(0.05)  # for a trim to begin, if one is due
                assert len(model.rows("v", most_rows=500)) == 500
        deadline = time.monotonic() + 60
        while not (found := model.rows("v", most_rows=500)).retained.start:
            assert time.monotonic() < deadline
            time.sleep(0.05)
    assert len(found) == 500 and found.rows_in_range == len(found.retained)
    assert found["v"].tolist() == values[found.row_numbers].tolist()
