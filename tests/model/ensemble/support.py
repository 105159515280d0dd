from collections import Counter
from math import lgamma

import numpy as np

VARIABLES = {"rain": ["no", "yes"], "wet": ["no", "yes"], "coin": ["no", "yes"]}
LINKED = [("rain", "wet")]
EXACT = {"variables": VARIABLES, "prior": "k2", "forgetting": "never"}


def lawn(size, seed=0):
    random = np.random.default_rng(seed)
    rain = random.random(size) < 0.4
    cells = np.array([rain, rain ^ (random.random(size) < 0.1), random.random(size) < 0.5])
    return [
        dict(zip(VARIABLES, row, strict=True)) for row in np.where(cells.T, "yes", "no").tolist()
    ]


def orders(size, seed=0):
    """Numbers that outgrow their bins, categories that appear late, and blanks."""
    random = np.random.default_rng(seed)
    rows = []
    for row in range(size):
        shop = int(random.integers(3 + 3 * row // size))
        amount = float(random.normal(shop + 20 * (row > size // 3)))
        rows.append({"shop": f"s{shop}", "amount": None if row % 97 == 0 else amount})
    return rows


def log_likelihood(rows, node, parents=()):
    """The K2 marginal likelihood of a binary node."""
    cells = Counter(tuple(row[name] for name in (*parents, node)) for row in rows)
    totals = Counter(tuple(row[name] for name in parents) for row in rows)
    return sum(lgamma(1 + n) for n in cells.values()) - sum(lgamma(2 + n) for n in totals.values())
