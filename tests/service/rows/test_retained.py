"""The retained rows are the same whatever batching, compaction and trimming did to the log."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from prequent.encoding.encoder import Screening
from prequent.network.cells import SET
from prequent.service.rows.retained import read_retained
from tests.service.jobs.support import EXACT, holed_rows
from tests.service.support import inside, on_both_databases, sql

FRAME = holed_rows(600)
CODES = np.array([FRAME[name].cat.codes for name in FRAME], np.int16)


@pytest.mark.parametrize("step", [7, 250, 600])
async def test_batching_and_upkeep_change_nothing(db, step):
    weights, is_set = np.arange(600) % 5.0, (np.arange(600) % 3 == 0) & (CODES[0] >= 0)
    expected = CODES + np.outer([SET, 0], is_set)
    async with inside(db) as server:
        model = await server.client.create_model("lawn", **EXACT, retain_rows=333)
        for start in range(0, 600, step):
            own = slice(start, start + step)
            await model.observe(FRAME[own], weights[own], do={"rain": is_set[own]})
            if start % 140 == 0:
                await server.tidy("lawn")
        retained = await read_retained(await server.service.host("lawn"))
    assert (retained.first_row, retained.size) == (267, 333)
    codes, found_weights, _ = retained.coded()
    assert_array_equal(codes, expected[:, 267:])
    assert_array_equal(found_weights, weights[267:])
    assert_array_equal(retained.model.encode(retained.batch(), Screening()).codes, codes)


@on_both_databases
async def test_upkeep_between_the_view_and_the_query_takes_no_rows(db, monkeypatch):
    async with inside(db) as server:
        model = await server.client.create_model("lawn", **EXACT, retain_rows=50)
        host = await server.service.host("lawn")
        view = host.view

        async def feed(start, stop):
            for row in range(start, stop, 5):
                await model.observe(FRAME[row : row + 5])

        async def overtaken():
            taken = await view()
            for start in (100, 200):
                await feed(start, start + 100)
                await host.tidy()
            return taken

        await feed(0, 100)
        monkeypatch.setattr(host, "view", overtaken)
        retained = await read_retained(host)
        assert sql(db, "SELECT count(*) FROM log WHERE rows_after BETWEEN 10 AND 199") == [(0,)]
        assert_array_equal(retained.coded()[0], CODES[:, 50:100])
        await host.tidy()
        assert sql(db, "SELECT min(rows_after) FROM log")[0][0] > 200
