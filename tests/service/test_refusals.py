"""Bad input gets a status and a message that name the cause, and changes nothing."""

import datetime
import decimal
import math
import re

import grpc
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import prequent_client as pc
from prequent_client.errors import from_rpc_error
from prequent_client.v1.rows_pb2 import Rows
from tests.service.support import DRY, LAWN, cells, ipc, lawn_rows, refusal, request

GOOD = pa.table({"rain": ["no"] * 50, "wet": ["no"] * 50})


def arrow(compression=None, **columns):
    return Rows(arrow=ipc(pa.table(columns), compression))


def coded(labels, rows, codes, name="rain"):
    return {"name": name, "labels": labels, "rows": rows, "codes": codes}


def weighted(*weights):
    return Rows(arrow=ipc(GOOD[:2]), weights=weights)


def indexed(indices, values):
    return pa.DictionaryArray.from_arrays(pa.array(indices, pa.int32()), values, safe=False)


BAD_ROWS = {
    "no column 'rian'; did you mean 'rain'": lambda: cells({"rian": "no", "wet": "no"}),
    "row 1: column 'wet' holds '1'.*'no', 'yes'": lambda: cells(DRY, DRY | {"wet": "1"}),
    "row 0: column 'wet' holds 'éé": lambda: cells(DRY | {"wet": "é" * 1_000_000}),
    "no column '水水": lambda: cells(DRY | {"水" * 100_000: "no"}),
    "'wet' is marked as set in row 1 of a batch of 1": lambda: Rows(
        columns=DRY, cells=DRY.values(), set_cells=[{"column": "wet", "rows": [1]}]
    ),
    "ragged: 3 cells": lambda: Rows(columns=DRY, cells=["no"] * 3),
    "2 columns named 'wet'": lambda: Rows(columns=["wet"] * 2, cells=["no"] * 2),
    "only one of": lambda: Rows(arrow=ipc(GOOD), cells=["no"]),
    "gives the column 'a.b' twice": lambda: Rows(records=[{"a.b": 1, "a": {"b": 2}}]),
    "row 1: the weight is nan": lambda: weighted(1, math.nan),
    "row 0: the weight is inf": lambda: weighted(math.inf, 1),
    "row 1: the weight is -1": lambda: weighted(1, -1),
    "2 rows but 1 weights": lambda: weighted(1),
    "not a valid Arrow": lambda: Rows(arrow=b"not Arrow at all"),
    "not a valid Arrow IPC": lambda: Rows(arrow=ipc(GOOD)[:-100]),
    "Arrow.*out of bounds": lambda: arrow(rain=indexed([0, 7], ["no"]), wet=["no"] * 2),
    "Arrow type 'list": lambda: arrow(rain=[[1]]),
    "2,000,000,000 rows": lambda: arrow(
        rain=pa.Array.from_buffers(pa.null(), 2 * 10**9, [None], 2 * 10**9)
    ),
    "64,000,000 cells": lambda: arrow(**{f"c{n}": pa.nulls(10**6) for n in range(65)}),
    "unpacks to 3": lambda: Rows(
        arrow=ipc(pa.concat_tables([pa.table({"rain": ["x" * 10**6]})] * 300), "zstd")
    ),
    "unpacks to 1,000,000,000": lambda: arrow(rain=indexed([0] * 1000, ["x" * 10**6])),
    "unpacks to 800,000,000": lambda: Rows(coded=[coded(["x" * 10**6], 800, bytes(100))]),
    "malformed: 1 bytes are not 9 codes": lambda: Rows(coded=[coded(["no"], 9, b"\0")]),
    "code 3, but only 3 labels": lambda: Rows(coded=[coded(["a", "b", "c"], 1, b"\3")]),
    "only 0 labels": lambda: Rows(coded=[coded([], 1, b"\0")]),
    "257 labels": lambda: Rows(coded=[coded(["a"] * 257, 1, b"\0")]),
    "4,000,000,000 rows": lambda: Rows(coded=[coded(["no"], 4 * 10**9, b"")]),
    "ragged: 'wet' has 2 rows": lambda: Rows(
        coded=[coded(["no"], 1, b"\0"), coded(["no"], 2, b"\0", "wet")]
    ),
}


@pytest.mark.parametrize("words", BAD_ROWS)
def test_bad_rows(create, stub, words):
    model = create(**LAWN)
    model.observe(DRY)
    before = model.monitors()
    error = refusal(stub.Observe, request(model.name, BAD_ROWS[words]()))
    assert error.code == grpc.StatusCode.INVALID_ARGUMENT
    assert re.search(words, str(error)), error
    assert model.monitors() == before
    assert model.observe(DRY).first_row == 1


@pytest.mark.parametrize("compression", [None, "zstd", "lz4"])
def test_damaged_arrow_is_read_or_refused(create, stub, compression):
    model, random = create(**LAWN), np.random.default_rng(2)
    sound = ipc(GOOD.set_column(0, "rain", GOOD["rain"].dictionary_encode()), compression)
    accepted = len(stub.Observe(request(model.name, Rows(arrow=sound))).log_score)
    assert accepted == 50
    for _ in range(150):
        data = bytearray(sound)
        data[random.integers(len(data))] = random.choice([0, 1, 127, 128, 255])
        try:
            accepted += len(stub.Observe(request(model.name, Rows(arrow=bytes(data)))).log_score)
        except grpc.RpcError as failure:
            assert failure.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert model.monitors().rows == accepted


ODD_COLUMNS = {
    "float16": pa.array(np.array([1, 2] * 10, np.float16)),
    "decimal": pa.array([decimal.Decimal("1.50"), decimal.Decimal(2)] * 10),
    "decimal32": pa.array([decimal.Decimal(1), decimal.Decimal(2)] * 10, pa.decimal32(3)),
    "uint64": pa.array([2**64 - 1, 1] * 10, pa.uint64()),
    "far timestamp": pa.array([2**62, 0] * 10, pa.timestamp("s")),
    "far date": pa.array([2**31 - 1, 0] * 10, pa.date32()),
    "unknown zone": pa.array([1, 0] * 10, pa.timestamp("s", "Nowhere/Land")),
    "duration": pa.array([datetime.timedelta(1), datetime.timedelta(2)] * 10),
    "null": pa.nulls(20),
    "null dictionary": indexed([0] * 20, pa.nulls(1)),
    "view": pa.array(["a" * 20, "b"] * 10, pa.string_view()),
}


@pytest.mark.parametrize("kind", ODD_COLUMNS)
@pytest.mark.parametrize("columns", [{}, {"odd": "category"}, {"odd": [1.5]}])
def test_odd_arrow_types_are_learned_or_refused(create, stub, kind, columns):
    model = create(warmup=10, columns=columns, edges=[])
    table = pa.table({"odd": ODD_COLUMNS[kind], "coin": ["a", "b"] * 10})
    accepted = 0
    for send in (
        lambda: stub.Observe(request(model.name, Rows(arrow=ipc(table)))),
        lambda: model.observe(table),
        lambda: model.observe(pa.concat_tables([table] * 3)),
    ):
        try:
            accepted += len(send().log_score)
        except (grpc.RpcError, pc.InvalidArgumentError) as failure:
            error = from_rpc_error(failure) if isinstance(failure, grpc.RpcError) else failure
            assert isinstance(error, pc.InvalidArgumentError), error
            assert "'odd'" in str(error)
    assert model.info().rows == accepted


def test_garbage_protobuf(client):
    with grpc.insecure_channel(client.address) as channel:
        unary = channel.unary_unary("/prequent.v1.Prequent/Observe")
        stream = channel.stream_stream("/prequent.v1.Prequent/ObserveStream")
        for call in (unary, lambda data: list(stream(iter([data])))):
            error = refusal(call, b"\xff\xff\xff")
            assert type(error) is pc.InvalidArgumentError
            assert str(error) == "the request is not a valid ObserveRequest"


def test_a_very_long_error_keeps_its_status(create):
    model = create(variables={"a": ["水" * 70 + str(n) for n in range(30)]})
    with pytest.raises(pc.InvalidArgumentError, match="row 0: column 'a'"):
        model.observe({"a": "火" * 5000})


def test_unknown_names(client, create, stub):
    model = client.create_model("refusals", **LAWN)
    with pytest.raises(pc.NotFoundError, match="did you mean 'refusals'"):
        client.model("refusal")
    with pytest.raises(pc.NotFoundError, match="did you mean 'wet'"):
        model.table("wett")
    with pytest.raises(pc.AlreadyExistsError, match="'refusals'"):
        client.create_model("refusals")
    with pytest.raises(pc.InvalidArgumentError, match="cannot name a model"):
        client.create_model("a/b")
    with pytest.raises(pc.WarmingUpError, match="warming up, 0 of 2,000"):
        create().monitors()
    mixed = [request(name, cells(DRY)) for name in ("refusals", "other")]
    assert "feeds 'refusals'" in str(refusal(lambda m: list(stub.ObserveStream(iter(m))), mixed))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (LAWN | {"edges": [("rain", "wet"), ("wet", "rain")]}, "cycle"),
        (LAWN | {"edges": [("rain", "wett")]}, "'wett'"),
        (
            {
                "variables": {f"v{n}": [0, 1] for n in range(46)},
                "edges": [(f"v{n}", "v45") for n in range(45)],
            },
            "'v45'",
        ),
        ({"ess": math.nan}, "ess is nan"),
        ({"warmup": "long"}, "warmup cannot be"),
        ({"colour": 1}, "no option 'colour'"),
    ],
)
def test_bad_models(client, options, words):
    with pytest.raises(pc.InvalidArgumentError, match=words):
        client.create_model("never-made", **options)
    assert "never-made" not in [model.name for model in client.list_models()]


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ({"rain": ["no"], "wet": ["no", "no"]}, "ragged"),
        ({"rain": ["no"], "wet": "no"}, "ragged"),
        (pd.DataFrame([DRY]).to_dict(), "in row order, not a dict"),
        (pd.DataFrame({"rain": [1j]}), "column 'rain'"),
        (pd.DataFrame([["no", "no"]], columns=["wet", "wet"]), "2 columns named"),
        (pl.Series(["no"]), "rows are a pandas"),
        ("rows.csv", "rows are a pandas"),
        ([DRY, 5], "row 1 is a int"),
        ([DRY] * 40 + [DRY | {"wet": [1]}], "row 40: column 'wet'"),
        ([DRY] * 40 + [DRY | {"wet": "\ud800"}], "row 40: column 'wet'"),
        ([{"\ud800": "no"}], "not valid Unicode"),
        ([{"\ud800": "no"}] * 40, "not valid Unicode"),
    ],
)
def test_rows_that_the_client_cannot_convert(create, rows, words):
    with pytest.raises(pc.InvalidArgumentError, match=words):
        create(**LAWN).observe(rows)


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("bad_row", [5, 70_000, 140_000, 1_199_999])
async def test_a_refusal_in_mid_call_stops_the_later_chunks(client, create, is_async, bad_row):
    model, rows = create(**LAWN), lawn_rows(1_200_000)
    rows["wet"] = rows["wet"].cat.add_categories("damp")
    rows.loc[bad_row, "wet"] = "damp"
    async with pc.AsyncClient(client.address) as other:
        twin = await other.model(model.name)
        with pytest.raises(pc.InvalidArgumentError, match=f"row {bad_row}: column 'wet'") as caught:
            await twin.observe(rows, 1.0) if is_async else model.observe(rows, 1.0)
    assert caught.value.rows_accepted == bad_row // 65_536 * 65_536
    assert model.observe(DRY).first_row == caught.value.rows_accepted


def test_skipped_rows_are_numbered_in_the_callers_frame(create):
    model, rows = create(**LAWN), lawn_rows(140_000)
    rows["wet"] = rows["wet"].cat.add_categories("damp")
    rows.loc[[3, 139_000], "wet"] = "damp"
    for result in (model.score(rows, skip_bad_rows=True), model.observe(rows, skip_bad_rows=True)):
        assert [bad.index for bad in result.bad_rows] == [3, 139_000]
        assert (result.set_aside, len(result.log_score)) == (2, 139_998)
