"""PagerDuty's Events API v2, where events with one `dedup_key` are one alert."""

import re
from dataclasses import dataclass, field
from typing import Any, ClassVar

from prequent.plugin import Page, Pager
from prequent_builtin.sinks.posting import CALLS_AT_ONCE, Answer, Receiver, Verdict
from prequent_builtin.sinks.wording import details, fit

_LONGEST_SUMMARY, _LONGEST_NAME = 1024, 255
_SEVERITIES = {"low": "warning", "medium": "error", "high": "critical"}
# A mere update is not sent: if someone had resolved the alert by hand, it would page them again.
_ACTIONS = {
    "open": "trigger",
    "escalate": "trigger",
    "acknowledge": "acknowledge",
    "resolve": "resolve",
    "cancel": "resolve",
}


@dataclass(frozen=True)
class PagerDuty(Pager):
    """Triggers, acknowledges and resolves one PagerDuty alert for each incident."""

    routing_key: str = field(default="", repr=False)
    url: str = "https://events.pagerduty.com/v2/enqueue"
    timeout: float = 10.0
    calls_at_once: ClassVar[int] = CALLS_AT_ONCE

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[!-~]{32}", self.routing_key):
            raise ValueError(
                "routing_key must be the 32 characters of an Events API v2 integration"
            )
        self._receiver.check()

    @property
    def _receiver(self) -> Receiver:
        return Receiver(self.url, "", self.timeout, _judge)

    def send(self, page: Page) -> None:
        if action := _ACTIONS.get(page.action):
            event = {"routing_key": self.routing_key, "event_action": action, "dedup_key": page.key}
            self._receiver.post(event | (_alert(page) if action == "trigger" else {}))


def _alert(page: Page) -> dict[str, Any]:
    payload = {
        "summary": fit(f"{page.model}: {page.summary}", _LONGEST_SUMMARY),
        "source": page.model,
        "severity": _SEVERITIES[page.severity],
        "timestamp": page.opened,
        "class": page.kind,
        "custom_details": {"incident": page.incident, **details(page)},
    }
    if component := fit(page.column, _LONGEST_NAME):
        payload["component"] = component
    alert: dict[str, Any] = {"payload": payload, "client": "Prequent"}
    if page.link:
        alert["client_url"] = page.link
        alert["links"] = [{"href": page.link, "text": "Open the dashboard"}]
    return alert


def _judge(answer: Answer) -> Verdict:
    if answer.status != 400:
        return Verdict(is_final=answer.status == 413)
    # A wrong key gets the same status as a wrong event.
    if re.search(r"routing[ _]key", answer.text, re.IGNORECASE):
        return Verdict(hint="the routing key is not accepted")
    if "invalid event" in answer.text.lower():
        return Verdict(is_final=True, hint="invalid event")
    return Verdict(hint="check the url")
