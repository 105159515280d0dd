"""Sums over rows. BLAS is quicker, but its threads stall for seconds on a busy machine."""

from prequent.mechanisms.dirichlet import lanes
from prequent.mechanisms.dirichlet.lanes import WIDTH
from prequent.network.compiled import Floats, inlined, lean_kernel


@inlined
def dot(left: Floats, right: Floats) -> float:
    whole, even, odd = len(left) - len(left) % (2 * WIDTH), lanes.spread(0.0), lanes.spread(0.0)
    for at in range(0, whole, 2 * WIDTH):
        even = lanes.multiply_add(lanes.load(left, at), lanes.load(right, at), even)
        odd = lanes.multiply_add(lanes.load(left, at + WIDTH), lanes.load(right, at + WIDTH), odd)
    found: float = lanes.total(even + odd)
    for at in range(whole, len(left)):
        found += left[at] * right[at]
    return found


@inlined
def total(values: Floats) -> float:
    whole, sums = len(values) - len(values) % WIDTH, lanes.spread(0.0)
    for at in range(0, whole, WIDTH):
        sums = sums + lanes.load(values, at)
    found: float = lanes.total(sums)
    for at in range(whole, len(values)):
        found += values[at]
    return found


@inlined
def take_mean(values: Floats) -> float:
    """Subtract it, and return it."""
    mean = total(values) / len(values)
    for at in range(len(values)):
        values[at] -= mean
    return mean


@lean_kernel
def fill_products(columns: Floats, products: Floats) -> None:
    for one in range(len(columns)):
        for other in range(one + 1):
            products[one, other] = products[other, one] = dot(columns[one], columns[other])
