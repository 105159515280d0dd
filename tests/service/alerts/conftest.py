import pytest

from tests.service.alerts.support import Receiver


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setattr("prequent.service.alerts.sinks.FIRST_PAUSE_SECONDS", 0.005)
    with Receiver() as running:
        yield running
