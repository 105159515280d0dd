"""The BAYES format of the UAI competitions: a list of numbers, with no names.

So variables and states are called 0, 1 and so on, unless aGrUM's comments name the variables.
"""

import bisect
import itertools
import re
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from prequent.errors import LimitExceeded, quoted
from prequent.network.files.draft import Family, Node, assemble
from prequent.network.files.syntax import decode, error, numbers, whole_number
from prequent.network.files.table import Table
from prequent.network.graph import MAX_MODEL_CELLS, MAX_VARIABLES
from prequent.network.priors import Network

# aGrUM's writer departs from the format: its first parent varies fastest. Only its comments,
# which the format does not have, give it away: each scope ends in three spaces and the name.
_AGRUM_SCOPE = re.compile(r"[0-9 ]*[0-9]   # (.+)")
# Once those are edited, a comment that is one word, or is on a scope, may still be a name.
_ONE_WORD = re.compile(r"#[ \t]*\w[^\s|(]*[ \t]*$|#.*agrum", re.MULTILINE | re.IGNORECASE)
_NO_FORMULA = re.compile(r"#[^|(]*\w[^|(]*$")


class _Words:
    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")
        by_line = [line.partition("#")[0].split() for line in self.lines]
        self._words = list(itertools.chain.from_iterable(by_line))
        self._line_ends = list(itertools.accumulate(map(len, by_line)))
        self._taken = 0

    @property
    def line(self) -> int:
        """The line of the last word taken."""
        return bisect.bisect_left(self._line_ends, self._taken) + 1

    @property
    def left(self) -> int:
        return len(self._words) - self._taken

    def take(self, count: int) -> list[str]:
        if count > self.left:
            raise error(self.line, f"it ends too soon: expected {count:,} more values")
        self._taken += count
        return self._words[self._taken - count : self._taken]

    def whole_number(self) -> int:
        return whole_number(self.take(1)[0], self.line)


def read(content: bytes) -> Network:
    words = _Words(text := decode(content))
    (kind,) = words.take(1)
    if kind.upper() != "BAYES":
        raise error(words.line, f"only a BAYES network can be read, but this is {quoted(kind)}")
    sizes = _sizes(words)
    sizes_line = words.line
    if (count := words.whole_number()) != len(sizes):
        raise error(words.line, f"{len(sizes):,} variables need as many tables, not {count:,}")
    scopes = [_scope(words, len(sizes)) for _ in sizes]

    names = list(map(str, range(len(sizes))))
    scope_lines = dict.fromkeys(line for _, line in scopes)
    comments = [_AGRUM_SCOPE.fullmatch(words.lines[line - 1]) for line in scope_lines]
    set_all: Callable[..., None] = Table.set_rows
    if all(comments) and len(comments) == len(scopes):
        set_all = Table.set_rows_first_parent_fastest
        for (scope, _), comment in zip(scopes, filter(None, comments), strict=True):
            names[scope[-1]] = comment[1].strip()
    elif _ONE_WORD.search(text) or all(_NO_FORMULA.search(words.lines[n - 1]) for n in scope_lines):
        set_all = _set_in_either_order

    families = []
    for scope, scope_line in scopes:
        cells = words.whole_number()
        line = words.line
        fill = partial(set_all, numbers=numbers(words.take(cells), line), line=line)
        *parents, child = (names[member] for member in scope)
        families.append(Family(child, parents, scope_line, fill))
    if words.left:
        (extra,) = words.take(1)
        raise error(words.line, f"{quoted(extra)} follows the last table")
    states = [list(map(str, range(size))) for size in sizes]
    return assemble([Node(*pair, sizes_line) for pair in zip(names, states, strict=True)], families)


def _set_in_either_order(table: Table, numbers: Sequence[float], line: int) -> None:
    """For a file that may be aGrUM's, but was changed since. The order matters to few tables."""
    table.set_rows_first_parent_fastest(numbers, line)
    if not np.array_equal(table.values.ravel(), numbers):
        raise error(
            line,
            f"the order of the rows of {table.name} is unclear: comments like these are written by "
            "aGrUM, whose first parent varies fastest, against the format. If aGrUM wrote the "
            "file, save it from there as BIF; if not, remove the comments",
        )


def _sizes(words: _Words) -> list[int]:
    if (count := words.whole_number()) > MAX_VARIABLES:
        problem = f"{count:,} variables; the limit is {MAX_VARIABLES:,}"
        raise error(words.line, problem, LimitExceeded)
    sizes = [words.whole_number() for _ in range(count)]
    if sum(sizes) > MAX_MODEL_CELLS:
        problem = f"{sum(sizes):,} states in all; the limit is {MAX_MODEL_CELLS:,} cells"
        raise error(words.line, problem, LimitExceeded)
    return sizes


def _scope(words: _Words, variables: int) -> tuple[list[int], int]:
    """The parents and then the child, and the line."""
    scope = [words.whole_number() for _ in range(words.whole_number())]
    if not scope or max(scope) >= variables:
        raise error(words.line, f"a scope must list variables from 0 to {variables - 1}")
    return scope, words.line
