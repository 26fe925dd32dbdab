import shutil
import time
from pathlib import Path

import pytest
from marionette_driver import By, Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from skactive.labelling import Backbone, query_folder, read_labels
from tests.labelling.running import colour
from tests.labelling.serving import PATHS, serving

SHOWN = """
const image = document.querySelector("#viewer:not([hidden]) img");
return image?.naturalWidth && image.alt;
"""
# Read in one call, since the page may draw its buttons again between two.
GUESSES = """
return [...document.querySelectorAll("#suggestions .name")].map((name) => name.textContent);
"""


@pytest.fixture
def firefox(tmp_path):
    if not (binary := shutil.which("firefox") or shutil.which("firefox-esr")):
        pytest.skip("There is no `firefox` on PATH to open the page in.")
    log = str(tmp_path / "firefox.log")
    firefox = Marionette(bin=binary, app="fxdesktop", port=0, headless=True, gecko_log=log)
    firefox.start_session()
    yield firefox
    firefox.quit(in_app=False)


def test_images_are_labelled_by_name_by_key_and_by_guess(firefox, make_folder, weights):
    make_folder(PATHS)
    wait, keys, expected = Wait(firefox, 60), [], {}
    with serving(weights) as client:
        firefox.navigate(client.address)
        for turn in range(24):
            path = wait.until(lambda _: firefox.execute_script(SHOWN))
            name = expected[path] = colour(path)
            if name not in keys:
                keys.append(name)
                time.sleep(1.1)  # Any sooner after a digit, and that is the start of the name.
                typed = name + Keys.ENTER
            else:
                is_guessed = firefox.execute_script(GUESSES) == [name]
                typed = Keys.ENTER if is_guessed and turn % 2 else str(keys.index(name) + 1)
            firefox.actions.sequence("key", "keyboard").send_keys(typed).perform()
        wait.until(lambda _: firefox.find_element(By.ID, "status").text == "24 labels saved")
    assert read_labels("photos", "labels.csv").labels == expected


def test_a_batch_is_labelled_from_its_file_alone(firefox, make_folder, weights):
    query_folder(make_folder(PATHS), "round1.html", 3, backbone=Backbone(weights, image_size=16))
    firefox.navigate(Path("round1.html").absolute().as_uri())
    Wait(firefox, 60).until(lambda _: firefox.execute_script(SHOWN))
    firefox.actions.sequence("key", "keyboard").send_keys("red" + Keys.ENTER).perform()
    firefox.refresh()
    assert firefox.find_element(By.ID, "status").text == "1 labelled, 0 skipped, 2 left."
