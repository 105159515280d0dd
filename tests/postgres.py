"""A PostgreSQL cluster of the tests' own, on loopback."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import psycopg

from tests.support import free_port


def find_programs():
    """The folder with `initdb`. Debian keeps it off the PATH."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    return next((Path(path).resolve().parent for path in found if path), None)


class Cluster:
    def __init__(self, *, syncs=True):
        """Without syncs it is quicker, and still loses nothing unless the machine itself fails."""
        self._options = ["-h", "127.0.0.1", "-k", "", "-c", f"fsync={syncs}"]
        self._programs, self.port, self._child = find_programs(), free_port(), None
        self.folder = Path(tempfile.mkdtemp(prefix="prequent-postgres-"))
        if os.geteuid() == 0:
            shutil.chown(self.folder, "nobody")
        options = ["--username=prequent", "--auth=trust", "--encoding=UTF8", "--no-sync"]
        command = self._command("initdb", *options, "--locale=C.UTF-8", "data")
        subprocess.run(command, check=True, capture_output=True, cwd=self.folder)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        command = self._command("postgres", "-D", "data", "-p", str(self.port), *self._options)
        with (self.folder / "log").open("a") as log:
            self._child = subprocess.Popen(command, stderr=log, cwd=self.folder)
        deadline = time.monotonic() + 120
        while True:
            try:
                return self._run("SELECT 1")
            except psycopg.OperationalError:
                is_starting = self._child.poll() is None and time.monotonic() < deadline
                assert is_starting, (self.folder / "log").read_text()
                time.sleep(0.02)

    def stop(self):
        """As a crash does: there is no checkpoint, and the next start recovers."""
        self._child.send_signal(signal.SIGQUIT)
        self._child.wait()

    def new_database(self, options=""):
        name = f"test_{uuid.uuid4().hex}"
        self._run(f"CREATE DATABASE {name} {options}")
        return self._url(name)

    def _command(self, program, *arguments):
        # PostgreSQL refuses to run as root. Popen's `user` would fork, which gRPC does not survive.
        as_nobody = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
        return [*(as_nobody if os.geteuid() == 0 else ()), self._programs / program, *arguments]

    def _url(self, name):
        return f"postgresql://prequent@127.0.0.1:{self.port}/{name}"

    def _run(self, statement):
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(statement)
