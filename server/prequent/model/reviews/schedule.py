"""When a model is reviewed, and on how many rows."""

from prequent.encoding.design import Design
from prequent.model.spec import Spec, declared_design

MOST_WINDOW_ROWS = 16_000
_MOST_WINDOW_CELLS = 1_000_000
_LOOKS_IN_A_DOUBLING, _LONGEST_WAIT = 2, 256_000
_SEARCHES_ON_CREDIT = 3
_WAIT_FOR_A_VERSION = 4_000


def next_review(rows: int) -> int:
    """The next row count at which a change is considered."""
    step = period(rows)
    return rows + step - rows % step


def period(rows: int) -> int:
    return 1_000 if rows < 64_000 else 8_000


def is_doubling(rows: int) -> bool:
    """Whether a review is the one at 4,000, 8,000, 16,000, ... rows."""
    thousands = rows // 1_000
    return thousands >= 4 and thousands & (thousands - 1) == 0


def is_quick_look(rows: int, columns: int) -> bool:
    """A look at the graph reads each pair of columns, so wide models get fewer."""
    wanted = max(min(rows // _LOOKS_IN_A_DOUBLING, _LONGEST_WAIT), columns**2 // 4, 8_000)
    return rows % (1_000 << (wanted // 1_000).bit_length() - 1) == 0


def can_afford_a_search(rows: int, spent: float) -> bool:
    return spent <= _earned(rows) + _SEARCHES_ON_CREDIT


def after_a_search(rows: int, spent: float) -> float:
    """What was earned and not spent is not saved up."""
    return max(spent, _earned(rows)) + 1


def _earned(rows: int) -> float:
    """In searches: one at each doubling while the model is young, and one for each long wait."""
    return (rows // MOST_WINDOW_ROWS).bit_length() + rows / _LONGEST_WAIT


def rows_between_versions(design: Design) -> int:
    """The more a model has had, the longer it waits. A trend would outgrow its bins for ever."""
    wait = max(_WAIT_FOR_A_VERSION * design.version, MOST_WINDOW_ROWS)
    return min(design.starts_at // 8, wait, _LONGEST_WAIT)


def follows_rows(spec: Spec, design: Design) -> bool:
    """Whether the graph may change with no request."""
    updates = spec.options.graph_updates
    is_wanted = updates == "always" or (updates == "auto" and not design.is_pinned)
    return is_wanted and spec.options.forgetting != "frozen"


def window_rows(spec: Spec, design: Design) -> int:
    """How many rows a review reads. None are kept for a model that is never reviewed."""
    is_settled = len(declared_design(spec).coders) == len(design.coders) and spec.variables
    if spec.options.forgetting == "frozen" or (is_settled and not follows_rows(spec, design)):
        return 0
    return max(spec.options.warmup, min(MOST_WINDOW_ROWS, _MOST_WINDOW_CELLS // len(design.coders)))
