"""Results in words, for the commands that share them."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from prequent.cli.terminal import heading, say, say_table
from prequent.errors import counted

if TYPE_CHECKING:
    from prequent.tabular.feeding import Tally
    from prequent_client import TargetMonitor

_REASONS_SHOWN = 5
_CONTEXT = {
    "[t-1]": "the previous value of {}",
    "[hour]": "the hour of the day in {}",
    "[weekday]": "the day of the week in {}",
}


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
        say(f"  {tally.unit} {problem.line:,}: {problem.reason}")
    if more := tally.set_aside - sum(problem.rows for problem in shown):
        say(f"  and {more:,} more")
    if tally.alerts:
        say("  Alerts count accepted rows only, so their rows lie further down the file.", "yellow")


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


def say_graph(
    names: Sequence[str], edges: Sequence[tuple[str, str]], kinds: Mapping[str, str]
) -> None:
    """Context, such as `price[t-1]`, is no column, and so appears only as a parent."""
    context = [name for name in names if kinds.get(name) == "context"]
    parents: dict[str, list[str]] = {name: [] for name in names if name not in context}
    for parent, child in edges:
        parents.setdefault(child, []).append(parent)
    heading(f"Graph: {counted(len(parents), 'column')}, {counted(len(edges), 'edge')}")
    for name, own in parents.items():
        say(f"  {name} <- {', '.join(own)}" if own else f"  {name}")
    for suffix, meaning in _CONTEXT.items():
        if example := next((name for name in context if name.endswith(suffix)), None):
            say(f"  ({example} is {meaning.format(example.removesuffix(suffix))})")
