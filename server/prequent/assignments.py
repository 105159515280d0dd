"""Read options of the form NAME=VALUE, from a command line or a URL."""

from collections.abc import Sequence

from prequent.errors import InvalidInput, quoted


def assignments(flag: str, texts: Sequence[str] | None, example: str) -> dict[str, str]:
    assigned: dict[str, str] = {}
    for text in texts or ():
        name, _, value = (part.strip() for part in text.partition("="))
        if not (name and value):
            raise InvalidInput(f"{flag} is written like {example}, not {quoted(text)}")
        if name in assigned:
            raise InvalidInput(f"{flag} names {quoted(name)} twice")
        assigned[name] = value
    return assigned
