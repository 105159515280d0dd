"""What holds in every ensemble that rows have built."""

from collections.abc import Callable
from typing import Any

import numpy as np

from prequent.model.ensemble import members, storage, weighting
from prequent.model.model import Model
from prequent.model.state.untrusted.learner_checks import require

_LARGEST = 1e100


def check_members(
    fresh: Model, rows: int, arrays: dict[str, Any], load: Callable[[bytes], Model]
) -> None:
    """Check an ensemble's arrays, and take them out. `load` vets a model that has no members."""
    plan = fresh.spec.ensemble
    assert plan
    members.check(fresh.spec)
    ledger, total, count = arrays.pop(storage.LEDGER), arrays.pop(storage.TOTAL), len(plan.members)
    least_weight = 0.0 if plan.combine in ("averaging", "best") else 1e-12
    require(
        (ledger.shape, total.shape) == ((4, count), (1,))
        and (np.abs(np.append(ledger, total)) <= _LARGEST).all()
        and (ledger[weighting.WEIGHT] >= least_weight).all()
        and np.isclose(ledger[weighting.WEIGHT].sum(), 1.0)
        and (ledger[weighting.RIGHT :] >= 1).all(),
        "the weights of its members are damaged",
    )
    for name, member in zip(storage.member_names(count), plan.members, strict=True):
        own = load(arrays.pop(name).tobytes())
        # The kernels trust that the model's codes fit each member's tables.
        require(
            own.window is None
            and own.spec.options == members.options_of(member, fresh.spec.options)
            and (own.rows, own.design.coders) == (rows, fresh.design.coders)
            and (own.design.time, own.design.key) == (fresh.design.time, fresh.design.key)
            and members.affordable(own.design, count) == own.design.edges,
            f"its member {member.name!r} belongs to another model",
        )
