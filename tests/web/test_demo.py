import os
import re
import signal
import subprocess

import pytest
from playwright.sync_api import expect

from bench.support import PROGRAM

pty = pytest.importorskip("pty")


def test_on_a_terminal_the_demo_stays_open_until_ctrl_c(page, tmp_path):
    ours, theirs = pty.openpty()
    command = [PROGRAM, "demo"]
    variables = os.environ | {"TMPDIR": str(tmp_path), "PREQUENT_CLIENT_TLS": "1"}
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, env=variables) as process:
        os.close(theirs)
        try:
            with open(ours, errors="replace") as terminal:  # noqa: PTH123
                last = next(line for line in terminal if "until Ctrl-C" in line)
                page.goto(re.search(r"http://\S+", last)[0])
                title = "payment changed where country is DE and device is android"
                expect(page.locator(".incident h3")).to_have_text(title)
                page.close()
                process.send_signal(signal.SIGTERM)  # Ctrl-C's path, even as a background job
                assert process.wait(60) == 0
        finally:
            process.kill()
    assert list(tmp_path.iterdir()) == []
