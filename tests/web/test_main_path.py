"""Sign in, drop a file, open its incident and act on it: in Firefox, and behind a TLS proxy."""

import re
import ssl
import subprocess

import httpx
import pytest
import trustme

from tests.manual import ROOT, program
from tests.service.support import wait_until
from tests.support import free_port
from tests.web.conftest import PATIENCE_MS
from tests.web.firefox import KEEP_ERRORS, firefox
from tests.web.support import CAUSE, planted, write_csv

DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""
NGINX = """daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    {server}
}}
"""


class Chromium:
    """A page, with the steps that `Firefox` has."""

    def __init__(self, page):
        self.run, self._page = page.evaluate, page

    def _at(self, path):
        return self._page.locator(f"xpath={path}").first

    def open(self, address):
        self._page.goto(address)
        self._page.evaluate(f"() => {{ {KEEP_ERRORS} }}")

    def see(self, path):
        self._at(path).wait_for()

    def click(self, path):
        self._at(path).click()

    def type(self, path, text):
        self._at(path).fill(text)


def walk(user, address, guarded, file):
    user.open(address)
    user.type("//input[@type='password']", guarded.secrets["write"])
    user.click("//button[.='Sign in']")
    user.see("//h2[.='Drop a CSV file here']")
    user.run(DROP, [file.name, file.read_text()])
    user.type("//input[@aria-label='Add a metric']", "__proto__=plain")
    user.click("//button[.='Create model']")
    user.see(f"//h1[contains(., '{file.stem}')]")
    user.click(f"//li//a[contains(., '{CAUSE} changed')]")
    user.see("//*[contains(@class, 'incident-page')]//*[@class='cartesianlayer']")
    user.type("//input[@aria-label='Note']", "on it")
    user.click("//button[.='Acknowledge']")
    model = guarded.admin.model(file.stem)
    wait_until(lambda: model.alerts()[0].acknowledged)
    [alert] = model.alerts()
    assert (alert.node, alert.note) == (CAUSE, "on it")
    assert list(model.info().options["metrics"]) == ["__proto__=plain"]

    user.click("//a[contains(@href, '/explore')]")  # whose rows come as a stream
    user.see(f"//strong[starts-with(., '{model.info().rows - alert.changed_at} changed')]")
    user.see("//section[@aria-label='Histogram']//*[@class='xtitle']")
    assert user.run("() => window.errors") == []


def rows(path):
    return write_csv(path, planted(1_400, fault_at=1_100))


def test_in_firefox(guarded, tmp_path):
    with firefox(tmp_path) as user:
        walk(user, guarded.http, guarded, rows(tmp_path / "in-firefox.csv"))


@pytest.fixture
def proxy(guarded, tmp_path):
    """The address of an nginx with the manual's settings, in front of the server."""
    authority, listening = trustme.CA(), f"127.0.0.1:{free_port()}"
    certificate = authority.issue_cert("127.0.0.1")
    certificate.cert_chain_pems[0].write_to_path(tmp_path / "server.pem")
    certificate.private_key_pem.write_to_path(tmp_path / "server.key")
    [server] = re.findall(r"```nginx\n(.*?)```", (ROOT / "docs/http.md").read_text(), re.DOTALL)
    for theirs, ours in {
        "listen 443": f"listen {listening}",
        "http://127.0.0.1:8051": guarded.http,
    }.items():
        assert theirs in server
        server = server.replace(theirs, ours)
    (tmp_path / "nginx.conf").write_text(NGINX.format(server=server))
    authority.configure_trust(trust := ssl.create_default_context())
    address = f"https://{listening}/prequent/"

    def is_ready():
        assert nginx.poll() is None, (tmp_path / "error.log").read_text()
        try:
            return httpx.get(f"{address}readyz", verify=trust, trust_env=False).is_success
        except httpx.TransportError:
            return False

    options = ["-p", tmp_path, "-c", tmp_path / "nginx.conf", "-e", tmp_path / "error.log"]
    with subprocess.Popen([program("nginx"), *options]) as nginx:
        try:
            wait_until(is_ready)
            yield address
        finally:
            nginx.terminate()


def test_behind_a_tls_proxy(browser, guarded, proxy, tmp_path):
    asked = []
    # The fixture has checked the certificate, whose authority the browser does not know.
    with browser.new_context(ignore_https_errors=True) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.on("request", lambda request: asked.append(request.url))
        walk(Chromium(context.new_page()), proxy, guarded, rows(tmp_path / "behind-tls.csv"))
    assert [url for url in asked if not url.startswith(proxy)] == []
