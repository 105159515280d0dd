"""Datasets, readers and cursors give what the same rows give as a list."""

import sqlite3
import uuid
from contextlib import closing
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
import sqlalchemy as sa
from pyarrow import dataset

from prequent_client import AsyncClient, InvalidArgumentError
from prequent_client.rows import streams

ROWS = [{"a": "xy"[n % 3 == 0], "b": None if n % 7 == 0 else n % 2} for n in range(50)]
STATES = {"a": ["x", "y"], "b": ["0", "1"]}


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(streams, "_FETCHED_CELLS", 40)
    monkeypatch.setattr(streams, "_ARROW_CELLS", 40)


@pytest.fixture
def database():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE t (a, b)")
        connection.executemany("INSERT INTO t VALUES (:a, :b)", ROWS)
        connection.commit()
        yield connection


@pytest.fixture(params=["dataset", "scanner", "reader", "cursor", "result", "mappings"])
def stream(request, database):
    batches = pa.Table.from_pylist(ROWS).to_batches(10)
    with sa.create_engine("sqlite://", creator=lambda: database).connect() as connection:
        yield {
            "dataset": lambda: dataset.dataset(batches),
            "scanner": lambda: dataset.dataset(batches).scanner(),
            "reader": lambda: pa.RecordBatchReader.from_batches(batches[0].schema, batches),
            "cursor": lambda: database.execute("SELECT * FROM t"),
            "result": lambda: connection.exec_driver_sql("SELECT * FROM t"),
            "mappings": lambda: connection.exec_driver_sql("SELECT * FROM t").mappings(),
        }[request.param]


def test_a_stream_means_what_its_rows_do(create, stream):
    model, twin = (create(variables=STATES, edges=[("a", "b")]) for _ in range(2))
    for weights in (2.0, np.arange(50.0)):
        found, expected = model.observe(stream(), weights), twin.observe(ROWS, weights)
        assert found.log_score.tolist() == expected.log_score.tolist()
    assert model.score(stream()).log_score.tolist() == twin.score(ROWS).log_score.tolist()
    assert list(model.predict(stream(), "a")) == list(twin.predict(ROWS, "a"))
    assert model.impute(stream()).rows["b"].null_count == 0


def test_a_part_is_stored_before_the_next_is_read(create):
    model, seen = create(variables=STATES, edges=[]), []

    def batches():
        for batch in table.to_batches(20):
            seen.append(model.info().rows)
            yield batch

    table = pa.Table.from_pylist(ROWS)
    model.observe(pa.RecordBatchReader.from_batches(table.schema, batches()))
    assert seen == [0, 20, 40]


async def test_bad_rows_are_counted_from_the_start(client, create, database):
    database.execute("UPDATE t SET b = 'z' WHERE rowid = 46")
    name = create(variables=STATES, edges=[]).name
    async with AsyncClient(client.address) as other:
        model = await other.model(name)
        with pytest.raises(InvalidArgumentError, match="row 45") as refusal:
            await model.observe(database.execute("SELECT * FROM t"))
        assert refusal.value.rows_accepted == (await model.info()).rows == 40
        for call in (model.observe, model.score):
            scores = await call(database.execute("SELECT * FROM t"), skip_bad_rows=True)
            assert [bad.index for bad in scores.bad_rows] == [45]
        assert not len((await model.observe(database.execute("SELECT * FROM t LIMIT 0"))).log_score)


def test_a_driver_s_values_become_cells():
    cells = {
        Decimal("1.50"): 1.5,
        uuid.UUID(int=1): "00000000-0000-0000-0000-000000000001",
        b"\x01\xff": r"\x01ff",
        datetime(2024, 1, 2, tzinfo=UTC): "2024-01-02T00:00:00+00:00",
    }

    class Cursor:
        description = tuple((name,) for name in "abcde")
        fetches = iter([[(*cells, {"k": [1]})], []])

        def fetchmany(self, size):
            return next(self.fetches)

    [row] = streams.whole(Cursor()).to_pylist()
    assert list(row.values()) == [*cells.values(), '{"k": [1]}']
