import pytest

from prequent.service.ingest import upkeep


@pytest.fixture
def frequent_upkeep(monkeypatch):
    monkeypatch.setattr(upkeep, "_FEWEST_ROWS", 1)
    monkeypatch.setattr(upkeep, "REPLAY_SECONDS", 1e9)
    monkeypatch.setattr("prequent.store.retention._WORTH_COMPACTING", 2)
