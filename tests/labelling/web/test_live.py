import errno
import os
from pathlib import Path
from unittest import mock

import pytest
from PIL import Image
from playwright.sync_api import expect

from skactive import load
from skactive.labelling import read_labels
from skactive.labelling._store import LabelStore
from tests.labelling.running import colour, make_easy_folder, rows, write_labels
from tests.labelling.serving import PATHS, serving
from tests.labelling.web.actions import press, rename, seen, type_class

START = {path: colour(path) for path in PATHS if path.endswith(("00.png", "01.png"))}


@pytest.fixture(autouse=True)
def photos(make_folder):
    return make_folder(PATHS)


@pytest.fixture
def page(weights, visit):
    write_labels("labels.csv", START)
    with serving(weights) as client:
        yield visit(client.address)


def saved(page, n_labels):
    expect(page.locator("#status")).to_have_text(f"{n_labels} label{'s' * (n_labels != 1)} saved")
    return read_labels("photos", "labels.csv").labels


def go_to(page, view):
    page.locator(f"[data-view={view}]").click()


def test_a_folder_is_labelled_to_its_end_while_it_is_read_and_the_model_learns(weights, visit):
    with serving(weights, is_trained=False) as client:
        page = visit(client.address)
        expect(page.locator("#reading")).to_contain_text("Reading 40 images: 0%")
        for number in range(len(PATHS)):
            if number == 5:
                client.session.trainer.start()
                expect(page.locator("#reading")).to_be_hidden()
            type_class(page, colour(seen(page)))
        expect(page.locator("#end")).to_contain_text("Nothing is left")
        page.keyboard.press("1")
        assert saved(page, len(PATHS)) == {path: colour(path) for path in PATHS}


def test_a_guess_is_taken_a_skip_is_kept_and_both_are_undone(page):
    first = seen(page)
    press(page, "Enter")
    second = seen(page)
    press(page, "Space")
    assert saved(page, 7) == START | {first: colour(first)}
    assert read_labels("photos", "labels.csv").skipped == {second}
    press(page, "Control+z", "Control+z")
    assert (seen(page), saved(page, 6)) == (first, START)
    assert not read_labels("photos", "labels.csv").skipped


def test_a_label_that_cannot_be_saved_is_shown_so_until_it_is(page):
    full = OSError(errno.ENOSPC, "No space left")
    with mock.patch.object(LabelStore, "apply", side_effect=full):
        press(page, "Enter", "Enter")
        expect(page.locator("#warning")).to_contain_text("Can't save to labels.csv. No space left.")
        expect(page.locator("#status")).to_have_text("6 labels saved · 2 not saved")
    assert len(saved(page, 8)) == 8
    expect(page.locator("#warning")).to_be_hidden()


def test_a_label_given_while_the_server_is_away_is_saved_when_it_is_back(weights, visit):
    with serving(weights, is_trained=False) as client:
        seen(page := visit(client.address))
    type_class(page, "red")
    expect(page.locator("#warning")).to_contain_text("still running? 1 label not saved")
    with serving(weights, is_trained=False, port=client.port, token="new") as client:
        visit(client.address)
        assert [*saved(page, 1).values()] == ["red"]


def test_a_key_held_on_a_button_labels_one_image_and_held_undo_takes_back_one(page):
    press(page, "Enter")
    page.locator("#classes button").first.focus()
    for _ in range(3):
        seen(page)
        page.keyboard.down("Enter")
    saved(page, 8)
    for key in ("Control", "z", "z"):
        page.keyboard.down(key)
    assert len(saved(page, 7)) == 7


def test_an_image_labelled_two_ways_is_settled_and_that_is_undone(page):
    with open("labels.csv", "a") as file:
        file.write("red/00.png,green\n")
    expect(page.locator("[data-view=review]")).to_have_text("Review (1)")
    go_to(page, "review")
    expect(page.locator("#path")).to_contain_text("green or red?")
    type_class(page, "red")
    assert saved(page, 6) == START
    press(page, "Control+z")
    expect(page.locator("#status")).to_have_text("5 labels saved")
    with pytest.warns(UserWarning, match="Conflicting"):
        assert read_labels("photos", "labels.csv").conflicting == {"red/00.png": ["green", "red"]}


def test_a_name_that_the_server_refuses_is_taken_back(page):
    path = seen(page)
    type_class(page, "red;green")
    expect(page.locator("#notice")).to_contain_text("several classes")
    assert (seen(page), saved(page, 6)) == (path, START)


def test_the_grid_confirms_all_but_the_odd_ones_which_are_then_offered(page):
    go_to(page, "grid")
    page.locator("#class").select_option("blue")
    expect(page.locator("#confirm")).to_have_text("Confirm 4 as blue")
    page.get_by_title("blue/03.png").click()
    page.locator("#confirm").dblclick()
    assert saved(page, 9) == START | {f"blue/0{number}.png": "blue" for number in (2, 4, 5)}
    go_to(page, "label")
    assert seen(page) == "blue/03.png"


def test_labels_are_browsed_changed_and_renamed(page):
    go_to(page, "classes")
    page.locator("#counts button", has_text="green").click()
    page.get_by_title("green/01.png").click()
    type_class(page, "<i>lime</i>")
    expect(page.locator("#tiles button")).to_have_count(1)
    go_to(page, "label")
    rename(page, "red", "Red")
    expect(page.locator("#classes button").first).to_have_text("1Red2")
    changed = {"green/01.png": "<i>lime</i>", "red/00.png": "Red", "red/01.png": "Red"}
    assert saved(page, 6) == START | changed


def test_a_class_is_found_and_a_wrong_label_is_mended(page):
    go_to(page, "find")
    page.locator("#class").select_option("blue")
    expect(page.locator("#path")).to_contain_text("blue/")
    wrong = seen(page)
    page.locator("#classes button", has_text="red").click()
    saved(page, 7)
    page.wait_for_function("() => server.state.modelVersion === server.state.version")
    go_to(page, "review")
    assert seen(page) == wrong
    type_class(page, "blue")
    assert saved(page, 7) == START | {wrong: "blue"}


def test_an_audit_leads_to_the_report_and_the_model(page):
    go_to(page, "audit")
    page.locator("#audit-size").fill("8")
    page.get_by_text("Draw the audit").click()
    for _ in range(8):
        path = seen(page)
        expect(page.locator("#suggestions button")).to_have_count(0)
        type_class(page, colour(path))
    expect(page.locator("#status")).to_have_text("8 of 8 audited · 6 labels saved")
    page.get_by_text("Go to the report").click()
    with page.expect_popup() as report:
        page.get_by_text("Open the report").click()
    expect(report.value.locator("body")).to_contain_text("Accuracy")
    with page.expect_download() as download:
        page.locator("[data-kind=skactive]").click()
    assert load(download.value.path()).predict(["photos/red/09.png"]).tolist() == ["red"]


def test_zoom_shows_the_original_and_a_broken_file_is_passed_over(weights, visit):
    write_labels("labels.csv", PATHS)
    Image.new("RGB", (3000, 2000)).save("photos/large.jpg")
    Path("photos/broken.jpg").write_bytes(b"no image")
    with serving(weights, is_trained=False) as client:
        page = visit(client.address)
        expect(page.locator("#notice")).to_contain_text("broken.jpg: ")
        press(page, "+")
        expect(page.locator("#viewer img")).to_have_js_property("naturalWidth", 3000)
        press(page, "1")
        assert saved(page, 41)["large.jpg"] == "red"


def test_the_class_menu_works_by_keyboard(page):
    go_to(page, "grid")
    menu = page.locator("#class")
    expect(menu).to_have_value("red")
    menu.press("ArrowUp")
    expect(menu).to_have_value("green")
    menu.press("Tab")
    expect(menu).not_to_be_focused()


def tiles_of(page):
    return page.locator("#tiles button").evaluate_all(
        "(all) => all.map((tile) => [tile.title, tile.ariaPressed])"
    )


def open_grid(page, name, size):
    go_to(page, "grid")
    page.locator("#class").select_option(name)
    expect(page.locator("#confirm")).to_have_text(f"Confirm {size} as {name}")


def test_two_tabs_agree_after_a_renaming_and_a_correction(page, visit):
    first = seen(page)
    type_class(page, "red")
    saved(page, 7)
    other = visit(page.url)
    go_to(other, "classes")
    other.locator("#class-rename").click()
    other.locator("#new-name").fill("ruby")
    other.keyboard.press("Enter")
    expect(page.locator("#strip button").first).to_have_text("ruby")
    expect(page.locator("#classes button").first).to_have_text("1ruby3")
    other.get_by_title(first).click()
    type_class(other, "green")
    expect(page.locator("#strip button").first).to_have_text("green")

    press(page, "Control+z")
    expect(page.locator("#notice")).to_contain_text("later answer")
    assert saved(page, 7)[first] == "green"
    assert seen(page) != first


def test_an_undone_review_is_offered_again(page):
    go_to(page, "review")
    first = seen(page)
    press(page, "Enter", "Control+z")
    page.wait_for_function("() => !server.isSaving")
    page.reload()
    go_to(page, "review")
    assert seen(page) == first


def test_an_undone_grid_returns_and_confirming_none_is_a_step_of_its_own(page):
    open_grid(page, "green", 8)
    page.get_by_title("green/03.png").click()
    grid = tiles_of(page)
    page.locator("#confirm").click()
    open_grid(page, "blue", 4)
    for tile in page.locator("#tiles button").all():
        tile.click()
    page.get_by_text("Confirm 0 as blue").click()
    go_to(page, "label")
    press(page, "Control+z")
    expect(page.locator("#confirm")).to_have_text("Confirm 0 as blue")
    saved(page, 13)
    page.locator("#grid-undo").click()
    expect(page.locator("#notice")).to_contain_text("Undone: 7 labels.")
    assert (saved(page, 6), tiles_of(page)) == (START, grid)


def test_a_reload_keeps_the_strip_and_the_odd_ones(page):
    first = seen(page)
    press(page, "Space")
    open_grid(page, "blue", 4 - first.startswith("blue"))
    odd = page.locator("#tiles button").first.get_attribute("title")
    page.get_by_title(odd).click()
    page.locator("#confirm").click()
    page.wait_for_function("() => !server.isSaving")
    page.reload()
    assert seen(page) == odd
    press(page, "ArrowLeft")
    assert seen(page) == first


def test_after_a_restart_an_old_tab_has_its_thumbnails_zoom_and_report(weights, visit):
    write_labels("labels.csv", START)
    with serving(weights) as client:
        seen(page := visit(client.address))
        page.wait_for_load_state("networkidle")
    press(page, "Enter")
    with serving(weights, port=client.port, token="new") as client:
        visit(client.address)
        saved(page, 7)
        expect(page.locator("#strip img").last).to_have_js_property("naturalWidth", 16)
        with page.expect_response(lambda response: "/original" in response.url) as original:
            press(page, "+")
        assert original.value.ok
        assert "token=new" in page.locator("#report").get_attribute("href")
        assert page.url == client.address


def test_find_rules_images_out_and_then_asks_for_another_example(page):
    go_to(page, "find")
    expect(page.locator("#skip")).to_contain_text("Not red")
    press(page, *["Space"] * 12)
    expect(page.locator("#purpose")).to_contain_text("Another example")
    page.wait_for_function("() => !server.isSaving")
    expect(page.locator("#strip button").first).to_have_text("not red")
    assert not read_labels("photos", "labels.csv").skipped


def test_label_takes_an_audits_labels_unasked_and_more_can_be_drawn(weights, visit):
    write_labels("labels.csv", START)
    with serving(weights) as client:
        client.ask("audit", {"size": 34})
        audited = [item["path"] for item in client.offer(tab="")][:3]
        client.label({path: colour(path) for path in audited[:2]}, purpose="audit")
        client.offer("label", tab="", passed=PATHS)  # That tab holds none back from the page.
        page = visit(client.address)
        assert seen(page) == audited[2]
        assert saved(page, 8) == START | {path: colour(path) for path in audited[:2]}
        go_to(page, "model")
        page.locator("#model .draw-more").click()
        page.locator("#audit-size").fill("5")
        page.get_by_text("Draw the audit").click()
        seen(page)
        expect(page.locator("#toolbar .draw-more")).to_be_visible()


def test_labels_are_safe_while_excel_holds_the_file_and_the_page_says_to_close_it(page):
    with mock.patch.object(os, "replace", side_effect=PermissionError):
        press(page, "Enter")
        expect(page.locator("#warning")).to_contain_text("Close it there. Your labels are safe")
        expect(page.locator("#status")).to_have_text("7 labels saved")
    expect(page.locator("#warning")).to_be_hidden()
    assert len(rows("labels.csv")) == 7


def test_one_key_shows_the_evidence_for_a_guess_and_none_in_an_audit(page):
    path = seen(page)
    picture = page.locator("#viewer img")
    page.keyboard.press("?")
    expect(picture).to_have_attribute(
        "alt", f"{path}, lit where the evidence for {colour(path)} lies"
    )
    page.keyboard.press("?")
    expect(picture).to_have_attribute("alt", path)
    page.locator("#why").click()
    expect(page.locator("#why")).to_have_attribute("aria-pressed", "true")
    press(page, "Enter")
    expect(page.locator("#why")).to_have_attribute("aria-pressed", "false")
    assert saved(page, 7) == START | {path: colour(path)}

    go_to(page, "audit")
    page.locator("#audit-size").fill("5")
    page.get_by_role("button", name="Draw the audit").click()
    seen(page)
    expect(page.locator("#why")).to_be_hidden()


def test_finishing_says_what_is_left_hides_guesses_on_checks_and_ends(weights, visit):
    paths = [f"{name}/{number:03}.png" for name in ("red", "blue") for number in range(150)]
    make_easy_folder(paths)
    write_labels("labels.csv", paths[::10])
    with serving(weights, finish=0.9) as client:
        page = visit(client.address)
        expect(page.locator("#purpose")).to_contain_text("more labels until 90% of the folder")
        expect(page.locator("#why")).to_be_visible()
        client.reach_the_checks()
        page.reload()
        expect(page.locator("#path")).to_contain_text("a random check, so there is no guess")
        expect(page.locator("#why")).to_be_hidden()
        client.finish()
        expect(page.locator("#finished")).to_contain_text("promises nothing about a rare class")
        expect(page.locator("#finished tr")).to_have_count(4)


def test_finishing_offers_a_grid_and_then_asks_about_its_odd_one(weights, visit, monkeypatch):
    monkeypatch.setattr("skactive.labelling._server._finishing.MIN_GRID", 5)
    write_labels("labels.csv", START)
    with serving(weights, finish=1) as client:
        page = visit(client.address)
        page.locator("#finish-grid").click()
        tiles = page.locator("#tiles button")
        odd = tiles.first.get_attribute("title")
        n_confirmed = tiles.count() - 1
        tiles.first.click()
        page.get_by_role("button", name=f"Confirm {n_confirmed} as {colour(odd)}").click()
        assert seen(page) == odd
        assert odd not in saved(page, len(START) + n_confirmed)
