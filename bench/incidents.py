"""Real incidents with labelled rows and causes: Prequent with no options, beside simple peers."""

import uuid
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from functools import partial
from statistics import mean

from bench.incident_peers import PEERS, Peer
from bench.incident_scoring import Case, Opening, Score, read_cases, score
from bench.support import DATA, server, verdict
from prequent_client import Client

AVERAGED = ("smd", "asd", "petshop", "tennessee", "skab", "causrca")
SETS = (*AVERAGED, "nab")
BUDGETS = (10_000, 1_000_000, 100_000_000)
"""The values of `rows_per_false_alert` along the curve."""

_LEAST_FOUND, _MOST_FALSE, _LEAST_CAUSE = 0.75, 100, 0.65
_NAB_LEAST_FOUND, _NAB_MOST_FALSE = 10, 12
_HEADING = f"{'set':<11}{'method':<34}{'found':>9}{'false':>7}{'cause':>7}{'delay':>7}"

Method = Callable[[Case], list[Opening]]


def incidents(
    sets: Sequence[str] = SETS, rows_per_false_alert: float | None = None
) -> Iterator[str]:
    """Events found, false alerts, the share of right causes, and the median delay in rows."""
    with server() as running, Client(running.address) as client:
        methods = {"Prequent": partial(prequent_openings, client, rows_per_false_alert)}
        methods |= {name: partial(_peer_openings, peer) for name, peer in PEERS.items()}
        scores = yield from _table(methods, sets)
    yield from _verdicts(scores["Prequent"])


def incident_curve(sets: Sequence[str] = SETS) -> Iterator[str]:
    """Events found against false alerts, as the budget for false alerts tightens."""
    with server() as running, Client(running.address) as client:
        methods = {
            f"a false alert in {budget:,} rows": partial(prequent_openings, client, budget)
            for budget in BUDGETS
        }
        yield from _table(methods, sets)


def prequent_openings(
    client: Client, rows_per_false_alert: float | None, case: Case
) -> list[Opening]:
    """An alert that was later merged counts too, since someone was told of it."""
    model = client.create_model(uuid.uuid4().hex, rows_per_false_alert=rows_per_false_alert)
    model.observe(case.rows())
    model.finish_warmup()
    causes = {incident.id: incident.cause.node for incident in model.incidents()}
    alerts = sorted(model.alerts() + model.alerts(state="merged"), key=lambda alert: alert.id)
    client.delete_model(model.name)
    return [Opening(alert.row, causes.get(alert.incident, alert.node)) for alert in alerts]


def _peer_openings(peer: Peer, case: Case) -> list[Opening]:
    return peer.openings(case.rows(), case.train)


def _table(
    methods: Mapping[str, Method], sets: Sequence[str]
) -> Generator[str, None, dict[str, dict[str, Score]]]:
    """Yields each line as soon as it is known, and returns the scores by method and set."""
    scores: dict[str, dict[str, Score]] = {name: {} for name in methods}
    yield _HEADING
    for set_name in sets:
        cases = read_cases(DATA / "incidents" / set_name)
        for name, method in methods.items():
            total = sum((score(method(case), case.events, case.train) for case in cases), Score())
            scores[name][set_name] = total
            found = f"{total.found}/{total.events}"
            yield _line(set_name, name, found, total.false, total.cause_share, total.median_delay)
    if averaged := [set_name for set_name in sets if set_name in AVERAGED]:
        for name, by_set in scores.items():
            share, false, cause = _overall([by_set[set_name] for set_name in averaged])
            yield _line(f"mean of {len(averaged)}", name, f"{share:.2f}", false, cause, None)
    return scores


def _overall(sets: Sequence[Score]) -> tuple[float, int, float | None]:
    """The mean share found, all the false alerts, and the mean share of right causes."""
    causes = [each.cause_share for each in sets if each.cause_share is not None]
    found = mean(each.found / each.events for each in sets)
    return found, sum(each.false for each in sets), mean(causes) if causes else None


def _line(
    set_name: str, method: str, found: str, false: int, cause: float | None, delay: float | None
) -> str:
    cause_text = "" if cause is None else f"{cause:.2f}"
    delay_text = "" if delay is None else f"{delay:g}"
    return f"{set_name:<11}{method:<34}{found:>9}{false:>7}{cause_text:>7}{delay_text:>7}".rstrip()


def _verdicts(by_set: Mapping[str, Score]) -> Iterator[str]:
    """Only on a target whose sets were all run."""
    if by_set.keys() >= set(AVERAGED):
        found, false, cause = _overall([by_set[name] for name in AVERAGED])
        yield f"target: find {_LEAST_FOUND} of events {verdict(found >= _LEAST_FOUND)}"
        yield f"target: at most {_MOST_FALSE} false alerts {verdict(false <= _MOST_FALSE)}"
        yield f"target: name {_LEAST_CAUSE} of causes {verdict(cause >= _LEAST_CAUSE)}"
    if nab := by_set.get("nab"):
        is_met = nab.found >= _NAB_LEAST_FOUND and nab.false <= _NAB_MOST_FALSE
        target = f"find {_NAB_LEAST_FOUND} in nab with at most {_NAB_MOST_FALSE} false alerts"
        yield f"target: {target} {verdict(is_met)}"
