"""Why a model leaves a column out."""

from enum import StrEnum


class IgnoreReason(StrEnum):
    """The values are stored and shown, so none may change."""

    NAMED = "named in `ignore`"
    TIME = "the time"
    TIME_OF_DAY = "the time of day"
    KEY = "the key"
    TIMESTAMP = "a timestamp"
    COUNTER = "a counter: it only ever moves one way"
    IDENTIFIER = "an identifier"
    FREE_TEXT = "free text"
    TOO_MANY = "more than the predictor has cells for"

    def with_detail(self, detail: str) -> str:
        return f"{self}: {detail}"

    @classmethod
    def of(cls, text: str) -> "IgnoreReason | None":
        """The reason that a stored text gives, with any detail after it."""
        return next((reason for reason in cls if f"{text}:".startswith(f"{reason}:")), None)
