"""Find strange rows. docs/detecting.md lists the detectors and their options."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from google.protobuf import json_format
from numpy.typing import NDArray

from prequent_client.calls.arguments import (
    checking,
    set_fields,
    set_plugin_options,
    take_plain,
    without_none,
)
from prequent_client.calls.operations import Operation, resource
from prequent_client.calls.results import BadRow, Floats, bad_rows_of, codes_of, doubles_of
from prequent_client.errors import LimitExceededError
from prequent_client.rows.chunks import Chunks
from prequent_client.transport.wire import BLAMED_CELLS, MOST_POOL_ROWS
from prequent_client.v1 import detectors_pb2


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
        pages = [page for batch in batches for page in batch]
        score = doubles_of(pages, "score")
        blamed = [
            np.array([*batch[0].columns, None], object)[codes_of(batch, "blamed")]
            for batch in batches
        ]
        return cls(
            score,
            doubles_of(pages, "tail"),
            np.concatenate(blamed).reshape(len(score), places),
            doubles_of(pages, "shares").reshape(len(score), places),
            bad_rows_of(*batches),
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


def detect(
    model: str, /, rows: Any, method: str | None = None, **options: Any
) -> Operation[Detection]:
    """How strange each row is, its tail probability and the cells to blame. Learns nothing.

    blamed_cells: Cells to blame in each row: 3, and at most 20.
    reference_rows: How many of the latest retained rows show what is usual: all.
    seed, time_limit: 0, and 120 seconds a batch.
    skip_bad_rows, do: As for `posteriors`.
    preceding: The rows just before these, for `window`, which takes up to 1,000.

    A detector that measures distances takes 1,000 axes, and is fitted to 1,000 to 5,000 rows.
    """
    request = detectors_pb2.DetectRequest(model=resource(model))
    take_plain(request, options, "skip_bad_rows")
    chunks, preceding = Chunks(rows, do=options.pop("do", None)), options.pop("preceding", None)
    _choose(request.detector, method, options)
    earlier = [] if preceding is None else _each_chunk(Chunks(preceding))
    batches: list[Any] = []
    for chunk, (start, _) in enumerate(chunks.bounds):
        request.ClearField("rows")
        request.ClearField("preceding")
        request.first_index = start
        chunks.fill(chunk, request.rows)
        # The first reply says how far back the detector looks. Most do not at all.
        wanted, needed = batches[0][0].history if batches else 1_000, []
        for earlier_chunks, number, accepted in reversed(earlier):
            if wanted > 0 and accepted:
                needed.append((earlier_chunks, number))
                wanted -= accepted
        for earlier_chunks, number in reversed(needed):
            earlier_chunks.fill(number, request.preceding.add())
        batches.append((yield "Detect", request))
        earlier.append((chunks, chunk, int(np.isfinite(doubles_of(batches[-1], "score")).sum())))
    choice = request.detector
    places = choice.blamed_cells if choice.HasField("blamed_cells") else BLAMED_CELLS
    return Detection.of(batches, places)


def _each_chunk(chunks: Chunks) -> list[tuple[Chunks, int, int]]:
    return [(chunks, number, stop - start) for number, (start, stop) in enumerate(chunks.bounds)]


def suggest_labels(
    model: str,
    /,
    rows: Any,
    labelled: Iterable[int] = (),
    count: int = 1,
    method: str | None = None,
    **options: Any,
) -> Operation[list[int]]:
    """The positions of the rows to label next, in search of a rare class."""
    request, chunks = detectors_pb2.SuggestLabelsRequest(model=resource(model)), Chunks(rows)
    if chunks.size > MOST_POOL_ROWS:
        raise LimitExceededError(
            f"the pool has {chunks.size:,} rows, and the limit is {MOST_POOL_ROWS:,}; "
            "send a sample of them"
        )
    set_fields(request, count=count)
    with checking("labelled"):
        request.labelled.extend(labelled)
    _choose(request.detector, method, options)
    chunks.fill_all(request.rows, "send a sample of them")
    return list((yield "SuggestLabels", request).rows)


def attach_detector(
    model: str, /, method: str | None = None, *, name: str | None = None, **options: Any
) -> Operation[AttachedDetector]:
    """Have a detector score every row that the model is given from now on.

    It is fitted again every `refit_rows` (20,000), on the last `reference_rows` (50,000).
    `strangest` lists up to 100 of the last `recent_rows` (100,000). A model takes 8 detectors.
    """
    request = detectors_pb2.AttachDetectorRequest(model=resource(model))
    set_fields(request.attached, id=name)
    take_plain(request.attached, options, "refit_rows", "recent_rows")
    _choose(request.attached.detector, method, options)
    return AttachedDetector.of((yield "AttachDetector", request))


def detach_detector(model: str, /, name: str | None = None) -> Operation[None]:
    request = detectors_pb2.DetachDetectorRequest(model=resource(model))
    yield "DetachDetector", set_fields(request, id=name)


def detectors(model: str, /) -> Operation[list[AttachedDetector]]:
    reply = yield "ListDetectors", detectors_pb2.ListDetectorsRequest(model=resource(model))
    return list(map(AttachedDetector.of, reply.detectors))


def strangest(
    model: str, /, count: int = 10, *, detector: str | None = None, wait: float | None = None
) -> Operation[StrangeRows]:
    """The strangest recent rows, after up to `wait` seconds for the detector to catch up."""
    request = detectors_pb2.ListStrangeRowsRequest(model=resource(model))
    set_fields(request, count=count, id=detector, wait_seconds=wait)
    return StrangeRows((yield "ListStrangeRows", request))


def _choose(
    choice: detectors_pb2.DetectorChoice, method: str | None, given: Mapping[str, Any]
) -> None:
    options = without_none({**given, "method": method})
    take_plain(choice, options, "method", "seed", "reference_rows", "time_limit", "blamed_cells")
    set_plugin_options(choice.options, options)
