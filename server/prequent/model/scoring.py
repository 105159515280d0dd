"""Score rows as if they came next, and learn nothing from them."""

import copy

from prequent.encoding.encoder import Encoded
from prequent.encoding.lags import hash_keys
from prequent.model.events import Outcome
from prequent.model.learner import Scored
from prequent.model.model import Model
from prequent.model.sequences import following


def score(model: Model, encoded: Encoded, moves_on: bool) -> tuple[Outcome, Model | None]:
    """With `moves_on`, also a twin for scoring the next rows, if these can bear on them."""
    design, batch, codes = model.design, encoded.batch, encoded.codes
    first_row, twin, combined, target = model.rows + model.rows_read, None, None, None
    if moves_on and (design.lags or model.predictor or model.ensemble):
        twin = after_reading(model, encoded)
    if model.ensemble:
        combined = model.ensemble.score(batch, codes, first_row)
        if twin:
            twin.ensemble = model.ensemble.after_reading(batch, codes, first_row)
    if model.predictor and twin:
        target, twin.predictor = model.predictor.read(batch, hash_keys(design, batch))
    elif model.predictor:
        target = model.predictor.score(batch, hash_keys(design, batch))
    own = following.score(design, model.learner.tables, model.context, codes, encoded.slots)
    scored = Scored(*own, combined=combined)
    return Outcome(model.rows, scored, encoded.set_aside, encoded.reasons, (), target), twin


def after_reading(model: Model, encoded: Encoded) -> Model:
    """A twin whose network has these rows as its previous ones."""
    twin, first_row = copy.copy(model), model.rows + model.rows_read
    twin.rows_read += encoded.batch.size
    twin.context = following.moved_on(
        model.learner, model.context, encoded.batch, encoded.codes, first_row
    )
    return twin
