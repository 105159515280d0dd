"""Faults planted in a column of a real stream, and a detector that is told which."""

import numpy as np
import pandas as pd

FAULTS = ("blank", "stuck", "times_100", "swap", "shuffle")
_MOST_LABELS = 30


def plant(
    fault: str, rows: pd.DataFrame, name: str, earlier: pd.DataFrame, random: np.random.Generator
) -> pd.DataFrame | None:
    """The rows with the fault, or None if this column cannot have it."""
    column, labels = rows[name], earlier[name].value_counts().index
    if fault == "times_100":
        is_number = pd.api.types.is_numeric_dtype(column)
        return rows.assign(**{name: column * 100}) if is_number else None
    if fault == "swap":
        if len(labels) < 2 or (
            pd.api.types.is_numeric_dtype(column) and len(labels) > _MOST_LABELS
        ):
            return None
        return rows.assign(**{name: column.replace({labels[0]: labels[1], labels[1]: labels[0]})})
    values = {
        "blank": None,
        "stuck": column.iloc[0],
        "shuffle": random.permutation(column.to_numpy()),
    }
    return rows.assign(**{name: values[fault]})


def told_evidence(
    fault: str, faulty: pd.DataFrame, name: str, earlier: pd.DataFrame, edges: list[tuple[str, str]]
) -> float:
    """The peak of a CUSUM that is told the column and the fault, and knows the earlier rows.

    It shares only the graph with Prequent: its bins and tables are its own.
    """
    column, past = faulty[name], earlier[name]
    if fault == "blank":
        return _peak(np.full(len(column), -np.log(_repeats(past.isna()))))
    if fault == "stuck":
        return _peak(np.full(len(column), -np.log(_repeats(past == column.iloc[0]))))
    if fault == "times_100":
        is_outside = ~column.between(past.min(), past.max())
        return _peak(np.where(is_outside, np.log(len(past)), 0.0))

    both = pd.concat([earlier, faulty], ignore_index=True)
    faulted = {name, f"{name}[t-1]"}
    children = {name, *(child for parent, child in edges if parent in faulted)}
    families = [[p for p, c in edges if c == child] + [child] for child in sorted(children)]

    def log_chances(rows: pd.DataFrame, families: list[list[str]]) -> np.ndarray:
        return sum(_log_chance(rows, family, len(earlier)) for family in families)

    if fault == "swap":
        undone = pd.concat([earlier, plant(fault, faulty, name, earlier, None)], ignore_index=True)
        return _peak(log_chances(undone, families) - log_chances(both, families))
    unlinked = [
        [member for member in family[:-1] if member not in faulted] + family[-1:]
        for family in families
    ]
    unlinked = [[name] if family[-1] == name else family for family in unlinked]
    return _peak(log_chances(both, unlinked) - log_chances(both, families))


def _repeats(happened: pd.Series) -> float:
    """The chance that it happens again, given that it just did."""
    return ((happened & happened.shift(fill_value=False)).sum() + 0.5) / (happened.sum() + 1)


def cusum(steps: np.ndarray) -> np.ndarray:
    """The running sum, begun again whenever it would fall below zero."""
    sums = np.cumsum(steps)
    return sums - np.minimum.accumulate(np.minimum(sums, 0))


def _peak(steps: np.ndarray) -> float:
    return float(cusum(steps).max())


def _log_chance(rows: pd.DataFrame, family: list[str], start: int) -> np.ndarray:
    """Of the family's last member in each row from `start`, by the counts of the rows before."""
    cell = configuration = np.zeros(len(rows), np.int64)
    for member in family:
        column = rows[member.removesuffix("[t-1]")]
        if pd.api.types.is_numeric_dtype(column) and column[:start].nunique() > _MOST_LABELS:
            column = pd.Series(
                np.searchsorted(column[:start].quantile([0.2, 0.4, 0.6, 0.8]), column)
            )
        codes = pd.factorize(column.shift(member.endswith("[t-1]") * 1), use_na_sentinel=False)[0]
        configuration, states = cell, codes.max() + 1
        cell = pd.factorize(cell * states + codes)[0]
    seen, visits = (
        np.bincount(index[:start], minlength=index.max() + 1)[index[start:]]
        for index in (cell, configuration)
    )
    return np.log((seen + 1 / states) / (visits + 1))
