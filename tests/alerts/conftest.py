import pytest

from tests.alerts.support import Receiver


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setattr("prequent.service.sinks.FIRST_PAUSE_SECONDS", 0.005)
    with Receiver() as running:
        yield running
