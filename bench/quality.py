"""How soon and how truly changes are named, and how seldom nothing is."""

import tempfile
import uuid
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import prequent
from bench.faults import FAULTS, cusum, plant, told_evidence
from bench.support import DATA, SEED, draw_codes, load_network, network_path, to_frame
from prequent.network.priors import Network
from prequent_client import Client, Model

NETWORKS = ("alarm", "insurance", "hailfinder", "hepar2")
STREAMS = ("elec2", "elec2_raw", "bank", "noaa_weather", "bike_sharing_hour", "airlines_2007_part")
STEADY = 20_000
BUDGET = 1_000_000
_PLANTINGS = 4
_NAMED_WITHIN, _TOLD_WITHIN = 300, 150


def _model(client: Client, **options: object) -> Model:
    for model in client.list_models():
        if model.name != "kept":
            client.delete_model(model.name)
    return client.create_model(uuid.uuid4().hex, **options)


def _declared(network: Network) -> dict[str, object]:
    """The true graph, and nothing of the true tables."""
    variables = {variable.name: variable.states for variable in network.graph.variables}
    return {"variables": variables, "edges": network.graph.edges}


def _inner_nodes(network: Network) -> list[int]:
    parents = network.graph.parents
    return [
        node
        for node, given in enumerate(parents)
        if given and any(node in each for each in parents)
    ]


def _mixed(network: Network, node: int, share: float, toward: np.ndarray | float) -> Network:
    tables = list(network.tables)
    tables[node] = (1 - share) * tables[node] + share * toward
    return Network(network.graph, tuple(tables))


def _limit(old: Network, new: Network, node: int, codes: np.ndarray) -> float:
    """The delay of a CUSUM that is told both tables."""
    graph = old.graph
    cells = np.ravel_multi_index(tuple(codes[[*graph.parents[node], node]]), graph.shape(node))
    steps = np.log(new.tables[node].ravel()[cells] / old.tables[node].ravel()[cells].clip(1e-5))
    crossed = cusum(steps) > np.log(BUDGET * len(graph.names))
    return float(crossed.argmax()) if crossed.any() else np.inf


def _changes(
    client: Client, name: str, share: float, keeps_marginal: bool, learned: bool = False
) -> str:
    network, random = load_network(name), np.random.default_rng(SEED)
    delays, limits, tally = [], [], Counter[str]()
    nodes = _inner_nodes(network)
    for node in nodes * -(-40 // len(nodes)):
        before, states = draw_codes(network, STEADY, random), network.graph.sizes[node]
        marginal = np.bincount(before[node], minlength=states) / STEADY
        changed = _mixed(network, node, share, marginal if keeps_marginal else 1 / states)
        after = draw_codes(changed, STEADY, random)
        model = _model(client) if learned else _model(client, **_declared(network))
        model.observe(to_frame(network, np.hstack([before, after])))
        alerts = model.alerts()
        right = [a for a in alerts if a.node == network.graph.names[node] and a.row >= STEADY]
        delays.append(right[0].row - STEADY if right else np.inf)
        limits.append(_limit(network, changed, node, after))
        tally.update(
            runs=1,
            found=bool(alerts),
            first=bool(right) and right[0] is alerts[0],
            wrong=len(alerts) - len(right),
        )
    delay, limit = np.median(delays), np.median(limits)
    change = f"{share:.0%} {'marginal' if keeps_marginal else 'random'}"
    if learned:
        change += ", learned graph"
    return (
        f"{name.upper():<11}{change:<28} alerted in {tally['found']} of {tally['runs']} "
        f"(the limit in {np.isfinite(limits).sum()}), "
        f"right node first in {tally['first']}, {tally['wrong']} wrong alerts, "
        f"median delay {delay:,.0f} = {delay / limit:.2f}x the limit"
    )


def changes() -> Iterator[str]:
    with prequent.local() as client:
        for name in NETWORKS:
            yield _changes(client, name, 0.3, keeps_marginal=False)
            yield _changes(client, name, 0.3, keeps_marginal=True)
        yield _changes(client, "alarm", 0.03, keeps_marginal=False)
        yield _changes(client, "alarm", 0.3, keeps_marginal=False, learned=True)
        yield _changes(client, "alarm", 0.3, keeps_marginal=True, learned=True)

        network, random = load_network("alarm"), np.random.default_rng(SEED)
        nodes, alone = _inner_nodes(network), 0
        for node in nodes:
            model = _model(client, network=network_path("alarm"))
            wrong = _mixed(network, node, 0.3, 1 / network.graph.sizes[node])
            model.observe(to_frame(network, draw_codes(wrong, STEADY, random)))
            found = [(alert.node, alert.kind) for alert in model.alerts()]
            alone += found == [(network.graph.names[node], "misfit")]
        yield f"One ALARM table wrong from row 0: a misfit there alone in {alone} of {len(nodes)}"


def steady() -> Iterator[str]:
    random, rows = np.random.default_rng(SEED), 2_500_000
    with prequent.local() as client:
        for blank in (0, 0.1):
            alerts = 0
            for name in NETWORKS:
                network = load_network(name)
                model = _model(client, **_declared(network))
                for _ in range(5):
                    codes = draw_codes(network, rows // 5, random)
                    codes[random.random(codes.shape, np.float32) < blank] = -1
                    alerts += len(model.observe(to_frame(network, codes)).alerts)
            total = rows * len(NETWORKS)
            found = f"{alerts} alerts, of {total // BUDGET} allowed"
            yield f"{total:,} steady rows, {blank:.0%} blank: {found}"


def calibration() -> Iterator[str]:
    """Small budgets, at which false alerts are common enough to count."""
    random = np.random.default_rng(SEED)
    with prequent.local() as client:
        for name in ("cancer", *NETWORKS):
            network, found = load_network(name), []
            for budget, runs, rows in ((10_000, 40, 25_000), (100_000, 10, 400_000)):
                alerts = 0
                for _ in range(runs):
                    model = _model(client, **_declared(network), rows_per_false_alert=budget)
                    frame = to_frame(network, draw_codes(network, rows, random))
                    alerts += len(model.observe(frame).alerts)
                found.append(f"{alerts} of {runs * rows // budget} at one in {budget:,}")
            yield f"{name.upper():<11}false alerts: {', '.join(found)}"


def _stream(name: str) -> pd.DataFrame:
    return pd.read_csv(DATA / f"streams/{name}.csv.gz", na_values="?")


def streams() -> Iterator[str]:
    with prequent.local() as client:
        for name in STREAMS:
            frame = _stream(name)
            result = _model(client).observe(frame)
            shuffled = _model(client).observe(frame.sample(frac=1, random_state=SEED))
            auto = np.nansum(result.log_score)
            fixed = {
                half_life: np.nansum(_model(client, forgetting=half_life).observe(frame).log_score)
                for half_life in (30, 100, 300, 1000, 3000, 10_000, "never")
            }
            best = min(fixed, key=fixed.get)
            yield (
                f"{name:<19}{len(result.alerts):>3} alerts in {len(frame):,} rows, "
                f"{len(shuffled.alerts)} shuffled; auto scores {auto / fixed[best] - 1:+.1%} "
                f"against the best half-life, {best}"
            )


def _planted(
    client: Client, name: str, random: np.random.Generator, folder: Path
) -> Iterator[tuple[str, str]]:
    frame, sent = _stream(name), 0
    kept = client.create_model("kept", retain_rows=0)
    for start in np.sort(random.integers(5_000, len(frame) - _NAMED_WITHIN, _PLANTINGS)).tolist():
        kept.observe(frame[sent:start])
        kept.export(saved := folder / "kept.prequent")
        info, sent, earlier = kept.info(), start, frame[start - 4_000 : start]
        sound = frame[start : start + _NAMED_WITHIN]
        columns = [column for column in frame if column in info.variables]
        for column in columns:
            for fault in FAULTS:
                rows = plant(fault, sound, column, earlier, random)
                if rows is None or rows[column].equals(sound[column]):
                    continue
                evidence = told_evidence(fault, rows[:_TOLD_WITHIN], column, earlier, info.edges)
                if evidence < np.log(BUDGET * len(columns)):
                    yield fault, "left out"
                    continue
                (model := _model(client, network=saved)).observe(rows)
                later = [alert for alert in model.alerts() if alert.row >= start]
                yield fault, "named" if any(alert.node == column for alert in later) else "missed"
    client.delete_model("kept")


def planted() -> Iterator[str]:
    random, tally = np.random.default_rng(SEED), Counter[tuple[str, str]]()
    with prequent.local() as client, tempfile.TemporaryDirectory() as folder:
        for name in STREAMS:
            for fault, outcome in _planted(client, name, random, Path(folder)):
                tally.update([(fault, outcome), ("all", outcome)])
    for fault in (*FAULTS, "all"):
        named, tried = tally[fault, "named"], tally[fault, "named"] + tally[fault, "missed"]
        found = f"named in {named} of {tried} ({named / tried:.0%})"
        yield f"Planted {fault:<10} {found}; {tally[fault, 'left out']} left out"
