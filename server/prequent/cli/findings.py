"""Alerts and incidents in words."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from prequent.cli.terminal import heading, say
from prequent.errors import counted

if TYPE_CHECKING:
    from prequent_client import Alert, Incident

_STYLES = {"high": "bold red", "medium": "bold yellow"}


def moment(row: int, time: datetime | None) -> str:
    return f"row {row:,} ({time:%Y-%m-%d %H:%M:%S} UTC)" if time else f"row {row:,}"


def say_alert(alert: "Alert") -> None:
    marks = [alert.kind, alert.severity, alert.state, *["acknowledged"] * alert.acknowledged]
    if alert.incident != alert.id:
        marks.append(f"incident {alert.incident}")
    say(f"  #{alert.id} {alert.node} ({', '.join(marks)})", _STYLES.get(alert.severity, "bold"))
    say(f"    {alert.summary}")
    say(
        f"    Began near {moment(alert.changed_at, alert.changed_time)}, "
        f"found at {moment(alert.row, alert.time)}."
    )
    if alert.effects:
        say(f"    It also disturbed {', '.join(alert.effects)}.")
    if alert.note:
        say(f"    Note: {alert.note}")


def say_alerts(alerts: Sequence["Alert"]) -> None:
    heading(counted(len(alerts), "alert") if alerts else "No alerts.")
    for alert in alerts:
        say_alert(alert)


def say_incidents(incidents: Sequence["Incident"]) -> None:
    for incident in incidents:
        cause, count = incident.cause, len(incident.alerts)
        blame = f"{count} alerts, the likeliest cause being " * (count > 1) + cause.node
        onset = moment(cause.changed_at, cause.changed_time)
        heading(f"Incident {incident.id}, from {onset}: {blame}")
        for alert in incident.alerts:
            say_alert(alert)
