"""What holds in every predictor that rows have built, and what its kernels rely on."""

from collections.abc import Mapping

import numpy as np

from prequent.encoding.batch import Batch
from prequent.encoding.columns import Bins
from prequent.encoding.design import Design
from prequent.model.state.untrusted.learner_checks import MOST_COUNT, MOST_ROWS, require
from prequent.model.target import stack
from prequent.model.target.checks import MAX_NAIVE_CELLS
from prequent.model.target.contexts import NO_VIEW
from prequent.model.target.features import Features
from prequent.model.target.method import Arrays
from prequent.model.target.naive import NaiveBayes, room_for
from prequent.model.target.predictor import HEADER, Predictor
from prequent.model.target.stack import Stack
from prequent.model.target.tan import Tan
from prequent.network.graph import MAX_STATES, Variable
from prequent.options import Options

_METHOD = "target.method."
CHECKED_INTEGERS = {
    HEADER,
    *(_METHOD + name for name in ("contexts.tags", "contexts.stamps", "views.places", "families")),
    *(_METHOD + name for name in ("members", "starts", "bounds", "order", "parents")),
}
_MOST_TABLES = stack.MOST_SINGLES + stack.MOST_PAIRED**2 + stack.MOST_FAMILIES
_GROWTH = 10  # open categories may have outgrown the limit that they met at first


def new_predictor(options: Options, features: Features) -> Predictor:
    _ = Design((features.target, *features.columns), (), {}).graph  # checks names and sizes
    numbers = [coder.name for coder in features.columns if isinstance(coder, Bins)]
    cells = len(features.target.states) * sum(map(room_for, features.columns))
    require(
        features.target.name == options.target
        and [Variable(bins.name, bins.states).name for bins in features.fine] == numbers
        and (options.predictor == "stack" or cells <= _GROWTH * MAX_NAIVE_CELLS),
        "its predictor's columns are damaged",
    )
    return Predictor(options, features)


def grown_shapes(fresh: Predictor, arrays: Arrays) -> dict[str, tuple[int, ...]]:
    """The shapes that differ from a new predictor's, as its other arrays call for them."""
    method, classes = fresh.method, len(fresh.states)
    own = {name.removeprefix(_METHOD): array for name, array in arrays.items()}
    shapes: dict[str, tuple[int, ...]] = {}
    if isinstance(method, Stack):
        tables, keys = min(len(own["members"]), _MOST_TABLES), len(own["views.places"])
        shapes = {
            "families": (min(len(own["families"]), stack.MOST_FAMILIES), stack.LARGEST_FAMILY),
            "members": (tables, stack.LARGEST_FAMILY),
            "weights": (*method.weights.shape[:2], tables, method.weights.shape[3]),
            "views.places": (keys, 2) if keys else (0,),
            "views.pasts": (max(keys, len(own["views.pasts"]), 1), method.views.pasts.shape[1]),
        }
    if isinstance(method, NaiveBayes):
        shapes["counts"] = (int(own["starts"][-1]), classes)
    if isinstance(method, Tan):
        members, states = len(own["members"]), int(own["bounds"][-1])
        shapes |= dict.fromkeys(("members", "order", "parents"), (members,))
        shapes |= {"bounds": (members + 1,), "pairs": (states, states, classes)}
    return {HEADER: (arrays[HEADER].size,)} | {_METHOD + n: shape for n, shape in shapes.items()}


def check_predictor(predictor: Predictor) -> None:
    """Its arrays are known to have the right shapes."""
    method, rows = predictor.method, predictor.rows
    require(type(rows) is int and 0 <= rows <= MOST_ROWS, "its predictor's rows are out of range")
    counts = {"record": predictor.record}
    if isinstance(method, Stack):
        _check_stack(method)
        counts |= {"totals": method.totals, "overall": method.overall}
        counts |= {"contexts": method.contexts.counts}
        pairs = (method.pace_weights, method.weights, method.slopes)
        counts |= {"gradients": np.concatenate([pair[:, 1].ravel() for pair in pairs])}
    if isinstance(method, NaiveBayes):
        sizes = np.diff(method.starts)
        require(
            method.starts[0] == 0 and _within(sizes, 1, MAX_STATES + 1),
            "its predictor's tables are out of place",
        )
        counts |= {"classes": method.class_counts, "counts": method.counts, "totals": method.totals}
    if isinstance(method, Tan):
        _check_tree(method)
        counts |= {"pairs": method.pairs}
    _check_counts(counts)
    require(
        np.isfinite(predictor.predict(Batch(1, {}))).all(), "its predictor's forecast is not finite"
    )


def _within(values: np.ndarray, low: float, stop: float) -> bool:
    return bool(((values >= low) & (values < stop)).all())


def _is_order(values: list[int]) -> bool:
    return sorted(values) == list(range(len(values)))


def _check_counts(counts: Mapping[str, np.ndarray]) -> None:
    for name, array in counts.items():
        require(_within(array, 0, MOST_COUNT), f"its predictor's {name} are negative or huge")


def _check_stack(method: Stack) -> None:
    views, singles = method.views, method.slopes.shape[2] - 1
    require(
        len(method.members) >= singles
        and _within(method.members[:, 0], 0, views.size)
        and _within(np.vstack([method.members, method.families]), NO_VIEW, views.size)
        and _within(method.contexts.stamps, 0, min(method.totals[0], MOST_ROWS) + 1)
        and _is_order(list(views.place_of.values())),
        "its predictor's tables are out of place",
    )


def _check_tree(method: Tan) -> None:
    sizes = np.diff(method.starts)
    require(
        _within(method.members, 0, len(sizes))
        and method.bounds.tolist() == [0, *np.cumsum(sizes[method.members])]
        and _is_order(method.order.tolist())
        and _within(method.parents, -1, len(method.members)),
        "its predictor's tree is out of place",
    )
