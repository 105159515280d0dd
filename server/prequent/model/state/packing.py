"""Load a snapshot, and refuse one that no rows could have built.

Every array and header field is compared with that of a new model of the same design, which covers
whatever a snapshot comes to hold. An integer array that has no rule must equal the new model's.
"""

import io
import json
import math
import zipfile
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from pydantic import ValidationError

from prequent.alerts.tracker import Casebook
from prequent.encoding.columns import MAX_INFERRED_STATES, Bins
from prequent.encoding.design import Design
from prequent.encoding.lags import Context
from prequent.errors import InvalidInput, LimitExceeded, listed, quoted
from prequent.mechanisms.dirichlet.tables import Tables
from prequent.model.learner import Learner
from prequent.model.lineage import Lineage
from prequent.model.model import Model
from prequent.model.reviews.challenger import Challenger
from prequent.model.sequences.following import has_sound_beliefs
from prequent.model.spec import Spec
from prequent.model.state import snapshot
from prequent.model.state.untrusted import predictor_checks
from prequent.model.state.untrusted.learner_checks import MOST_ROWS, check_model, require
from prequent.model.state.untrusted.member_checks import check_members
from prequent.model.target.features import Features
from prequent.model.target.predictor import HEADER
from prequent.state import stored

T = TypeVar("T")
Arrays = dict[str, np.ndarray]
Shapes = dict[str, tuple[int, ...]]

MAX_UNPACKED_BYTES = 640 << 20
"""Above the largest model that the limits on graphs allow."""
_MAX_HEADER_BYTES = 64 << 20
_MOST_MARKS = 2_000
_LARGEST = 1e200  # above any count times its gain, and far enough from overflow
_CHECKED_INTEGERS = {"ring", "births", "repeats", "slots", "last_codes", "window", "marks"}
_CHECKED_INTEGERS |= {*predictor_checks.CHECKED_INTEGERS}


def load(data: bytes, is_member: bool = False) -> Model:
    """Whatever the data, the only error is InvalidInput."""
    try:
        return _load(data, is_member)
    except InvalidInput:
        raise
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InvalidInput(f"its description is wrong at {quoted(place)}: {first['msg']}") from None
    except Exception as error:  # each format's reader has errors of its own
        raise InvalidInput(f"its state cannot be read: {quoted(error, 200)}") from None


def _load(data: bytes, is_member: bool) -> Model:
    header, arrays = unpack(data)
    if (found := header["format"]) != snapshot.FORMAT:
        raise InvalidInput(
            f"its state has format {quoted(found)}, and this server reads {snapshot.FORMAT}"
        )
    fresh = _new_model(header)
    fresh_header, fresh_arrays = unpack(snapshot.dump(fresh))
    shapes: Shapes = {}
    if not fresh.warmup:
        if fresh.spec.ensemble:
            require(not is_member, "one of its members has members")
            check_members(fresh, header["rows"], arrays, partial(load, is_member=True))
        if fresh.spec.options.target:
            features = _typed(Features, _read_json(arrays[HEADER])["features"])
            predictor = predictor_checks.new_predictor(fresh.spec.options, features)
            fresh_arrays |= predictor.to_arrays()
            shapes |= predictor_checks.grown_shapes(predictor, arrays)
        shapes |= _history_shapes(fresh, arrays) | {"window": (arrays["window"].size,)}
        _check_lists(header, fresh.design)
    _typed(Lineage, header["lineage"])
    for settled in ("spec", "design"):
        header.pop(settled, None)
        fresh_header.pop(settled, None)
    _check_field("header", header, fresh_header)
    _check_arrays(arrays, fresh_arrays, shapes)
    model = snapshot.load(data)
    if not model.warmup:
        check_model(model, fresh)
        is_sound = not model.design.chain or has_sound_beliefs(model.design, model.context)
        require(is_sound, "its beliefs about the hidden state are no distributions")
    if model.predictor:
        predictor_checks.check_predictor(model.predictor)
    return model


def unpack(data: bytes) -> tuple[Any, Arrays]:
    unpacked, stream = io.BytesIO(), pa.input_stream(pa.py_buffer(data), compression="zstd")
    while piece := stream.read(1 << 20):
        if unpacked.write(piece) and unpacked.tell() > MAX_UNPACKED_BYTES:
            raise LimitExceeded(f"its state unpacks to over {MAX_UNPACKED_BYTES:,} bytes")
    arrays: Arrays = {}
    room = unpacked.tell()
    with zipfile.ZipFile(unpacked) as archive:
        for member in archive.infolist():
            name = member.filename.removesuffix(".npy")
            # Members that are compressed, or that overlap, could expand without bound.
            is_plain = member.compress_type == zipfile.ZIP_STORED and name not in arrays
            room -= max(member.file_size, member.compress_size)
            require(is_plain and room >= 0, f"the array {quoted(name)} is packed or repeated")
            arrays[name] = _read_array(name, archive.read(member))
    return _read_json(arrays.pop("header")), arrays


def _read_json(text: np.ndarray) -> Any:
    require(text.nbytes <= _MAX_HEADER_BYTES, "its header is too long")
    header = json.loads(text.tobytes())
    json.dumps(header, allow_nan=False)  # refuses any number that is not finite
    return header


def _read_array(name: str, content: bytes) -> np.ndarray:
    """NumPy's own reader would allocate whatever shape the file claims."""
    file = io.BytesIO(content)
    require(np.lib.format.read_magic(file) == (1, 0), f"the array {quoted(name)} is unreadable")
    shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(file)
    is_whole = math.prod(shape) * dtype.itemsize == len(content) - file.tell()
    require(
        dtype.kind in "biuf" and is_whole,
        f"the array {quoted(name)} does not hold the plain numbers that its shape calls for",
    )
    flat = np.frombuffer(content, dtype, offset=file.tell())
    return flat.reshape(shape, order="F" if is_fortran else "C")


def _typed(kind: type[T], fields: object) -> T:
    """What a snapshot's loader would make of these fields, if none needs converting."""
    stored.adapter(kind).validate_json(json.dumps(fields), strict=True)
    return stored.from_json(kind, fields)


def _new_model(header: Any) -> Model:
    spec = _typed(Spec, header["spec"])
    if "design" not in header:
        model = Model.create(spec)
        require(model.warmup is not None, "it has neither tables nor a warm-up")
        return model
    design = _typed(Design, header["design"])
    for coder in design.coders:
        if isinstance(coder, Bins):
            is_sound = list(coder.edges) == sorted(coder.edges)
        else:
            is_sound = not coder.is_open or (
                spec.options.prior != "network"
                and 0 <= coder.fitted < len(coder.states) <= MAX_INFERRED_STATES
            )
        require(is_sound, f"column {quoted(coder.name)} has impossible bins or states")
    model = Model(spec)
    is_sound = design == design.with_edges(design.edges) and all(
        c in design.columns for _, c in design.edges
    )
    require(is_sound, "its context is not the one that its edges call for")
    model.begin(Learner(design, Tables(design.graph, spec.options)), Context(design), None)
    return model


def _check_lists(header: Any, design: Design) -> None:
    """These are empty in a new model, which so cannot show what they should hold."""
    _typed(Casebook, header["casebook"])
    _typed(list[str], header["misfits"])
    for challenger in _typed(list[Challenger], header["challengers"]):
        rows = (challenger.rows, challenger.proposed_at, challenger.scored_to)
        require(
            all(0 <= own <= header["rows"] for own in rows)
            and all(child in design.columns for _, child in challenger.edges),
            "its challenger is impossible",
        )


def _history_shapes(fresh: Model, arrays: Arrays) -> Shapes:
    marks = min(arrays["marks"].size, _MOST_MARKS)
    point = fresh.learner.monitor_sums().shape
    return {"marks": (marks,), "history": (marks, *point)} if marks else {}


def _check_field(name: str, value: Any, fresh: Any) -> None:
    require(type(value) is type(fresh), f"{name} must be of type {type(fresh).__name__}")
    if isinstance(fresh, dict):
        odd = sorted(value.keys() ^ fresh.keys())
        require(not odd, f"{name} lacks, or should not have, {listed(odd)}")
        for key in fresh:
            _check_field(key, value[key], fresh[key])
    elif isinstance(fresh, int):
        require(min(fresh, 0) <= value <= MOST_ROWS, f"{name} is out of range")
    elif isinstance(fresh, float):
        require(abs(value) <= _LARGEST, f"{name} is out of range")


def _check_arrays(arrays: Arrays, fresh_arrays: Arrays, grown: Shapes) -> None:
    """`grown` has the shapes of the arrays that grow with the rows."""
    odd = sorted(arrays.keys() ^ fresh_arrays.keys())
    require(not odd, f"its state lacks, or should not have, the arrays {listed(odd)}")
    for name, fresh in fresh_arrays.items():
        array, shape = arrays[name], grown.get(name, fresh.shape)
        require(
            (array.dtype, array.shape) == (fresh.dtype, shape),
            f"the array {quoted(name)} is {array.dtype} {array.shape}, "
            f"but its model calls for {fresh.dtype} {shape}",
        )
        if array.dtype.kind == "f":
            # A new model's own markers, such as NaN for "no value yet", may stay.
            markers = np.unique(fresh[~(np.abs(fresh) <= _LARGEST)])
            odd_numbers = np.unique(array[~(np.abs(array) <= _LARGEST)])
            is_sound = len(np.union1d(markers, odd_numbers)) == len(markers)
            require(is_sound, f"the array {quoted(name)} holds a huge or non-finite number")
        elif name not in _CHECKED_INTEGERS:
            is_sound = np.array_equal(array, fresh)
            require(is_sound, f"the array {quoted(name)} is not the one that its model calls for")
