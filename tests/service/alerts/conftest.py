import pytest

from tests.alertmanager import alertmanager  # noqa: F401
from tests.service.alerts import services
from tests.service.alerts.support import Receiver


@pytest.fixture
def short_pauses(monkeypatch):
    monkeypatch.setattr("prequent.service.alerts.sinks.FIRST_PAUSE_SECONDS", 0.005)


@pytest.fixture
def receiver(short_pauses):
    with Receiver() as running:
        yield running


@pytest.fixture
def hook(short_pauses):
    with services.Service() as running:
        yield running


@pytest.fixture
def slack(short_pauses):
    with services.Slack() as running:
        running.setting = f"slack url={running.url} dashboard={services.DASHBOARD}"
        yield running


@pytest.fixture
def pagerduty(short_pauses):
    with services.PagerDuty() as running:
        key = f"routing_key={services.ROUTING_KEY}"
        running.setting = f"pagerduty url={running.url} {key} dashboard={services.DASHBOARD}"
        yield running
