import shutil
import uuid
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from prequent.api.running import in_thread
from prequent_client import Client
from tests.api.auth.support import ADMIN
from tests.service.traces.support import checkouts
from tests.support import lacking

PATIENCE_MS = 60_000
PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser")
"""The first is the same engine without the window, which is slow to open for each test."""
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
REPORT_VIOLATIONS = """addEventListener("securitypolicyviolation", (event) =>
    console.error(`The policy's ${event.violatedDirective} blocked ${event.blockedURI}`))"""


# Playwright runs an event loop on this thread, so it must end before any async test begins.
@pytest.fixture(scope="package")
def browser():
    if (program := next(filter(None, map(shutil.which, PROGRAMS)), None)) is None:
        lacking("Chromium is not on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture(scope="package")
def endpoints(browser):
    with in_thread(http="127.0.0.1:0") as running:
        yield running


@pytest.fixture(scope="package")
def client(endpoints):
    """A client of the server that the browser sees."""
    with Client(endpoints.grpc) as connected:
        yield connected


@pytest.fixture(scope="package")
def create(client):
    return lambda **options: client.create_model(uuid.uuid4().hex, **options)


@pytest.fixture(scope="package")
def guarded(browser):
    """A server that wants tokens: its address, an admin's client, and each role's secret."""
    with (
        in_thread(http="127.0.0.1:0", admin_token=ADMIN) as running,
        Client(running.grpc, token=ADMIN) as admin,
    ):
        secrets = {role: admin.create_token(role, role).secret for role in ("read", "write")}
        yield SimpleNamespace(http=running.http, admin=admin, secrets=secrets)


@pytest.fixture(scope="package")
def checkout(create):
    """A model with one recovered incident, which no test changes."""
    model = create(metrics=["status=failed"], dimensions=["country"])
    model.observe(checkouts())
    return model


@pytest.fixture
def tolerated():
    """Add part of a console error that the test provokes, such as "status of 404"."""
    return []


@pytest.fixture
def page(browser, endpoints, tolerated):
    """A page that fails its test on any console error, exception or breach of the policy."""
    errors = []
    size = {"width": 1400, "height": 1000}
    with browser.new_context(base_url=endpoints.http, viewport=size) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.add_init_script(REPORT_VIOLATIONS)
        opened = context.new_page()
        opened.on("console", lambda said: said.type == "error" and errors.append(said.text))
        opened.on("pageerror", lambda error: errors.append(error.stack or error.message))
        yield opened
    assert [error for error in errors if not any(part in error for part in tolerated)] == []
