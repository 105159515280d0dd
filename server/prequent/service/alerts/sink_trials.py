"""A made-up incident, to try a sink with. It needs no server and no database."""

import uuid
from dataclasses import replace
from datetime import UTC, datetime

from prequent.alerts.alert import OPEN, RECOVERED, SETTLED
from prequent.plugin import AlertEvent, Page
from prequent.service.alerts.messages import plain
from prequent.service.alerts.sink_settings import Outlet
from prequent_client.calls.results import Alert
from prequent_client.v1 import alerts_pb2

MODEL = "prequent-test"
_SUMMARY = "This is a test page from Prequent. Nothing is wrong."
_COLUMN, _KIND = "test", "mechanism"


def opening(outlet: Outlet, severity: str) -> AlertEvent | Page:
    key = str(uuid.uuid4())
    if outlet.is_pager:
        link = outlet.dashboard and f"{outlet.dashboard}/"
        return Page(key, "open", MODEL, 1, _SUMMARY, severity, _COLUMN, _KIND, {}, link, _now())
    alert = alerts_pb2.Alert(
        id=1, incident=1, node=_COLUMN, kind=_KIND, summary=_SUMMARY, state=OPEN, severity=severity
    )
    return AlertEvent(key, MODEL, 1, "opened", _now(), plain(Alert.of(alert)))


def ending(opened: AlertEvent | Page) -> AlertEvent | Page:
    if isinstance(opened, Page):
        return replace(opened, action="resolve", ended=_now(), outcome=RECOVERED)
    alert = {**opened.alert, "state": SETTLED, "outcome": RECOVERED, "revision": 1}
    return AlertEvent(str(uuid.uuid4()), MODEL, 2, SETTLED, _now(), alert)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
