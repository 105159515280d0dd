"""Live traffic through the client and a server, to a model with no options."""

import statistics
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

import pyarrow as pa

from bench.support import SEED, server, verdict
from bench.traffic.oracle import best_delay
from bench.traffic.planting import USUAL_RATE
from bench.traffic.scoring import History, Revision, Score, score
from bench.traffic.simulator import simulate
from bench.traffic.trades import TRADES
from bench.traffic.usual import MINUTE
from prequent_client import Alert, Client

RATES = (0.3, 2.0, 20.0)
_SLOW_RATE, _YEAR = 0.05, 360

_LEAST_NAMED, _MOST_MINUTES, _MOST_FALSE, _MOST_NOTICES, _MOST_EARLY = 0.9, 10, 1, 1, 10
_HEADING = (
    *("trade", "rate", "planted", "left out", "at once", "found", "at last", "minutes", "oracle"),
    *("false/wk", "notices", "early", "split", "recover", "rows/s"),
)


def traffic(
    rates: Sequence[float] = RATES, trades: Sequence[str] = tuple(TRADES), days: float = 24
) -> Iterator[str]:
    """Incidents named and found, the median delay beside an oracle's, and false incidents."""
    scores: dict[float, list[Score]] = {rate: [] for rate in rates}
    yield _line(*_HEADING)
    with server() as running, Client(running.address) as client:
        for rate in scores:
            for trade in trades:
                result, line = _run(client, trade, rate, days)
                scores[rate].append(result)
                yield line
    yield from _verdicts(scores)


def year() -> Iterator[str]:
    """The server's memory and its database, over a year of a slow feed sent a day at a time."""
    hours = iter(simulate("shop", _SLOW_RATE, SEED, _YEAR))
    with server() as running, Client(running.address) as client:
        model = client.create_model("shop")
        for day in range(1, _YEAR + 1):
            model.observe(pa.concat_tables(islice(hours, 24)).combine_chunks())
            if day % 60 == 0:
                memory, disk = running.memory_bytes() / 1e6, running.disk_bytes() / 1e6
                alerts = f"{len(model.alerts())} alerts"
                yield f"Day {day}: server {memory:.0f} MB, database {disk:.0f} MB, {alerts}"


def watch(
    client: Client, tables: Iterable[pa.Table], time_column: str
) -> tuple[list[History], float]:
    """Each alert's history, and the rows a second, not counting the time to make them."""
    model = client.create_model(uuid.uuid4().hex)
    histories: dict[int, list[Revision]] = {}
    rows, seconds = 0, 0.0
    for table in tables:
        started = time.perf_counter()
        result = model.observe(table)
        seconds += time.perf_counter() - started
        rows += len(table)
        for alert in (*result.alerts, *result.revisions):
            # A revision has a row but no time. One from the warm-up is dated by the batch's start.
            index = min(max(alert.revised_at - result.first_row, 0), len(table) - 1)
            at = table[time_column][index].as_py()
            if alert.id not in histories:
                at = alert.time or at
            histories.setdefault(alert.id, []).append(revision_of(alert, at.timestamp()))
    client.delete_model(model.name)
    return list(histories.values()), rows / seconds


def revision_of(alert: Alert, at: float) -> Revision:
    return Revision(
        at,
        alert.node,
        alert.kind,
        alert.where,
        alert.severity,
        alert.incident,
        alert.state,
        alert.outcome,
    )


def _run(client: Client, trade: str, rate: float, days: float) -> tuple[Score, str]:
    feed = simulate(trade, rate, SEED, days)
    alerts, speed = watch(client, feed, feed.trade.time)
    best = [best_delay(feed, incident) for incident in feed.incidents]
    missed = [each for each, delay in zip(feed.incidents, best, strict=True) if delay is None]
    left_out = missed if rate < USUAL_RATE else []
    result = score(alerts, feed.incidents, feed.trade.release, feed.releases, feed.end, left_out)
    delays = [delay for delay in best if delay is not None]
    return result, _line(
        trade,
        f"{rate:g}",
        len(feed.incidents),
        result.left_out,
        result.named_at_once,
        result.found,
        result.exact_at_last,
        _minutes(result.median_delay),
        _minutes(statistics.median(delays) if delays else None),
        "" if result.false_a_week is None else f"{result.false_a_week:.1f}",
        ",".join(map(str, result.notices)),
        result.early,
        result.split,
        result.recovered,
        f"{speed:,.0f}",
    )


def _minutes(seconds: float | None) -> str:
    return "" if seconds is None else f"{seconds / MINUTE:.1f}"


def _line(trade: str, *cells: object) -> str:
    return f"{trade:<6}" + "".join(f"{cell:>9}" for cell in cells)


def _verdicts(scores: Mapping[float, Sequence[Score]]) -> Iterator[str]:
    """A target is met if it is met in every trade. Runs too short for an incident have none."""
    judged = {rate: runs for rate, runs in scores.items() if all(run.findings for run in runs)}
    for rate, runs in judged.items():
        checks = [_checks(run) for run in runs]
        for target in checks[0]:
            is_met = all(each[target] for each in checks)
            yield f"target at {rate:g} rows/s: {target} {verdict(is_met)}"
    if judged.keys() >= {2, 20}:
        slow, fast = (sum(len(run.false) for run in judged[rate]) for rate in (2, 20))
        yield f"target: no more false incidents at 20 rows/s than at 2 {verdict(fast <= slow)}"


def _checks(run: Score) -> dict[str, bool]:
    named, delay = run.named_at_once / len(run.findings), run.median_delay
    is_quick = delay is not None and delay <= _MOST_MINUTES * MINUTE
    return {
        f"name {_LEAST_NAMED:.0%} of incidents at once": named >= _LEAST_NAMED,
        f"a median delay of at most {_MOST_MINUTES} minutes": is_quick,
        f"at most {_MOST_FALSE} false incident a week": run.false_a_week <= _MOST_FALSE,
        f"at most {_MOST_NOTICES} low notice a release": max(run.notices) <= _MOST_NOTICES,
        f"at most {_MOST_EARLY} incidents in the first 8 days": run.early <= _MOST_EARLY,
    }
