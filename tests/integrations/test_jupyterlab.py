"""The example notebook, run in JupyterLab in a real browser."""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from tests.labelling.running import rows

NOTEBOOK = Path(__file__).parents[2] / "examples" / "own_cnn.ipynb"


@pytest.fixture
def address(tmp_path):
    shutil.copy(NOTEBOOK, tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = [
        *(
            "--no-browser",
            "--allow-root",
            "--ip=127.0.0.1",
            f"--port={port}",
            "--expose-app-in-browser",
        ),
        "--IdentityProvider.token=secret",
        "--LabApp.news_url=",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    folders = {
        f"JUPYTER_{kind}_DIR": str(tmp_path / kind) for kind in ("CONFIG", "DATA", "RUNTIME")
    }
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = [sys.executable, "-m", "jupyterlab", *flags]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | folders | {"PATH": path}) as lab:
        yield f"http://127.0.0.1:{port}/lab/tree/{NOTEBOOK.name}?token=secret"
        lab.terminate()


@pytest.fixture
def page(address):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("There is no `chromium` on PATH to open the notebook in.")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1400, "height": 1100}, color_scheme="null")
        for _ in range(120):
            try:
                page.goto(address)
                break
            except Error:  # It is still starting.
                time.sleep(0.5)
        expect(page.locator(".jp-StatusBar-Left, #jp-main-statusbar").first).to_contain_text("Idle")
        yield page


def command(page, name, **arguments):
    page.evaluate("([name, given]) => jupyterapp.commands.execute(name, given)", [name, arguments])


def run_cells(page, n_cells):
    for _ in range(n_cells):
        command(page, "notebook:run-cell-and-select-next")


def label_one(page, n_labels):
    page.locator("iframe[title=Labelling]").scroll_into_view_if_needed()
    screen = page.frame_locator("iframe[title=Labelling]")
    expect(screen.locator("#suggestions button").first).to_be_visible()
    screen.locator("#path").click()
    page.keyboard.press("7")
    expect(screen.locator("#status")).to_contain_text(f"the model has seen {n_labels}")
    return screen


def test_the_example_is_labelled_by_bald_and_then_by_lpdr(page, tmp_path):
    run_cells(page, 4)
    label_one(page, 1)
    screen = label_one(page, 2)
    assert [row["label"] for row in rows(tmp_path / "digits.csv")] == ["7", "7"]
    page.screenshot(path=tmp_path / "light.png")

    light = screen.locator("body").evaluate("body => getComputedStyle(body).color")
    command(page, "apputils:change-theme", theme="JupyterLab Dark")
    expect(screen.locator("body")).not_to_have_css("color", light)
    expect(page.locator("#jupyterlab-splash")).to_be_hidden()
    page.screenshot(path=tmp_path / "dark.png")

    run_cells(page, 2)
    expect(page.get_by_text("32 labels: accuracy")).to_be_attached()
    run_cells(page, 2)
    expect(page.locator("iframe[title=Labelling]")).to_have_count(1)
    label_one(page, 3)
    run_cells(page, 1)
    expect(page.get_by_text("Now 33 labels")).to_be_attached()
