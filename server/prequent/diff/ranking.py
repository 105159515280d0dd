"""Put the causes, and then all the columns, in order of how likely each is to be the cause."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import takewhile

from prequent.diff.causes import Found
from prequent.diff.ordering import Account

_SEVERITIES = ("high", "medium", "low")


@dataclass(frozen=True)
class Ranking:
    causes: list[Found]
    columns: list[int]
    downstream: list[int]
    unsure: list[int]
    """Columns that are no sure cause, and yet rank above all that are."""


def rank(
    found: Sequence[Found], account: Account, scores: Sequence[float], far_out: Collection[int]
) -> Ranking:
    """By severity, part and score. A column that is far out ranks with the most severe."""

    def place(each: Found) -> tuple[float, ...]:
        change, part = each.change, each.change.contribution
        tier = _SEVERITIES.index(change.severity)
        if each.node in far_out and change.severity != "low":
            tier = 0
        return tier, -abs(part.value if part else 0), -max(scores[each.node], change.evidence)

    causes = sorted(found, key=lambda each: (*place(each), -each.change.evidence))
    places = {each.node: place(each) for each in reversed(causes)}
    downstream = {node for node in account.moved if not account.claims[node]} - places.keys()
    unsure = set(far_out) - set(account.moved) - places.keys()
    for node, score in enumerate(scores):
        places.setdefault(node, (0 if node in unsure else len(_SEVERITIES), 0, -score))
    columns = sorted(places, key=lambda node: (places[node], node))
    leading = list(takewhile(unsure.__contains__, columns))
    return Ranking(causes, columns, [node for node in columns if node in downstream], leading)
