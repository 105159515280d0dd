"""From claims to the causes that a user reads."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from prequent.clock.search import Conditions
from prequent.clock.wording import HARMLESS
from prequent.diagnosis.cause import severity_of
from prequent.diagnosis.sentences import either_end
from prequent.diff import wording
from prequent.diff.claims import Claim
from prequent.diff.evidence import evidence_of, gap_of
from prequent.diff.metric import Measured
from prequent.diff.ordering import Account
from prequent.diff.pair import Pair
from prequent.diff.renames import Renaming
from prequent.diff.result import Change, Part
from prequent.diff.variables import Categorical


@dataclass(frozen=True)
class Found:
    """A change, and what it is in the terms of the codes."""

    change: Change
    node: int
    conditions: Conditions
    source: str
    """What it is called as a part of a metric's move."""
    is_of_recording: bool
    """Blanks, text among numbers, or a renaming. These matter whatever a metric does."""
    is_renaming: bool = False
    share: float = 1.0
    """That of the rows after which are in its slice."""

    def resized(self, size: float) -> "Found":
        return replace(self, change=replace(self.change, size=size, severity=severity_of(size)))

    def with_part(self, part: Part, measured: Measured) -> "Found":
        """Another column's change matters as far as it moves the metric."""
        found = replace(self, change=replace(self.change, contribution=part))
        harm = min(measured.harm(part, self.share), 1.0)
        is_own = self.is_of_recording or self.change.node == measured.metric.column
        own = self.change.size if is_own else min(self.change.size, HARMLESS)
        return found.resized(max(harm, own))


def of_renamings(pair: Pair, renamings: Mapping[int, Renaming]) -> Iterator[Found]:
    for node, renaming in renamings.items():
        name = pair.variables[node].name
        hits = np.array([0, sum(now for _, now in renaming.counts)])
        size = min(gap_of(hits, np.array([pair.rows_before, pair.rows_after])), 1.0)
        summary = wording.renaming_summary(name, renaming)
        shares = wording.renaming_shares(renaming)
        change = Change(name, (), summary, severity_of(size), size, renaming.evidence, shares)
        yield Found(change, node, (), f"the renaming in {name}", True, is_renaming=True)


def of_claims(
    account: Account, measured: Measured | None, is_sampled: bool, are_arrows_given: bool
) -> Iterator[Found]:
    column, value = measured.metric if measured else (None, None)
    for claims in account.claims.values():
        for claim in claims:
            variable, telling = claim.conditional.variable, wording.Telling(claim, is_sampled)
            is_metric = variable.name == column
            summary = telling.summary(value if is_metric else None)
            may_doubt = claim is claims[0] and not (is_metric or are_arrows_given)
            if other := may_doubt and _other_end(claim, account):
                summary += f" {either_end(variable.name, other)}"
            size = min(claim.size, 1.0)
            change = Change(
                variable.name,
                telling.where,
                summary,
                severity_of(size),
                size,
                claim.evidence,
                telling.shares(),
            )
            is_of_blanks = _is_of_blanks(claim)
            source = variable.name
            if is_metric:
                source = f"{source} itself"
            elif isinstance(variable, Categorical) and not (claim.where or is_of_blanks):
                source = f"the mix of {source}"
            source = f"{source} {wording.where_words(telling.where)}".strip()
            share = max(sum(change.shares.after), 1) / claim.conditional.pair.rows_after
            yield Found(change, claim.node, claim.where, source, is_of_blanks, share=share)
            if other:  # a second claim is what makes up for the first
                break


def _is_of_blanks(claim: Claim) -> bool:
    """A category's blanks count only if they were the exception, and became more common."""
    variable = claim.conditional.variable
    if not isinstance(variable, Categorical) or "" not in variable.labels:
        return claim.is_of_absence
    blank = variable.labels.index("")
    if variable.fine.size == 2:
        is_more = (claim.move > 0) == bool(claim.view.is_hit[blank])
    else:
        is_more = claim.move > 0 and bool(claim.view.is_hit[blank])
    counts = variable.fine.by_side(claim.conditional.pair.rows_before)[0]
    return is_more and bool(2 * counts[blank] < counts.sum())


def _other_end(claim: Claim, account: Account) -> str | None:
    """The column at the far end of a link that changed while both ends kept their own values."""
    conditional, pair = claim.conditional, claim.conditional.pair
    ends: Sequence[int] = [column for column, _ in claim.where] or conditional.family.parents[:1]
    if len(ends) != 1 or {claim.node, ends[0]} & account.moved or claim.is_of_absence:
        return None
    if claim.where and len(account.claims[claim.node]) == 1:
        # A small slice could change alone, and leave no mark on all the rows.
        table = conditional.table(claim.views, np.arange(pair.rows), None)
        hits, rows = table @ claim.view.is_hit, table @ claim.view.is_read
        extra = claim.hits[1] - claim.hits[0] / claim.rows[0] * claim.rows[1]
        alone = np.array([hits[0], hits[0] / rows[0] * rows[1] + extra]).clip(0, rows)
        if evidence_of(alone, rows) < pair.sure / 2 + 4 * evidence_of(hits, rows):
            return None
    return pair.variables[ends[0]].name
