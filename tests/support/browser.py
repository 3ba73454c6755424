"""Fixtures: a real Chromium, or the Firefox that SATCHEL_FIREFOX names."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.sidecar import TOKEN

PATIENCE_MS = 120_000
FIREFOX = os.environ.get("SATCHEL_FIREFOX")
BREACH = re.compile("Security Policy|-src ")  # as Chromium and as Firefox report one


@pytest.fixture(scope="module")
def browser():
    program = FIREFOX or os.environ.get("SATCHEL_CHROMIUM") or shutil.which("chromium")
    if not program:
        pytest.skip("Chromium is not installed. Put it on PATH, or set SATCHEL_CHROMIUM.")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        if FIREFOX:  # this channel drives an ordinary build, over WebDriver BiDi
            yield playwright.firefox.launch(
                executable_path=program,
                channel="moz-firefox",
                firefox_user_prefs={"network.proxy.type": 0},
            )
        else:
            yield playwright.chromium.launch(executable_path=program, args=["--no-proxy-server"])


@pytest.fixture
def visit(browser):
    """Opens the page. A script's error, a breach of the policy or a foreign request fails."""
    context = browser.new_context(viewport={"width": 1360, "height": 860})
    context.set_default_timeout(PATIENCE_MS)
    faults = []

    def open_page(url, token=TOKEN):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: BREACH.search(said.text) and faults.append(said.text))
        page.on("request", lambda sent: sent.url.startswith(url) or faults.append(sent.url))
        page.goto(f"{url}/#token={token}")
        return page

    yield open_page
    context.close()
    # Firefox reports a refusal by Trusted Types even where a test has provoked and caught it.
    assert [fault for fault in faults if "injection sink" not in str(fault)] == []


@pytest.fixture
def page(api, visit):
    opened = visit(str(api.base_url))
    expect(opened.get_by_text("On this device", exact=True)).to_be_visible()
    yield opened
    opened.close()
