import io
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from skactive import load
from skactive.labelling import query_folder, read_labels, report_folder
from tests.labelling.running import colour, command_line, write_labels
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


def test_an_audit_is_never_trained_on_and_gives_the_report_here_and_by_command(client):
    assert client.request("report")[0] == 400
    assert b"Only 31 images" in client.request("audit", {"size": 200})[1]
    client.ask("audit", {"size": 12})
    audit = client.offer("audit")
    assert {item["predicted"] for item in audit} == {None}
    assert not {*paths_of(audit)} & {*paths_of(client.offer())}
    client.label({path: colour(path) for path in paths_of(audit)}, purpose="audit")
    assert client.session.trainer.latest().job.labels.by_path == START
    status, page = client.request("report")
    assert (status, b"<svg" in page) == (200, True)
    backbone = client.session.job.folder.backbone
    result = report_folder("photos", "report.json", labels="labels.csv", backbone=backbone)
    assert (result.n_audited, result.accuracy.estimate) == (12, 1)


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


def test_mistakes_end_in_one_line(weights, capsys):
    skactive = command_line(weights, capsys)
    assert "--start-from" in skactive("label photos --labels mine.xlsx", 1).err
    assert "does not exist" in skactive("label photos --labels no/labels.csv", 1).err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port 0" in skactive(f"label photos --port {taken.getsockname()[1]}", 1).err
    write_labels("labels.csv", ["other/1.png"])
    assert "another folder" in skactive("label photos --port 0", 1).err
