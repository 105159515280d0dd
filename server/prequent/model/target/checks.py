"""Refuse a design that the predictor cannot serve, before anything has changed."""

from prequent.encoding.columns import MAX_INFERRED_STATES
from prequent.encoding.design import Design
from prequent.encoding.encoder import is_open
from prequent.errors import InvalidInput, LimitExceeded, quoted, suggestion
from prequent.model.target.naive import room_for
from prequent.options import Options

MAX_NAIVE_CELLS = 30_000_000


def check_target(design: Design, options: Options) -> None:
    if not (name := options.target):
        return
    coders = {coder.name: coder for coder in design.coders}
    if reason := design.ignored.get(name):
        raise InvalidInput(f"the target {quoted(name)} is {reason}; set it in `columns`")
    if name not in coders:
        raise InvalidInput(f"the target {quoted(name)} is no column{suggestion(name, [*coders])}")
    target = coders.pop(name)
    classes = MAX_INFERRED_STATES if is_open(target) else len(target.states)
    cells = classes * sum(map(room_for, coders.values()))
    if options.predictor != "stack" and cells > MAX_NAIVE_CELLS:
        raise LimitExceeded(
            f"the predictor {quoted(options.predictor)} could need {cells:,} cells, over the limit "
            f"of {MAX_NAIVE_CELLS:,}; the default, 'stack', has no such limit"
        )
