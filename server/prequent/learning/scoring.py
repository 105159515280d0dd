"""Score rows as if they came next, and learn nothing from them."""

import copy

from prequent.learning.batch import Batch
from prequent.learning.context import hash_keys
from prequent.learning.encoder import Screening
from prequent.learning.learner import Scored
from prequent.learning.model import Model, Outcome
from prequent.learning.sequences import following


def score(model: Model, batch: Batch, screening: Screening) -> Outcome:
    encoded, design = model.encode(batch, screening), model.design
    batch, codes, combined, target = encoded.batch, encoded.codes, None, None
    if model.ensemble:
        combined = model.ensemble.score(batch, codes, model.rows + model.rows_read)
    if model.predictor:
        target = model.predictor.score(batch, hash_keys(design, batch))
    own = following.score(design, model.learner.tables, model.context, codes, encoded.slots)
    scored = Scored(*own, combined=combined)
    return Outcome(model.rows, scored, encoded.set_aside, encoded.reasons, (), target)


def looks_back(model: Model, for_scores: bool) -> bool:
    """Whether a row that is only read can bear on the next."""
    return bool(model.design.lags or (for_scores and (model.predictor or model.ensemble)))


def after_reading(model: Model, batch: Batch, screening: Screening, for_scores: bool) -> Model:
    """A twin for reading the rows that follow these."""
    twin, encoded = copy.copy(model), model.encode(batch, screening)
    batch, codes, first_row = encoded.batch, encoded.codes, model.rows + model.rows_read
    twin.rows_read += batch.size
    twin.context = following.moved_on(model.learner, model.context, batch, codes, first_row)
    if for_scores and model.ensemble:
        twin.ensemble = model.ensemble.after_reading(batch, codes, first_row)
    if for_scores and model.predictor:
        twin.predictor = model.predictor.after_reading(batch, hash_keys(model.design, batch))
    return twin
