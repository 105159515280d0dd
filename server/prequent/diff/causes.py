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
from prequent.diff.slicing import rows_within
from prequent.diff.variables import Categorical
from prequent.options import Metric

_SMALL_ODDS = 1.5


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
    is_wander: bool = False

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
    account: Account, metric: Metric | None, is_sampled: bool, are_arrows_given: bool
) -> Iterator[Found]:
    for claims in filter(None, account.claims.values()):
        own = metric if metric and metric.column == claims[0].conditional.variable.name else None
        other = None if own or are_arrows_given else _other_end(claims, account)
        # Where a link changed, a second claim is only what makes up for the first.
        for claim in claims[:1] if other else claims:
            yield _found(claim, wording.Telling(claim, account.moved, is_sampled), own, other)


def _found(claim: Claim, telling: wording.Telling, own: Metric | None, other: str | None) -> Found:
    """`own` is the metric, if the claim is on its column."""
    variable, size, shares = claim.conditional.variable, min(claim.size, 1.0), telling.shares()
    summary, source = telling.summary(own.value if own else None), variable.name
    if is_wander := _is_wander(claim):
        summary += " That is small, and it wanders over time anyway."
    elif other:
        summary += f" {either_end(variable.name, other)}"
    if own:
        source = f"{source} itself"
    elif isinstance(variable, Categorical) and not (claim.where or _is_of_blanks(claim)):
        source = f"the mix of {source}"
    where = telling.where
    return Found(
        Change(variable.name, where, summary, severity_of(size), size, claim.evidence, shares),
        claim.node,
        claim.where,
        f"{source} {wording.where_words(where)}".strip(),
        _is_of_blanks(claim),
        share=max(sum(shares.after), 1) / claim.conditional.pair.rows_after,
        is_wander=is_wander,
    )


def _is_wander(claim: Claim) -> bool:
    """A daily cycle looks like wander too, so only a small move is put down to it."""
    conditional, pair = claim.conditional, claim.conditional.pair
    if pair.wander is None:
        return False
    rows = rows_within(pair, claim.where)
    if isinstance(conditional.variable, Categorical) or claim.is_of_absence:
        then, now = (claim.hits + 1) / (claim.rows - claim.hits + 1)
        is_small = max(then / now, now / then) < _SMALL_ODDS
    else:
        table = conditional.table(conditional.plain, rows, None)
        view = conditional.plain.view(int(conditional.plain.evidence(table).argmax()))
        is_small = severity_of(gap_of(table @ view.is_hit, table @ view.is_read)) != "high"
    if not is_small:
        return False
    columns = {*dict(claim.where), *dict(conditional.family.groupings)}
    is_hit, is_read = (flags.take(claim.views.states.codes) for flags in claim.view)
    groups = (pair.variables[column].coarse for column in columns)
    return claim.size < pair.wander.reach(rows, is_hit, is_read, groups)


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


def _other_end(claims: Sequence[Claim], account: Account) -> str | None:
    """The column at the far end of a link that changed while both ends kept their own values."""
    claim = claims[0]
    conditional, pair = claim.conditional, claim.conditional.pair
    ends: Sequence[int] = [column for column, _ in claim.where] or conditional.family.parents[:1]
    if len(ends) != 1 or ends[0] in account.moved or claim.is_of_absence:
        return None
    every = np.arange(pair.rows)
    if conditional.plain_evidence(every, np.array([pair.rows_before, pair.rows_after])) > pair.sure:
        return None
    if claim.where and len(claims) == 1:
        # A small slice could change alone, and leave no mark on all the rows.
        table = conditional.table(claim.views, every, None)
        hits, rows = table @ claim.view.is_hit, table @ claim.view.is_read
        extra = claim.hits[1] - claim.hits[0] / claim.rows[0] * claim.rows[1]
        alone = np.array([hits[0], hits[0] / rows[0] * rows[1] + extra]).clip(0, rows)
        if evidence_of(alone, rows) < pair.sure / 2 + 4 * evidence_of(hits, rows):
            return None
    return pair.variables[ends[0]].name
