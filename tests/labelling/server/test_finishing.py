"""``label --finish``, and the export of what it leaves."""

import shutil
from pathlib import Path

import pytest
from PIL import Image

from skactive.labelling import Backbone, export_folder
from skactive.labelling._project import KeptProof
from tests.labelling.running import colour, make_easy_folder, rows, write_labels
from tests.labelling.serving import serving

SIZES = {"red": 240, "green": 130, "blue": 30}
PATHS = [f"{name}/{number:03}.png" for name, size in SIZES.items() for number in range(size)]


@pytest.fixture(autouse=True)
def photos():
    make_easy_folder(PATHS)
    write_labels("labels.csv", PATHS[::10])


@pytest.fixture
def export(weights):
    def run():
        backbone = Backbone(weights, image_size=16)
        return export_folder(
            "photos", "out.csv", labels="labels.csv", backbone=backbone, force=True
        )

    return run


def proof(client):
    return KeptProof.parse(client.session.store.finishing()).proof


def test_a_folder_is_finished_with_few_labels_and_exported_with_its_bound(weights, export):
    with serving(weights, finish=0.95) as client:
        assert client.caught_up()["nLeft"] > 0
        end = client.finish()
    done = export()
    assert 0 < done.error_bound <= 0.05
    assert done.n_by_person < 220
    assert end["claim"] in str(done)
    assert {row["path"]: row["label"] for row in rows("out.csv")} == {p: colour(p) for p in PATHS}
    assert [row[:2] for row in end["table"][1:]] == [
        ["blue", "30"],
        ["green", "130"],
        ["red", "240"],
    ]


def test_no_view_guesses_at_a_check_and_the_checks_outlast_a_restart(weights):
    with serving(weights, finish=0.95) as client:
        checks = client.reach_the_checks()
        assert all(offer["predicted"] is None for offer in client.offer("finish"))
        others = [offer["path"] for offer in client.offer("label")]
        for name in SIZES:
            while grid := [offer["path"] for offer in client.offer("grid", name, passed=others)]:
                others += grid
        assert len(others) > 200
        assert not set(checks) & set(others)
    with serving(weights, finish=0.95) as client:
        assert [offer["path"] for offer in client.offer("finish")] == checks


def test_a_renamed_class_and_a_moved_image_keep_the_proof(weights, export):
    with serving(weights, finish=0.95) as client:
        checks = client.reach_the_checks()
        client.label({path: colour(path) for path in checks[:5]})
        client.ask("rename", {"from": "red", "to": "ruby", "step": "1"})
        Path("photos", checks[0]).rename(Path("photos", checks[0]).with_name("moved.png"))
        client.finish(lambda path: colour(path).replace("red", "ruby"))
        assert proof(client)["attempt"] == 0
    assert export().error_bound <= 0.05
    assert {row["label"] for row in rows("out.csv")} == {"ruby", "green", "blue"}


def test_added_images_end_the_bound_until_they_are_seen_to(weights, export):
    with serving(weights, finish=0.95) as client:
        client.finish()
        make_easy_folder([f"blue/new{number}.png" for number in range(60)])
        assert client.caught_up()["end"] is None
        assert export().error_bound is None
        client.finish()
    assert export().error_bound <= 0.05
    assert len(rows("out.csv")) == 460


@pytest.mark.parametrize("change", ["add", "remove", "replace", "relabel"])
def test_an_export_has_no_bound_after_any_change(weights, export, change):
    with serving(weights, finish=0.95) as client:
        client.finish()
        free = next(path for path in PATHS if path not in client.session.store.known.answers)
    if change == "add":
        shutil.copy(f"photos/{free}", "photos/copy.png")
    elif change == "remove":
        Path("photos", free).unlink()
    elif change == "replace":
        Image.new("RGB", (16, 16), "white").save(f"photos/{free}")
    else:
        with serving(weights) as client:
            client.label({PATHS[0]: "green"}, was="red")
    done = export()
    assert done.error_bound is None
    assert "have changed since the folder was finished" in str(done)


def test_checks_that_are_skipped_or_corrected_count_against_the_model(weights):
    with serving(weights, finish=0.95) as client:
        checks = client.reach_the_checks()
        client.finish()
        client.label({checks[0]: False}, was=colour(checks[0]))
        for path in checks[1:6]:
            client.label({path: "other"}, was=colour(path))
        assert client.caught_up()["end"] is None


def test_too_many_skipped_images_leave_it_unfinished(weights, export):
    with serving(weights, finish=0.99) as client:
        client.label(dict.fromkeys(PATHS[1:6], False))
        state = client.label_until(lambda state: state["nLeft"] == 0)
        assert state["end"] is None
        assert export().error_bound is None
        client.label({PATHS[1]: "red"}, was=False)
        assert "at most 4 are wrong" in client.caught_up()["end"]["claim"]


def test_two_servers_keep_one_proof(weights):
    with serving(weights, finish=0.95) as first:
        checks = first.reach_the_checks()
        with serving(weights, finish=0.95) as second:
            assert [offer["path"] for offer in second.offer("finish")] == checks
            assert not second.session.store.keep_finishing("{}", in_place_of="")
        assert proof(first)
