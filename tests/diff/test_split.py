"""A metric's parts, against enumeration, closed forms and repeated samples."""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import ttest_ind

from prequent.diff.split import exact
from prequent.diff.split.shapley import Player, split
from prequent.errors import InvalidInput

MIX_AND_OUTCOME = (Player(0), Player(1))


@dataclass(frozen=True)
class World:
    """Each node's chances on each side, given all earlier nodes. The last node is the outcome."""

    sizes: list
    parents: list
    players: list
    chances: list

    def draw(self, side, rows, random):
        codes = np.zeros((len(self.sizes), rows), np.int16)
        for node, chances in enumerate(self.chances):
            bounds = chances[side][tuple(codes[:node])].cumsum(axis=-1)[..., :-1]
            codes[node] = (random.random((rows, 1)) >= bounds).sum(axis=1)
        return codes

    def split(self, before, after, values=None):
        values = values or [(side[-1] == 1).astype(float) for side in (before, after)]
        outcome = len(self.sizes) - 1
        return split(before, after, self.sizes, self.parents, self.players, outcome, *values)

    def true_parts(self):
        def chance(node, row, side):
            return self.chances[node][side][row[: node + 1]]

        return enumerated(self, chance, lambda row, side: chance(len(row), (*row, 1), side))


def holds(player, codes):
    inside = np.ones(np.shape(codes)[1:], bool)
    for column, allowed in player.where:
        inside &= np.isin(codes[column], allowed)
    return inside


def random_world(random, nodes, players, concentration=8.0):
    sizes = [*random.integers(2, 4, nodes - 1).tolist(), 2]
    parents = [[p for p in range(node) if random.random() < 0.6] for node in range(nodes)]
    chosen = []
    for node in random.permutation(np.repeat(np.arange(nodes), 2))[:players].tolist():
        columns = [column for column in range(node) if random.random() < 0.4]
        player = Player(node, tuple((c, (int(random.integers(sizes[c])),)) for c in columns))
        if player not in chosen:
            chosen.append(player)

    def table(node):
        shape = [sizes[c] if c in parents[node] else 1 for c in range(node)]
        drawn = random.dirichlet([concentration] * sizes[node], shape)
        return np.broadcast_to(drawn, sizes[: node + 1])

    chances = []
    for node in range(nodes):
        before = after = table(node)
        for player in chosen:
            if player.node == node:
                after = np.where(
                    holds(player, np.indices(sizes[:node]))[..., None], table(node), after
                )
        chances.append((before, after))
    return World(sizes, parents, chosen, chances)


def enumerated(world, chance, mean):
    """Shapley values from the whole joint distribution and every order of the players."""
    players, outcome = world.players, len(world.sizes) - 1
    rows = list(itertools.product(*map(range, world.sizes[:-1])))

    def owners(node, row):
        inside = [p for p in players if p.node == node and holds(p, row)]
        return [p for p in inside if not any(set(p.where) < set(o.where) for o in inside)]

    terms = []  # for each row and node: its owners, and its factor on each side
    for row in rows:
        factors = [[chance(node, row, side) for side in (0, 1)] for node in range(outcome)]
        factors.append([mean(row, side) for side in (0, 1)])
        terms.append([(owners(node, row), *pair) for node, pair in enumerate(factors)])

    def worth(coalition):
        return sum(
            math.prod(
                before + sum((after - before) / len(own) for p in own if p in coalition)
                for own, before, after in term
            )
            for term in terms
        )

    worths = {
        frozenset(coalition): worth(coalition)
        for size in range(len(players) + 1)
        for coalition in itertools.combinations(players, size)
    }
    parts = dict.fromkeys(players, 0.0)
    for order in itertools.permutations(players):
        for at, player in enumerate(order):
            parts[player] += worths[frozenset(order[: at + 1])] - worths[frozenset(order[:at])]
    return np.array(list(parts.values())) / math.factorial(len(players))


def counted_parts(world, sides, values):
    def matching(node, row, side):
        """The rows that a line of a table is counted from, on each side."""
        own = [player for player in world.players if player.node == node]
        is_changed = any(holds(player, row) for player in own)
        for at, codes in enumerate(sides):
            same = np.full(codes.shape[1], at == side or not is_changed)
            for parent in world.parents[node]:
                same &= codes[parent] == row[parent]
            for player in own:
                same &= holds(player, codes) == holds(player, row)
            yield same

    def average(columns, node, row, side):
        pairs = zip(columns, matching(node, row, side), strict=True)
        return np.concatenate([column[same] for column, same in pairs]).mean()

    return enumerated(
        world,
        lambda node, row, side: average([s[node] == row[node] for s in sides], node, row, side),
        lambda row, side: average(values, len(row), row, side),
    )


def values_of(found):
    return np.array([part.value for part in found.parts])


@pytest.fixture
def too_wide(monkeypatch):
    monkeypatch.setattr(exact, "_MOST_CELLS", 0)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.integers(1, 4), st.integers(1, 5), st.booleans())
def test_parts_equal_enumeration(seed, nodes, players, is_rate):
    random = np.random.default_rng(seed)
    world = random_world(random, nodes, players)
    every_row = np.indices(world.sizes, np.int16).reshape(nodes, -1)
    sides = [np.hstack([every_row, world.draw(side, 200 + 100 * side, random)]) for side in (0, 1)]
    values = [s[-1] * (1.0 if is_rate else random.lognormal(3, 1, s.shape[1])) for s in sides]
    found = world.split(*sides, values)
    assert found.is_exact
    assert values_of(found) == pytest.approx(counted_parts(world, sides, values), abs=1e-10)
    change = values[1].mean() - values[0].mean()
    assert values_of(found).sum() + found.remainder == pytest.approx(change, abs=1e-10)


def groups(*counted):
    """Rows of a group and an outcome, from each group's values."""
    group = np.repeat(np.arange(len(counted)), [len(values) for values in counted])
    return np.stack([group, 0 * group]).astype(np.int16), np.concatenate(counted).astype(float)


def rate(hits, rows):
    return np.arange(rows) < hits


def split_groups(before, after, players=MIX_AND_OUTCOME):
    (codes_before, values_before), (codes_after, values_after) = groups(*before), groups(*after)
    sizes = [max(len(before), len(after)), 1]
    return split(
        codes_before, codes_after, sizes, [[], [0]], players, 1, values_before, values_after
    )


def test_mix_and_rate_are_kitagawas_decomposition():
    found = split_groups([rate(8, 800), rate(20, 200)], [rate(10, 500), rate(100, 500)])
    mix = -0.3 * (0.01 + 0.02) / 2 + 0.3 * (0.1 + 0.2) / 2
    rates = 0.01 * (0.8 + 0.5) / 2 + 0.1 * (0.2 + 0.5) / 2
    assert values_of(found) == pytest.approx([mix, rates])
    assert found.remainder == pytest.approx(0, abs=1e-12)


def test_one_mean_has_welchs_interval():
    random = np.random.default_rng(0)
    before, after = random.normal(0, 1, 900), random.normal(1, 3, 400)
    [part] = split_groups([before], [after], [Player(1)]).parts
    welch = ttest_ind(after, before, equal_var=False).confidence_interval()
    assert (part.low, part.high) == pytest.approx(welch, abs=1e-3)


def test_a_new_group_is_a_change_of_mix():
    found = split_groups([rate(100, 1000)], [rate(50, 500), rate(450, 500)])
    assert values_of(found) == pytest.approx([0.4, 0.0])
    found = split_groups([rate(50, 500), rate(450, 500)], [rate(100, 1000)])
    assert values_of(found) == pytest.approx([-0.4, 0.0])


def test_a_slice_that_one_side_lacks_has_no_part():
    players = [Player(1, ((0, (1,)),))]
    found = split_groups([rate(100, 1000)], [rate(50, 500), rate(450, 500)], players)
    assert values_of(found) == pytest.approx([0.0])
    assert found.remainder == pytest.approx(0.4)


def test_a_few_rows_speak_for_the_groups_that_they_miss():
    before = [np.full(50, group) for group in range(20)]
    after = [np.full(int(group % 4 == 0), group + 7) for group in range(20)]
    assert values_of(split_groups(before, after, [Player(1)])) == pytest.approx([7.0])


def test_rows_that_agree_are_not_certain():
    [part] = split_groups([rate(50, 1000)], [rate(5, 5)], [Player(1)]).parts
    assert part.low < 0.7 < part.value


def test_a_slice_within_another_takes_its_own_rows():
    players = [Player(1), Player(1, ((0, (1,)),))]
    found = split_groups([rate(0, 500), rate(0, 500)], [rate(10, 500), rate(200, 500)], players)
    assert values_of(found) == pytest.approx([0.01, 0.2])


def test_blanks_are_left_out_of_the_mean():
    low, high, blank = np.full(100, 10.0), np.full(100, 30.0), np.full(100, np.nan)
    more_blank_rows = split_groups([low, high, blank], [low, high, np.tile(blank, 5)])
    assert values_of(more_blank_rows) == pytest.approx([0, 0], abs=1e-12)
    high_went_blank = split_groups([low, high], [low, blank])
    assert values_of(high_went_blank) == pytest.approx([0, -10], abs=1e-12)


@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_any_unit_will_do(unit):
    before, after = [np.arange(9.0), np.arange(5.0)], [np.arange(4.0), np.arange(20.0)]
    plain = split_groups(before, after)
    scaled = split_groups([v * unit for v in before], [v * unit for v in after])
    assert [p.high / unit for p in scaled.parts] == pytest.approx([p.high for p in plain.parts])


def test_a_metric_with_no_values_is_refused():
    with pytest.raises(InvalidInput, match="no value in any row after"):
        split_groups([rate(1, 5)], [np.full(3, np.nan)])


def test_a_player_that_is_no_ancestor_gets_nothing():
    random = np.random.default_rng(1)
    before, after = random.integers(0, 2, (2, 3, 500)).astype(np.int16)
    players = [Player(0), Player(2), Player(1)]
    found = split(
        before, after, [2] * 3, [[], [], [1]], players, 1, 1.0 * before[1], 1.0 * after[1]
    )
    assert [(part.low, part.value, part.high) for part in found.parts[:2]] == [(0, 0, 0)] * 2
    assert found.remainder == pytest.approx(0, abs=1e-12)


def test_thirty_players_are_still_exact():
    """Along a chain of "and", each of 30 like changes has a thirtieth of the whole."""
    nodes, rows = 30, 40_000

    def chain(kept):
        alive = np.round(rows * kept ** np.arange(1, nodes + 1))
        return (np.arange(rows) < alive[:, None]).astype(np.int16)

    before, after = chain(0.99), chain(0.95)
    parents = [[node - 1] if node else [] for node in range(nodes)]
    world = World([2] * nodes, parents, [Player(node) for node in range(nodes)], [])
    found = world.split(before, after)
    assert found.is_exact
    assert values_of(found) == pytest.approx((0.95**nodes - 0.99**nodes) / nodes, rel=0.01)
    assert found.remainder == pytest.approx(0, abs=1e-12)


def test_a_wide_network_is_simulated():
    random = np.random.default_rng(2)
    before, after = random.integers(0, 12, (2, 9, 5_000)).astype(np.int16)
    world = World([12] * 9, [*[[]] * 8, list(range(8))], [Player(8)], [])
    # Half the rows are on both sides, so the outcome's change shows.
    after[:, :2_500] = before[:, :2_500]
    found = world.split(before, after, [1.0 * before[0], before[0] + 3.0])
    assert not found.is_exact
    assert values_of(found) == pytest.approx([3.0], abs=0.05)


@pytest.mark.parametrize("is_simulated", [False, True])
def test_row_order_is_of_no_account(is_simulated, request):
    if is_simulated:
        request.getfixturevalue("too_wide")
    random = np.random.default_rng(3)
    world = random_world(random, 4, 3)
    sides = [world.draw(side, 300, random) for side in (0, 1)]
    assert world.split(*sides) == replace(world.split(*(random.permutation(s, 1) for s in sides)))


def coverage(rows, repeats, is_rate):
    random, covered = np.random.default_rng(4), []
    for _ in range(repeats // 10):
        world = random_world(random, 4, 3, concentration=2.0)
        truth = world.true_parts()
        for _ in range(10):
            sides = [world.draw(side, rows[side], random) for side in (0, 1)]
            noise = [0.0 if is_rate else random.normal(0, 1, count) for count in rows]
            found = world.split(*sides, [s[-1] + n for s, n in zip(sides, noise, strict=True)])
            pairs = zip(found.parts, truth, strict=True)
            covered += [p.low <= true <= p.high for p, true in pairs if p.low < p.high]
    return np.mean(covered)


@pytest.mark.parametrize("is_rate", [True, False])
@pytest.mark.parametrize(
    ("rows", "least", "most"), [((2000, 2000), 0.92, 0.98), ((2000, 40), 0.9, 1)]
)
def test_intervals_cover_the_truth(rows, least, most, is_rate):
    assert least <= coverage(rows, 200, is_rate) <= most


def test_intervals_cover_the_error_of_simulating(too_wide, monkeypatch):
    monkeypatch.setattr("prequent.diff.split.sampled._MOST_ROWS", 2_000)
    assert coverage((5000, 5000), 100, is_rate=True) >= 0.9
