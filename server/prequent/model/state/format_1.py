"""Turn a snapshot of format 1, which held the kernels' own arrays, into format 2.

The numbers here describe that format for ever. None may come from today's kernels.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from prequent.encoding.design import Design
from prequent.model.state import packing
from prequent.model.state.packing import Arrays
from prequent.network.graph import Graph
from prequent.state.fields import require

Components = dict[str, dict[str, Any]]
Columns = Mapping[str, int | slice]

_LANES, _STAND_INS = 8, 4
_HALF_LIVES = (6.0, 30.0, 150.0, 900.0, 6000.0)
_CELL: Columns = {"prior": 0, "counts": 1, "reference": 2, "memories": slice(3, 8)}
_NODE: Columns = {
    "sums": slice(0, 4),
    "last_crossings": 5,
    "mixtures": slice(6, 12),
    "evidence": slice(12, 23),
    "onsets": slice(23, 34),
}
_MISSING: Columns = {
    "counts": slice(0, 4),
    **{name: at for at, name in enumerate(("run", "was_blank", "since", "blanks"), 4)},
    **{name: at for at, name in enumerate(("blanks_at_restart", "last_crossing", "patience"), 8)},
    "evidence": slice(16, 24),
    "onsets": slice(24, 32),
    "blanks_at_onsets": slice(32, 40),
}
_STUCK = ("block_value", "is_even", "blocks", "run_value", "run", "run_evidence", "is_stuck")
_YOUNG = ("aged", "young", "young_hits", "young_since", "young_at")
_VALUES: Columns = {
    **{name: at for at, name in enumerate((*_STUCK, "champion"))},
    "even_blocks": slice(8, 10),
    "longest_runs": slice(10, 12),
    **{name: at for at, name in enumerate(_YOUNG, 22)},
    "young_evidence": slice(27, 29),
}
_WANDER = ("evidence", "onsets", "peaks", "last_peaks", "usual_peaks")


def upgrade(header: Any, arrays: Arrays, most_bytes: float) -> tuple[Any, Arrays]:
    components: Components = {"model": {"lineage": header["lineage"]}}
    if "design" in header:
        components["model"] |= {
            "backward_rows": header["backward_rows"],
            "undone": header["undone"],
            "challenger": next(iter(header["challengers"]), None),
            "window": arrays["window"],
        }
        components |= _within("model", _forecaster(header, arrays))
        if header["spec"]["options"]["target"]:
            components |= _predictor(arrays)
        if header["spec"]["ensemble"]:
            components |= _ensemble(header, arrays, most_bytes)

    values: dict[str, Any] = {path: {"version": 1, "fields": {}} for path in components}
    upgraded = {}
    for path, fields in components.items():
        for name, value in fields.items():
            if isinstance(value, np.ndarray):
                upgraded[f"{path}:{name}"] = value
            else:
                values[path]["fields"][name] = value
    kept = {"spec": header["spec"], "design": header.get("design"), "rows": header.get("rows", 0)}
    return {"format": 2, **kept, "components": values}, upgraded


def _within(path: str, components: Components) -> Components:
    return {f"{path}.{name}": fields for name, fields in components.items()}


def _named(array: np.ndarray, columns: Columns) -> dict[str, Any]:
    return {name: array[:, at] for name, at in columns.items()}


def _forecaster(header: Any, arrays: Arrays) -> Components:
    graph, rows = Design.from_json(header["design"]).graph, header["rows"]
    births, swaps = arrays["births"], arrays["swaps"]
    account = {name: header[name] for name in ("schedule", "unscored_rows", "blank_score")} | {
        "marks": arrays["marks"],
        "history": arrays["history"].reshape(-1, len(graph.names) + 1, 5),
        "marginal": arrays["node_sums"][0],
        "conditional": arrays["node_sums"][1],
    }
    crossings = {name: arrays["restless"][..., at] for at, name in enumerate(_WANDER)} | {
        "wanders": np.full(len(swaps), header["is_restless"], np.bool_),
        "last_onsets": np.zeros(len(swaps), np.int64),
        "swap_labels": swaps[:, 0],
        "swap_evidence": swaps[:, 1:7],
        "swap_onsets": swaps[:, 7:],
    }
    return {
        "learner.dirichlet": {"latest_time": header["latest_time"]},
        "learner.dirichlet.tables": _tables(graph, arrays) | {"gain": _gain(header)},
        "learner.dirichlet.account": account,
        "learner.recent": {
            "codes": np.roll(arrays["ring"], -rows, axis=1),
            "times": np.roll(arrays["time_ring"], -rows),
        },
        "learner.misfit": {"reported": header["misfits"]},
        "learner.missing": _named(arrays["missing"], _MISSING),
        "learner.values": _named(arrays["raw"], _VALUES)
        | ({"births": births} if births.size else {}),
        "learner.crossings": crossings,
        "learner.alerts": {
            "spells": [_spell(case, rows) for case in header["casebook"]["cases"]],
            "last_id": header["casebook"]["last_id"],
        },
        "context": _named(arrays["slots"], {"keys": 0, "used_at": 1})
        | {name: arrays[name] for name in ("last_codes", "last_times", "beliefs")},
    }


def _spell(case: Any, rows: int) -> Any:
    """An open alert had no symptom to follow, so it needs a look at once."""
    looks = sorted({rows, *case["looks"]}) if case["alert"]["state"] == "open" else []
    return case | {"looks": looks, "course": {"followed_to": rows}}


def _tables(graph: Graph, arrays: Arrays) -> dict[str, Any]:
    """Nodes sat in groups of eight, narrowest first, after as many empty seats as filled a group.

    A seat's records were four stand-ins, and then each configuration's cells, totals and monitor.
    After all seats came each group's marginals, ending together, with a lane to a node.
    """
    records, sizes = arrays["records"], graph.sizes
    seated = [-1] * (-len(sizes) % _LANES) + sorted(range(len(sizes)), key=sizes.__getitem__)
    blocks, skipped, marginals, states, start = {}, {}, {}, {}, 0
    for seat, node in enumerate(seated):
        start += _STAND_INS
        if node >= 0:
            width, rows = sizes[node] + 2, graph.configurations(node)
            blocks[node] = records[start : start + rows * width].reshape(rows, width, _LANES)
            skipped[node] = records[start - 3 : start - 1, [1, 3, 4, 5, 6, 7]]
            states[node] = arrays["states"][seat // _LANES, :, seat % _LANES]
            start += rows * width
    for first in range(0, len(seated), _LANES):
        start += sizes[seated[first + _LANES - 1]]
        for lane, node in enumerate(seated[first : first + _LANES]):
            if node >= 0:
                marginals[node] = records[start - sizes[node] : start, lane]
    require(start == len(records), "its tables are not those that its graph calls for")

    nodes = range(len(sizes))
    cells = np.vstack([blocks[node][:, :-2].reshape(-1, _LANES) for node in nodes])
    totals = np.vstack([blocks[node][:, -2] for node in nodes])
    return {
        **_named(cells, _CELL),
        **{f"total_{name}": field for name, field in _named(totals, _CELL).items()},
        **_named(np.array([states[node] for node in nodes]), _NODE),
        "skipped": np.array([skipped[node] for node in nodes]),
        "marginals": np.concatenate([marginals[node] for node in nodes]),
        "configuration_sums": np.vstack([blocks[node][:, -1, :4] for node in nodes]),
    }


def _gain(header: Any) -> np.ndarray:
    """Gains grew through a period of rows, and only that of the counts was stored."""
    forgetting = header["spec"]["options"]["forgetting"]
    shortest = _HALF_LIVES[0] if isinstance(forgetting, str) else min(forgetting, _HALF_LIVES[0])
    period = min(2048, 512 << int(math.log2(1 / (1 / shortest))))
    memories = np.exp2(header["rows"] % period * np.reciprocal(_HALF_LIVES))
    return np.append(float(header["count_gain"]), memories)


def _predictor(arrays: Arrays) -> Components:
    components: Components = {"model.predictor": packing.read_json(arrays["target.header"])}
    for label, array in arrays.items():
        path, _, name = label.rpartition(".")
        # The categories followed from the features.
        if path.startswith("target") and name not in ("header", "categories"):
            fields = components.setdefault(path.replace("target", "model.predictor", 1), {})
            fields[name] = array.reshape(-1, 2) if name == "places" else array
    return components


def _ensemble(header: Any, arrays: Arrays, most_bytes: float) -> Components:
    """Each member was the snapshot of a plain model."""
    components: Components = {}
    designs = []
    for index in range(len(header["spec"]["ensemble"]["members"])):
        member, held = packing.unpack(arrays[f"ensemble.member{index}"].tobytes(), most_bytes)
        most_bytes -= sum(array.nbytes for array in held.values())
        components |= _within(f"model.ensemble.{index}", _forecaster(member, held))
        designs.append(member["design"])
    components["model.ensemble"] = {
        "designs": designs,
        "ledger": arrays["ensemble.ledger"],
        "scored_rows": header["rows"] - header["unscored_rows"],
        "total": float(arrays["ensemble.total"][0]),
    }
    return components
