"""What a user asks of an ensemble."""

from dataclasses import dataclass

from prequent.errors import InvalidInput, check_range, listed, quoted
from prequent.network.graph import Edge, check_names

METHODS = ("stacking", "averaging", "best", "bagging", "boosting")
MAX_MEMBERS = 32


@dataclass(frozen=True)
class Member:
    """None stands for the model's own choice."""

    name: str
    edges: tuple[Edge, ...] | None = None
    prior: str | None = None
    ess: float | None = None
    forgetting: str | float | None = None


@dataclass(frozen=True)
class Plan:
    members: tuple[Member, ...]
    combine: str = "stacking"
    seed: int = 0

    def __post_init__(self) -> None:
        if self.combine not in METHODS:
            raise InvalidInput(
                f"combine is {quoted(self.combine)}, but must be one of {listed(METHODS)}"
            )
        if not 2 <= len(self.members) <= MAX_MEMBERS:
            raise InvalidInput(
                f"a combination takes 2 to {MAX_MEMBERS} members, not {len(self.members):,}"
            )
        check_range("seed", self.seed, 0, 2**64 - 1)
        check_names([member.name for member in self.members], "the members")
