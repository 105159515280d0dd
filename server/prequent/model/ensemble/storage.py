"""An ensemble within a snapshot. Each member is the snapshot of a plain model."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from prequent.model.ensemble.ensemble import Ensemble, Forecaster
from prequent.model.model import Model
from prequent.model.spec import Spec

LEDGER, TOTAL = "ensemble.ledger", "ensemble.total"


def member_names(count: int) -> list[str]:
    return [f"ensemble.member{index}" for index in range(count)]


def to_arrays(ensemble: Ensemble, dump: Callable[[Model], bytes]) -> dict[str, Any]:
    arrays: dict[str, Any] = {LEDGER: ensemble.ledger, TOTAL: np.array([ensemble.total])}
    names = member_names(len(ensemble.forecasters))
    for name, own in zip(names, ensemble.forecasters, strict=True):
        plain = Model(Spec(own.learner.tables.options))
        plain.begin(own.learner, own.context, None)
        arrays[name] = np.frombuffer(dump(plain), np.uint8)
    return arrays


def from_arrays(
    model: Model, arrays: Mapping[str, Any], load: Callable[[bytes], Model]
) -> Ensemble | None:
    if not (plan := model.spec.ensemble):
        return None
    loaded = [load(arrays[name].tobytes()) for name in member_names(len(plan.members))]
    ensemble = Ensemble(plan, [Forecaster(own.learner, own.context) for own in loaded])
    ensemble.ledger[:], ensemble.total = arrays[LEDGER], float(arrays[TOTAL][0])
    ensemble.scored_rows = model.rows - model.learner.unscored_rows
    return ensemble
