"""Lawn rows with blanks, and EM for them written plainly."""

import numpy as np

from bench.support import with_blanks
from tests.service.support import LAWN, lawn_rows

EXACT = LAWN | {"forgetting": "never"}


def holed_rows(size, seed=1, phases=1):
    return with_blanks(lawn_rows(size, seed, phases), 0.25, seed + 100)


def plain_em(frame, start, passes, weights=None, is_set=None, older=(0, 0)):
    """Counts and objectives for rain -> wet under the default prior. `is_set` marks `rain`."""
    (rain_table, wet_table), objectives = start, []
    rain, wet = (frame[name].cat.codes.to_numpy()[:, None] for name in ("rain", "wet"))
    weights = np.ones(len(frame)) if weights is None else weights
    is_set = np.zeros((len(frame), 1), bool) if is_set is None else is_set[:, None]
    fits_rain, fits_wet = ((codes < 0) | (codes == [0, 1]) for codes in (rain, wet))
    for _ in range(passes):
        joint = (fits_rain * np.where(is_set, 1, rain_table))[:, :, None] * wet_table
        joint = joint * fits_wet[:, None, :]
        chance = joint.sum(axis=(1, 2))
        logs = np.log(rain_table).sum() + np.log(wet_table).sum()
        objectives.append(weights @ np.log(chance) + 0.5 * logs)
        joint *= (weights / chance)[:, None, None]
        learns_rain = (((rain >= 0) | (wet >= 0)) & ~is_set)[:, 0]
        counts = joint[learns_rain].sum(axis=(0, 2))[None], joint[wet[:, 0] >= 0].sum(axis=0)
        counts = counts[0] + older[0], counts[1] + older[1]
        rain_table, wet_table = ((c + 0.5) / (c + 0.5).sum(axis=1, keepdims=True) for c in counts)
    return counts, objectives


def tables(model, field="counts"):
    return [getattr(model.table(node), field) for node in ("rain", "wet")]


def assert_counts(model, expected):
    for found, own in zip(tables(model), expected, strict=True):
        np.testing.assert_allclose(found, own, rtol=1e-9, atol=1e-9)


def everything(model):
    info = model.info()
    own = [model.table(node) for node in info.variables]
    cells = [(table.counts.tolist(), table.probabilities.tolist()) for table in own]
    return info.variables, info.options, cells, model.monitors(), model.alerts(), model.history()
