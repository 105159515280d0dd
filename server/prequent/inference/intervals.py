"""Credible intervals for a query, by drawing tables from their Dirichlet posteriors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prequent.errors import InvalidInput, LimitExceeded
from prequent.inference.evidence import NOTHING, Case, Given, check_tables
from prequent.inference.links import logs_of
from prequent.inference.ordering import Scope, TooLarge
from prequent.inference.passes import LOG_SUM, SUM
from prequent.inference.pruning import Problem, agreeing, family, too_large, unobserved
from prequent.inference.queries import MOST_WORK, exact_joints, groups_of, plan_problems
from prequent.inference.steps import cells_of
from prequent.network.compiled import Floats
from prequent.network.priors import Network

_MOST_DRAWS = 100_000
_MOST_ANSWER_CELLS = 20_000_000
_BLOCK_CELLS = 1_000_000
_CELLS_TO_DRAW_A_CELL = 20
_LEAST_EXPERIENCE = 1e-6  # below this, every draw is already all on one state
_LOWEST_LOG, _LOWEST_PLAIN_LOG = -1e9, -300.0


@dataclass(frozen=True)
class Intervals:
    """Equal-tailed. Each field is shaped as `Posterior.probabilities`."""

    probabilities: tuple[Floats, ...]
    lower: tuple[Floats, ...]
    upper: tuple[Floats, ...]


def credible_intervals(
    network: Network,
    hyperparameters: Sequence[Floats],
    nodes: Sequence[int],
    given: Given = NOTHING,
    *,
    joint: bool = False,
    level: float = 0.95,
    draws: int = 1000,
    seed: int = 0,
) -> Intervals:
    """`network` holds the means of `hyperparameters`. A row of zeros there is not drawn."""
    if not 0 < level < 1 or not 2 <= draws <= _MOST_DRAWS:
        raise InvalidInput(
            f"intervals take a level between 0 and 1, and 2 to {_MOST_DRAWS:,} draws"
        )
    check_tables(network.graph, hyperparameters, "hyperparameters")
    groups, case = groups_of(network.graph, nodes, joint), Case.of(network, given)
    try:
        problems = plan_problems(case, groups)
    except TooLarge as error:
        raise too_large(error, "ask about fewer nodes, ") from None
    work = sum(p.tree.cells + _CELLS_TO_DRAW_A_CELL * _drawn_cells(p) for p in problems)
    kept = sum(problem.group_cells for problem in problems)
    if draws > (most := min(MOST_WORK // work, _MOST_ANSWER_CELLS // max(kept, 1))):
        raise LimitExceeded(
            f"each draw takes {work:,} cells, which allows {most:,} draws and not {draws:,}; "
            "ask for fewer draws, or about fewer nodes"
        )
    means = exact_joints(case, problems)
    random = np.random.default_rng(seed % 2**64)
    bounds: dict[Scope, Floats] = {}
    for problem in problems:
        answers = _draw_answers(problem, hyperparameters, draws, random)
        tails = np.zeros((2, problem.tree.starts[-1]))
        tails[:, tails.shape[1] - problem.group_cells :] = np.quantile(
            answers, [(1 - level) / 2, (1 + level) / 2], axis=0
        ).clip(0, 1)
        bounds.update(zip(problem.groups, problem.joints(tails), strict=True))
    lower, upper = (tuple(bounds[group][side] for group in groups) for side in (0, 1))
    return Intervals(tuple(means[group] for group in groups), lower, upper)


def _drawn_cells(problem: Problem) -> int:
    """An observed node's table rows are drawn whole, though one state of each is used."""
    graph = problem.case.network.graph
    return problem.group_cells + sum(
        cells_of((*unobserved(problem.case, graph.parents[node]), node), graph.sizes)
        for node in problem.nodes
    )


def _draw_answers(
    problem: Problem, hyperparameters: Sequence[Floats], draws: int, random: np.random.Generator
) -> Floats:
    """The cells of the problem's groups, under each draw of its tables."""
    case, starts = problem.case, problem.tree.starts
    block = max(_BLOCK_CELLS // max(_drawn_cells(problem), 1), 1)
    answers = np.empty((draws, problem.group_cells))
    for first in range(0, draws, block):
        logs = np.zeros((min(block, draws - first), starts[-1]))
        for factor, node in enumerate(problem.nodes):
            table = case.network.tables[node]
            # Set nodes are never in a problem, but the children that stand for soft evidence are.
            alphas = hyperparameters[node] if node < len(hyperparameters) else np.zeros_like(table)
            shape = case.network.graph.shape(node)
            *rows, state = agreeing(case, family(case, node))
            drawn = _draw_logs(
                alphas.reshape(shape)[*rows], table.reshape(shape)[*rows], len(logs), random
            )
            logs[:, starts[factor] : starts[factor + 1]] = drawn[..., state].reshape(len(logs), -1)
        for index, values in enumerate(logs, first):
            if ((values < _LOWEST_PLAIN_LOG) & np.isfinite(values)).any():
                _, posteriors = problem.solve(LOG_SUM, values)
            else:
                _, posteriors = problem.solve(SUM, np.exp(values))
            answers[index] = posteriors[starts[len(problem.nodes)] :]
    return answers


def _draw_logs(alphas: Floats, means: Floats, draws: int, random: np.random.Generator) -> Floats:
    """Logs of Dirichlet draws along the last axis. Plain draws of tiny ones would be 0 / 0."""
    shape, experience = (draws, *alphas.shape), alphas.sum(axis=-1, keepdims=True)
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        shapes = alphas / experience * np.maximum(experience, _LEAST_EXPERIENCE)
        shapes[alphas == 0] = 0.0
        # Gamma(a) is Gamma(a + 1) times U ** (1 / a).
        logs = np.log(random.standard_gamma(shapes + 1, shape))
        logs = np.maximum(logs - random.standard_exponential(shape) / shapes, _LOWEST_LOG)
    logs = np.where(experience > 0, np.where(alphas > 0, logs, -np.inf), logs_of(means))
    logs -= logs.max(axis=-1, keepdims=True)
    normalised: Floats = logs - np.log(np.exp(logs).sum(axis=-1, keepdims=True))
    return normalised
