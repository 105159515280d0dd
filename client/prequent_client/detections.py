"""What the detector calls return."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from google.protobuf import json_format
from numpy.typing import NDArray

from prequent_client.bulk_answers import bad_rows_of, doubles_of
from prequent_client.results import BadRow, Floats
from prequent_client.v1 import detectors_pb2
from prequent_client.wire import STATE_CODE


@dataclass(frozen=True, eq=False, repr=False)
class Detection:
    score: Floats
    """Higher is stranger. NaN for a row that was set aside."""
    tail: Floats
    """The chance that a usual row scores at least as high."""
    blamed: NDArray[np.object_]
    """Rows by places: the columns most to blame, the worst first, and then None."""
    shares: Floats
    """The part of its row's blame that each of those has."""
    bad_rows: list[BadRow]
    history: int
    """How many of the rows before a row its score depends on."""

    @classmethod
    def of(
        cls, batches: Sequence[Sequence[detectors_pb2.DetectResponse]], places: int
    ) -> "Detection":
        pages = [page for own in batches for page in own]
        score, blamed = doubles_of(pages, "score"), []
        for own in batches:
            codes = np.frombuffer(b"".join(page.blamed for page in own), STATE_CODE)
            blamed.append(np.array([*own[0].columns, None], object)[codes])
        return cls(
            score,
            doubles_of(pages, "tail"),
            np.concatenate(blamed).reshape(len(score), places),
            doubles_of(pages, "shares").reshape(len(score), places),
            bad_rows_of(batches),
            pages[0].history,
        )

    @property
    def is_set_aside(self) -> NDArray[np.bool_]:
        return np.isnan(self.score)

    def blame(self, row: int) -> dict[str, float]:
        """One row's blamed columns with their shares, the worst first."""
        pairs = zip(self.blamed[row], self.shares[row].tolist(), strict=True)
        return {column: share for column, share in pairs if column is not None}

    def strangest(self, count: int = 10) -> NDArray[np.intp]:
        """The positions of the rows that score highest, the highest first."""
        return np.argsort(-self.score, kind="stable")[: min(count, (~self.is_set_aside).sum())]

    def __len__(self) -> int:
        return len(self.score)

    def __repr__(self) -> str:
        return f"<Detection of {len(self):,} rows, {(self.tail < 0.01).sum():,} with tail < 0.01>"


@dataclass(frozen=True)
class AttachedDetector:
    name: str
    method: str
    options: dict[str, Any]
    reference_rows: int
    refit_rows: int
    recent_rows: int
    first_row: int
    rows_scored: int
    rows_skipped: int
    """Passed over because the detector failed, or because they had left the log."""
    rows_behind: int
    error: str
    """Why it last failed. Empty once it has scored rows again."""

    @classmethod
    def of(cls, message: detectors_pb2.AttachedDetector) -> "AttachedDetector":
        return cls(
            message.id,
            message.detector.method,
            json_format.MessageToDict(message.detector.options),
            message.detector.reference_rows,
            message.refit_rows,
            message.recent_rows,
            message.first_row,
            message.rows_scored,
            message.rows_skipped,
            message.rows_behind,
            message.error,
        )


@dataclass(frozen=True)
class StrangeRow:
    row: int
    score: float
    tail: float
    blamed: dict[str, float]
    """Each blamed column's share, the worst first."""
    cells: dict[str, str]

    @classmethod
    def of(cls, message: detectors_pb2.StrangeRow) -> "StrangeRow":
        blamed = dict(sorted(message.blamed.items(), key=lambda pair: (-pair[1], pair[0])))
        cells = dict(sorted(message.cells.items()))
        return cls(message.row, message.score, message.tail, blamed, cells)


class StrangeRows(list[StrangeRow]):
    """The strangest first. `detector` says how far the detector had come, and if it is failing."""

    def __init__(self, message: detectors_pb2.ListStrangeRowsResponse) -> None:
        super().__init__(map(StrangeRow.of, message.rows))
        self.detector = AttachedDetector.of(message.attached)


@dataclass(frozen=True)
class RareSearch:
    row: int | None
    """The position of the first row that was called rare, if any was."""
    asked: list[int]
    """Every row that was asked about, in order."""
