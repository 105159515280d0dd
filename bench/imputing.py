"""Imputation: against the true network on ALARM, and against scikit-learn on real tables."""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from bench.support import DATA, draw_frame, network_path, server, verdict, with_blanks
from prequent_client import Client

BLANK_SHARE = 0.2
TABLES = {"mushroom": "tables", "soybean": "tables", "adult_train": "streams"}
MOST_LEARNED, MOST_FILLED = 5_000, 1_000
"""The peers take too long on more."""
OURS = {"most_probable": {}, "nearest_neighbours": {}, "chained_equations": {"draw": False}}


def blanked(frame: pd.DataFrame, seed: int) -> pd.DataFrame:
    return with_blanks(frame, BLANK_SHARE, seed)


def imputing_alarm() -> Iterator[str]:
    """The model is told nothing: it learns states, graph and tables from rows."""
    truth = draw_frame("alarm", 5_000, seed=1)
    asked, learned = blanked(truth, 2), draw_frame("alarm", 20_000)
    with server() as running, Client(running.address) as client:
        true = client.create_model("true", network=network_path("alarm"))
        posteriors = true.posteriors(asked)
        by_cell = {n: np.take(s, posteriors[n].argmax(1)) for n, s in posteriors.states.items()}
        best, _ = _errors(truth, asked, pd.DataFrame(by_cell))
        joint, _ = _errors(truth, asked, true.impute(asked).rows)
        yield f"ALARM, 20% blank: the true network gets {best:.2%} by cell, {joint:.2%} jointly"
        for name, rows in {"complete": learned, "blanked": blanked(learned, 3)}.items():
            (model := client.create_model(name)).observe(rows)
            filled, taken = _timed(lambda model=model: model.impute(asked).rows)
            right, _ = _errors(truth, asked, filled)
            yield (
                f"  learned from {len(rows):,} {name} rows: {right:.2%}, "
                f"{len(asked) / taken:,.0f} rows/s; target within 1 point "
                f"{verdict(max(best, joint) - right <= 0.01)}"
            )


def imputing_tables() -> Iterator[str]:
    """All learn from the same blanked rows, and fill others. Times cover learning and filling."""
    with server() as running, Client(running.address) as client:
        for table, folder in TABLES.items():
            whole = pd.read_csv(DATA / folder / f"{table}.csv.gz", na_values="?")
            whole = whole.sample(frac=1, random_state=0, ignore_index=True)
            truth = whole[: min(len(whole) // 4, MOST_FILLED)]
            asked, learned = blanked(truth, 1), blanked(whole[len(truth) :][:MOST_LEARNED], 2)
            methods = {name: partial(_ours, client, name) for name in OURS}
            methods |= {name: partial(_peer, name) for name in ("KNNImputer", "IterativeImputer")}
            methods["  with forests"] = _forests
            for name in OURS:  # untimed: the worker starts, and imports what it needs
                _ours(client, name, learned[:100], asked[:5])
            yield f"{table}: learns {len(learned):,} rows, fills {len(asked):,}"
            for name, method in methods.items():
                filled, taken = _timed(partial(method, learned, asked))
                right, error = _errors(truth, asked, filled)
                numbers = f"  numbers off by {error:.3f} sd" if error else ""
                yield f"  {name:<20}{right:>8.2%} right{taken:>8.2f} s{numbers}"


def _timed(work: Callable[[], pd.DataFrame]) -> tuple[pd.DataFrame, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def _errors(truth: pd.DataFrame, asked: pd.DataFrame, filled: pd.DataFrame) -> tuple[float, float]:
    """The share of categories that are right, and numbers' mean error in standard deviations."""
    is_scored, numeric = asked.isna() & truth.notna(), list(truth.select_dtypes("number"))
    hits = [
        (filled[name].astype(str) == truth[name].astype(str))[is_scored[name]]
        for name in truth.columns.difference(numeric)
    ]
    errors = [((filled[n] - truth[n]).abs() / truth[n].std())[is_scored[n]].mean() for n in numeric]
    return pd.concat(hits).mean(), np.mean(errors or 0)


def _ours(client: Client, method: str, learned: pd.DataFrame, asked: pd.DataFrame) -> pd.DataFrame:
    model = client.create_model(f"m{time.monotonic_ns()}")
    model.observe(learned)
    model.finish_warmup()
    return model.impute(asked, method, seed=0, **OURS[method]).rows


def _peer(name: str, learned: pd.DataFrame, asked: pd.DataFrame) -> pd.DataFrame:
    """With default settings, on indicators and standardised numbers. The largest one wins."""
    from sklearn import impute
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401

    both, numeric = pd.concat([learned, asked]), list(learned.select_dtypes("number"))
    parts = {
        column: ((values - learned[column].mean()) / learned[column].std()).to_frame()
        if column in numeric
        else pd.get_dummies(values, dtype=float).mul(np.where(values.isna(), np.nan, 1), axis=0)
        for column, values in both.items()
    }
    matrix = np.hstack(list(parts.values()))
    with warnings.catch_warnings(action="ignore"):
        imputer = getattr(impute, name)(keep_empty_features=True).fit(matrix[: len(learned)])
        found = imputer.transform(matrix[len(learned) :])
    ends = np.cumsum([part.shape[1] for part in parts.values()])
    filled = {
        column: block[:, 0] * learned[column].std() + learned[column].mean()
        if column in numeric
        else part.columns[block.argmax(axis=1)]
        for (column, part), block in zip(parts.items(), np.split(found, ends[:-1], 1), strict=True)
    }
    return pd.DataFrame(filled)


def _forests(learned: pd.DataFrame, asked: pd.DataFrame) -> pd.DataFrame:
    """IterativeImputer as missForest, which suits categories better. Numbers go by deciles."""
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    both = pd.concat([learned, asked], ignore_index=True)
    for name, values in both.select_dtypes("number").items():
        both[name] = values.groupby(np.ceil(values.rank(pct=True) * 10)).transform("median")
    columns = {name: pd.Categorical(series) for name, series in both.items()}
    matrix = np.column_stack([np.where(c.codes < 0, np.nan, c.codes) for c in columns.values()])
    forest = RandomForestClassifier(30, min_samples_leaf=2, random_state=0)
    imputer = IterativeImputer(forest, max_iter=3, initial_strategy="most_frequent")
    with warnings.catch_warnings(action="ignore"):
        found = imputer.fit(matrix[: len(learned)]).transform(matrix[len(learned) :]).astype(int)
    return pd.DataFrame(
        {n: c.categories[found[:, at]] for at, (n, c) in enumerate(columns.items())}
    )
