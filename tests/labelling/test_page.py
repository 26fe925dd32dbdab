import csv
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from skactive.labelling._page import to_page

from skactive.labelling import read_labels
from skactive.labelling._records import Pick
from skactive.labelling._thumbnail import thumbnail_url

PATHS = [
    "a.jpg",
    "=1+1.jpg",
    "<b>x</script><img src=x onerror=alert(1)>.jpg",
    'é, "q".jpg',
    "e.jpg",
]
CLASSES = ["cat", "<b>dog</b>"]
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("There is no `chromium` on PATH to open the page in.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def write_page(make_folder):
    photos = make_folder(PATHS)

    def write(name="round1", paths=PATHS):
        picks = [Pick(path, "cat", 0.6, 1.0) for path in paths]
        urls = [thumbnail_url(photos / path) for path in paths]
        file = Path(f"{name}.html").absolute()
        file.write_bytes(to_page(name, picks, urls, CLASSES))
        return file.as_uri()

    return write


@pytest.fixture
def page(browser, write_page):
    """The open page. It must ask for nothing but itself, and raise no error."""
    with browser.new_context(offline=True) as context:
        page, url, trouble = context.new_page(), write_page(), []
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda r: r.url.endswith(".html") or trouble.append(r.url))
        page.goto(url)
        yield page
    assert trouble == []


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def add_class(page, name):
    press(page, "n")
    page.keyboard.type(name)
    press(page, "Enter")


def save(page):
    with page.expect_download() as download:
        page.get_by_text("Save CSV").click()
    download.value.save_as(download.value.suggested_filename)
    return read_labels("photos", "round1.csv")


def test_keys_clicks_new_classes_and_skips_survive_a_reload_and_are_saved(page):
    press(page, "1")
    page.locator("#classes button", has_text="<b>dog</b>").click()
    add_class(page, "=SUM(1, 2)")
    press(page, "s")
    page.reload()
    expect(page.locator("#status")).to_have_text("3 labelled, 1 skipped, 1 left.")

    saved = save(page)
    assert saved.labels == dict(zip(PATHS, [*CLASSES, "=SUM(1, 2)"], strict=False))
    assert saved.skipped == {PATHS[3]}
    with open("round1.csv", encoding="utf-8-sig", newline="") as file:
        assert not any(cell.startswith("=") for row in csv.reader(file) for cell in row)


def test_images_load_and_names_are_shown_as_text(page):
    press(page, "ArrowRight", "ArrowRight")
    expect(page.locator("#path")).to_have_text(f"3 of 5: {PATHS[2]}")
    assert page.locator("b").count() == 0
    assert page.evaluate("[...document.images].map((image) => image.naturalWidth)") == [16] * 6


def test_answers_can_be_taken_from_the_guess_corrected_and_cleared(page):
    page.locator("#skip").click()
    press(page, "Enter", "Control+1")  # Enter takes the guess; it does not press Skip again.
    add_class(page, " CAT ")
    page.locator("#batch-view button").first.click()
    press(page, "2", "ArrowLeft", "ArrowLeft", "Delete")
    saved = save(page)
    assert (saved.labels, saved.skipped) == ({PATHS[0]: CLASSES[1], PATHS[2]: "cat"}, set())


def test_a_key_held_down_labels_one_image(page):
    for _ in range(3):
        page.keyboard.down("1")
    expect(page.locator("#status")).to_have_text("1 labelled, 0 skipped, 4 left.")


def test_tabs_on_one_batch_share_labels_and_other_batches_do_not(page, write_page):
    second = page.context.new_page()
    second.goto(page.url)
    press(second, "1")
    expect(page.locator("#status")).to_have_text("1 labelled, 0 skipped, 4 left.")
    page.goto(write_page(paths=PATHS[::-1]))
    expect(page.locator("#status")).to_have_text("0 labelled, 0 skipped, 5 left.")


def test_without_storage_the_page_warns_and_still_saves(page):
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full'); }; }")
    press(page, "1")
    expect(page.locator("#warning")).to_be_visible()
    assert save(page).labels == {"a.jpg": "cat"}
