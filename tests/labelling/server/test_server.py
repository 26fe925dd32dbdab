import csv
import io
import os
import re
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from PIL import Image

from skactive import load
from skactive.labelling import Backbone, label_folder, query_folder, read_labels, report_folder
from skactive.labelling._server import _round
from tests.labelling.disks import as_on_windows
from tests.labelling.running import colour, write_labels
from tests.labelling.serving import PATHS, Client, serving

START = {path: colour(path) for path in PATHS if path.endswith(("00.png", "01.png", "02.png"))}


@pytest.fixture(autouse=True)
def photos(make_folder):
    return make_folder(PATHS)


@pytest.fixture
def client(weights):
    write_labels("labels.csv", START)
    with serving(weights) as client:
        yield client


def paths_of(items):
    return [item["path"] for item in items]


def swap(first, second):
    os.rename(f"photos/{first}", "spare.png")
    os.rename(f"photos/{second}", f"photos/{first}")
    os.rename("spare.png", f"photos/{second}")


def test_images_are_offered_before_they_are_read_and_guessed_after(weights):
    with serving(weights, is_trained=False) as client:
        assert client.ask("state")["progress"] == 0
        assert {item["predicted"] for item in client.offer()} == {None}
        client.label(START)
        assert b"still being read" in client.request("model", kind="skactive")[1]
        (trainer := client.session.trainer).start()
        while trainer.trained is None:
            trainer.join(0.02)
        assert trainer.progress == 1
        offered = client.offer()
        assert len(offered) == 12
        assert all(item["predicted"] == colour(item["path"]) for item in offered)
        assert not START.keys() & paths_of(offered)


def test_every_image_is_offered_once_and_two_tabs_get_different_ones(client):
    assert not {*paths_of(client.offer())} & {*paths_of(client.offer(tab="two"))}
    seen = []
    while offered := paths_of(client.offer()):
        seen += offered
        client.label(dict.fromkeys(offered[:2], False) | {p: colour(p) for p in offered[2:]})
    assert sorted([*seen, *START]) == sorted(PATHS)


def test_the_grid_the_search_and_the_review_follow_the_labels(client):
    blue = ["blue/03.png", "blue/04.png", "blue/05.png"]
    assert sorted(paths_of(client.offer("grid", "blue"))) == blue
    options = {
        "labels": "labels.csv",
        "backbone": client.session.job.folder.backbone,
        "find": "blue",
    }
    assert (
        paths_of(client.offer("find", "blue"))
        == query_folder("photos", "x.csv", 12, **options).paths
    )
    client.label({"red/09.png": "green"})
    client.session.trainer.latest()
    worst = client.offer("review")[0]
    assert (worst["path"], worst["predicted"]) == ("red/09.png", "red")
    client.label({"red/09.png": "green"}, was="green", purpose="review")
    assert "red/09.png" not in paths_of(client.offer("review"))


def test_the_grid_shows_the_surest_guesses_first(client):
    confidences = [item["confidence"] for item in client.offer("grid", "red")]
    assert confidences == sorted(confidences, reverse=True)
    assert confidences[0] > confidences[-1]


def test_an_image_in_conflict_is_offered_only_for_review(weights):
    *agreed, disputed, unlabelled = PATHS
    write_labels("labels.csv", agreed)
    with open("labels.csv", "a") as file:
        file.write(f"{disputed},red\n{disputed},blue\n")
    with serving(weights) as client:
        assert paths_of(client.offer()) == [unlabelled]
        assert client.offer("review")[0]["extras"]["disputed"] == "blue\nred"


def test_an_audits_answers_are_not_trained_on_and_give_the_report_here_and_by_command(client):
    assert client.request("report")[0] == 400
    assert b"Only 31 images" in client.request("audit", {"size": 200})[1]
    client.ask("audit", {"size": 12})
    audit = client.offer("audit")
    assert {item["predicted"] for item in audit} == {None}
    client.label({path: colour(path) for path in paths_of(audit)}, purpose="audit")
    assert client.session.trainer.latest().job.labels.by_path == START
    status, page = client.request("report")
    assert (status, b"<svg" in page) == (200, True)
    backbone = client.session.job.folder.backbone
    result = report_folder("photos", "report.json", labels="labels.csv", backbone=backbone)
    assert (result.n_audited, result.accuracy.estimate) == (12, 1)


def test_an_audit_changes_nothing_that_label_grid_and_find_offer(client):
    def offers():
        client.session.trainer.latest()
        return [client.offer(view, "red") for view in ("label", "grid", "find")]

    before = offers()
    client.ask("audit", {"size": 31})
    client.label(dict.fromkeys(PATHS[3:24], "red"), purpose="audit")
    after = offers()
    assert [*map(paths_of, after)] == [*map(paths_of, before)]
    assert {item["extras"]["audited"] for item in after[1]} == {"red"}


def test_an_image_skipped_or_ruled_out_elsewhere_is_still_audited(client):
    client.label({"blue/03.png": False})
    client.label({"blue/04.png": "blue"}, purpose="not")
    client.ask("audit", {"size": 31})
    others = [path for path in PATHS[:34] if path not in START]
    client.label({path: colour(path) for path in others}, purpose="audit")
    assert sorted(paths_of(client.offer("audit"))) == PATHS[-3:]


def test_an_image_that_is_ruled_out_of_a_class_stays_open_to_the_others(client):
    ruled_out = paths_of(client.offer("find", "blue"))[0]
    client.label({ruled_out: "blue"}, purpose="not")
    assert ruled_out not in paths_of(client.offer("find", "blue") + client.offer("grid", "blue"))
    assert ruled_out not in [pick.path for pick in client.session.trainer.latest().found("blue")]
    client.label({path: colour(path) for path in PATHS if path != ruled_out})
    assert paths_of(client.offer()) == [ruled_out]


def test_a_search_that_fails_is_not_remembered_as_empty(client):
    trained = client.session.trainer.latest()
    with mock.patch.object(_round, "found_picks", side_effect=EOFError), pytest.raises(EOFError):
        trained.found("blue")
    assert trained.found("blue")


def test_a_file_that_is_swapped_is_not_shown_or_labelled_as_the_other(client):
    [item, *_] = client.offer("grid", "blue")
    image = {"path": item["path"], "checksum": item["checksum"]}
    swap(item["path"], "red/09.png")
    assert {client.request(route, **image)[0] for route in ("preview", "original")} == {410}
    edit = image | {"answer": "blue"}
    state = client.ask("edits", {"edits": [edit], "watched": [image | {"purpose": "label"}]})
    assert state["standings"] == [None]
    assert read_labels("photos", "labels.csv").labels == START | {"red/09.png": "blue"}
    assert "red/09.png" in client.session.trainer.latest().job.labels.by_path
    assert item["path"] in paths_of(client.offer("grid", "red"))


def test_added_images_are_offered_and_removed_ones_are_not(weights, make_folder):
    write_labels("labels.csv", PATHS[1:-1])
    with serving(weights, is_trained=False) as client, client.session.running():
        Path("photos", PATHS[0]).unlink()
        assert paths_of(client.offer()) == [PATHS[-1]]
        make_folder(["blue/new.png"])
        deadline = time.monotonic() + 60
        while "blue/new.png" not in paths_of(client.offer("grid", "blue")):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        assert sorted(paths_of(client.offer())) == [PATHS[-1], "blue/new.png"]


def test_the_report_and_the_model_outlast_removed_images(client):
    client.ask("audit", {"size": 12})
    audited = paths_of(client.offer("audit"))
    client.label({path: colour(path) for path in audited}, purpose="audit")
    for path in (audited[0], "red/00.png"):
        Path("photos", path).unlink()
    assert client.request("report")[0] == 200
    assert client.request("model", kind="skactive")[0] == 200


def test_on_windows_new_images_reach_a_second_command_and_the_server(client, make_folder, weights):
    make_folder(["blue/new.png"])
    with as_on_windows(client.session.trainer.trained.job.folder.features._stream):
        backbone = Backbone(weights, image_size=16)
        assert query_folder("photos", "next.csv", 3, backbone=backbone).n_images == len(PATHS) + 1
        assert client.request("model", kind="skactive")[0] == 200
    assert "blue/new.png" in paths_of(client.offer("grid", "blue"))


def test_an_answer_that_was_given_before_a_renaming_gets_the_new_name(client):
    state = client.ask("rename", {"from": "red", "to": "ruby", "step": "1"})
    assert (state["renames"], dict(state["places"])["ruby"]) == ([["red", "ruby"]], 0)
    client.ask("edits", {"edits": [{"path": "red/09.png", "answer": "red"}], "nRenames": 0})
    assert read_labels("photos", "labels.csv").labels["red/09.png"] == "ruby"
    assert client.request("rename", {"from": "ruby", "to": " ", "step": "2"})[0] == 400


def test_the_model_learns_a_listed_class_under_its_new_name(weights):
    write_labels("labels.csv", START)
    with serving(weights, classes=["red", "green", "blue"]) as client:
        client.ask("rename", {"from": "red", "to": "ruby", "step": "1"})
        assert "ruby" in client.session.trainer.latest().learner.classes_


def test_rename_mends_the_file_the_classes_and_the_copied_labels_at_every_start(weights):
    write_labels("labels.csv", ["red/00.png"], lambda _: "rde")
    write_labels("earlier.csv", ["blue/00.png"], lambda _: "bleu")
    options = {
        "start_from": "earlier.csv",
        "classes": ["red", "blue", "gren"],
        "rename": {"rde": "red", "bleu": "blue", "gren": "green"},
    }
    for _ in range(2):
        start_and_stop(weights, **options)
        labels = read_labels("photos", "labels.csv").labels
        assert labels == {"red/00.png": "red", "blue/00.png": "blue"}


def start_and_stop(weights, **options):
    backbone = Backbone(weights, image_size=16)
    with mock.patch("uvicorn.Server"):
        label_folder("photos", port=0, browser=False, backbone=backbone, **options)


def test_rename_mends_a_file_that_spells_a_class_in_two_ways(weights):
    write_labels("labels.csv", ["red/00.png", "red/01.png"], lambda p: "Red" if "1" in p else "red")
    with pytest.raises(ValueError, match="--rename"):
        start_and_stop(weights)
    start_and_stop(weights, rename={"Red": "red"})
    assert read_labels("photos", "labels.csv").labels == {"red/00.png": "red", "red/01.png": "red"}


def test_copied_labels_keep_the_mark_that_an_audit_goes_by(weights):
    Path("round.csv").write_text("path,label,picked_from\nred/00.png,red,all\nred/01.png,red,\n")
    start_and_stop(weights, start_from="round.csv")
    with open("labels.csv", newline="") as file:
        marks = {row["path"]: row["picked_from"] for row in csv.DictReader(file)}
    assert marks == {"red/00.png": "all", "red/01.png": ""}


def test_an_audit_that_is_copied_into_the_labels_is_said_to_be_spent(weights):
    Path("audit.csv").write_text("path,label,weight,draw\nred/00.png,red,40,first\n")
    with pytest.warns(UserWarning, match="audit is spent"):
        start_and_stop(weights, start_from="audit.csv")


def test_the_model_that_is_downloaded_knows_the_latest_labels(client):
    client.label({path: "navy" for path in START if "blue" in path}, was="blue")
    Path("model.skactive").write_bytes(client.request("model", kind="skactive")[1])
    predicted = load("model.skactive").predict(["photos/blue/05.png", "photos/red/05.png"])
    assert predicted.tolist() == ["navy", "red"]


@pytest.mark.parametrize(
    "change",
    [
        {"token": ""},
        {"token": "sécret"},
        {"headers": {"Host": "photos.example"}},
        {"headers": {"Host": "localhost.example:80"}},
        {"headers": {"Origin": "http://photos.example"}},
        {"headers": {"Origin": "null"}},
    ],
)
def test_only_the_page_itself_is_answered(weights, change):
    with serving(weights, is_trained=False) as client:
        edits = {"edits": [{"path": PATHS[0], "answer": "red"}]}
        for route, body in [("", None), ("state", None), ("original", None), ("edits", edits)]:
            assert client.request(route, body, path=PATHS[0], **change)[0] == 403
    assert not Path("labels.csv").exists()


def test_only_the_folders_images_are_served_or_labelled(make_folder, weights):
    outside = make_folder(["red.png"], "private") / "red.png"
    Path("photos/notes.txt").write_text("mine")
    with serving(weights, is_trained=False) as client:
        for path in ("../private/red.png", str(outside), "notes.txt", "red"):
            assert {client.request(route, path=path)[0] for route in ("preview", "original")} == {
                400
            }
            assert client.request("edits", {"edits": [{"path": path, "answer": "red"}]})[0] == 400
        for answer in (1, 0, True, "", " red", ["red"], "a\0b"):
            edits = {"edits": [{"path": PATHS[0], "answer": answer}]}
            assert client.request("edits", edits)[0] == 400
    assert not Path("labels.csv").exists()


def test_zoom_gets_the_original_file_or_all_its_pixels(weights):
    pixels = np.random.default_rng(0).integers(0, 256, (30, 2000, 3), dtype=np.uint8)
    for name in ("wide.jpg", "wide.tif"):
        Image.fromarray(pixels).save(f"photos/{name}")
    with serving(weights, is_trained=False) as client:
        assert (
            client.request("original", path="wide.jpg")[1] == Path("photos/wide.jpg").read_bytes()
        )
        shown = Image.open(io.BytesIO(client.request("original", path="wide.tif")[1]))
    assert (shown.format, np.array_equal(shown, pixels)) == ("PNG", True)


def test_labelling_goes_on_and_the_page_is_told_if_the_model_fails():
    Path("test_resnet.pth").write_bytes(b"no weights")
    with pytest.warns(UserWarning, match="stopped learning"), serving("test_resnet.pth") as client:
        state = client.label({client.offer()[0]["path"]: "red"})
    assert state["classes"] == [["red", 1]]
    assert "test_resnet.pth" in state["modelError"]


def test_an_old_copy_that_is_saved_with_no_tab_open_is_mended_before_stopping(weights):
    write_labels("labels.csv", START)
    with serving(weights, is_trained=False) as client, client.session.running():
        client.label({"red/09.png": "red"})
        write_labels("labels.csv", START)
    assert read_labels("photos", "labels.csv").labels == START | {"red/09.png": "red"}


def test_the_command_keeps_what_it_saved_when_killed_and_goes_on_from_there(weights):
    write_labels("earlier.csv", START)
    line = [sys.executable, "-m", "skactive", "label", "photos", "--port", "0", "--no-browser"]
    line += ["--backbone", weights, "--image-size", "16", "--start-from", "earlier.csv"]
    expected = dict(START)
    for ending, status in [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 0)]:
        with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
            try:
                address = r"http://127\.0\.0\.1:(\d+)/\?token=(\S{20,})"
                client = Client(*re.search(address, process.stdout.readline()).groups())
                path = client.offer()[0]["path"]
                assert path not in expected
                expected[path] = colour(path)
                client.label({path: colour(path)})
            finally:
                process.send_signal(ending)
        assert process.returncode == status
        assert read_labels("photos", "labels.csv").labels == expected


def test_mistakes_end_in_one_line(skactive):
    assert "--start-from" in skactive("label photos --labels mine.xlsx", 1).err
    assert "does not exist" in skactive("label photos --labels no/labels.csv", 1).err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port 0" in skactive(f"label photos --port {taken.getsockname()[1]}", 1).err
    assert "no class 'a'" in skactive("label photos --port 0 --rename a=b", 1).err
    assert "one at a time" in skactive("label photos --port 0 --rename a=b b=a", 1).err
    write_labels("labels.csv", ["other/1.png"])
    assert "another folder" in skactive("label photos --port 0", 1).err
