from pathlib import Path

import pytest
from playwright.sync_api import expect

from skactive._vision.images import open_image
from skactive.labelling import read_labels
from skactive.labelling._formats import Pick
from skactive.labelling._web import batch_page
from skactive.labelling._web._thumbnail import as_url, thumbnail
from tests.labelling.running import rows
from tests.labelling.web.actions import press, rename, seen, stop_clock, type_class

PATHS = [
    "a.jpg",
    "=1+1.jpg",
    "<b>x</script><img src=x onerror=alert(1)>.jpg",
    'é, "q".jpg',
    "e.jpg",
]
CLASSES = ["cat", "<b>dog</b>"]
MANY = [f"kind {number}" for number in range(98)] + ["zebra finch", "cat"]


@pytest.fixture
def open_batch(make_folder, visit):
    photos = make_folder(PATHS)

    def open_batch(classes=CLASSES, paths=PATHS, extras=(), **options):
        picks = [Pick(path, "cat", 0.6, 1.0, dict(extras)) for path in paths]
        urls = [as_url(thumbnail(open_image(photos / path), 512)) for path in paths]
        file = Path("round1.html").absolute()
        file.write_bytes(batch_page(photos, "round1", picks, urls, classes, **options))
        return visit(file.as_uri())

    return open_batch


@pytest.fixture
def page(open_batch):
    return open_batch()


def save(page):
    with page.expect_download() as download:
        page.get_by_text("Save CSV").click()
    download.value.save_as(download.value.suggested_filename)
    return read_labels("photos", "round1.csv")


def expect_labelled(page, n_labels):
    expect(page.locator("#status")).to_have_text(
        f"{n_labels} labelled, 0 skipped, {5 - n_labels} left."
    )


def keys_of(page):
    return page.locator("#classes button").evaluate_all(
        "(all) => Object.fromEntries(all.map((each) => [each.title, each.firstChild.textContent]))"
    )


def test_keys_clicks_new_classes_and_skips_survive_a_reload_and_are_saved(page):
    press(page, "1")
    seen(page)
    page.locator("#classes button", has_text="<b>dog</b>").click()
    press(page, "/")
    type_class(page, "=SUM(1, 2)")
    press(page, "Space")
    page.reload()
    expect(page.locator("#status")).to_have_text("3 labelled, 1 skipped, 1 left.")

    saved = save(page)
    assert saved.labels == dict(zip(PATHS, [*CLASSES, "=SUM(1, 2)"], strict=False))
    assert saved.skipped == {PATHS[3]}
    assert not any(cell.startswith("=") for row in rows("round1.csv") for cell in row.values())
    assert "saved" not in page.locator("body").inner_text().lower()  # It may have been cancelled.


def test_images_load_and_names_are_shown_as_text(page):
    press(page, "ArrowRight", "ArrowRight")
    expect(page.locator("#path")).to_have_text(f"3 of 5: {PATHS[2]}")
    assert page.locator("b").count() == 0
    assert page.evaluate("[...document.images].map((image) => image.naturalWidth)") == [16] * 6


def test_answers_can_be_taken_from_the_guess_corrected_cleared_and_undone(page):
    seen(page)
    page.locator("#skip").click()
    press(page, "Enter", "Control+1")  # Enter takes the guess; it does not press Skip again.
    type_class(page, "CAT ")
    page.locator("#strip button").first.click()
    press(page, "2", "ArrowLeft", "ArrowLeft", "Delete", "ArrowRight", "2", "Control+z")
    assert seen(page) == PATHS[2]
    saved = save(page)
    assert (saved.labels, saved.skipped) == ({PATHS[0]: CLASSES[1], PATHS[2]: "cat"}, set())


def test_typing_a_name_labels_nothing_until_enter(page):
    seen(page)
    page.keyboard.type("sea snail 2")
    expect_labelled(page, 0)
    page.keyboard.press("Enter")
    assert save(page).labels == {"a.jpg": "sea snail 2"}


def test_a_name_that_begins_with_a_digit_can_be_typed(open_batch):
    page = open_batch(["cat", "12", "14", "3"])
    assert keys_of(page) == {"3": "3", "cat": "2", "12": "4", "14": "5"}
    type_class(page, "14")
    assert save(page).labels == {"a.jpg": "14"}


@pytest.mark.parametrize("size", [(1280, 720), (375, 667)])
def test_with_many_classes_the_image_and_guess_stay_in_view_and_letters_find_one(open_batch, size):
    page = open_batch(MANY)
    page.set_viewport_size({"width": size[0], "height": size[1]})
    page.locator("#classes button").last.scroll_into_view_if_needed()
    for part in ("#viewer", "#suggestions .chosen", "#skip", "#save"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    expect(page.locator("#suggestions")).to_contain_text("guess, 60%")
    type_class(page, "fin")
    expect(page.locator("#question")).to_be_in_viewport(ratio=1)
    page.keyboard.press("Enter")
    assert save(page).labels == {"a.jpg": "zebra finch"}


def test_a_key_held_down_or_a_double_click_labels_one_image(page):
    seen(page)
    for _ in range(3):
        page.keyboard.down("1")
    expect_labelled(page, 1)
    seen(page)
    page.locator("#classes button").last.dblclick(delay=50)
    expect_labelled(page, 2)


def test_keys_after_the_last_image_change_nothing(page):
    press(page, *"11111")
    for key in ("2", "Space", "Delete", "d", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#end")).to_contain_text("All done")
    assert save(page).labels == dict.fromkeys(PATHS, "cat")


def test_a_mistyped_class_is_renamed_or_merged_and_that_is_undone(page):
    for name in ("Bird", "Bird", "kat"):
        type_class(page, name)
    rename(page, "Bird", "bird")
    rename(page, "kat", "CAT")
    assert [*save(page).labels.values()] == ["cat", "bird", "bird"]
    assert keys_of(page) == {"cat": "1", CLASSES[1]: "2", "bird": "3"}
    page.locator("#undo").click()
    expect(page.locator("#notice")).to_contain_text("Undone: renaming “kat” to “cat”.")
    assert save(page).labels[PATHS[2]] == "kat"
    rename(page, "cat", "lion")
    expect(page.locator("#renaming-error")).to_contain_text("--rename")


def test_each_class_keeps_its_key_in_the_next_round(page, open_batch):
    press(page, "ArrowRight")
    type_class(page, "zebra")
    page.locator("#strip button").first.click()
    type_class(page, "ant")
    keys = keys_of(page)
    assert keys == {"cat": "1", CLASSES[1]: "2", "zebra": "3", "ant": "4"}
    save(page)
    assert [row["label"] for row in rows("round1.csv")][:2] == ["zebra", "ant"]
    assert keys_of(open_batch(["bee", *sorted(keys)], PATHS[2:])) == keys | {"bee": "5"}


def test_a_class_beyond_those_given_is_refused_there_and_then(open_batch):
    page = open_batch(are_fixed=True)
    type_class(page, "bird")
    expect(page.locator("#hint")).to_contain_text("not one of the classes given")
    expect_labelled(page, 0)


def test_the_image_zooms_at_the_pointer_pans_and_fits_again(page):
    seen(page)
    image = page.locator("#viewer img")
    whole = image.bounding_box()
    page.mouse.dblclick(whole["x"] + 100, whole["y"] + 100)
    page.mouse.down()
    page.mouse.move(whole["x"] + 150, whole["y"] + 100)
    page.mouse.up()
    zoomed = image.bounding_box()
    assert (zoomed["width"], zoomed["x"]) == pytest.approx((4 * whole["width"], whole["x"] - 250))
    press(page, "-", "1")
    seen(page)
    assert image.bounding_box() == whole


def test_an_audits_weights_go_through_the_page(open_batch):
    page = open_batch(extras={"weight": "2.5000", "checksum": "c1"}, purpose="audit")
    press(page, "2")
    save(page)
    assert {(row["weight"], row["checksum"]) for row in rows("round1.csv")} == {("2.5000", "c1")}


def test_tabs_on_one_batch_share_labels_and_other_batches_do_not(page, open_batch):
    press(open_batch(), "1")
    expect_labelled(page, 1)
    expect_labelled(open_batch(paths=PATHS[::-1]), 0)


def test_without_storage_the_page_warns_and_still_saves(page):
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full'); }; }")
    press(page, "1")
    expect(page.locator("#warning")).to_be_visible()
    assert save(page).labels == {"a.jpg": "cat"}


def test_a_name_within_another_is_taken_as_typed_or_asked_about_once(open_batch):
    page = open_batch(["no defect", "carrot"])
    type_class(page, "defect")
    type_class(page, "carr")
    expect_labelled(page, 1)
    press(page, "Enter")
    type_class(page, "carr")
    type_class(page, "car")
    press(page, "ArrowDown", "Enter")
    labels = ["defect", "carrot", "carrot", "car"]
    assert save(page).labels == dict(zip(PATHS, labels, strict=False))


@pytest.mark.parametrize(("n_before", "name"), [(0, "2up"), (0, "21 at"), (4, "2up")])
def test_a_name_that_begins_with_a_key_in_use_gives_one_label(page, n_before, name):
    stop_clock(page)
    press(page, *["Enter"] * n_before)
    type_class(page, name)
    assert save(page).labels == dict.fromkeys(PATHS[:n_before], "cat") | {PATHS[n_before]: name}


def test_a_key_and_then_a_known_name_are_two_labels_however_quick(page):
    stop_clock(page)
    press(page, "2")
    type_class(page, "cat")
    assert save(page).labels == {PATHS[0]: CLASSES[1], PATHS[1]: "cat"}


def test_an_emptied_search_box_gives_the_keys_back_and_an_old_message_goes(page):
    page.locator("#save").click()
    expect(page.locator("#notice")).to_be_visible()
    press(page, "x", "Backspace", "2")
    expect(page.locator("#notice")).to_be_hidden()
    assert save(page).labels == {PATHS[0]: CLASSES[1]}


def test_on_a_phone_a_reopened_batch_has_a_way_back(page):
    page.set_viewport_size({"width": 375, "height": 667})
    press(page, *"11111")
    page.reload()
    for _ in range(2):
        page.get_by_label("Previous image").click()
    assert seen(page) == PATHS[3]
    page.get_by_label("Next image").click()
    assert seen(page) == PATHS[4]
