"""What a release stored, this code reads the same and goes on learning from."""

import pytest

import prequent
from tests.upgrades.support import (
    ALERTS,
    EVIDENCE,
    FEED,
    NOT_EXPORTED,
    assert_same,
    check_later,
    check_next_scores,
    check_resent_batch,
    check_stored,
    recorded,
    releases,
    restore,
    roll_back,
    serving,
    unpack,
    wait_for_feed,
)


@pytest.fixture(params=releases())
def release(request):
    return request.param


@pytest.fixture(params=["clean", "killed", "backup-to-sqlite", "backup-to-postgresql"])
def old_db(request, release, tmp_path):
    if request.param == "backup-to-sqlite":
        return restore(release, tmp_path / "restored.db", tmp_path)
    if request.param == "backup-to-postgresql":
        return restore(release, request.getfixturevalue("postgres").new_database(), tmp_path)
    return unpack(release, f"{request.param}.db", tmp_path)


def test_a_released_database_reads_the_same_and_goes_on(release, old_db, request):
    is_restored = request.node.callspec.params["old_db"].startswith("backup")
    inputs = recorded(release, "inputs")
    with prequent.local(old_db) as client:
        assert {model.name for model in client.list_models()} == set(inputs["batches"])
        check_stored(client, release)
        check_resent_batch(client, release)
        check_next_scores(client, release)
        roll_back(client, inputs["rollbacks"])
        check_later(client, release, "rolled_back", is_restored=is_restored)
    with prequent.local(old_db) as client:
        check_resent_batch(client, release)
        check_later(client, release, "rolled_back", is_restored=is_restored)


def test_released_exports_read_the_same_and_go_on(release, db, tmp_path):
    with prequent.local(db) as client:
        for name in recorded(release, "stored"):
            client.import_model(name, unpack(release, f"{name}.prequent", tmp_path))
        check_stored(client, release, leave_out=NOT_EXPORTED)
        check_next_scores(client, release)
    with prequent.local(db) as client:
        check_later(client, release, "learned", leave_out=NOT_EXPORTED)


def test_a_feed_goes_on_from_its_released_position(release, tmp_path):
    stored = recorded(release, "stored")["visits"]
    [before] = stored["feeds"]
    with unpack(release, "visits.csv", tmp_path).open("a") as file:
        file.write("yes,yes\nno,no\n")
    with serving(unpack(release, "killed.db", tmp_path), "--feed", FEED) as (_, client):
        model = client.model("visits")
        wait_for_feed(model, before["rows"] + 2)
        [after] = model.feeds()
        assert (after.gaps, after.rows) == ([], before["rows"] + 2)
        assert model.info().rows == stored["info"]["rows"] + 2


def test_the_comparison_allows_only_rounding_new_fields_and_what_is_left_out():
    def reading(evidence=5.0, alert_evidence=20.0, **more):
        monitors = {"total": {"evidence": evidence, **more}}
        return {"lawn": {"monitors": monitors, "alerts": [{"evidence": alert_evidence}]}}

    assert_same(reading(5.0 + 1e-12, added=1), reading(), exact=ALERTS)
    assert_same(reading(6.0), reading(), leave_out=EVIDENCE)
    with pytest.raises(AssertionError, match="lawn/monitors/total/evidence"):
        assert_same(reading(5.0 + 1e-6), reading())
    with pytest.raises(AssertionError, match="lawn/monitors/total/removed"):
        assert_same(reading(), reading(removed=None))
    with pytest.raises(AssertionError, match="lawn/alerts/0/evidence"):
        assert_same(reading(5.0, 20.0 + 1e-12), reading(), leave_out=EVIDENCE, exact=ALERTS)
