"""Put the columns in an order in which few of them changed, given those before them.

Columns that did not move come first. Among the rest, one that held given all the others is
downstream of them, and goes last.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from prequent.diff.claims import Claim, Inquiry
from prequent.diff.conditional import Conditional, Family, family_of
from prequent.diff.evidence import evidence_of
from prequent.diff.pair import Pair
from prequent.diff.surprise import scores_of
from prequent.diff.variables import Categorical, Numeric
from prequent.encoding.kinds import FEW_VALUES
from prequent.structure.graphs import topological

_MOST_WEIGHED = 6
"""Among more columns than this, the last is chosen without trying each."""
_MOST_ROUNDS = 4
_MOST_KEPT_CELLS = 8_000_000
_USUAL = 0.85
_LEFT_OF_EFFECT = 0.1
"""A weak cause may seem to hold given the metric, but it keeps more of its evidence than this."""
_FAR_OUT = 8.0
"""A score for each row. A few rows may lie this far out, and yet be too few to be sure of."""


class Role(IntEnum):
    """Where the rows cannot tell, an earlier role is taken to cause a later one."""

    DIMENSION = 0
    WHO_OR_WHERE = 1
    CATEGORY = 2
    NUMBER = 3
    EXCEPTION = 4
    """It nearly always had one value, as a status has."""
    METRIC = 5


def role_of(pair: Pair, node: int) -> Role:
    variable = pair.variables[node]
    if isinstance(variable, Numeric):
        return Role.NUMBER
    assert isinstance(variable, Categorical)
    if variable.fine.size > FEW_VALUES:
        return Role.WHO_OR_WHERE
    counts = np.bincount(variable.fine.codes[: pair.rows_before])
    return Role.EXCEPTION if counts.max() >= _USUAL * counts.sum() else Role.CATEGORY


def _divergence(pair: Pair, node: int) -> float:
    """How much a column's state tells of a row's side, beyond what it would by chance."""
    counts = pair.variables[node].fine.by_side(pair.rows_before)
    rows = counts.sum(axis=0)
    return float(evidence_of(counts[1], rows)) - np.count_nonzero(rows) / 2


@dataclass(frozen=True)
class Account:
    """Each column's parents, and what changed given them."""

    parents: Mapping[int, Sequence[int]]
    claims: Mapping[int, Sequence[Claim]]
    families: Mapping[int, Family]
    """The parents that the rows show to matter, and how."""
    moved: Collection[int]
    """The columns whose own values changed."""

    @property
    def changed(self) -> set[int]:
        return {node for node, claims in self.claims.items() if claims}


class _Verdict(NamedTuple):
    offered: frozenset[int]
    used: frozenset[int]
    has_held: bool
    is_blind: bool
    """Whether so few rows are alike in the parents that no change could have shown."""
    cancels: bool
    """Whether a number fell given the others, though it rose by itself, or the reverse."""


class Orderer:
    def __init__(self, pair: Pair, roles: Sequence[Role]) -> None:
        self._pair, self._roles = pair, roles
        self._families: dict[int, list[tuple[frozenset[int], Family]]] = {}
        self._inquiries: dict[Family, Inquiry] = {}
        self._verdicts: dict[int, list[_Verdict]] = {}
        self._claims: dict[tuple[int, frozenset[int]], list[Claim]] = {}
        plain = [self._inquiry(Family(node)).claim(()) for node in range(len(roles))]
        self._ways = [c.way if c.node in pair.lines.scaled else 0 for c in plain]
        self.plain_evidence = [claim.evidence for claim in plain]
        self.moved = {n for n, evidence in enumerate(self.plain_evidence) if evidence > pair.sure}
        self.scores = scores_of(pair)
        """How much each column looks like a cause."""
        self.far_out = {n for n, s in enumerate(self.scores) if s > _FAR_OUT * pair.rows_after}
        # An effect moves no further than its cause. Ranks show that on any scale, until far out.
        self._moves = [
            (score * (node in self.far_out), _divergence(pair, node))
            for node, score in enumerate(self.scores)
        ]

    def found(self) -> Account:
        """A change that only a slice or a link shows makes its column a suspect too.

        Once that column has moved back, an effect of it that it had shielded may show in turn.
        """
        suspects, accounts = self.moved | self.far_out, []
        for _ in range(_MOST_ROUNDS):
            accounts.append(self._account(self._order(suspects)))
            if accounts[-1].changed <= suspects:
                break
            suspects |= accounts[-1].changed
        best = min(accounts[1:] or accounts, key=lambda account: len(account.changed))
        return self._with_effects_last(best)

    def _with_effects_last(self, account: Account) -> Account:
        """A metric is taken to come last, until a column is seen to have only followed it."""
        *others, metric = account.parents
        if self._roles[metric] is not Role.METRIC or metric not in account.changed:
            return account
        effects: list[int] = []
        for place, node in enumerate(others):
            if self._roles[node] is Role.DIMENSION:
                continue
            if account.claims[node]:
                is_effect = self._held_given(account.claims[node], [*others[:place], metric])
            else:
                is_effect = not set(effects).isdisjoint(account.parents[node])
            if is_effect:
                effects.append(node)
        if not effects:
            return account
        other = self._account([*(n for n in others if n not in effects), metric, *effects])
        return other if other.changed < account.changed and metric in other.changed else account

    def _held_given(self, claims: Sequence[Claim], earlier: Sequence[int]) -> bool:
        """Whether the last of `earlier` takes nearly all of a column's change away."""
        family = self._family(claims[0].node, frozenset(earlier))
        if earlier[-1] not in family.parents or self._claims_of(family, earlier):
            return False
        inquiry = self._inquiry(family)
        return all(inquiry.claim(c.where).evidence < _LEFT_OF_EFFECT * c.evidence for c in claims)

    def given(self, graph: Sequence[frozenset[int]]) -> Account:
        order = topological(graph, self._roles)
        families = {node: family_of(self._pair, node, graph[node]) for node in order}
        claims = {n: self._claims_of(families[n], order[:place]) for place, n in enumerate(order)}
        return Account({node: sorted(graph[node]) for node in order}, claims, families, self.moved)

    def _account(self, order: Sequence[int]) -> Account:
        families, claims = dict[int, Family](), dict[int, list[Claim]]()
        for place, node in enumerate(order):
            earlier = frozenset(order[:place])
            family = self._family(node, earlier)
            if (node, earlier) not in self._claims:
                self._claims[node, earlier] = self._claims_of(family, order[:place])
            families[node], claims[node] = family, self._claims[node, earlier]
            has_source = any(parent in self.moved or claims[parent] for parent in family.parents)
            if node in self.moved and not (claims[node] or has_source):
                # Its parents matched its move away by chance, since none of them moved.
                claims[node] = self._claims_of(Family(node), order[:place])
        return Account(
            {node: families[node].parents for node in order}, claims, families, self.moved
        )

    def _claims_of(self, family: Family, earlier: Sequence[int]) -> list[Claim]:
        role, inquiry = self._roles[family.node], self._inquiry(family)
        claims = inquiry.claims(earlier, is_likely=role >= Role.EXCEPTION)
        if role >= Role.NUMBER and (claim := inquiry.of_new_values()):
            return sorted([*claims[:1], claim], key=lambda each: -each.evidence)
        return claims

    def _order(self, suspects: Collection[int]) -> list[int]:
        roles = self._roles
        nodes = sorted(range(len(roles)), key=lambda n: (roles[n], self.plain_evidence[n], n))
        last = [node for node in nodes if roles[node] is Role.METRIC]
        left = [n for n in nodes if n in suspects and Role.DIMENSION < roles[n] < Role.METRIC]
        first = [node for node in nodes if node not in left + last]
        while len(left) > 1:
            node = self._last_of(left, frozenset(first + left))
            left.remove(node)
            last.insert(0, node)
        return first + left + last

    def _last_of(self, left: Sequence[int], present: frozenset[int]) -> int:
        *others, likeliest = sorted(left, key=lambda n: (self._moves[n], -self._roles[n], n))
        for node in others:
            if self._verdict(node, present).has_held:
                return node
        verdict = self._verdict(likeliest, present)
        if verdict.has_held and not verdict.is_blind:
            return likeliest
        left = others if verdict.has_held else left
        left = sorted(left, key=lambda n: (-self._roles[n], self._moves[n], n))
        if len(left) > _MOST_WEIGHED:
            return left[0]
        # Each changed given the others. Without a cause, its parents may be seen to have held.
        return max(left, key=lambda node: self._merit(node, left, present))

    def _merit(self, node: int, left: Sequence[int], present: frozenset[int]) -> tuple[int, ...]:
        rest = present - {node}
        freed = sum(self._verdict(other, rest).has_held for other in left if other != node)
        return freed, self._roles[node], not self._verdict(node, present).cancels

    def _verdict(self, node: int, present: frozenset[int]) -> _Verdict:
        """A verdict stands while the columns that it used are there."""
        others = present - {node}
        for verdict in self._verdicts.setdefault(node, []):
            if verdict.used <= others <= verdict.offered:
                return verdict
        family = self._family(node, others)
        inquiry, sure = self._inquiry(family), self._pair.sure
        claim, matched = inquiry.quick(others), inquiry.claim(()).rows
        is_blind = (
            inquiry.conditional.plain_evidence(np.arange(self._pair.rows), matched) < 2 * sure
        )
        used = frozenset([*family.parents, *dict(claim.where)])
        cancels = self._ways[node] != 0 and self._ways[node] * claim.way < 0
        self._verdicts[node].append(
            _Verdict(others, used, claim.evidence <= sure, is_blind, cancels)
        )
        return self._verdicts[node][-1]

    def _family(self, node: int, others: frozenset[int]) -> Family:
        for candidates, family in self._families.setdefault(node, []):
            if set(family.parents) <= others <= candidates:
                return family
        family = family_of(self._pair, node, others)
        self._families[node].append((others, family))
        return family

    def _inquiry(self, family: Family) -> Inquiry:
        inquiry = self._inquiries.pop(family, None) or Inquiry(Conditional(self._pair, family))
        self._inquiries[family] = inquiry
        if len(self._inquiries) * self._pair.rows > _MOST_KEPT_CELLS:
            del self._inquiries[next(iter(self._inquiries))]
        return inquiry
