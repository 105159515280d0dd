"""A bin's name says exactly which numbers it holds."""

import math
import operator
import re

import numpy as np
import pyarrow as pa
import pytest

from prequent.encoding.columns import Bins
from prequent.encoding.kinds import fit_bins

SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def is_named(name, value):
    if ends := re.fullmatch(r"([\[(])(\S+), (\S+)([\])])", name):
        above = SIGNS[">=" if ends[1] == "[" else ">"](value, float(ends[2]))
        return above and SIGNS["<=" if ends[4] == "]" else "<"](value, float(ends[3]))
    sign, _, edge = name.rpartition(" ")
    return SIGNS.get(sign, operator.eq)(value, float(edge))


@pytest.mark.parametrize("seed", range(20))
def test_each_number_at_or_beside_an_edge_is_in_the_one_bin_that_names_it(seed):
    random = np.random.default_rng(seed)
    values = random.normal(size=6) * 10.0 ** random.integers(-9, 20)
    values = [float(f"{value:.{random.integers(1, 18)}g}") for value in values]
    edges = {(value, bool(random.integers(2))) for value in values * 2}
    bins = Bins("x", tuple(sorted(edges)))
    for edge in values:
        for value in (math.nextafter(edge, -math.inf), edge, math.nextafter(edge, math.inf)):
            named = [code for code, name in enumerate(bins.states) if is_named(name, value)]
            assert named == [bins.code(value)]


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-30, 0), (1e300, 0), (1, 1e9)])
def test_inferred_edges_are_short_and_divide_the_rows_evenly(scale, shift):
    numbers = np.random.default_rng(0).normal(size=2_000) * scale + shift
    bins = fit_bins("x", pa.array(numbers))
    assert np.bincount(bins.place(numbers), minlength=7).tolist() == [0, *[400] * 5, 0]
    digits = 14 if shift else 6
    assert all(float(f"{edge:.{digits}g}") == edge for edge, _ in bins.edges)


def test_the_rounded_names_of_earlier_releases_still_name_their_bins(create):
    edges = [("x[t-1]", "x"), ("x", "y")]
    model = create(variables={"y": ["a", "b"]}, columns={"x": [1 / 3, 1234567]}, edges=edges)
    model.observe({"x": [0, 5, 5, 2e6] * 5, "y": ["a", "b", "b", "a"] * 5})
    exact, rounded = "[0.3333333333333333, 1234567)", "[0.333333, 1.23457e+06)"
    assert model.table("x").states[1] == exact
    for node, other in (("x", "y"), ("x[t-1]", "x")):
        for how in ("evidence", "do"):
            found = [model.query(other, **{how: {node: name}}) for name in (exact, rounded)]
            assert found[0] == found[1] != model.query(other)
