"""Results in words, for the commands that share them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from prequent.cli.output.terminal import heading, note, say, say_table
from prequent.errors import counted, quoted, suggestion

if TYPE_CHECKING:
    from prequent.tabular.feeding import Tally
    from prequent_client import Alert, Incident, ModelInfo, TargetMonitor

VOLUME = "the number of rows"
_REASONS_SHOWN = 5
STYLES = {"high": "bold red", "medium": "bold yellow"}
_CONTEXT = {
    "[t-1]": "the previous value of {}",
    "[hour]": "the hour of the day in {}",
    "[weekday]": "the day of the week in {}",
}


def headline(info: "ModelInfo") -> str:
    if info.warming_up:
        return f"{info.name}: warming up, {info.rows:,} of {info.options['warmup']:,} rows."
    sizes = ((len(columns_of(info)), "column"), (len(info.edges), "edge"), (info.rows, "row"))
    return f"{info.name}: {', '.join(counted(*size) for size in sizes)}."


def columns_of(info: "ModelInfo") -> list[str]:
    """Context, such as `price[t-1]`, is a variable but no column."""
    return [name for name in info.variables if info.kinds[name] != "context"]


def note_unknown_values(info: "ModelInfo", where: Mapping[str, Sequence[str]]) -> None:
    """A slice's value may be rare, or yet to come, so the server takes any."""
    for column, values in where.items():
        if info.kinds.get(column) in ("category", "declared"):
            states = info.variables[column]
            for value in (value for value in values if value and value not in states):
                unknown = f"The model knows no value {quoted(value)} of {quoted(column)}"
                note(unknown + suggestion(value, states), "yellow")


def say_tally(tally: "Tally") -> None:
    parts = [f"{tally.scored:,} scored"]
    if warmup := tally.accepted - tally.scored:
        parts.append(f"{warmup:,} in the warm-up")
    if tally.set_aside:
        parts.append(f"{tally.set_aside:,} set aside")
    say(f"Read {counted(tally.rows, 'row')}: {', '.join(parts)}.", "bold")
    if tally.mean_log_score is not None:
        say(f"Mean log score: {tally.mean_log_score:.4f} nats a row (lower is better).")
    if tally.impossible:
        say(f"{counted(tally.impossible, 'row')} hit a probability of zero, scored as 1e-12.")
    if tally.approximate:
        say(f"{counted(tally.approximate, 'row')} had too many linked blanks to score exactly.")
    if tally.set_aside:
        _say_set_aside(tally)


def _say_set_aside(tally: "Tally") -> None:
    share = tally.set_aside / tally.rows
    heading(f"Set aside: {counted(tally.set_aside, 'row')} ({share:.1%})", "bold yellow")
    shown = tally.problems[:_REASONS_SHOWN]
    for problem in shown:
        say(f"  {tally.origins.place(problem.line)}: {problem.reason}")
    if more := tally.set_aside - sum(problem.rows for problem in shown):
        say(f"  and {more:,} more")


def note_set_aside(tally: "Tally", consequence: str) -> None:
    """For a command whose stdout is JSON or CSV."""
    if tally.set_aside:
        note(f"{counted(tally.set_aside, 'row')} set aside, {consequence}:")
        for problem in tally.problems[:_REASONS_SHOWN]:
            note(f"  {tally.origins.place(problem.line)}: {problem.reason}")


def say_target(target: "TargetMonitor | None") -> None:
    if target is None:
        return
    heading(f"Target: {target.column}, by {target.predictor}, on {counted(target.rows, 'row')}")
    if not target.rows:
        return
    say(
        f"  Log-loss {target.log_loss:.4f}, Brier score {target.brier:.4f}, "
        f"accuracy {target.accuracy:.1%}."
    )
    say_table(
        ["likeliest class at", "rows", "mean forecast", "came true"],
        (
            [f"{band.lower:.0%} to {band.upper:.0%}", band.rows, band.confidence, band.accuracy]
            for band in target.calibration
        ),
    )


def say_ignored(ignored: Mapping[str, str]) -> None:
    if ignored:
        heading("Ignored columns")
        for name, reason in ignored.items():
            say(f"  {name}: {reason}")


def say_warnings(warnings: Sequence[str]) -> None:
    for warning in warnings:
        heading(f"Warning: {warning}.", "yellow")


def say_graph(columns: Sequence[str], edges: Sequence[tuple[str, str]]) -> None:
    """A parent that is not among the columns is context."""
    parents: dict[str, list[str]] = {name: [] for name in columns}
    for parent, child in edges:
        parents.setdefault(child, []).append(parent)
    heading(f"Graph: {counted(len(parents), 'column')}, {counted(len(edges), 'edge')}")
    for name, its_parents in parents.items():
        say(f"  {name} <- {', '.join(its_parents)}" if its_parents else f"  {name}")
    context = [parent for parent, _ in edges if parent not in parents]
    for suffix, meaning in _CONTEXT.items():
        if example := next((name for name in context if name.endswith(suffix)), None):
            say(f"  ({example} is {meaning.format(example.removesuffix(suffix))})")


def subject(alert: "Alert") -> str:
    """What the alert is about, and in which rows."""
    from prequent_client.calls.results import in_slice

    return in_slice(alert.node or VOLUME, alert.where)


def mute_end(until: datetime | None) -> str:
    return f"until {utc_minute(until)}" if until else "for good"


def utc_minute(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def say_alert(alert: "Alert", tally: "Tally | None" = None) -> None:
    marks = [alert.kind, alert.severity, alert.state]
    if alert.acknowledged:
        marks.append("acknowledged")
    if alert.muted:
        marks.append("muted")
    if alert.incident != alert.id:
        marks.append(f"incident {alert.incident}")
    say(f"  #{alert.id} {subject(alert)} ({', '.join(marks)})", STYLES.get(alert.severity, "bold"))
    say(f"    {alert.summary}")
    say(
        f"    Began near {_moment(alert.changed_at, alert.changed_time, tally)}, "
        f"found at {_moment(alert.row, alert.time, tally)}."
    )
    if alert.outcome:
        say(f"    {alert.outcome.capitalize()}{_end(alert, 'near', tally)}.")
    if alert.effects and alert.kind != "missing":  # whose summary names them
        say(f"    It also disturbed {', '.join(alert.effects)}.")
    if alert.note:
        say(f"    Note: {alert.note}")


def say_alerts(alerts: Sequence["Alert"], tally: "Tally | None" = None) -> None:
    heading(counted(len(alerts), "alert") if alerts else "No alerts.")
    for alert in alerts:
        say_alert(alert, tally)


def say_incidents(incidents: Sequence["Incident"], tally: "Tally | None" = None) -> None:
    for incident in incidents:
        cause, count = incident.cause, len(incident.alerts)
        blame = f"{count} alerts, the likeliest cause being " * (count > 1) + subject(cause)
        onset = _moment(cause.changed_at, cause.changed_time, tally)
        heading(f"Incident {incident.id}, from {onset}{_end(incident, 'to', tally)}: {blame}")
        say_alert(replace(cause, summary=incident.summary, effects=[]), tally)
        for alert in incident.alerts[1:]:
            say_alert(alert, tally)


def _end(change: "Alert | Incident", preposition: str, tally: "Tally | None") -> str:
    if change.ended_at is None:
        return ""
    return f" {preposition} {_moment(change.ended_at, change.ended_time, tally)}"


def _moment(row: int, time: datetime | None, tally: "Tally | None") -> str:
    details = []
    if tally and (place := tally.place_of(row)):
        details.append(place)
    if time:
        details.append(f"{time:%Y-%m-%d %H:%M:%S %Z}")
    return f"row {row:,} ({', '.join(details)})" if details else f"row {row:,}"
