import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.servers import Service

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    """By module, as Playwright keeps an event loop running that async tests cannot share."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser):
    """Opens an address. A script's error or a breach of the content security policy fails the test."""
    pages, faults = [], []

    def note(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    def open_page(url, **options):
        pages.append(page := browser.new_page(**{"locale": "en-US"} | options))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", note)
        page.goto(url)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not faults


class Backend:
    """Makes the traffic that a page is to show."""

    def __init__(self, url, http):
        self.url, self.http, self.rng = url, http, np.random.default_rng(0)

    def call(self, method, path, body=None):
        return self.http.request(method, path, json=body).raise_for_status().json()

    def define(self, name, **settings):
        """Returns the address of its page."""
        self.call("PUT", f"/experiments/{name}", settings)
        return f"{self.url}/#/{name}"

    def settings(self, name):
        return self.call("GET", f"/experiments/{name}")

    def play(self, name, readers, rate=lambda arm: 0.0, rewards=({},), **request):
        requests = [{"experiment": name, **request}] * readers
        decisions = self.call("POST", "/choose/batch", {"requests": requests})["results"]
        paid = [each["decision_id"] for each in decisions if self.rng.random() < rate(each["arm"])]
        sent = [{"decision_id": decision_id, **reward} for decision_id in paid for reward in rewards]
        self.call("POST", "/reward/batch", {"rewards": sent})


@pytest.fixture(scope="module")
def backend(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("service")) as service, service.client() as http:
        yield Backend(service.url, http)
