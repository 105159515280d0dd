import threading

import pytest

from prequent.inference import em
from tests.service.support import wait_until


class Gate:
    """Holds each run of EM in its first pass, where it still reports and can be halted."""

    def __init__(self):
        self.opened, self.entered, self.left = threading.Event(), [], []

    def wait_for(self, runs=1):
        wait_until(lambda: len(self.entered) >= runs)


@pytest.fixture
def gate(monkeypatch):
    own, fit = Gate(), em.fit

    def held(*given, keep_going, **options):
        own.entered.append(True)
        while keep_going(em.Progress((), 1)) and not own.opened.wait(0.002):
            pass
        try:
            return fit(*given, keep_going=keep_going, **options)
        finally:
            own.left.append(True)

    monkeypatch.setattr(em, "fit", held)
    yield own
    own.opened.set()
