"""One explanation of a change."""

from dataclasses import dataclass, field

import numpy as np

from prequent.diagnosis.statement import Statement
from prequent.diagnosis.symptom import Symptom
from prequent.network.compiled import Floats

NOTICE = 0.01
"""The size of a change that harms no row."""


@dataclass(frozen=True)
class Cause:
    node: str
    kind: str
    summary: str
    size: float
    """About what share of the rows it alters."""
    support: float
    effects: tuple[str, ...] = ()
    symptom: Symptom | None = None
    statement: Statement = field(default_factory=Statement)


def severity_of(size: float) -> str:
    return "high" if size >= 0.2 else "medium" if size >= 0.05 else "low"


def rank_of(level: Floats, relation: Floats) -> Floats:
    """A level counts twice as far as the other columns fail to account for it."""
    return np.asarray(level + np.minimum(level, relation) + relation / 4)
