"""Shapley values by inference, at a cost that is polynomial in the number of players.

A player's value is the integral over t, from 0 to 1, of what it adds when each other player has
joined with chance t (Owen, "Multilinear extensions of games", 1972). The metric is linear in each
table, so that is one network with every table a share t of the way from before to after. The
integrand is a polynomial, which Gauss-Legendre quadrature integrates without error.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from prequent.diff.split.game import Estimate, Game
from prequent.diff.split.players import Player
from prequent.inference.ordering import Scope
from prequent.inference.steps import UNIT, plan_steps
from prequent.network.compiled import Floats, Integers

_MOST_CELLS = 4_000_000  # held at once
_MOST_WORK = 100_000_000  # cells, for all the players together


class Inference:
    """Raises TooLarge if the network is too wide."""

    def __init__(self, game: Game) -> None:
        self._game = game
        points, weights = np.polynomial.legendre.leggauss(
            math.ceil(len({player.node for player in game.players}) / 2)
        )
        self._points, self._weights = (points + 1) / 2, weights / 2

        # The variables are the nodes, and whether each condition of a slice is met.
        variable = {node: position for position, node in enumerate(game.tables)}
        self._sizes = [table.states for table in game.tables.values()]
        families: list[Scope] = []
        constants: list[tuple[Scope, Floats]] = [((variable[game.outcome],), game.payoffs)]
        for node, table in game.tables.items():
            given = [variable[parent] for parent in table.lines.parents]
            for (column, _), allowed in zip(
                table.lines.regions.conditions, table.lines.allowed, strict=True
            ):
                given.append(len(self._sizes))
                self._sizes.append(2)
                constants.append(((variable[column], given[-1]), np.eye(2)[allowed.astype(int)]))
            families.append((*given, variable[node]))

        scopes = families + [scope for scope, _ in constants]
        most_cells = min(_MOST_CELLS, _MOST_WORK // len(game.players)) // len(points)
        self._steps = plan_steps(self._sizes, scopes, most_cells)
        self._scopes = [tuple(v for v in scope if self._sizes[v] > 1) for scope in scopes]
        self._scopes += [*(step.kept for step in self._steps), ()]  # the last is UNIT's
        self._constants = [np.stack([values] * len(points)) for _, values in constants]
        self._lines = dict(zip(game.tables, self._dense_lines(families), strict=True))

    def estimate(self, player: Player) -> Estimate:
        game, points = self._game, self._points
        # For each node, how much of each side's table it has at each point.
        mixes = {node: np.stack([1 - points, points]) for node in game.tables}
        mixes[player.node] = np.outer([-1.0, 1.0], np.ones_like(points))
        shares = game.shares(player)[:, None]
        factors = []
        for node, table in game.tables.items():
            sides = table.sides * shares if node == player.node else table.sides
            factors.append(np.tensordot(mixes[node].T, sides, 1)[:, self._lines[node]])

        value, slopes = self._differentiate(factors + self._constants)
        gradients = {}
        for (node, table), slope in zip(game.tables.items(), slopes, strict=False):
            dense = np.tensordot(mixes[node], slope, 1).reshape(2, -1, table.states)
            gradients[node] = np.zeros_like(table.sides)
            for side in (0, 1):
                np.add.at(gradients[node][side], self._lines[node], dense[side])
        gradients[player.node] *= shares
        return Estimate(value, gradients)

    def _dense_lines(self, families: Sequence[Scope]) -> Iterator[Integers]:
        """For each table, the line of every configuration that could occur."""
        for table, family in zip(self._game.tables.values(), families, strict=True):
            shape = [self._sizes[variable] for variable in family[:-1]]
            grid = np.indices(shape).reshape(len(shape), math.prod(shape))
            parents = dict(zip(table.lines.parents, grid, strict=False))
            yield table.lines.given(parents, list(grid[len(parents) :] > 0), grid.shape[1])

    def _differentiate(self, tables: Sequence[Floats]) -> tuple[float, list[Floats]]:
        """The integral of the product's sum, and its gradient in each table. Points come first."""
        factors = [
            table.reshape(-1, *(self._sizes[v] for v in scope))
            for table, scope in zip(tables, self._scopes, strict=False)
        ]
        values = dict(enumerate(factors)) | {UNIT: np.ones_like(self._points)}
        numbered = list(enumerate(self._steps, len(tables)))
        for result, step in numbered:
            values[result] = self._contract(
                result, *((f, values[f]) for f in (step.left, step.right))
            )
        last = numbered[-1][0]
        slopes = {last: self._weights}
        for result, step in reversed(numbered):
            above = (result, slopes.pop(result))
            for operand, other in ((step.left, step.right), (step.right, step.left)):
                if operand != UNIT:
                    slopes[operand] = self._contract(operand, above, (other, values[other]))
        return float(self._weights @ values[last]), [slopes[f] for f in range(len(tables))]

    def _contract(self, result: int, *operands: tuple[int, Floats]) -> Floats:
        """The operands' product, summed or spread to the scope of the factor `result`."""
        labels: dict[int, int] = {}
        arguments: list[object] = []
        for factor, values in operands:
            axes = [labels.setdefault(v, len(labels) + 1) for v in self._scopes[factor]]
            arguments += [values, [0, *axes]]
        scope = self._scopes[result]
        product = np.einsum(*arguments, [0, *(labels[v] for v in scope if v in labels)])  # type: ignore[call-overload]
        absent = [axis for axis, v in enumerate(scope, 1) if v not in labels]
        shape = (len(self._points), *(self._sizes[v] for v in scope))
        return np.broadcast_to(np.expand_dims(product, absent), shape)
