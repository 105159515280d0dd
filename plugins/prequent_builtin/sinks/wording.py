"""The words that pages share, and how they are cut to a service's limits."""

import re
from collections.abc import Callable

from prequent.plugin import Page

_LONGEST_DETAIL = 4000
_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff]+")
_ENDINGS = {
    "recovered": "It recovered.",
    "accepted": "It was accepted as the new normal.",
    "dismissed": "It was dismissed as a false alarm.",
    "merged": "It was merged into another incident.",
    "deleted": "Its model was deleted.",
}


def fit(text: str, most: int, escape: Callable[[str], str] = str) -> str:
    """One line of at most so many bytes once escaped, which fits however a service counts."""
    pieces = [escape(letter) for letter in _UNPRINTABLE.sub(" ", text).strip()[: most + 1]]
    size = len("".join(pieces).encode())
    if size <= most:
        return "".join(pieces)
    while size > most - len("…".encode()):
        size -= len(pieces.pop().encode())
    return "".join(pieces) + "…"


def ending(page: Page) -> str:
    return _ENDINGS.get(page.outcome, "It is over.")


def slice_of(page: Page) -> str:
    return " and ".join(
        f"{column} is {' or '.join(value or 'blank' for value in values)}"
        for column, values in page.where.items()
    )


def details(page: Page) -> dict[str, str]:
    """All that may be revised, less what is empty."""
    texts = {
        "summary": page.summary,
        "severity": page.severity,
        "column": page.column,
        "kind": page.kind,
        "where": slice_of(page),
        "outcome": page.outcome,
    }
    return {name: cut for name, text in texts.items() if (cut := fit(text, _LONGEST_DETAIL))}
