"""Generated from server/prequent/options.py by `make generate`. Do not edit."""

from collections.abc import Iterable
from datetime import timedelta
from typing import TypedDict


class DeclaredOptions(TypedDict, total=False):
    """
    prior: The tables' Dirichlet prior. One of per_row, network, bdeu, k2, jeffreys.
        Default: per_row, or network with a file.
    ess: The prior's equivalent sample size. Default: 1, or 100 for network.
    forgetting: auto follows change, never is exact Bayes, and frozen only scores. Or a
        half-life, in rows (500) or event time (7d). Default: auto.
    node_monitors: The rows that the marginal and conditional monitors see. One of sampled,
        all, off. Default: sampled.
    rows_per_false_alert: On a steady stream, the least mean gap between alerts. Default:
        1,000,000.
    warmup: Rows to infer the columns and graph from. They are learned but not scored.
        Default: 2,000.
    retain_rows: Recent rows that the log keeps. Default: 200,000.
    target: A column to predict from the others.
    predictor: How the target is predicted. One of stack, naive_bayes, tan, averaged.
        Default: stack.
    graph_updates: Whether better graphs are taken unasked; auto only if the graph was
        inferred. One of auto, always, never. Default: auto.
    time_per_false_alert: On a steady stream, the least mean gap between alerts, in event
        time. With rows_per_false_alert, the stricter holds. Default: 30d.
    metrics: What matters, such as status=failed or amount. Severity follows the harm to
        these.
    dimensions: Columns to slice and explain by. They are categories, and their own mix
        never alerts.
    time: The column of event times. Default: inferred.
    key: A column whose values each have their own history.
    ignore: Columns that the model leaves out and never stores.
    """

    prior: str | None
    ess: float | None
    forgetting: str | float | timedelta | None
    node_monitors: str | None
    rows_per_false_alert: float | None
    warmup: int | None
    retain_rows: int | None
    target: str | None
    predictor: str | None
    graph_updates: str | None
    time_per_false_alert: str | timedelta | None
    metrics: Iterable[str] | None
    dimensions: Iterable[str] | None
    time: str | None
    key: str | None
    ignore: Iterable[str] | None
