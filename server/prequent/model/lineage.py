"""What a merge must know of a model's counts, which the counts themselves do not show."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from prequent.errors import quoted
from prequent.network.compiled import Codes

Flaw = Literal["", "blank", "fit", "rebuilt", "forgot"]


class Source(NamedTuple):
    """A stored model. One that takes its name later is another."""

    name: str
    created_at: float


@dataclass(frozen=True)
class Lineage:
    flaw: Flaw = ""
    """The first event after which the counts were no longer those of all the model's rows."""
    row: int = 0
    column: str = ""
    sources: tuple[Source, ...] = ()
    """The other models whose rows it counts, through a merge or an export."""
    merged_rows: int = 0
    """Its first rows, if a merge brought their counts. It never retained them."""

    @property
    def cause(self) -> str:
        return {
            "": "",
            "blank": f"its row {self.row:,} had a blank in {quoted(self.column)}",
            "fit": f"EM replaced its counts at row {self.row:,}",
            "forgot": f"its forgetting was not 'never' until row {self.row:,}",
            "rebuilt": f"at row {self.row:,} a new graph or new states had the table of "
            f"{quoted(self.column)} rebuilt from only some of its rows",
        }[self.flaw]

    def flawed(self, flaw: Flaw, row: int, column: str = "") -> "Lineage":
        return self if self.flaw else replace(self, flaw=flaw, row=row, column=column)

    def after(self, names: tuple[str, ...], codes: Codes, first_row: int) -> "Lineage":
        """Once these rows have been learned."""
        if self.flaw or codes.min(initial=0) >= 0:
            return self
        row = int((codes < 0).any(axis=0).argmax())
        column = min(name for name, code in zip(names, codes[:, row], strict=False) if code < 0)
        return self.flawed("blank", first_row + row, column)

    def with_source(self, source: Source) -> "Lineage":
        return replace(self, sources=(*self.sources, source))
