"""Log-loss on one column, each row forecast before it is learned: against river, and the truth."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bench.support import DATA, SEED, draw_codes, load_network, server, to_frame, verdict
from prequent.network.compiled import Codes
from prequent.network.priors import Network
from prequent_client import Client

WARMUP = 2_000
STREAMS = {"elec2": "class", "noaa_weather": "rain", "bank": "y"}
WANTED_GAIN = 0.12
STEADY_ROWS = 50_000
_LEAST_PEER_PROBABILITY = 1e-3
"""A tree that is sure and wrong would otherwise lose without bound."""


def read_stream(name: str) -> pd.DataFrame:
    return pd.read_csv(DATA / "streams" / f"{name}.csv.gz").drop(columns="date", errors="ignore")


def _peers(nominal: list[str]) -> dict[str, Any]:
    from river import compose, forest, linear_model, preprocessing, tree

    numbers = compose.Discard(*nominal) | preprocessing.StandardScaler()
    categories = compose.Select(*nominal) | preprocessing.OneHotEncoder()
    return {
        "ARF": forest.ARFClassifier(nominal_attributes=nominal, seed=1),
        "HAT": tree.HoeffdingAdaptiveTreeClassifier(nominal_attributes=nominal, seed=1),
        "logistic": (numbers + categories) | linear_model.LogisticRegression(),
    }


def _peer_losses(frame: pd.DataFrame, target: str) -> dict[str, float]:
    labels = frame[target] == frame[target].max()
    previous = labels.shift(fill_value=False).astype(str)
    inputs = frame.drop(columns=target).assign(previous_label=previous)
    losses = {}
    for name, peer in _peers(list(inputs.select_dtypes(exclude="number"))).items():
        scores = []
        for row, label in zip(inputs.to_dict("records"), labels.tolist(), strict=True):
            probability = peer.predict_proba_one(row).get(label, 0.0)
            scores.append(-math.log(max(probability, _LEAST_PEER_PROBABILITY)))
            peer.learn_one(row, label)
        losses[name] = float(np.mean(scores[WARMUP:]))
    return losses


def prediction() -> Iterator[str]:
    gains = []
    with server() as running, Client(running.address) as client:
        for name, target in STREAMS.items():
            frame, ours = read_stream(name), {}
            for predictor in ("stack", "naive_bayes", "tan", "averaged"):
                model = client.create_model(
                    f"{name}-{predictor}", target=target, predictor=predictor
                )
                ours[predictor] = model.observe(frame).target_log_score[WARMUP:].mean()
            peers = _peer_losses(frame, target)
            gains.append(1 - ours["stack"] / min(peers.values()))
            losses = "  ".join(f"{method} {loss:.3f}" for method, loss in (ours | peers).items())
            yield f"{name:<14}{losses}  {gains[-1]:.0%} below river's best"
    is_met = min(gains) > 0 and np.mean(gains) >= WANTED_GAIN
    yield (
        f"log-loss {np.mean(gains):.0%} below river's on average  target {WANTED_GAIN:.0%} "
        f"{verdict(is_met)}"
    )


def true_log_scores(network: Network, codes: Codes, target: str) -> np.ndarray:
    """Each row's -ln p(target | the other cells) under the network that drew it."""
    graph, node = network.graph, network.graph.node(target)
    joint, supposed = np.ones((graph.sizes[node], codes.shape[1])), codes.copy()
    for state, chances in enumerate(joint):
        supposed[node] = state
        for child, parents in enumerate(graph.parents):
            if node in (family := [*parents, child]):
                cells = np.ravel_multi_index(supposed[family], [graph.sizes[m] for m in family])
                chances *= network.tables[child].ravel()[cells]
    return -np.log(joint[codes[node], np.arange(codes.shape[1])] / joint.sum(axis=0))


def steady_prediction() -> Iterator[str]:
    """With nothing declared, the log-loss should come near the true conditional entropy."""
    with server() as running, Client(running.address) as client:
        for name, target in (("alarm", "HYPOVOLEMIA"), ("alarm", "CO"), ("insurance", "Accident")):
            network = load_network(name)
            codes = draw_codes(network, STEADY_ROWS, np.random.default_rng(SEED))
            model = client.create_model(target, target=target)
            ours = model.observe(to_frame(network, codes)).target_log_score[WARMUP:].mean()
            truth = true_log_scores(network, codes, target)[WARMUP:].mean()
            yield f"{name + ' ' + target:<22}stack {ours:.4f}  true network {truth:.4f}"
