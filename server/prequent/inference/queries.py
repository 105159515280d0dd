"""Single queries: marginals, joints, the probability of evidence and the best explanation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prequent.errors import InvalidInput, LimitExceeded
from prequent.inference.effort import CELLS_TO_PLAN_A_TABLE
from prequent.inference.estimates import Fallback, estimate
from prequent.inference.evidence import NOTHING, Case, Given, check_nodes
from prequent.inference.links import downward_order
from prequent.inference.ordering import Scope, TooLarge
from prequent.inference.passes import LOG_MAX
from prequent.inference.pruning import Problem, ancestral, check_possible, too_large
from prequent.inference.steps import cells_of
from prequent.network.compiled import Codes, Floats
from prequent.network.graph import Graph
from prequent.network.priors import Network

MOST_JOINT_CELLS = 1_000_000
MOST_WORK = 1_000_000_000
"""The cells that one request may spend, when it has to be solved in many parts."""


@dataclass(frozen=True)
class Posterior:
    probabilities: tuple[Floats, ...]
    """An array for each node asked about, or a single one with an axis for each, for a joint."""
    standard_errors: tuple[Floats, ...] | None = None
    """None when the answer is exact. A state that was never drawn has 0 here too."""
    effective_rows: float | None = None


@dataclass(frozen=True)
class LogEvidence:
    log_probability: float
    standard_error: float | None = None
    """Of the logarithm. None when the answer is exact."""


@dataclass(frozen=True)
class MostProbable:
    codes: Codes
    """A state for every node, observed or not."""
    log_probability: float
    """Given the evidence."""


def query(
    network: Network,
    nodes: Sequence[int],
    given: Given = NOTHING,
    *,
    joint: bool = False,
    fallback: Fallback | None = None,
) -> Posterior:
    """The posterior of each node, or of all of them together."""
    groups, case = groups_of(network.graph, nodes, joint), Case.of(network, given)
    try:
        problems = plan_problems(case, groups)
    except TooLarge as error:
        if fallback is None:
            raise too_large(error, "allow sampling, ask about fewer nodes, ") from None
        guess = estimate(case, groups, fallback)
        return Posterior(guess.joints, guess.standard_errors, guess.effective_rows)
    answers = exact_joints(case, problems)
    return Posterior(tuple(answers[group] for group in groups))


def log_evidence(
    network: Network, given: Given, *, fallback: Fallback | None = None
) -> LogEvidence:
    """ln P(evidence) under the interventions. Soft evidence counts at the scale it is given in."""
    case = Case.of(network, given)
    try:
        total, _ = Problem(case, ancestral(case), []).solve(back=False)
    except TooLarge as error:
        if fallback is None:
            raise too_large(error, "allow sampling, ") from None
        guess = estimate(case, [], fallback)
        return LogEvidence(guess.log_evidence + case.log_scale, guess.log_evidence_error)
    if total == -math.inf:
        raise case.impossible()
    return LogEvidence(total + case.log_scale)


def most_probable(network: Network, given: Given = NOTHING) -> MostProbable:
    """The likeliest joint state of all the unobserved nodes. No node is barren for this."""
    case = Case.of(network, given)
    try:
        codes, best, total = best_row(case, range(len(case.network.tables)))
    except TooLarge as error:
        raise too_large(error, "ask for marginals instead, ") from None
    return MostProbable(codes[: len(network.tables)], min(best - total, 0.0))


def best_row(case: Case, nodes: Sequence[int]) -> tuple[Codes, float, float]:
    """The likeliest states of an ancestral set, their log probability, and the evidence's."""
    problem = Problem(case, nodes, [])
    best, chosen = problem.solve(LOG_MAX)
    if best == -math.inf:
        raise case.impossible()
    codes = case.row()
    for factor, node in enumerate(nodes):
        if codes[node] < 0:
            codes[node] = problem.part(chosen, factor).argmax() % case.network.graph.sizes[node]
    return codes, best, problem.solve(back=False)[0]


def groups_of(graph: Graph, nodes: Sequence[int], joint: bool) -> list[Scope]:
    check_nodes(graph, nodes)
    if len(set(nodes)) < len(nodes):
        raise InvalidInput("a query names the same node twice")
    if not joint:
        return [(int(node),) for node in nodes]
    # The count is for one-state nodes, which add axes but no cells.
    if len(nodes) > 32 or cells_of(nodes, graph.sizes) > MOST_JOINT_CELLS:
        raise LimitExceeded(
            f"the joint of these {len(nodes):,} nodes is past the limit of 32 nodes and "
            f"{MOST_JOINT_CELLS:,} cells; ask about fewer nodes, or for their marginals"
        )
    return [tuple(map(int, nodes))]


def plan_problems(case: Case, groups: Sequence[Scope]) -> list[Problem]:
    """One problem for all the groups if that fits, or else one for each. Raises TooLarge."""
    try:
        return [Problem.about(case, groups)]
    except TooLarge as error:
        if len(groups) <= 1:
            raise
        together = error
    depth = np.argsort(downward_order(case.network.graph.parents))
    problems, work = [], 0
    # The deepest nodes are the likeliest not to fit, and so give the quickest refusal.
    for group in sorted(groups, key=lambda group: -int(depth[group[0]])):
        problems.append(problem := Problem.about(case, [group]))
        work += problem.tree.cells + CELLS_TO_PLAN_A_TABLE * len(problem.nodes)
        if work > MOST_WORK:
            raise together
    return problems


def exact_joints(case: Case, problems: Sequence[Problem]) -> dict[Scope, Floats]:
    answers: dict[Scope, Floats] = {}
    for problem in problems:
        total, posteriors = problem.solve()
        if total == -math.inf:
            raise case.impossible()
        answers.update(zip(problem.groups, problem.joints(posteriors), strict=True))
    check_possible(case, (node for problem in problems for node in problem.nodes))
    return answers
