"""How the user hears what was done to a column's cells, and what could not be decided."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

from prequent.errors import InvalidInput
from prequent.tabular.base import Source
from prequent.tabular.batch import Note
from prequent.tabular.cleaning.cells import Cells
from prequent.tabular.cleaning.habits import Trait
from prequent.tabular.texts import Mask


@dataclass(frozen=True)
class Doubt:
    sentence: str
    """It has {} for the value and its column."""
    option: str
    choices: Sequence[str]


class Remarks(Protocol):
    def say(self, sentence: str) -> None:
        """About the whole input."""

    def once(self, cells: Cells, where: Mask, remark: str) -> None:
        """About the first chosen value of each column."""

    def guess(self, cells: Cells, where: Mask, doubt: Doubt, guessed: str) -> None:
        """The chosen values could be read in several ways, and the usual one is taken."""

    def refuse(self, cells: Cells, where: Mask, doubt: Doubt) -> None:
        """The chosen values could be read in several ways, and none is taken."""


class Undecided(InvalidInput):
    """A file's value can be read in several ways."""


class FileRemarks:
    """A file can be read again, so a doubt stops it."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._said: set[tuple[str, str]] = set()
        self._has_guessed = False

    def say(self, sentence: str) -> None:
        self._source.note(sentence)

    def once(self, cells: Cells, where: Mask, remark: str) -> None:
        where = where & ~cells.is_state
        for column in cells.having(where):
            if (said := (cells.names[column], remark)) not in self._said:
                self._said.add(said)
                line, value = cells.first(column, where)
                self.say(f"On {self._source.origins.place(line)}, {value} {remark}.")

    def guess(self, cells: Cells, where: Mask, doubt: Doubt, guessed: str) -> None:
        if where.any() and not self._has_guessed:
            self._has_guessed = True
            self.say(
                f"On {self._placed(cells, where, doubt)}. It is read as {guessed}; "
                f"if not, pass --{doubt.option} {doubt.choices[0]}."
            )

    def refuse(self, cells: Cells, where: Mask, doubt: Doubt) -> None:
        if where.any():
            cures = " or ".join(f"--{doubt.option} {choice}" for choice in doubt.choices)
            place = self._placed(cells, where, doubt)
            raise Undecided(f"cannot read {self._source.name}: on {place}; pass {cures}")

    def _placed(self, cells: Cells, where: Mask, doubt: Doubt) -> str:
        line, value = cells.first(cells.having(where)[0], where)
        return f"{self._source.origins.place(line)}, {doubt.sentence.format(value)}"


class UnclearDate(Exception):
    """A date that must not be left as text has no clear order."""

    def __init__(self, message: str, column: str, line: int) -> None:
        super().__init__(message)
        self.column, self.line = column, line


class FeedRemarks:
    """A feed goes on, since a later row may settle the doubt. Only a column's first is told.

    But an unclear date in one of the `possible_times` raises UnclearDate.
    """

    def __init__(self, note: Note, possible_times: Collection[str]) -> None:
        self._note, self._possible_times = note, possible_times

    def say(self, sentence: str) -> None:
        self._note(sentence)

    def once(self, cells: Cells, where: Mask, remark: str) -> None:
        pass

    def guess(self, cells: Cells, where: Mask, doubt: Doubt, guessed: str) -> None:
        pass

    def refuse(self, cells: Cells, where: Mask, doubt: Doubt) -> None:
        cures = " or ".join(f"{doubt.option}={choice}" for choice in doubt.choices)
        for column in cells.having(where) if doubt.option == "dates" else ():
            if (name := cells.names[column]) in self._possible_times:
                line, value = cells.first(column, where)
                raise UnclearDate(f"{doubt.sentence.format(value)}; set {cures}", name, line)
        is_first = where & (cells.seen(Trait.DOUBTFUL, where) == 1)
        for column in cells.having(is_first):
            sentence = doubt.sentence.format(cells.first(column, is_first)[1])
            self.say(f"{sentence}, and stays text until a row shows which; set {cures}")
