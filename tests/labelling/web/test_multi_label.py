"""Several labels an image, on the offline page and the live one."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from skactive._vision.images import open_image
from skactive.labelling._formats import Pick
from skactive.labelling._web import batch_page
from skactive.labelling._web._thumbnail import as_url, thumbnail
from tests.labelling.running import colour, rows
from tests.labelling.serving import PATHS, colour_and_warmth, serving
from tests.labelling.web.actions import press, rename, seen, type_class

MARKUP = "<b>x</b>"
START = {path: colour_and_warmth(path) for path in PATHS if path[-6:-4] in ("00", "01", "02")}
CLASSES = ["green", "red", "warm"]


@pytest.fixture(autouse=True)
def photos(make_folder):
    return make_folder(PATHS)


@pytest.fixture
def client(weights):
    with serving(weights, multi_label=True) as client:
        client.label(START, asked=CLASSES)
        client.caught_up()
        yield client


def saved(page, status):
    expect(page.locator("#status")).to_have_text(status)
    return {row["path"]: (row["label"], row["asked_about"]) for row in rows("labels.csv")}


def ticked(page):
    return page.locator("#classes [aria-pressed=true] .name")


def saved_offline(page):
    with page.expect_download() as download:
        page.get_by_text("Save CSV").click()
    return {row["path"]: (row["label"], row["asked_about"]) for row in rows(download.value.path())}


def test_a_batch_is_ticked_offline_and_gone_over_again_for_a_late_class(photos, visit):
    a, b, c, d = paths = PATHS[:4]
    picks = [Pick(path, "car|van", 0.6) for path in paths]
    urls = [as_url(thumbnail(open_image(photos / path), 64)) for path in paths]
    file = Path("round1.html").absolute()
    file.write_bytes(batch_page(photos, "round1", picks, urls, ["car", "van"], multi_label=True))
    page = visit(file.as_uri())

    press(page, "Enter")
    expect(page.locator("#unticked")).to_contain_text("Not labelled yet")
    press(page, "ArrowUp", "1", "Enter", ".", "1")
    type_class(page, "a|b")
    expect(page.locator("#hint")).to_contain_text("cannot contain")
    press(page, "Escape")
    type_class(page, MARKUP)
    type_class(page, "car")
    expect(ticked(page)).to_have_text(["car", MARKUP])
    press(page, "Enter")
    page.reload()
    rename(page, MARKUP, "bus")
    assert saved_offline(page) == {
        a: ("van", "car|van"),
        b: ("(none)", "car|van"),
        c: ("bus|car", "bus|car|van"),
        d: ("", ""),
    }

    page.get_by_text("Go back over 2 images").click()
    press(page, "3", "Enter", "Enter")
    assert seen(page) == b
    press(page, ".", "Space")
    expect(page.locator("#go-back")).to_be_hidden()
    answers = saved_offline(page)
    assert [answers[a], answers[b]] == [("bus|van", "bus|car|van"), ("(none)", "bus|car|van")]


def test_a_guess_is_taken_by_its_own_key_and_a_late_class_is_asked_about_in_a_grid(client, visit):
    page = visit(client.address)
    first = seen(page)
    expect(page.locator("#guess")).to_be_visible()
    press(page, "Enter", "ArrowUp", "Enter")
    answers = saved(page, "10 labels saved")
    assert answers[first] == (colour_and_warmth(first), "green|red|warm")

    second = seen(page)
    type_class(page, MARKUP)
    press(page, "Enter")
    page.get_by_text(f"Go back over 10 images for “{MARKUP}”").click()
    expect(page.locator("#purpose")).to_contain_text("10 images left")
    for _ in range(2):
        expect(page.locator("#confirm")).to_contain_text(f"with {MARKUP}")
        if not page.locator("#tiles [aria-pressed=true]").count():
            page.get_by_title("blue/00.png").click()
        page.get_by_text(f"Confirm 1 with {MARKUP}, 9 without").click()
        answers = saved(page, "11 labels saved")
        page.keyboard.press("Control+z")
        saved(page, "11 labels saved · 10 in part")
    assert {path for path, (cell, _) in answers.items() if MARKUP in cell} == {
        second,
        "blue/00.png",
    }
    assert answers["red/00.png"] == ("red|warm", f"{MARKUP}|green|red|warm")


def test_find_answers_for_one_class_and_the_rest_is_asked_later_with_that_ticked(client, visit):
    page = visit(client.address)
    page.locator("[data-view=find]").click()
    expect(page.locator("#class")).to_have_value("red")
    yes = seen(page)
    press(page, "ArrowUp", "Enter")
    no = seen(page)
    press(page, "Space")
    answers = saved(page, "11 labels saved · 2 in part")
    assert (colour(yes), answers[yes], answers[no]) == ("red", ("red", "red"), ("(none)", "red"))

    client.label({path: "green" for path in PATHS if path not in answers}, asked=CLASSES)
    page.locator("[data-view=label]").click()
    expect(ticked(page)).to_have_text(["red"])
    press(page, "2", "Enter", "Enter")
    expect(page.locator("#unticked")).to_be_visible()
    assert saved(page, "40 labels saved · 1 in part")[yes] == ("red|warm", "green|red|warm")
    press(page, "ArrowLeft", "Delete")
    assert saved(page, "40 labels saved · 2 in part")[yes] == ("red", "red")
