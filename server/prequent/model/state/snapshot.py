"""A model as bytes: a JSON header and plain arrays in an .npz archive, compressed with zstd."""

import io
import json
from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa

from prequent.alerts.dispatch import Watch
from prequent.alerts.tracker import Casebook
from prequent.encoding.design import Design
from prequent.encoding.lags import Context
from prequent.encoding.window import Window
from prequent.errors import StoreError
from prequent.mechanisms.dirichlet.layout import COUNT
from prequent.mechanisms.dirichlet.node_monitors import Schedule
from prequent.mechanisms.dirichlet.tables import Tables
from prequent.model.ensemble import storage
from prequent.model.learner import Learner
from prequent.model.lineage import Lineage
from prequent.model.model import Model
from prequent.model.reviews.challenger import Challenger
from prequent.model.spec import Spec
from prequent.model.target.predictor import Predictor
from prequent.state import stored

FORMAT = 1
_LEARNER_FIELDS = ("unscored_rows", "blank_score", "latest_time")


def dump(model: Model) -> bytes:
    """The warm-up's rows are left to the log, so a model is dumped only before or after them."""
    assert not (model.warmup and model.warmup.rows)
    header: dict[str, Any] = {"format": FORMAT, "spec": asdict(model.spec)}
    header["lineage"] = asdict(model.lineage)
    arrays: dict[str, Any] = {}
    if not model.warmup:
        learner, tables, watch = model.learner, model.learner.tables, model.learner.watch
        header |= {name: getattr(learner, name) for name in _LEARNER_FIELDS}
        header |= {
            "design": model.design.to_json(),
            "rows": model.rows,
            "backward_rows": model.backward_rows,
            "undone": model.undone,
            "challengers": [asdict(model.challenger)] if model.challenger else [],
            "window_rows": model.window.most_rows if model.window else 0,
            "count_gain": float(tables.gain[COUNT]),
            "schedule": asdict(learner.schedule),
            "misfits": sorted(learner.misfits),
            "is_restless": watch.is_restless,
            "casebook": asdict(watch.casebook),
        }
        arrays = _arrays(learner, model.context) | {
            "marks": np.fromiter(learner.history, np.int64),
            "history": np.array(list(learner.history.values())),
            "window": np.frombuffer(model.window.to_bytes() if model.window else b"", np.uint8),
        }
    if model.predictor:
        arrays |= model.predictor.to_arrays()
    if model.ensemble:
        arrays |= storage.to_arrays(model.ensemble, dump)
    archive, packed = io.BytesIO(), pa.BufferOutputStream()
    text = np.frombuffer(json.dumps(header).encode(), np.uint8)
    np.savez(archive, header=text, **arrays)
    with pa.CompressedOutputStream(packed, "zstd") as stream:
        stream.write(archive.getbuffer())
    return bytes(packed.getvalue())


def _arrays(learner: Learner, context: Context) -> dict[str, Any]:
    """The arrays whose shapes follow from the design."""
    own = {
        "records": learner.tables.records,
        "states": learner.tables.states,
        "node_sums": learner.node_sums,
    }
    return own | {name: getattr(learner.watch, name) for name in Watch.ARRAYS} | vars(context)


def load(data: bytes) -> Model:
    archive = np.load(io.BytesIO(pa.input_stream(pa.py_buffer(data), compression="zstd").read()))
    header = json.loads(archive["header"].tobytes())
    if header["format"] != FORMAT:
        raise StoreError(f"its snapshot has format {header['format']}, from a newer Prequent")
    model = Model(stored.from_json(Spec, header["spec"]))
    model.lineage = stored.from_json(Lineage, header["lineage"])
    if "design" not in header:
        return model
    design, options = Design.from_json(header["design"]), model.spec.options
    tables = Tables(design.graph, options, rows=header["rows"])
    if options.time_half_life:
        tables.gain[COUNT] = header["count_gain"]
    learner, context = Learner(design, tables, Schedule(**header["schedule"])), Context(design)
    for name, array in _arrays(learner, context).items():
        array[:] = archive[name]
    vars(learner).update({name: header[name] for name in _LEARNER_FIELDS})
    learner.history = dict(zip(archive["marks"].tolist(), archive["history"], strict=True))
    learner.misfits = frozenset(header["misfits"])
    learner.watch.is_restless = header["is_restless"]
    learner.watch.casebook = stored.from_json(Casebook, header["casebook"])
    rows = header["window_rows"]
    window = Window.from_bytes(rows, archive["window"].tobytes()) if rows else None
    model.begin(learner, context, window)
    model.backward_rows = header["backward_rows"]
    model.undone = tuple((int(first), int(end)) for first, end in header["undone"])
    model.challenger = next(iter(stored.from_json(list[Challenger], header["challengers"])), None)
    model.predictor = Predictor.from_arrays(options, archive)
    model.ensemble = storage.from_arrays(model, archive, load)
    return model
