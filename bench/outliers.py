"""The default detector against PyOD's, on labelled tables and on ALARM rows with a wrong cell."""

import uuid
from collections.abc import Iterator

import numpy as np
import pandas as pd

import prequent
from bench.support import DATA, draw_frame, seconds, verdict
from prequent_client import Client, Model

_COMMON = 0.1


def swap_cells(frame: pd.DataFrame, share: float, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """In some rows, one cell takes another value that at least a tenth of its column has.

    Also gives each row's swapped column, or None.
    """
    random, frame, swapped = np.random.default_rng(seed), frame.copy(), np.full(len(frame), None)
    shares = {name: frame[name].value_counts(normalize=True) for name in frame}
    common = {
        name: by_value.index[by_value >= _COMMON].tolist() for name, by_value in shares.items()
    }
    for row in random.choice(len(frame), round(share * len(frame)), replace=False):
        cells = frame.iloc[row]
        choices = [(n, v) for n, values in common.items() for v in values if v != cells[n]]
        swapped[row], frame.loc[row, swapped[row]] = choices[random.integers(len(choices))]
    return frame, swapped


def _learned(client: Client, frame: pd.DataFrame) -> Model:
    model = client.create_model(uuid.uuid4().hex)
    model.observe(frame)
    model.finish_warmup()
    return model


def _aucs(client: Client, frame: pd.DataFrame, is_outlier: np.ndarray) -> list[float]:
    """All are fitted to the rows that they score, with no labels."""
    from pyod.models.ecod import ECOD
    from pyod.models.iforest import IForest
    from sklearn.metrics import roc_auc_score

    one_hot = pd.get_dummies(frame).to_numpy(float)
    ordinal = frame.astype("category").apply(lambda column: column.cat.codes).to_numpy(float)
    scores = (
        _learned(client, frame).detect(frame).score,
        ECOD().fit(one_hot).decision_scores_,
        ECOD().fit(ordinal).decision_scores_,
        IForest(random_state=0).fit(one_hot).decision_scores_,
    )
    return [roc_auc_score(is_outlier, found) for found in scores]


def _line(task: str, aucs: list[float], target: float | None = None) -> str:
    names = ("ours", "ECOD", "ECOD on codes", "isolation forest")
    line = f"{task:<28}" + "".join(f"  {n} {auc:.3f}" for n, auc in zip(names, aucs, strict=True))
    if target is None:
        return line
    return f"{line}  target {target:.3f} {verdict(aucs[0] >= target)}"


def outliers() -> Iterator[str]:
    found = []
    with prequent.local() as client:
        for path in (*sorted((DATA / "outliers").glob("*.csv.gz")), DATA / "streams/bank.csv.gz"):
            frame = pd.read_csv(path, dtype=str, keep_default_na=False)
            labels = frame.pop(frame.columns[-1])
            found.append(_aucs(client, frame, labels == labels.value_counts().idxmin()))
            yield _line(f"ROC AUC, {path.name.partition('.')[0]}", found[-1])
    yield _line("ROC AUC, mean", np.mean(found, axis=0).tolist(), 0.72)


def swapped_cells() -> Iterator[str]:
    frame, swapped = swap_cells(draw_frame("alarm", 20_000), 0.02, seed=1)
    with prequent.local() as client:
        aucs = _aucs(client, frame, swapped.astype(bool))
    yield _line("ROC AUC, ALARM, one swap", aucs, max(aucs[1:]) + 0.1)


def tails() -> Iterator[str]:
    fresh = draw_frame("alarm", 100_000, seed=1)
    with prequent.local() as client:
        for rows in (500, 2_000, 20_000):
            model = _learned(client, draw_frame("alarm", rows))
            share = (model.detect(fresh).tail < 0.01).mean()
            yield f"Steady ALARM rows with tail < 0.01, after {rows:,}: {share:.2%}"
        rate = len(fresh) / seconds(lambda: model.detect(fresh))
        yield f"Detecting, ALARM: {rate:,.0f} rows/s"
