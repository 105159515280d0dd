"""Rows drawn from a network, under evidence and interventions. The seed decides the rows."""

import math
from dataclasses import dataclass

import numpy as np

from prequent.errors import InvalidInput, LimitExceeded, quoted, suggestion
from prequent.inference.draws import Sampler
from prequent.inference.evidence import NOTHING, Case, Given
from prequent.inference.ordering import TooLarge
from prequent.inference.pruning import ancestral, check_possible, cut_table, has_zeros
from prequent.inference.queries import best_row
from prequent.network.compiled import Codes, Floats
from prequent.network.priors import Network

METHODS = ("forward", "rejection", "likelihood_weighting", "gibbs")
MOST_SAMPLE_CELLS = 100_000_000

_PILOT_SHARE = 50  # a fiftieth of the work allowed shows whether the rest could succeed
_DRAWS_IN_A_SWEEP = 5  # what a Gibbs sweep costs, in forward draws


@dataclass(frozen=True)
class Sample:
    codes: Codes
    """Nodes by rows."""
    weights: Floats | None = None
    """From likelihood weighting only. Their mean is 1, and some may be 0."""
    caution: str = ""


def sample(
    network: Network,
    rows: int,
    given: Given = NOTHING,
    *,
    method: str | None = None,
    seed: int = 0,
    burn_in: int = 1000,
    thinning: int = 1,
) -> Sample:
    """The default method is `forward` without evidence, and `rejection` with it.

    Only `gibbs` reads `burn_in` and `thinning`, which count sweeps.
    """
    nodes, has_evidence = len(network.tables), bool(given.evidence or given.soft)
    if method is not None and method not in METHODS:
        raise InvalidInput(f"no sampling method is {quoted(method)}{suggestion(method, METHODS)}")
    if method == "forward" and has_evidence:
        raise InvalidInput(
            "forward sampling takes no evidence; use rejection, likelihood_weighting or gibbs"
        )
    if rows < 1 or burn_in < 0 or thinning < 1:
        raise InvalidInput("rows and thinning must be at least 1, and burn_in at least 0")
    case = Case.of(network, given)
    sampler, weights, caution = Sampler(case, seed), None, ""
    if rows > (most := min(MOST_SAMPLE_CELLS // nodes, sampler.most_rows)):
        raise LimitExceeded(
            f"a sample of this network holds at most {most:,} rows; "
            "draw several, with different seeds"
        )
    if method == "likelihood_weighting":
        drawn, weights = _weighted(case, sampler, rows)
    elif method == "gibbs":
        drawn = _gibbs(case, sampler, rows, burn_in, thinning)
        if has_zeros(case, ancestral(case)):
            caution = (
                "zeros in the tables can trap a Gibbs chain; it also proposes whole rows, so it "
                "reaches every possible state, but it may mix slowly: compare seeds"
            )
    elif has_evidence:
        drawn = _rejection(case, sampler, rows)
    else:
        drawn = np.concatenate([block for block, _ in sampler.weighted(rows)])
    return Sample(np.ascontiguousarray(drawn[:, :nodes].T), weights, caution)


def _weighted(case: Case, sampler: Sampler, rows: int) -> tuple[Codes, Floats]:
    blocks = list(sampler.weighted(rows))
    log_weights = np.concatenate([block_logs for _, block_logs in blocks])
    if log_weights.max() == -math.inf:
        raise _too_unlikely(case, f"all {rows:,} rows had weight 0; draw more, or use gibbs")
    weights = np.exp(log_weights - log_weights.max())
    return np.concatenate([drawn for drawn, _ in blocks]), weights / weights.mean()


def _rejection(case: Case, sampler: Sampler, rows: int) -> Codes:
    """Keeps a row with a chance in proportion to its likelihood, which wastes the fewest."""
    peaks = [cut_table(case, node).max() for node in sorted(case.observed)]
    if not all(peaks):
        raise case.impossible()
    ceiling = np.log(peaks).sum()
    kept, count, tried = [], 0, 0
    for drawn, log_weights in sampler.weighted(sampler.most_rows):
        kept.append(drawn[sampler.random.random(len(drawn)) < np.exp(log_weights - ceiling)])
        count, tried = count + len(kept[-1]), tried + len(drawn)
        if count >= rows:
            return np.concatenate(kept)[:rows]
        hoped_for = (count + 3 * math.sqrt(count)) * sampler.most_rows / tried
        if tried * _PILOT_SHARE > sampler.most_rows and hoped_for < rows:
            break
    raise _too_unlikely(
        case,
        f"rejection kept {count:,} of {tried:,} rows, and may try {sampler.most_rows:,}; "
        "ask for fewer rows, or use likelihood_weighting or gibbs",
    )


def _gibbs(case: Case, sampler: Sampler, rows: int, burn_in: int, thinning: int) -> Codes:
    if (sweeps := burn_in + rows * thinning) > (most := sampler.most_rows // _DRAWS_IN_A_SWEEP):
        raise LimitExceeded(
            f"{sweeps:,} sweeps, and the limit on this network is {most:,}; "
            "lower the rows, the burn-in or the thinning"
        )
    return sampler.chain(_possible_row(case, sampler), rows, burn_in, thinning)


def _possible_row(case: Case, sampler: Sampler) -> Codes:
    for drawn, log_weights in sampler.weighted(sampler.most_rows // _PILOT_SHARE):
        if log_weights.max() > -math.inf:
            best: Codes = drawn[log_weights.argmax()]
            return best
    try:
        return best_row(case, ancestral(case))[0].clip(0)
    except TooLarge:
        raise _too_unlikely(case, "no row to start from was found; give less evidence") from None


def _too_unlikely(case: Case, detail: str) -> LimitExceeded:
    check_possible(case)
    return LimitExceeded(f"the evidence is too unlikely to sample: {detail}")
