"""What a user asks of a new model."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from prequent.encoding.times import DURATION_UNITS, duration
from prequent.errors import InvalidInput, LimitExceeded, check_range, listed, quoted, suggestion
from prequent.mechanisms.dirichlet.fading import SHORTEST_HALF_LIFE
from prequent.model.ensemble.plan import Plan
from prequent.network.graph import MAX_STATES, Edge
from prequent.network.priors import LEAST_ESS, MOST_ESS, PRIORS

FORGETTING = ("auto", "never", "frozen")
NODE_MONITORS = ("sampled", "all", "off")
PREDICTORS = ("stack", "naive_bayes", "tan", "averaged")
GRAPH_UPDATES = ("auto", "always", "never")
COLUMN_KINDS = ("category", "number")
MAX_WARMUP = 100_000


@dataclass(frozen=True)
class Options:
    prior: str = "per_row"
    ess: float = 1.0
    forgetting: str | float = "auto"
    node_monitors: str = "sampled"
    rows_per_false_alert: float = 1e6
    warmup: int = 2_000
    retain_rows: int = 200_000
    target: str = ""
    predictor: str = "stack"
    graph_updates: str = "auto"

    def __post_init__(self) -> None:
        for option, choices in (
            ("prior", PRIORS),
            ("node_monitors", NODE_MONITORS),
            ("predictor", PREDICTORS),
            ("graph_updates", GRAPH_UPDATES),
        ):
            if (value := getattr(self, option)) not in choices:
                raise InvalidInput(
                    f"{option} is {quoted(value)}, but must be one of {listed(choices)}"
                )
        if not isinstance(self.forgetting, str):
            check_range(
                "forgetting, a half-life in rows,", self.forgetting, SHORTEST_HALF_LIFE, 1e15
            )
        elif self.forgetting not in FORGETTING and not self.time_half_life:
            raise InvalidInput(
                f"forgetting is {quoted(self.forgetting)}, but must be a half-life in rows, "
                f"one in time such as '7d' ({', '.join(DURATION_UNITS)}), "
                f"or one of {listed(FORGETTING)}"
            )
        check_range("ess", self.ess, LEAST_ESS, MOST_ESS)
        check_range("rows_per_false_alert", self.rows_per_false_alert, 10, 1e30)
        check_range("warmup", self.warmup, 1, MAX_WARMUP)
        check_range("retain_rows", self.retain_rows, 0, 1e12)

    @property
    def half_life(self) -> float | None:
        return None if isinstance(self.forgetting, str) else self.forgetting

    @property
    def time_half_life(self) -> float | None:
        """In seconds of event time."""
        return duration(self.forgetting) if isinstance(self.forgetting, str) else None


@dataclass(frozen=True)
class Spec:
    options: Options = field(default_factory=Options)
    variables: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Declared states. With any, the model has only these columns and those in `columns`."""
    edges: Sequence[Edge] | None = None
    """None asks the warm-up to learn them."""
    columns: Mapping[str, str | Sequence[float]] = field(default_factory=dict)
    """A kind, or bin edges, in place of what the warm-up would infer."""
    ignore: Sequence[str] = ()
    time: str | None = None
    key: str | None = None
    ensemble: Plan | None = None

    def __post_init__(self) -> None:
        for name, choice in self.columns.items():
            if name in self.variables:
                raise InvalidInput(
                    f"{quoted(name)} has declared states, so `columns` cannot set it"
                )
            if isinstance(choice, str):
                if choice not in COLUMN_KINDS:
                    raise InvalidInput(
                        f"column {quoted(name)} has the unknown kind {quoted(choice)}"
                        f"{suggestion(choice, COLUMN_KINDS)}"
                    )
            elif len(choice) >= MAX_STATES:
                raise LimitExceeded(f"column {quoted(name)} has over {MAX_STATES:,} bins")
            elif not (
                choice
                and all(map(math.isfinite, choice))
                and all(low < high for low, high in pairwise(choice))
            ):
                raise InvalidInput(
                    f"the bin edges of {quoted(name)} must be finite numbers in rising order"
                )
        used = {*self.variables, *self.columns, *(name for e in self.edges or () for name in e)}
        if target := self.options.target:
            used.add(target)
            if self.variables and target not in (names := [*self.variables, *self.columns]):
                raise InvalidInput(
                    f"the target {quoted(target)} is no column{suggestion(target, names)}"
                )
        if both := sorted(used.intersection(self.ignore)):
            raise InvalidInput(f"{listed(both)} cannot be both in the model and in `ignore`")
        for role, column in (("time", self.time), ("key", self.key)):
            if column and (column in used or column in self.ignore or self.time == self.key):
                raise InvalidInput(
                    f"{quoted(column)} is the `{role}`, so it can have no other role"
                )

    def kind_of(self, name: str) -> str | None:
        """The kind that `columns` names for a column, if any."""
        choice = self.columns.get(name)
        return choice if isinstance(choice, str) else None
