"""A little of every kind of work, which between them reach every kernel.

numba compiles a kernel for the types that it is called with. Only real calls give the very types
that a server will use, so these go through the API.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa

import prequent
from prequent_client import Client, Model

_ROWS = 1_200
_PATIENT_SECONDS = 600  # compiling counts toward a plugin's time limit
_YES_NO = ["no", "yes"]
_LAWN: dict[str, Any] = {
    "variables": dict.fromkeys(("rain", "wet", "slippery"), _YES_NO),
    "edges": [("rain", "wet"), ("wet", "slippery")],
}
_WATCHED: dict[str, Any] = {"warmup": _ROWS // 2, "node_monitors": "off"}
_FEW = [{"rain": "yes", "wet": "yes", "slippery": "no"}, {"rain": "no"}, {"slippery": "yes"}]


def _rows(blank_share: float = 0.0, is_broken: bool = False) -> pa.Table:
    """Spells of rain, and their effects. In a broken stream, `wet` defies the rain."""
    random = np.random.default_rng(0)
    rain = np.cumsum(random.random(_ROWS) < 0.1) % 2 == 1
    wet = rain ^ (random.random(_ROWS) < 0.1) ^ is_broken
    slippery = wet ^ (random.random(_ROWS) < 0.1)
    return pa.table(
        {
            name: pa.array(np.where(is_yes, "yes", "no"), mask=random.random(_ROWS) < blank_share)
            for name, is_yes in zip(_LAWN["variables"], (rain, wet, slippery), strict=True)
        }
    )


def _with_numbers(rows: pa.Table) -> pa.Table:
    return rows.append_column("depth", pa.array(np.random.default_rng(1).normal(size=_ROWS)))


def _declared(client: Client, name: str, blank_share: float = 0.1, **options: Any) -> Model:
    model = client.create_model(name, **_LAWN | options)
    model.observe(_rows(blank_share))
    return model


def _learn(client: Client) -> None:
    inferred = client.create_model("inferred", warmup=_ROWS // 2)
    for rows in (_rows(), _rows(0.1), _rows(is_broken=True), _rows(0.5)):
        inferred.observe(_with_numbers(rows))
    inferred.observe([{"rain": "hail", "depth": 0.0}] * 50)
    depths = np.random.default_rng(2).normal(np.repeat([0, 50], _ROWS))  # a change that lasts
    client.create_model("shifted", warmup=_ROWS // 2).observe({"depth": depths})
    timed = client.create_model("timed", time="at", forgetting="1h", **_LAWN)
    timed.observe([{"at": 0, "rain": "no"}])
    declared = _declared(client, "declared", 0.0)
    for model in (inferred, declared):
        model.observe(_FEW)
        model.observe([*_FEW[:1], {"rain": "no", "wet": "no", "slippery": "no"}], do="wet")
        model.score(_FEW)
        model.monitors()
    with TemporaryDirectory(prefix="prequent-") as folder:
        for model, path in (
            (declared, Path(folder, "a.bif")),
            (inferred, Path(folder, "b.prequent")),
        ):
            model.export(path)
            client.create_model(path.stem, network=path).observe(_rows(is_broken=True))


def _watch_orders(client: Client) -> None:
    """Two hours of orders with identifiers. In the last third, one slice is slow and fails."""
    random, row = np.random.default_rng(3), np.arange(3 * _ROWS)
    is_phone = random.random(len(row)) < 0.3
    is_struck = is_phone & (row >= 2 * _ROWS)
    has_failed = is_struck | (random.random(len(row)) < 0.05)
    orders = {
        "at": pa.array(1_700_000_000 + 2 * row, pa.timestamp("s")),
        "id": [random.bytes(8).hex() for _ in row],
        "device": np.where(is_phone, "phone", "desktop"),
        "status": np.where(has_failed, "failed", "paid"),
        "seconds": random.normal(5 + 3 * is_struck),
    }
    client.create_model("watched", **_WATCHED).observe(pa.table(orders))
    _watch_lawn(client, 0.1)


def _watch_lawn(client: Client, blank_share: float = 0.0) -> None:
    lawn = client.create_model(f"lawn{blank_share * 100:.0f}", **_WATCHED)
    for rows in (_rows(blank_share), _rows(is_broken=True)):
        lawn.observe(_with_numbers(rows))


def _query(client: Client) -> None:
    model, seen = _declared(client, "queried"), {"slippery": "yes"}
    model.query(evidence=seen)
    model.query(["rain"], evidence=seen, level=0.9, draws=100)
    model.query(["rain", "wet"], evidence=seen, joint=True)
    model.most_probable(seen)
    model.evidence_probability(seen)
    model.explain(_FEW[0])
    for rows in (_FEW, _FEW[1:2]):
        model.posteriors(rows)
        model.predict(rows, "wet")
    for method in ("rejection", "likelihood_weighting", "gibbs"):
        model.sample(10, evidence=seen, method=method, seed=0)
    model.fit_em(max_passes=2).result()


def _predict(client: Client) -> None:
    for predictor in ("stack", "naive_bayes", "tan"):
        model = client.create_model(predictor, target="wet", predictor=predictor, warmup=_ROWS // 2)
        model.observe(_with_numbers(_rows(0.1)))
        model.predict(_FEW, "wet")
    _declared(client, "boosted", members=[{}, {"edges": []}], combine="boosting")


def _decode(client: Client) -> None:
    model = _declared(client, "hidden", edges=[("rain[t-1]", "rain"), *_LAWN["edges"]])
    model.smooth()
    model.viterbi()
    model.fit_em(max_passes=2).result()


def _search(client: Client) -> None:
    model = _declared(client, "searched")
    for score in ("bic", "bdeu", "fnml", "prequential"):
        model.search("hill_climbing", score=score).result()
    for method in ("auto", "pc"):
        model.search(method).result()
    model.search("order_mcmc", chains=1, draws=20).result()
    model.search(bootstrap=1).result()
    model.search(rows=_rows().slice(0, 50)).result()
    model.test_independence("rain", "slippery", given=["wet"])


def _impute(client: Client) -> None:
    model = _declared(client, "imputed")
    for method in ("most_probable", "posterior_draw", "hot_deck", "data_augmentation"):
        for rows in (_FEW, _FEW[1:2]):
            model.impute(rows, method, seed=0, time_limit=_PATIENT_SECONDS)
    model.missingness()
    model.detect(_FEW, time_limit=_PATIENT_SECONDS)


def _diff(client: Client) -> None:
    before, after = (_with_numbers(_rows(0.05, is_broken)) for is_broken in (False, True))
    client.diff(before, after, metric="slippery=yes")


WORK: dict[str, Callable[[Client], None]] = {
    "watching": _watch_lawn,
    "watching slices and blanks": _watch_orders,
    "diffs": _diff,
    "learning": _learn,
    "queries": _query,
    "prediction": _predict,
    "hidden states": _decode,
    "searches": _search,
    "imputers and detectors": _impute,
}

if __name__ == "__main__":
    with prequent.local() as local:
        for use in sys.argv[1:] or WORK:
            WORK[use](local)
