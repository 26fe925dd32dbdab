"""What the views offer, and the state says, with several labels an image."""

import pytest

from tests.labelling.running import colour, make_easy_folder
from tests.labelling.serving import PATHS, colour_and_warmth, serving

START = {path: colour_and_warmth(path) for path in PATHS if path[-6:-4] in ("00", "01", "02")}
CLASSES = ["green", "red", "warm"]


@pytest.fixture(autouse=True)
def photos():
    make_easy_folder(PATHS)


@pytest.fixture
def client(weights):
    with serving(weights, multi_label=True) as client:
        client.label(START, asked=CLASSES)
        client.caught_up()
        yield client


def paths_of(offers):
    return [offer["path"] for offer in offers]


def test_a_grid_asks_about_its_class_whatever_is_known_of_the_others(client):
    client.label({"green/05.png": "(none)"}, asked=["red"])
    client.label({"green/06.png": "green"}, asked=["green"])
    grid = client.offer("grid", "green")
    greens = {f"green/{number:02}.png" for number in (3, 4, 5, 7, 8, 9)}
    assert {*paths_of(grid[:6])} == greens
    assert [offer["predicted"] for offer in grid] == ["green"] * 6 + ["(none)"] * 18

    watched = {"path": "green/06.png", "purpose": "label"}
    watched["checksum"] = client.session.store.checksum("green/06.png")
    asking = [watched | {"sought": name} for name in ("green", "red")]
    standings = client.ask("state", {"watched": asking})["standings"]
    assert [(each["answer"], each["isRuledOut"]) for each in standings] == [
        ("green", False),
        (None, False),
    ]


def test_partly_answered_images_come_last_and_their_guess_keeps_the_answer(client):
    client.label({"red/05.png": "(none)"}, asked=["red"])
    client.offer(tab="closed", passed=PATHS[:-2])
    offers = client.offer(passed=[path for path in PATHS[:-2] if path != "red/05.png"])
    *unlabelled, partial = offers
    assert {*paths_of(unlabelled)} == {*PATHS[-2:]}
    assert partial["known"] == {"cell": "(none)", "asked": ["red"]}
    assert partial["predicted"] == "warm"


def test_a_late_class_is_sought_among_the_labelled_by_likeness_and_with_no_guess(client):
    state = client.label({"blue/05.png": "sky"}, asked=[*CLASSES, "sky"])
    assert (state["gaps"], state["nPartial"], state["nLabels"]) == ([["sky", 9]], 9, 10)
    assert {*paths_of(client.offer("gaps", "sky"))} == {*START}  # Before the model knows of it.
    client.caught_up()
    offers = client.offer("gaps", "sky")
    assert [*map(colour, paths_of(offers[:3]))] == ["blue"] * 3
    assert [offer["predicted"] for offer in offers] == [None] * 9


def test_an_audited_image_is_asked_again_once_a_class_is_added(client):
    client.ask("audit", {"size": 3})
    first, second, third = paths_of(client.offer("audit"))
    assert client.label({first: "red"}, purpose="audit", asked=CLASSES)["nAudited"] == 1
    state = client.label({second: "sky"}, purpose="audit", asked=[*CLASSES, "sky"])
    assert (state["nAudited"], state["nPartlyAudited"]) == (1, 1)
    offers = client.offer("audit")
    assert [(each["path"], each["predicted"]) for each in offers] == [(third, None), (first, None)]


def test_a_class_lists_every_image_that_holds_it(client):
    def listed(answer):
        images = client.ask("answered", {"answer": answer, "limit": 99})
        return [image["known"]["cell"] for image in images]

    assert (listed("warm"), listed("(none)"), listed("war")) == (
        ["red|warm"] * 3,
        ["(none)"] * 3,
        [],
    )


def test_a_server_of_one_label_an_image_refuses_a_tab_of_several(weights):
    with serving(weights, is_trained=False) as client:
        edit = {"path": PATHS[0], "answer": "(none)", "asked": ["red"]}
        status, message = client.request("edits", {"edits": [edit]})
    assert (status, b"one label an image" in message) == (400, True)
