"""The calls of the API, a topic to a module: their requests, and the results that they give.

Each is written once, as an operation that does no I/O. One that takes a model's name before a `/`
becomes a method of `Model` and `AsyncModel`, with the rest of its signature and its docstring.
"""

from prequent_client.calls import (
    alerts,
    allocation,
    changes,
    comparing,
    creating,
    detectors,
    feeds,
    graphs,
    imputing,
    jobs,
    models,
    monitors,
    plugins,
    queries,
    retained,
    row_queries,
    sampling,
    scores,
    searches,
    sequences,
    tokens,
)

__all__ = [
    "alerts",
    "allocation",
    "changes",
    "comparing",
    "creating",
    "detectors",
    "feeds",
    "graphs",
    "imputing",
    "jobs",
    "models",
    "monitors",
    "plugins",
    "queries",
    "retained",
    "row_queries",
    "sampling",
    "scores",
    "searches",
    "sequences",
    "tokens",
]
