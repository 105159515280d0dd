"""The answer to why two tables differ, and its text."""

from collections.abc import Iterator
from dataclasses import dataclass

from prequent_client.calls.metrics import MetricChange
from prequent_client.calls.results import in_slice, where_of
from prequent_client.v1 import diff_pb2

_MOST_NAMED = 12


@dataclass(frozen=True)
class Shares:
    """The rows with each of a column's values, among those that were read."""

    labels: list[str]
    before: list[int]
    after: list[int]


@dataclass(frozen=True)
class Cause:
    """A mechanism that changed."""

    node: str
    where: dict[str, list[str]]
    """The slice, such as {"os": ["android"]}, or {} for all rows."""
    summary: str
    severity: str
    size: float
    evidence: float
    contribution: float | None
    """Its part in the metric's change, in the metric's units."""
    interval: tuple[float, float] | None
    """The contribution's 95% interval."""
    shares: Shares

    @classmethod
    def of(cls, m: diff_pb2.ChangedMechanism) -> "Cause":
        has_part = m.HasField("contribution")
        return cls(
            node=m.node,
            where=where_of(m),
            summary=m.summary,
            severity=m.severity,
            size=m.size,
            evidence=m.evidence,
            contribution=m.contribution.value if has_part else None,
            interval=(m.contribution.low, m.contribution.high) if has_part else None,
            shares=Shares(m.shares.labels[:], m.shares.before[:], m.shares.after[:]),
        )

    @property
    def subject(self) -> str:
        return in_slice(self.node, self.where)


@dataclass(frozen=True)
class FieldChange:
    name: str
    event: str
    """One of came, went and retyped."""
    summary: str
    severity: str


@dataclass(frozen=True, repr=False)
class Difference:
    """Why two tables differ. Print it to read it."""

    severity: str
    """The highest among `causes` and `fields`, or empty if nothing changed."""
    metric: MetricChange | None
    causes: list[Cause]
    """The likeliest first."""
    ranking: list[str]
    """Every column that was compared, the likeliest cause first."""
    downstream: list[str]
    """The columns that moved while their own mechanisms held."""
    fields: list[FieldChange]
    rows_before: int
    rows_after: int
    ignored: dict[str, str]
    """Each column that was left out, and why."""
    notes: list[str]
    """What limits the answer."""

    @classmethod
    def of(cls, m: diff_pb2.Difference) -> "Difference":
        return cls(
            severity=m.severity,
            metric=MetricChange.of(m.metric) if m.HasField("metric") else None,
            causes=[Cause.of(cause) for cause in m.causes],
            ranking=m.ranking[:],
            downstream=m.downstream[:],
            fields=[FieldChange(f.field, f.event, f.summary, f.severity) for f in m.fields],
            rows_before=m.rows_before,
            rows_after=m.rows_after,
            ignored=dict(sorted(m.ignored.items())),
            notes=m.notes[:],
        )

    def __repr__(self) -> str:
        """Users' text never reaches a terminal as control codes."""
        return "\n".join(
            "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
            for text, _ in self.lines()
        )

    @property
    def extent(self) -> str:
        rows = f"{self.rows_before:,} row{'s' * (self.rows_before != 1)}"
        columns = f"{len(self.ranking):,} column{'s' * (len(self.ranking) != 1)}"
        return f"Compared {rows} with {self.rows_after:,}, in {columns}."

    def part_of(self, cause: Cause) -> str | None:
        """A sentence on a cause's contribution, if it has any."""
        if not (self.metric and cause.contribution):
            return None
        step = self.metric.step(cause.contribution, cause.interval)
        return f"Its part in {self.metric.name}: {step}."

    def lines(self) -> Iterator[tuple[str, str]]:
        """Each line of its text, with a severity or "heading" if the line should stand out."""
        yield self.extent, ""
        if self.metric:
            yield from _section(self.metric.summary)
        yield from _section("Causes" if self.causes else "No mechanism changed.")
        for place, cause in enumerate(self.causes, 1):
            yield f"  {place}. {cause.subject} ({cause.severity})", cause.severity
            yield f"     {cause.summary}", ""
            if part := self.part_of(cause):
                yield f"     {part}", ""
        if self.fields:
            yield from _section("Fields")
            for field in self.fields:
                yield f"  {field.name} ({field.event}, {field.severity})", field.severity
                yield f"     {field.summary}", ""
        if self.downstream:
            yield from _section("Moved only downstream")
            yield f"  {_some_of(self.downstream)}", ""
        if self.ignored:
            yield from _section("Ignored columns")
            yield from ((f"  {name}: {reason}", "") for name, reason in self.ignored.items())
        if self.notes:
            yield from _section("Notes")
            yield from ((f"  {note}", "") for note in self.notes)


def _section(title: str) -> list[tuple[str, str]]:
    return [("", ""), (title, "heading")]


def _some_of(names: list[str]) -> str:
    shown, more = ", ".join(names[:_MOST_NAMED]), len(names) - _MOST_NAMED
    return f"{shown} and {more:,} more" if more > 0 else shown
