"""The options of a model, each declared once.

To add one, declare it here, give `Options` in models.proto a field of the same name, and run
`make generate`. Its check, client keyword, flag and documentation follow.
"""

from collections.abc import Container, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from prequent.declarations import declared, option
from prequent.durations import duration
from prequent.errors import InvalidInput, quoted, suggestion

PREDICTORS = ("stack", "naive_bayes", "tan", "averaged")
LEAST_ESS, MOST_ESS = 1e-9, 1e12
MOST_NAMED = 64
NETWORK_ESS = 100.0


class Metric(NamedTuple):
    """The share of rows in which a column has a value, or else a column's mean."""

    column: str
    value: str | None = None

    @classmethod
    def of(cls, text: str, columns: Container[str] = ()) -> "Metric":
        """A column's name ends at the first "=", unless a longer one is among `columns`."""
        if text in columns or "=" not in text:
            return cls(text)
        signs = [at for at, letter in enumerate(text) if letter == "="]
        sign = next((at for at in signs if text[:at] in columns), signs[0])
        return cls(text[:sign].strip(), text[sign + 1 :].strip())


@dataclass(frozen=True)
class Options:
    """How a model learns. Snapshots store `dataclasses.asdict` of this."""

    prior: str = option(
        "per_row",
        "The tables' Dirichlet prior.",
        choices=("per_row", "network", "bdeu", "k2", "jeffreys"),
        shown_default="per_row, or network with a file",
    )
    ess: float = option(
        1.0,
        "The prior's equivalent sample size.",
        metavar="ROWS",
        limits=(LEAST_ESS, MOST_ESS),
        shown_default=f"1, or {NETWORK_ESS:g} for network",
    )
    forgetting: str | float = option(
        "auto",
        "auto follows change, never is exact Bayes, and frozen only scores. "
        "Or a half-life, in rows (500) or event time (7d).",
        metavar="MODE",
        choices=("auto", "never", "frozen"),
        limits=(1.0, 1e15),
        number_means="a half-life in rows",
        takes_duration=True,
    )
    node_monitors: str = option(
        "sampled",
        "The rows that the marginal and conditional monitors see.",
        metavar="ROWS",
        choices=("sampled", "all", "off"),
    )
    rows_per_false_alert: float = option(
        1e6,
        "On a steady stream, the least mean gap between alerts.",
        metavar="ROWS",
        limits=(10, 1e30),
    )
    warmup: int = option(
        2_000,
        "Rows to infer the columns and graph from. They are learned but not scored.",
        metavar="ROWS",
        limits=(1, 100_000),
    )
    retain_rows: int = option(
        200_000, "Recent rows that the log keeps.", metavar="ROWS", limits=(0, 1e12)
    )
    target: str = option("", "A column to predict from the others.")
    predictor: str = option("stack", "How the target is predicted.", choices=PREDICTORS)
    graph_updates: str = option(
        "auto",
        "Whether better graphs are taken unasked; auto only if the graph was inferred.",
        metavar="WHEN",
        choices=("auto", "always", "never"),
    )
    time_per_false_alert: str = option(
        "30d",
        "On a steady stream, the least mean gap between alerts, in event time. "
        "With rows_per_false_alert, the stricter holds.",
        metavar="DURATION",
        takes_duration=True,
    )
    metrics: tuple[str, ...] = option(
        (),
        "What matters, such as status=failed or amount. Severity follows the harm to these.",
        metavar="COLUMN[=VALUE]",
        flag_name="metric",
    )
    dimensions: tuple[str, ...] = option(
        (),
        "Columns to slice and explain by. They are categories, and their own mix never alerts.",
        metavar="COLUMN",
        flag_name="dimension",
    )

    def __post_init__(self) -> None:
        for name, declaration in declared(type(self)).items():
            declaration.check(getattr(self, name), name)
        for text in self.metrics:
            if "" in Metric.of(text):
                raise InvalidInput(
                    f"the metric {quoted(text)} must be a column of numbers, such as 'amount', "
                    "or a column and a value, such as 'status=failed'"
                )
        for name, given in (("metrics", self.metrics), ("dimensions", self.dimensions)):
            if len(given) > MOST_NAMED:
                raise InvalidInput(f"there are {len(given):,} {name}; the limit is {MOST_NAMED}")
            if twice := [text for text in given if given.count(text) > 1]:
                raise InvalidInput(f"`{name}` has {quoted(twice[0])} twice")
        if "" in self.dimensions:
            raise InvalidInput("`dimensions` has an empty name")

    def updated(self, settings: Mapping[str, Any]) -> Self:
        """With the values of a plain mapping, such as a TOML table, in place of these."""
        from pydantic import TypeAdapter, ValidationError

        known, changes = declared(type(self)), {}
        for name, value in settings.items():
            if name not in known:
                raise InvalidInput(f"there is no option {quoted(name)}{suggestion(name, known)}")
            given = tuple(value) if isinstance(value, list) else value
            try:
                changes[name] = TypeAdapter(known[name].type).validate_python(given, strict=True)
            except ValidationError as invalid:
                reason = invalid.errors()[0]["msg"]
                raise InvalidInput(f"{name} is {quoted(value)}: {reason}") from None
        return replace(self, **changes)

    @property
    def seconds_per_false_alert(self) -> float:
        seconds = duration(self.time_per_false_alert)
        assert seconds
        return seconds

    @property
    def half_life(self) -> float | None:
        return None if isinstance(self.forgetting, str) else self.forgetting

    @property
    def time_half_life(self) -> float | None:
        """In seconds of event time."""
        return duration(self.forgetting) if isinstance(self.forgetting, str) else None


@dataclass(frozen=True)
class ColumnRoles:
    """The options that give columns a role. A model keeps these in its `Spec`."""

    time: str = option("", "The column of event times.", shown_default="inferred")
    key: str = option("", "A column whose values each have their own history.")
    ignore: tuple[str, ...] = option((), "Columns that the model leaves out and never stores.")


MODEL_OPTIONS = declared(Options) | declared(ColumnRoles)
