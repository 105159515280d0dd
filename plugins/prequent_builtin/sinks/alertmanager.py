"""Alertmanager's API v2. It knows an alert by its labels, and keeps it only in memory."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Annotated, ClassVar
from urllib.parse import urlsplit

from pydantic import Field

from prequent.plugin import Page, Pager
from prequent_builtin.options import Seconds
from prequent_builtin.sinks.posting import CALLS_AT_ONCE, Answer, Receiver, Verdict
from prequent_builtin.sinks.wording import details

_PATH = "/api/v2/alerts"
_LABEL = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)=(.+)")
_OWN_LABELS = ("model", "incident", "page")
_ABOUT_THE_ALERT = re.compile(r"invalid (label set|annotations)|start time|at least one label")
_FAILED_CHECK = re.compile(r'"code":\s*6\d\d')


@dataclass(frozen=True)
class Alertmanager(Pager):
    """Keeps one alert firing in Prometheus Alertmanager for each open incident."""

    url: str = field(default="", repr=False)
    token: str = field(default="", repr=False)
    labels: str = ""
    repeat_seconds: Seconds = 60.0
    # Long, so that no outage of this server resolves an alert.
    expire_seconds: Annotated[float, Field(gt=0, le=1e9)] = 7 * 86400.0
    timeout: float = 10.0
    calls_at_once: ClassVar[int] = CALLS_AT_ONCE

    def __post_init__(self) -> None:
        Receiver(self.url, self.token, self.timeout, _judge).check()
        _read_labels(self.labels)
        if self.expire_seconds < 3 * self.repeat_seconds:
            raise ValueError("expire_seconds must be at least three times repeat_seconds")

    def send(self, page: Page) -> None:
        # Nothing that can be revised is a label, since that would make a second alert.
        own = dict(zip(_OWN_LABELS, (page.model, str(page.incident), page.key), strict=True))
        expires = datetime.now(UTC) + timedelta(seconds=self.expire_seconds)
        alert = {
            "labels": {"alertname": "PrequentIncident"} | _read_labels(self.labels) | own,
            "annotations": details(page),
            "startsAt": page.opened,
            "endsAt": page.ended or expires.isoformat(),
        }
        if page.link:
            alert["generatorURL"] = page.link
        url = urlsplit(self.url)
        url = url._replace(path=url.path.rstrip("/").removesuffix(_PATH) + _PATH)
        Receiver(url.geturl(), self.token, self.timeout, _judge).post([alert])


def _read_labels(text: str) -> dict[str, str]:
    labels = {}
    for pair in filter(None, map(str.strip, text.split(","))):
        if not (match := _LABEL.fullmatch(pair)) or not pair.isprintable():
            raise ValueError(
                "labels are NAME=VALUE,NAME=VALUE, with letters, digits or _ in a name"
            )
        if match[1] in _OWN_LABELS:
            raise ValueError(f"the label `{match[1]}` is set for each page")
        labels[match[1]] = match[2]
    return labels


def _judge(answer: Answer) -> Verdict:
    if answer.status == 400 and (match := _ABOUT_THE_ALERT.search(answer.text)):
        return Verdict(is_final=True, hint=match[0])
    # Whatever a wrong URL leads to may answer 422 too, but not with a code of this API's checks.
    is_invalid = answer.status == 422 and _FAILED_CHECK.search(answer.text)
    return Verdict(is_final=bool(is_invalid) or answer.status == 413)
