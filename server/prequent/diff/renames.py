"""Values that stopped while others like them began."""

import math
import re
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np

from prequent.diff.evidence import evidence_of, gap_of
from prequent.diff.variables import Categorical, Form

_DIGITS = re.compile(r"\d+")
_MOST_PAIRED = 60
_ALIKE = 0.6
_SAME_SHARE = 0.05


@dataclass(frozen=True)
class Renaming:
    pairs: tuple[tuple[str, str], ...]
    """Each old value and its new one, the commonest first."""
    counts: tuple[tuple[int, int], ...]
    """The rows that had the old value before, and the new one after."""
    evidence: float


def undo_renames(
    variable: Categorical, rows_before: int, sure: float
) -> tuple[Categorical, Renaming | None]:
    """Gives each renamed value its old state, so that its rows can be compared."""
    counts = variable.fine.by_side(rows_before)
    rows, labels = counts.sum(axis=1), variable.labels
    named = [state for state, label in enumerate(labels) if label]
    went = [state for state in named if not counts[1, state]][:_MOST_PAIRED]
    came = [state for state in named if not counts[0, state]][:_MOST_PAIRED]
    # In a long tail, values come and go by chance, so each pair must be sure or spelled alike.
    alone = evidence_of(counts, rows[:, None])
    candidates = []
    for old in went if came and alone[went + came].max() > sure / 2 else ():
        for new in came:
            if _DIGITS.sub("", labels[old]) == _DIGITS.sub("", labels[new]):
                continue  # the next release or account is another thing
            shorter, longer = sorted((labels[old].casefold(), labels[new].casefold()), key=len)
            if _is_respelled(shorter, longer):
                candidates.append((-math.inf, old, new))
                continue
            is_sure = alone[old] + alone[new] > sure + 2 * math.log(len(labels))
            if is_sure and gap_of(counts[[0, 1], [old, new]], rows) < _SAME_SHARE:
                likeness = SequenceMatcher(None, shorter, longer).ratio()
                if likeness >= _ALIKE or len(went) == len(came) == 1:
                    candidates.append((-likeness, old, new))
    pairs: dict[int, int] = {}
    for _, old, new in sorted(candidates):
        if old not in pairs and new not in pairs.values():
            pairs[old] = new
    olds, news = sorted(pairs), [pairs[old] for old in sorted(pairs)]
    evidence = sum(float(evidence_of(counts[:, s].sum(axis=1), rows)) for s in (olds, news)) / 2
    if evidence <= sure:
        return variable, None
    is_kept = ~np.isin(np.arange(variable.fine.size), olds)
    states = np.cumsum(is_kept) - 1
    states[olds] = states[news]
    fine = Form(states.take(variable.fine.codes), int(is_kept.sum()))
    kept = tuple(label for state, label in enumerate(labels) if is_kept[state])
    return Categorical.of(variable.name, fine, kept, rows_before), Renaming(
        tuple((labels[old], labels[pairs[old]]) for old in olds),
        tuple((int(counts[0, old]), int(counts[1, pairs[old]])) for old in olds),
        evidence,
    )


def _is_respelled(shorter: str, longer: str) -> bool:
    """Whether they differ only by something added at one end, and set off from the rest."""
    added = longer.removeprefix(shorter) if longer.startswith(shorter) else None
    if added is None and longer.endswith(shorter):
        added = longer.removesuffix(shorter)[::-1]
    return added is not None and not added[:1].isalnum()
