"""Saves, rotations and restarts in any order: each row comes once, or a gap is reported."""

import os
import random
from contextlib import ExitStack

import pytest

from prequent.plugin import Gap
from prequent_builtin.feeds.file import File
from tests.service.feeds.support import append

HEADER = b"k,v\n"


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr("prequent_builtin.feeds.file.READ_SECONDS", 0)
    monkeypatch.setattr("prequent_builtin.feeds.file.SAVING_SECONDS", 0)


class History(ExitStack):
    """A file, what was written to it, and what a feed has made of that."""

    def __init__(self, folder, rows, is_clock_still=False):
        super().__init__()
        self.path, self._rows, self._is_clock_still = folder / "r.csv", rows, is_clock_still
        self.written, self.taken, self.gaps, self._positions, self._rotations = [], [], [], {}, 0
        self.path.write_bytes(HEADER)
        self.play("append", "restart", "read")

    def play(self, *steps):
        for step in steps:
            getattr(self, step)()
            if self._is_clock_still:
                os.utime(self.path, (1, 1))

    def append(self):
        self.written.append(next(self._rows))
        append(self.path, self.written[-1])

    def save(self):
        append(copy := self.path.with_name("copy"), self.path.read_bytes())
        copy.replace(self.path)

    def save_with_backup(self):
        self.path.write_bytes(self.path.replace(self.path.with_name("r.csv~")).read_bytes())

    def rotate(self):
        self._rotations += 1
        self.path.rename(self.path.with_name(f"r.csv.{self._rotations}"))
        self.path.write_bytes(HEADER)
        self.append()

    def stop(self):
        self.close()
        self._feed = None

    def restart(self):
        self.close()
        self._feed = File(str(self.path))
        self.enter_context(self._feed.open("test", self._positions))

    def read(self):
        for item in self._feed.read() if self._feed else ():
            assert item.position.follows(self._positions.get(item.partition))
            self._positions[item.partition] = item.position
            self.gaps.append(item.reason) if isinstance(item, Gap) else self.taken.append(item.data)

    def catch_up(self):
        self.play(*["read"] * 8)


def different_rows():
    return (b"x,%d\n" % number for number in range(1000))


@pytest.mark.parametrize("is_clock_still", [False, True])
@pytest.mark.parametrize("before", [(), ("read",), ("stop",)])
@pytest.mark.parametrize("save", ["save", "save_with_backup"])
def test_an_editors_copy_is_found_after_a_rotation(tmp_path, save, before, is_clock_still):
    with History(tmp_path, different_rows(), is_clock_still) as history:
        history.play("rotate", "catch_up")
        with history.path.open():  # so that no later file gets its inode
            history.play(save, *before, "append", "rotate", *["restart"] * bool(before), "catch_up")
    assert (history.taken, history.gaps) == (history.written, [])


def test_a_successor_that_may_as_well_be_a_copy_is_reported(tmp_path):
    with History(tmp_path, iter([b"x,1\n"] * 9)) as history:
        history.play("save", "read", "rotate", "restart", "catch_up", "restart", "catch_up")
    [gap] = history.gaps
    assert "r.csv.1" in gap


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_file_that_was_copied_and_then_rewritten_is_reported(tmp_path, is_edited):
    with History(tmp_path, different_rows()) as history:
        history.play(*["append"] * 5, "read", "stop", "append")
        append(tmp_path / "r.csv.1", text := history.path.read_bytes())
        history.play(*["save"] * is_edited)
        history.path.write_bytes(text.replace(b"5", b"9") if is_edited else HEADER)
        history.play("restart", "catch_up")
    assert (history.taken[:7], len(history.gaps)) == (history.written, 1)


def play_at_random(folder, seed):
    chance = random.Random(seed)
    are_alike = chance.random() < 0.5
    rows = (chance.choice([b"x,1\n"] * 3 + [b"y,1\n"]) for _ in range(1000))
    steps = ["append", "save", "save_with_backup", "rotate", "stop", "restart", "read", "catch_up"]
    with History(folder, rows if are_alike else different_rows(), seed % 2) as history:
        history.play(*chance.choices(steps, [3, 2, 1, 1, 1, 2, 3, 2], k=14), "restart", "catch_up")
    return history, are_alike


def test_no_history_loses_or_repeats_a_row_in_silence(tmp_path):
    for seed in range(20):
        (folder := tmp_path / str(seed)).mkdir()
        history, are_alike = play_at_random(folder, seed)
        assert history.gaps or history.taken == history.written, seed
        assert are_alike or history.taken == sorted({*history.taken}, key=history.written.index)
