"""The demo's online shop: a small network, a fault, and a stream of checkouts drawn from them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Table = dict[tuple[str, ...], tuple[float, ...]]


@dataclass(frozen=True)
class Mechanism:
    states: tuple[str, ...]
    parents: tuple[str, ...]
    table: Table


@dataclass(frozen=True)
class Fault:
    node: str
    row: int
    story: str
    table: Table
    """The parent configurations that change, with their new probabilities."""


SHOP = {
    "device": Mechanism(("desktop", "phone"), (), {(): (0.45, 0.55)}),
    "customer": Mechanism(("new", "returning"), (), {(): (0.4, 0.6)}),
    "method": Mechanism(
        ("card", "wallet"), ("device",), {("desktop",): (0.8, 0.2), ("phone",): (0.35, 0.65)}
    ),
    "payment": Mechanism(
        ("approved", "declined"),
        ("customer", "method"),
        {
            ("new", "card"): (0.6, 0.4),
            ("new", "wallet"): (0.9, 0.1),
            ("returning", "card"): (0.88, 0.12),
            ("returning", "wallet"): (0.97, 0.03),
        },
    ),
    "order": Mechanism(
        ("abandoned", "placed"),
        ("payment",),
        {("approved",): (0.05, 0.95), ("declined",): (0.75, 0.25)},
    ),
    "support": Mechanism(
        ("contacted", "quiet"),
        ("order",),
        {("abandoned",): (0.45, 0.55), ("placed",): (0.04, 0.96)},
    ),
}
"""Parents come before their children."""

FAULT = Fault(
    "payment",
    12_000,
    "wallet payments by returning customers are declined 35% of the time, up from 3%",
    {("returning", "wallet"): (0.65, 0.35)},
)
ROWS = 20_000


def simulate(seed: int) -> dict[str, NDArray[np.str_]]:
    random = np.random.default_rng(seed)
    is_late = np.arange(ROWS) >= FAULT.row
    columns: dict[str, NDArray[np.str_]] = {}
    for name, mechanism in SHOP.items():
        probabilities = np.empty((ROWS, len(mechanism.states)))
        for configuration, usual in mechanism.table.items():
            applies = np.ones(ROWS, np.bool_)
            for parent, state in zip(mechanism.parents, configuration, strict=True):
                applies &= columns[parent] == state
            probabilities[applies] = usual
            if name == FAULT.node:
                probabilities[applies & is_late] = FAULT.table.get(configuration, usual)
        codes = (random.random((ROWS, 1)) > probabilities.cumsum(axis=1)[:, :-1]).sum(axis=1)
        columns[name] = np.array(mechanism.states)[codes]
    return columns


def downstream(node: str) -> list[str]:
    reached = [node]
    for name, mechanism in SHOP.items():
        if set(mechanism.parents).intersection(reached):
            reached.append(name)
    return reached[1:]
