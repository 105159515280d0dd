"""A real Alertmanager of the tests' own, on loopback, and the notifications that it sends.

async def test_it(db, alertmanager):
    async with inside(db, sink=f"alertmanager url={alertmanager.url}") as server:
        ...
        await until(lambda: alertmanager.notified("firing"))
"""

import json
import shutil
import subprocess

import httpx
import pytest

from tests.service.alerts.support import Receiver
from tests.service.support import wait_until
from tests.support import free_port, http_client, lacking


class Alertmanager:
    def __init__(self, program, folder, receiver):
        self._program, self._folder, self._receiver = program, folder, receiver
        self._address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{self._address}"
        self._http = http_client(self.url)
        # Each alert is notified alone and at once, and only a change is notified again.
        route = {"receiver": "test", "group_by": ["..."], "group_wait": "0s"}
        route |= {"group_interval": "100ms", "repeat_interval": "24h"}
        hook = {"url": receiver.url, "send_resolved": True}
        config = {"route": route, "receivers": [{"name": "test", "webhook_configs": [hook]}]}
        (folder / "alertmanager.yml").write_text(json.dumps(config))

    def start(self):
        options = [
            f"--config.file={self._folder / 'alertmanager.yml'}",
            f"--storage.path={self._folder / 'data'}",
            f"--web.listen-address={self._address}",
            "--cluster.listen-address=",
        ]
        with (self._folder / "log").open("a") as log:
            self._child = subprocess.Popen([self._program, *options], stderr=log, env={})
        wait_until(self._is_ready)

    def _is_ready(self):
        assert self._child.poll() is None, (self._folder / "log").read_text()
        try:
            return self._http.get("/-/ready").is_success
        except httpx.TransportError:
            return False

    def stop(self):
        """It forgets its alerts, and remembers what it has notified."""
        self._child.terminate()
        self._child.wait()

    def close(self):
        self._child.kill()
        self._child.wait()
        self._http.close()

    def firing(self):
        """The alerts that are firing now, each with `labels`, `annotations` and `generatorURL`."""
        return self._http.get("/api/v2/alerts").raise_for_status().json()

    def notified(self, status):
        """The alerts that it has told its receiver are "firing", or "resolved", in order."""
        alerts = [alert for message in self._receiver.accepted for alert in message["alerts"]]
        return [alert for alert in alerts if alert["status"] == status]


@pytest.fixture
def alertmanager(tmp_path_factory):
    if not (program := shutil.which("prometheus-alertmanager") or shutil.which("alertmanager")):
        lacking("prometheus-alertmanager is not installed")
    with Receiver() as receiver:
        running = Alertmanager(program, tmp_path_factory.mktemp("alertmanager"), receiver)
        try:
            running.start()
            yield running
        finally:
            running.close()
