"""The options of a model."""

from dataclasses import dataclass

from prequent.encoding.times import DURATION_UNITS, duration
from prequent.errors import InvalidInput, check_range, listed, quoted
from prequent.network.priors import LEAST_ESS, MOST_ESS, PRIORS

FORGETTING = ("auto", "never", "frozen")
NODE_MONITORS = ("sampled", "all", "off")
PREDICTORS = ("stack", "naive_bayes", "tan", "averaged")
GRAPH_UPDATES = ("auto", "always", "never")
MAX_WARMUP = 100_000
SHORTEST_HALF_LIFE = 1.0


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
