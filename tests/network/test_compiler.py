"""The savings rest on numba's private methods, so these tell when an upgrade has undone them."""

import numba
import numpy as np
import pytest
from numba.core.caching import NullCache

from prequent.network.compiled import inlined, kernel, subroutine


@inlined
def _scaled(value, factor):
    return max(value, 0.0) * factor


@subroutine
def _both(value):
    if value > 100:
        raise ValueError("too large")
    return _scaled(value, 2) + _scaled(value, 3)


@pytest.fixture(scope="module")
def fivefold():
    @kernel
    def fivefold(values):
        out = np.empty(len(values))
        for at in range(len(values)):
            out[at] = _both(values[at])
        return out

    fivefold._cache = NullCache()
    assert fivefold(np.array([-1.0, 2.0])).tolist() == [0, 10]
    return fivefold


def test_an_inner_function_is_compiled_once_and_only_into_its_kernel(fivefold):
    for inner in (_scaled, _both):
        [compiled] = inner.overloads.values()
        assert not compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


def test_an_inner_functions_error_reaches_python(fivefold):
    with pytest.raises(ValueError, match="too large"):
        fivefold(np.array([101.0]))


def _shuffle(table, flags, rows, column):
    for row in rows:
        table[row, column] += table[-1, row] * 1.5
        flags[row] = table[row, column]
    return table[0][column], flags[-2]


@pytest.mark.parametrize("layout", [np.copy, np.asfortranarray, lambda table: table[::-1, ::2]])
def test_indexes_mean_what_they_do_in_numpy(layout):
    compiled = kernel(_shuffle)
    compiled._cache = NullCache()
    rows = np.array([0, -1, 3, -4, 2], np.int16)
    results = []
    for function in (compiled, _shuffle):
        table, flags = layout(np.arange(40).reshape(5, 8) - 20), np.zeros(4, bool)
        results.append((function(table, flags, rows, np.uint8(2)), table.tolist(), flags.tolist()))
    assert results[0] == results[1]


def test_other_users_of_numba_compile_as_ever(fivefold):
    plain = numba.njit(lambda value: _both(value) + np.empty(3).size)
    callback = numba.cfunc("float64(float64)")(lambda value: _both(value))
    assert (plain(1.0), callback.ctypes(1.0)) == (8, 5)
    assert "prequent" not in type(plain.overloads[plain.signatures[0]].library).__module__
