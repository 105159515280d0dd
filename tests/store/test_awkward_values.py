"""Values that one database or the other cannot hold. A failed commit would hurt other models."""

import math
from functools import partial

import pytest

from prequent.store import detectors, jobs
from prequent.store.detectors import Progress
from prequent_client import InvalidArgumentError, NotFoundError
from prequent_client.v1 import alerts_pb2, jobs_pb2, models_pb2
from tests.service.support import (
    DRY,
    LAWN,
    cells,
    inside,
    lawn_rows,
    on_both_databases,
    outcome,
    request,
)

pytestmark = on_both_databases
LARGEST = 2**63 - 1


async def test_text_and_json_are_stored_whatever_they_hold(db):
    given = {'NaN " Infinity': [math.nan, math.inf, -math.inf, 10**40, "\0\ud800 NaN\\", "雨"]}
    progress = Progress(1, "odd", given, 0, 0, LARGEST, error="\0 \udfff 雨🌧")
    async with inside(db) as server:
        await server.client.create_model("lawn", **LAWN)

        def round_trip(connection):
            detectors.add(progress, connection)
            [found] = detectors.of_model(1, connection)
            detectors.remove(1, "odd", connection)
            return found

        found = await server.store.write(round_trip)
        job = await server.store.write(partial(jobs.add, 1, "fit\0", "\ud800", b"\0", b"", 0.0))
        assert await server.store.read(partial(jobs.find_request, 1, job.request_id))
    assert found.settings == {key: [None, *values[1:]] for key, values in given.items()}
    assert (found.error, found.next_row) == ("\ufffd \ufffd 雨🌧", LARGEST)


async def test_the_longest_names_and_odd_values_reach_alerts_and_history(db):
    name = "".join(chr(0x20000 + 97 * n) for n in range(256))
    rows = lawn_rows(3000, phases=1).astype(str).rename(columns={"wet": name})
    async with inside(db) as server:
        model = await server.client.create_model("lawn", warmup=100)
        await model.observe(rows)
        await model.observe(rows.assign(**{name: "a\0b"}))
        await server.run_housekeeping()
        assert name in [alert.node for alert in await model.alerts(node=name)]
        with pytest.raises(InvalidArgumentError, match="NUL"):
            await server.client.create_model("nul", variables={"a\0": ["x", "y"]})
        with pytest.raises(NotFoundError):
            await server.client.model("a\0")
        listing = models_pb2.ListModelsRequest(page_token="\0k")
        assert len((await server.stub.ListModels(listing)).models) == 1


async def test_huge_numbers_in_requests_find_nothing(db):
    async with inside(db) as server:
        stub, parent, token = server.stub, "models/lawn", "9" * 18
        model = await server.client.create_model("lawn", **LAWN)
        await model.observe(lawn_rows(2000))
        for number in (LARGEST, -LARGEST):
            acknowledgement = alerts_pb2.AcknowledgeAlertRequest(parent=parent, id=number)
            assert await outcome(stub.AcknowledgeAlert(acknowledgement)) == "NOT_FOUND"
            with pytest.raises(InvalidArgumentError):
                await model.rollback(number)
        job = jobs_pb2.GetJobRequest(name=f"{parent}/jobs/{token}")
        assert await outcome(stub.GetJob(job)) == "NOT_FOUND"
        batch = request("lawn", cells(DRY), producer_id="p", sequence=LARGEST)
        assert await outcome(stub.Observe(batch)) == "UNKNOWN_PRODUCER"
        listing = alerts_pb2.ListAlertsRequest(parent=parent, page_token=token)
        assert not (await stub.ListAlerts(listing)).alerts
