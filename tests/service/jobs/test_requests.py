"""A job says what it was asked to do."""

from prequent.store.scratch import scratch_at
from prequent_client.v1.jobs_pb2 import FitEmRequest, GetJobRequest
from tests.service.support import LAWN, lawn_rows, raw_stub


def test_a_search_keeps_its_options_and_none_of_its_rows(client, create):
    model = create(**LAWN)
    model.search("hill_climbing", rows=lawn_rows(50), max_parents=1, seed=4).result()
    with raw_stub(client.address) as stub:
        asked = stub.GetJob(GetJobRequest(name=f"models/{model.name}/jobs/1")).search_request
    assert (asked.search, asked.max_parents, asked.seed) == ("hill_climbing", 1, 4)
    assert not asked.source.rows


def test_an_upgrade_finds_the_options_of_earlier_fits_and_takes_no_digest_for_any():
    fit = FitEmRequest(max_passes=2).SerializeToString()
    job = dict.fromkeys(("request_id", "state", "activity", "error_kind", "error"), "")
    job |= {"progress": 0, "created_at": 0, "payload": b""}
    with scratch_at("0009") as scratch:
        scratch.insert("jobs", [job | {"id": 1, "kind": "fit_em", "request": fit}])
        scratch.insert("jobs", [job | {"id": 2, "kind": "search", "request": b"\xff" * 32}])
        scratch.migrate("0010")
        assert [row["options"] for row in scratch.rows("jobs")] == [fit, None]
