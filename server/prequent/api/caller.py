"""What a call brings beside its request."""

from collections.abc import Mapping
from dataclasses import dataclass, field

_HOPS = "prequent-hops"


@dataclass(frozen=True, slots=True)
class Caller:
    authorization: str = field(default="", repr=False)
    hops: int = 0
    """How many replicas have passed the call on."""

    @classmethod
    def of(cls, headers: Mapping[str, str]) -> "Caller":
        """From gRPC metadata or HTTP headers."""
        return cls(headers.get("authorization", ""), len(headers.get(_HOPS, "")))

    def passed_on(self) -> list[tuple[str, str]]:
        """The metadata for the next replica."""
        credentials = [("authorization", self.authorization)] if self.authorization else []
        return [*credentials, (_HOPS, "+" * (self.hops + 1))]
