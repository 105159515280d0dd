"""A server is killed or stopped under its clients, and started again."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np

from prequent_client import Client
from tests.faults.ledger import Ledger
from tests.service.support import LAWN, lawn_rows, wait_until


def test_sigkill_at_random_moments_loses_nothing_and_repeats_nothing(process, client, pytestconfig):
    random = np.random.default_rng(5)
    with Ledger(client, process.address) as ledger:
        for kill in range(pytestconfig.getoption("kills")):
            if kill % 10 == 9:  # or a client whose batches are slow might never get one in
                ledger.wait_for_replies()
            elif random.random() < 0.7:  # the other kills may fall in a recovery
                ledger.wait_for_rows()
            time.sleep(random.uniform(0, 0.4))
            process.kill()
            process.start()


def test_sigterm_in_mid_stream_exits_cleanly_and_watchers_resume(process):
    with Client(process.address) as client, ThreadPoolExecutor() as pool:
        model = client.create_model("lawn", **LAWN)
        (first,) = model.observe(lawn_rows(2000)).alerts
        with closing(model.watch_alerts()) as watcher:
            assert next(watcher).row == first.row
            sent = pool.submit(model.observe, lawn_rows(3_000_000, phases=4))
            wait_until(lambda: client.list_models()[0].rows > 2000)
            process.child.send_signal(signal.SIGTERM)
            assert process.child.wait(60) == 0
            process.kill()
            process.start()
            alerts = sent.result().alerts
            assert len(alerts) >= 2
            assert [next(watcher).row for _ in alerts] == [a.row for a in alerts]
        assert model.monitors().rows == 3_002_000
