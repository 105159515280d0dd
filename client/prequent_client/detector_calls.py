"""The requests of the detector calls, written once for both clients."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from prequent_client.arguments import checking
from prequent_client.chunks import Chunks
from prequent_client.detections import AttachedDetector, Detection, StrangeRows
from prequent_client.errors import LimitExceededError
from prequent_client.operations import Operation, resource
from prequent_client.structure_calls import as_json, take_plain, without_none
from prequent_client.v1 import detectors_pb2
from prequent_client.wire import BLAMED_CELLS, MOST_POOL_ROWS, get_doubles

Options = Mapping[str, Any]


def _choose(choice: detectors_pb2.DetectorChoice, method: str | None, given: Options) -> None:
    """Keywords that are not the call's own go to the plugin, as does all of `options`."""
    options = without_none({**given, "method": method})
    take_plain(choice, options, "method", "seed", "reference_rows", "time_limit", "blamed_cells")
    with checking("options"):
        options = {**options.pop("options", {}), **options}
    for name, value in options.items():
        with checking(name):
            choice.options[name] = as_json(value)


def detect(model: str, rows: Any, method: str | None, given: Options) -> Operation[Detection]:
    options, request = without_none(given), detectors_pb2.DetectRequest(model=resource(model))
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
        for own, number, accepted in reversed(earlier):
            if wanted > 0 and accepted:
                needed.append((own, number))
                wanted -= accepted
        for own, number in reversed(needed):
            own.fill(number, request.preceding.add())
        batches.append((yield "Detect", request))
        accepted = sum(np.isfinite(get_doubles(page, "score")).sum() for page in batches[-1])
        earlier.append((chunks, chunk, int(accepted)))
    choice = request.detector
    places = choice.blamed_cells if choice.HasField("blamed_cells") else BLAMED_CELLS
    return Detection.of(batches, places)


def _each_chunk(chunks: Chunks) -> list[tuple[Chunks, int, int]]:
    return [(chunks, number, stop - start) for number, (start, stop) in enumerate(chunks.bounds)]


def suggest_labels(
    model: str, rows: Any, labelled: Iterable[int], count: int, method: str | None, given: Options
) -> Operation[list[int]]:
    request, chunks = detectors_pb2.SuggestLabelsRequest(model=resource(model)), Chunks(rows)
    if chunks.size > MOST_POOL_ROWS:
        raise LimitExceededError(
            f"the pool has {chunks.size:,} rows, and the limit is {MOST_POOL_ROWS:,}; "
            "send a sample of them"
        )
    take_plain(request, {"count": count}, "count")
    with checking("labelled"):
        request.labelled.extend(labelled)
    _choose(request.detector, method, given)
    chunks.fill_all(request.rows, "send a sample of them")
    return list((yield "SuggestLabels", request).rows)


def attach(
    model: str, method: str | None, name: str | None, given: Options
) -> Operation[AttachedDetector]:
    request = detectors_pb2.AttachDetectorRequest(model=resource(model))
    options = without_none({**given, "id": name})
    take_plain(request.attached, options, "id", "refit_rows", "recent_rows")
    _choose(request.attached.detector, method, options)
    return AttachedDetector.of((yield "AttachDetector", request))


def detach(model: str, name: str | None) -> Operation[None]:
    with checking("name"):
        request = detectors_pb2.DetachDetectorRequest(model=resource(model), id=name)
    yield "DetachDetector", request


def list_detectors(model: str) -> Operation[list[AttachedDetector]]:
    reply = yield "ListDetectors", detectors_pb2.ListDetectorsRequest(model=resource(model))
    return list(map(AttachedDetector.of, reply.detectors))


def strangest(
    model: str, count: int, name: str | None, wait: float | None
) -> Operation[StrangeRows]:
    request = detectors_pb2.ListStrangeRowsRequest(model=resource(model))
    options = without_none({"count": count, "id": name, "wait_seconds": wait})
    take_plain(request, options, *options)
    return StrangeRows((yield "ListStrangeRows", request))
