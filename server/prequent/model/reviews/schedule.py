"""When a model is reviewed, and on how many rows."""

from prequent.encoding.design import Design
from prequent.model.spec import Spec, declared_design

MOST_WINDOW_ROWS = 16_000
_MOST_WINDOW_CELLS = 1_000_000
_LOOKS_IN_A_DOUBLING, _MOST_ROWS_BETWEEN_LOOKS = 4, 256_000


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
    wanted = max(
        min(rows // _LOOKS_IN_A_DOUBLING, _MOST_ROWS_BETWEEN_LOOKS), columns**2 // 4, 4_000
    )
    return rows % (1_000 << (wanted // 1_000).bit_length() - 1) == 0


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
