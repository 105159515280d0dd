"""A stock Firefox, which Playwright cannot drive, kept from reaching anything but loopback."""

import os
import shutil
from contextlib import contextmanager
from unittest.mock import patch

from selenium import webdriver
from selenium.common.exceptions import WebDriverException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from tests.manual import program
from tests.web.conftest import PATIENCE_MS

# The driver turns off updates, experiments, Safe Browsing and most telemetry by itself.
PREFERENCES = {
    "network.dns.disabled": True,  # so only an address can be reached, and the tests give one
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "toolkit.telemetry.enabled": False,
    "app.normandy.enabled": False,
    "app.update.auto": False,
    "extensions.update.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "dom.push.connection.enabled": False,
    "browser.region.update.enabled": False,
    "browser.region.network.url": "",
    "browser.newtabpage.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
}
ENVIRONMENT = {
    "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1",  # or a release ignores services.settings.server
    "MOZ_CRASHREPORTER_DISABLE": "1",
}
KEEP_ERRORS = """window.errors = [];
    addEventListener("error", (event) => errors.push(event.message));
    addEventListener("unhandledrejection", (event) => errors.push(String(event.reason)));
    addEventListener("securitypolicyviolation", (event) => errors.push(event.violatedDirective));
    console.error = (error) => errors.push(String(error));"""


class Firefox:
    """Each step waits for the element at an XPath."""

    def __init__(self, driver):
        self._driver = driver
        self._patiently = WebDriverWait(driver, PATIENCE_MS / 1000, 0.1, [WebDriverException]).until

    def _with(self, path, act):
        self._patiently(lambda driver: act(driver.find_element(By.XPATH, path)) is not False, path)

    def open(self, address):
        self._driver.get(address)
        self._driver.execute_script(KEEP_ERRORS)

    def see(self, path):
        self._with(path, lambda element: element.is_displayed())

    def click(self, path):
        self._with(path, lambda element: element.click())

    def type(self, path, text):
        self._with(path, lambda element: element.send_keys(text))

    def run(self, script, argument=None):
        return self._driver.execute_script(f"return ({script})(arguments[0])", argument)


@contextmanager
def firefox(home):
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox") or program("firefox-esr")
    options.add_argument("--headless")
    for name, value in PREFERENCES.items():
        options.set_preference(name, value)
    # Given a driver, Selenium does not run its manager, which would download and report.
    variables = os.environ | ENVIRONMENT | {"HOME": str(home)}
    service = webdriver.FirefoxService(program("geckodriver"), env=variables)
    directly = patch.dict(os.environ, no_proxy="localhost,127.0.0.1")
    with directly, webdriver.Firefox(options, service) as driver:
        yield Firefox(driver)
