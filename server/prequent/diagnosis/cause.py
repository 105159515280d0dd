"""One explanation of a change."""

from dataclasses import dataclass

from prequent.diagnosis.symptom import Symptom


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
