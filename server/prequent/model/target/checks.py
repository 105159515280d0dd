"""Refuse a design that the predictor cannot serve, before anything has changed."""

from prequent.encoding.columns import MAX_INFERRED_STATES, Bins
from prequent.encoding.design import Design
from prequent.encoding.encoder import is_open
from prequent.errors import InvalidInput, LimitExceeded, quoted, suggestion
from prequent.model.target.features import Features
from prequent.model.target.naive import room_for
from prequent.network.graph import Variable
from prequent.options import Options
from prequent.state.fields import require

MAX_NAIVE_CELLS = 30_000_000
_GROWTH = 10  # open categories may have outgrown the limit that they met at first


def check_target(design: Design, options: Options) -> None:
    if not (name := options.target):
        return
    coders = {coder.name: coder for coder in design.coders}
    if reason := design.ignored.get(name):
        raise InvalidInput(f"the target {quoted(name)} is {reason}; set it in `columns`")
    if name not in coders:
        raise InvalidInput(f"the target {quoted(name)} is no column{suggestion(name, [*coders])}")
    cells = sum(naive_cells(design, name).values())
    if options.predictor != "stack" and cells > MAX_NAIVE_CELLS:
        raise LimitExceeded(
            f"the predictor {quoted(options.predictor)} could need {cells:,} cells, over the limit "
            f"of {MAX_NAIVE_CELLS:,}; the default, 'stack', has no such limit"
        )


def naive_cells(design: Design, target: str) -> dict[str, int]:
    """The most cells that each other column could take in a predictor that is no stack."""
    coder = design.coders[design.columns[target]]
    classes = MAX_INFERRED_STATES if is_open(coder) else len(coder.states)
    return {other.name: classes * room_for(other) for other in design.coders if other is not coder}


def check_features(features: Features, options: Options) -> None:
    """Refuse stored features that no rows could have led to."""
    _ = Design((features.target, *features.columns), (), {}).graph  # checks names and sizes
    numbers = [coder.name for coder in features.columns if isinstance(coder, Bins)]
    cells = len(features.target.states) * sum(map(room_for, features.columns))
    require(
        features.target.name == options.target
        and [Variable(bins.name, bins.states).name for bins in features.fine] == numbers
        and (options.predictor == "stack" or cells <= _GROWTH * MAX_NAIVE_CELLS),
        "its predictor's columns are damaged",
    )
