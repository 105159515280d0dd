"""A model as bytes. docs/storage.md gives the format."""

import json
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from prequent.encoding.columns import MAX_INFERRED_STATES, Bins
from prequent.encoding.design import Design
from prequent.errors import InvalidInput, StoreError, listed, quoted
from prequent.model import warmup
from prequent.model.ensemble import members
from prequent.model.model import Model
from prequent.model.spec import Spec, declared_design
from prequent.model.state import format_1, packing
from prequent.state import component, stored
from prequent.state.component import Saved
from prequent.state.fields import Count, require

FORMAT = 2
_ROOT = "model"


@dataclass(frozen=True)
class _Header:
    format: int
    spec: Spec
    design: Design | None
    """None during the warm-up."""
    rows: Count
    components: dict[str, Saved]
    """Without their arrays, which are named "PATH:FIELD"."""


def dump(model: Model) -> bytes:
    """The warm-up's rows are left to the log, so a model is dumped only before or after them."""
    assert not (model.warmup and model.warmup.rows)
    components, arrays = component.save(model, _ROOT), {}
    for path, saved in components.items():
        for name, value in list(saved.fields.items()):
            if isinstance(value, np.ndarray):
                arrays[f"{path}:{name}"] = saved.fields.pop(name)
    design = None if model.warmup else model.design
    header = _Header(FORMAT, model.spec, design, model.rows, components)
    return packing.pack(stored.to_json(header), arrays)


def load(data: bytes) -> Model:
    """What this or an earlier release stored."""
    try:
        return _load(data, is_trusted=True)
    except InvalidInput as error:
        raise StoreError(str(error)) from error


def load_design(data: bytes) -> Design:
    """Far quicker than the whole model."""
    header = stored.from_json(_Header, _in_this_format(*packing.unpack(data), math.inf)[0])
    return header.design or declared_design(header.spec)


def load_untrusted(data: bytes) -> Model:
    """Refuse a state that no rows could have built. The only error is InvalidInput."""
    try:
        return _load(data, is_trusted=False)
    except InvalidInput:
        raise
    except Exception as error:  # each format's reader has errors of its own
        raise InvalidInput(f"its state cannot be read: {quoted(error, 200)}") from None


def _load(data: bytes, is_trusted: bool) -> Model:
    most_bytes = math.inf if is_trusted else packing.MAX_UNPACKED_BYTES
    fields, arrays = _in_this_format(*packing.unpack(data, most_bytes), most_bytes)
    if not is_trusted:
        json.dumps(fields, allow_nan=False)  # refuses any number that is not finite
    header = stored.from_json(_Header, fields)
    state = header.components
    for label, array in arrays.items():
        path, _, name = label.rpartition(":")
        require(path in state, f"the array {quoted(label)} belongs to no part of it")
        state[path].fields[name] = array
    model = _blank(header)
    component.restore(model, _ROOT, state, None if is_trusted else header.rows)
    require(not state, f"its state has {listed(state)}, from a newer Prequent")
    return model


def _in_this_format(
    header: Any, arrays: packing.Arrays, most_bytes: float
) -> tuple[Any, packing.Arrays]:
    if header["format"] == 1:
        header, arrays = format_1.upgrade(header, arrays, most_bytes)
    require(
        header["format"] == FORMAT,
        f"its state has format {quoted(header['format'])}, from a newer Prequent",
    )
    return header, arrays


def _blank(header: _Header) -> Model:
    spec, design = header.spec, header.design
    if design is None:
        if spec.ensemble:
            members.check(spec)
        needs_warmup = spec.options.prior != "network" and warmup.settled_design(spec) is None
        require(needs_warmup, "it has neither tables nor a warm-up")
        return Model(spec)
    for coder in design.coders:
        if isinstance(coder, Bins):
            is_sound = list(coder.edges) == sorted(coder.edges)
        else:
            is_sound = not coder.is_open or (
                spec.options.prior != "network"
                and 0 <= coder.fitted < len(coder.states) <= MAX_INFERRED_STATES
            )
        require(is_sound, f"column {quoted(coder.name)} has impossible bins or states")
    design.check_edges()
    if spec.ensemble:
        members.check(spec)
    return Model.blank(spec, design, header.rows)
