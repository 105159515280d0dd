"""Shapley values from simulated rows, for a network that is too wide for inference.

Each row has a chance t, with which the other players join. It is drawn twice from the same random
numbers, with and without the player, so the two differ only in what the player does.
"""

import numpy as np

from prequent.diff.split.game import Estimate, Game
from prequent.diff.split.players import Player
from prequent.network.compiled import Floats, Integers

_WORK = 5_000_000  # pairs of cells drawn, for all the players together
_FEWEST_ROWS, _MOST_ROWS = 2_000, 100_000
_SEED = 0


class Simulation:
    def __init__(self, game: Game) -> None:
        self._game = game
        affordable = _WORK // (len(game.tables) * len(game.players))
        self._rows = min(max(affordable, _FEWEST_ROWS), _MOST_ROWS)
        self._chances, self._bounds = {}, {}
        for node, table in game.tables.items():
            if node != game.outcome:
                # A borrowed shift can take a chance below 0.
                chances = table.sides.clip(min=0).reshape(-1, table.states)
                chances /= chances.sum(axis=1, keepdims=True)
                self._chances[node], self._bounds[node] = chances.ravel(), chances.cumsum()

    def estimate(self, player: Player) -> Estimate:
        joined, with_it = self._simulate(player, has_joined=True)
        absent, without_it = self._simulate(player, has_joined=False)
        gains = joined - absent
        gradients = {node: with_it[node] - without_it[node] for node in with_it}
        return Estimate(float(gains.mean()), gradients, float(gains.var()) / self._rows)

    def _simulate(self, player: Player, has_joined: bool) -> tuple[Floats, dict[int, Floats]]:
        """Each row's expected payoff, and the gradients of their mean."""
        game, rows = self._game, self._rows
        random = np.random.default_rng(_SEED)
        others = (np.arange(rows) + 0.5) / rows
        codes: dict[int, Integers] = {}
        cells: dict[int, Integers] = {}
        for node, table in game.tables.items():
            line = table.lines.of_rows(codes, rows)
            share = game.shares(player)[line] if node == player.node else 0.0
            is_after = random.random(rows) < share * has_joined + (1 - share) * others
            line = line + is_after * table.sides.shape[1]
            if node != game.outcome:
                # Each line's chances add up to 1, so its bounds run from its number to the next.
                cell = np.searchsorted(self._bounds[node], line + random.random(rows), "right")
                codes[node] = (cell - line * table.states).clip(0, table.states - 1)
                cells[node] = line * table.states + codes[node]

        sides = game.tables[game.outcome].sides
        payoffs = (sides @ game.payoffs).ravel()[line]
        visits = np.bincount(line, minlength=sides[..., 0].size) / rows
        gradients = {game.outcome: np.outer(visits, game.payoffs).reshape(sides.shape)}
        for node, chances in self._chances.items():
            paid = np.bincount(cells[node], payoffs, len(chances)) / rows
            slopes = paid / np.where(chances > 0, chances, np.inf)
            gradients[node] = slopes.reshape(game.tables[node].sides.shape)
        return payoffs, gradients
