import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("There is no `chromium` on PATH to open the page in.")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def visit(browser):
    """Open a tab. It must ask for nothing from elsewhere, and raise no error."""
    trouble = []

    def visit(address):
        page, home = context.new_page(), address.rpartition("/")[0]
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda line: "Failed to load" in line.text or trouble.append(line.text))
        page.on("request", lambda request: home in request.url or trouble.append(request.url))
        page.goto(address)
        return page

    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        yield visit
    assert trouble == []
