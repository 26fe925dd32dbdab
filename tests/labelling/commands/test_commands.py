import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from PIL import Image

from skactive._utils.messages import collecting_warnings
from skactive.labelling import Backbone, predict_folder, query_folder
from skactive.labelling._backbones._folder_features import open_features
from skactive.models import PoolFeatures
from skactive.strategies import STRATEGIES
from tests.labelling.running import colour, picked, rows, write_labels

PATHS = [
    f"{c}/{n:02}.png" for c, size in [("red", 20), ("green", 6), ("blue", 4)] for n in range(size)
]
START = ["red/00.png", "red/01.png", "green/00.png", "green/01.png"]


@pytest.fixture(autouse=True)
def photos(make_folder):
    write_labels("start.csv", START)
    return make_folder(PATHS)


@pytest.fixture
def backbone(weights):
    return Backbone(weights, image_size=16)


def test_two_rounds_of_filled_in_tables_classify_the_folder(skactive, device):
    skactive(f"query photos -n 3 -o round1.csv --device {device}")
    first = rows("round1.csv")
    assert ",".join(first[0]) == "path,label,predicted,confidence,score,picked_from,checksum"
    assert {row["label"] + row["predicted"] + row["confidence"] for row in first} == {""}
    assert sorted(map(colour, picked("round1.csv"))) == ["blue", "green", "red"]  # It spreads.

    write_labels("round1.csv", picked("round1.csv"))
    skactive(f"query photos --labels round1.csv -n 27 -o round2.csv --device {device}")
    assert sorted(picked("round1.csv") + picked("round2.csv")) == sorted(PATHS)
    assert all(r["predicted"] == colour(r["path"]) and not r["label"] for r in rows("round2.csv"))

    write_labels("round2.csv", picked("round2.csv"))
    printed = skactive("predict photos --labels round1.csv --labels round2.csv -o all.csv").out
    assert {r["path"]: r["predicted"] for r in rows("all.csv")} == {p: colour(p) for p in PATHS}
    assert all(1 / 3 < float(row["confidence"]) <= 1 for row in rows("all.csv"))
    assert printed.splitlines() == [
        "Images: 30 (30 labelled)",
        "Rows in label files: 32 (30 used, 2 headers and titles)",
        "Labels by class:",
        "  blue      4",
        "  green     6",
        "  red      20",
        "Predictions changed by the latest labels: 0 of 30 (0.0%)",
        "Wrote all.csv (30 images)",
    ]


def test_changed_predictions_are_those_that_differ_from_the_round_before(backbone):
    write_labels("more.csv", ["blue/00.png"])
    before = predict_folder("photos", "before.csv", labels="start.csv", backbone=backbone)
    after = predict_folder(
        "photos", "after.csv", labels=["start.csv", "more.csv"], backbone=backbone
    )
    pairs = zip(rows("before.csv"), rows("after.csv"), strict=True)
    assert before.n_changed is None
    assert after.n_changed == sum(a["predicted"] != b["predicted"] for a, b in pairs) == 4
    assert after.balanced_accuracy == 1
    assert "ccuracy" not in str(after)  # The labels are no fair sample.


def test_an_unreadable_image_in_an_earlier_file_does_not_hide_the_latest_change(backbone):
    Path("photos/red/bad.png").touch()
    write_labels("start.csv", [*START, "red/bad.png"])
    write_labels("more.csv", ["blue/00.png", "red/02.png"])
    with pytest.warns(UserWarning, match="Skipped red/bad.png"):
        report = predict_folder(
            "photos", "all.csv", labels=["start.csv", "more.csv"], backbone=backbone
        )
    assert report.n_changed == 4  # The blue images, whose class is new.


@pytest.mark.parametrize("command", ["audit -n 3", "review", "predict"])
def test_a_class_whose_images_are_all_unreadable_does_not_count_as_one(skactive, command):
    Path("photos/green/bad.png").touch()
    write_labels("start.csv", ["red/00.png", "red/01.png", "green/bad.png"])
    printed = skactive(f"{command} photos --labels start.csv -o out.csv", status=1)
    assert "needs labels of two classes, but there are only 'red'" in printed.err


@pytest.mark.parametrize("strategy", ["auto", "bald+evt", *STRATEGIES])
def test_any_strategy_picks_new_images(backbone, strategy):
    write_labels("two.csv", START[1:3])
    report = query_folder(
        "photos", "a.csv", 5, labels="two.csv", strategy=strategy, backbone=backbone
    )
    assert report.paths == picked("a.csv")
    assert len(set(report.paths) - set(START[1:3])) == 5


def test_the_batch_depends_on_the_seed_and_not_on_the_order_of_the_labels(skactive):
    write_labels("reversed.csv", START[::-1])
    for options in ["start.csv -o a.csv", "reversed.csv -o b.csv", "start.csv -o c.csv --seed 1"]:
        skactive(f"query photos -n 5 --strategy random --labels {options}")
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes()
    assert picked("a.csv") != picked("c.csv")


def test_batches_out_for_labelling_are_held_back_in_every_format(skactive, backbone):
    out = []
    for name in ["a.html", "b.json", "c.csv"]:
        earlier = sorted(Path().glob("[abc].[hjc]*"))
        options = {"exclude": earlier, "classes": ["red", "blue"], "backbone": backbone}
        out += query_folder("photos", name, 8, **options).paths
    left = sorted(set(PATHS) - set(out))
    assert len(left) == 6
    Path("list.txt").write_text(f"{left[0]}\n\nphotos/{left[1]}\n")
    Path("empty.txt").touch()
    printed = skactive(
        "query photos -n 4 -o d.csv --exclude a.html b.json c.csv list.txt empty.txt"
    )
    assert sorted(picked("d.csv")) == left[2:]
    assert "26 held back" in printed.out
    assert "empty.txt holds no paths" in printed.err


def test_skipped_and_conflicting_images_are_not_offered_again(skactive):
    Path("page.csv").write_text(
        "path,label,skipped\nblue/00.png,,yes\nblue/01.png,,\nred/00.png,x,"
    )
    printed = skactive("query photos --labels start.csv page.csv -n 25 -o next.csv")
    assert set(picked("next.csv")) == set(PATHS) - {*START, "blue/00.png"}
    assert "3 labelled, 1 skipped, 1 in conflict" in printed.out
    assert "red/00.png is 'red' in start.csv, row 2 but 'x' in page.csv, row 4" in printed.err


def test_images_may_be_added_removed_or_corrupt_between_rounds(skactive, make_folder, photos):
    make_folder(["a_new/red.JPG"])
    (photos / START[0]).unlink()
    (photos / START[2]).write_bytes(b"corrupt")
    printed = skactive("predict photos --labels start.csv -o all.csv")
    predicted = {row["path"]: row["predicted"] for row in rows("all.csv")}
    assert set(predicted) == {*PATHS, "a_new/red.JPG"} - {START[0]}
    assert predicted.pop(START[2]) == ""
    assert all(predicted[path] == "red" for path in predicted if "red" in path)
    assert all(predicted[path] == "green" for path in predicted if "green" in path)
    assert f"start.csv, row 2: '{START[0]}' matches no image" in printed.err
    assert f"Skipped {START[2]}: it is corrupt" in printed.err


def test_formulas_stay_text_and_come_back_unchanged(skactive, backbone, make_folder):
    make_folder(["=red.png"])
    write_labels("odd.csv", START, lambda path: "=1+1" if "red" in path else "<b>é")
    skactive("query photos --labels odd.csv -n 27 -o batch.csv")
    assert not any(cell.startswith("=") for row in rows("batch.csv") for cell in row.values())

    copied = {row["path"]: row["predicted"] for row in rows("batch.csv")}
    write_labels("filled.csv", copied, copied.get)
    report = predict_folder(
        "photos", "all.csv", labels=["odd.csv", "filled.csv"], backbone=backbone
    )
    assert set(report.counts) == {"=1+1", "<b>é"}
    assert sum(report.counts.values()) == 31


def test_tasks_come_with_predictions_and_a_config_of_all_the_classes(skactive):
    skactive("query photos --labels start.csv --classes 'red, green,sky blue' -n 26 -o tasks.json")
    guesses = Counter(
        (colour(task["data"]["path"]), *task["predictions"][0]["result"][0]["value"]["choices"])
        for task in json.loads(Path("tasks.json").read_bytes())
    )
    assert (guesses["red", "red"], guesses["green", "green"]) == (18, 4)
    assert '<Choice value="sky blue" />' in Path("tasks.xml").read_text()
    assert "first.xml lacks classes" in skactive("query photos -n 1 -o first.json").err


@pytest.mark.parametrize(
    ("output", "existing"), [("a.csv", "a.csv"), ("a.html", "a.html"), ("a.json", "a.xml")]
)
def test_an_existing_output_is_replaced_only_by_force(skactive, output, existing):
    Path(existing).write_text("old")
    assert "--force" in skactive(f"query photos -n 2 -o {output}", status=1).err
    assert Path(existing).read_text() == "old"
    skactive(f"query photos -n 2 -o {output} --force")
    skactive(f"query photos -n 2 -o {output} --force")  # A batch with no labels in it yet.
    assert Path(existing).read_text() != "old"


@pytest.mark.parametrize(
    "line",
    [
        "query photos --labels start.csv -o start.csv",
        "query photos -o start.csv",
        "query photos -o export.json",
        "query photos -o faulty.csv",
        "query photos --exclude blank.csv -o link.csv",
        "predict photos --labels start.csv -o photos/../start.csv",
    ],
)
def test_a_label_file_is_never_overwritten(skactive, line):
    shutil.copy(Path(__file__).parents[1] / "formats/label_studio" / "D_export.json", "export.json")
    Path("faulty.csv").write_text("path,label\nred/00.png,dark, red\n")
    write_labels("blank.csv", START, lambda path: "")
    os.symlink("blank.csv", "link.csv")
    before = {file: file.read_bytes() for file in Path().glob("*.*")}
    assert "never overwritten" in skactive(f"{line} --force", status=1).err
    assert {file: file.read_bytes() for file in Path().glob("*.*")} == before


@pytest.mark.parametrize("command", ["query -n 1", "review", "audit -n 1", "predict"])
@pytest.mark.parametrize(
    ("table", "options"),
    [
        (b"file,animal\nred/05.png,fox\n", ""),
        (b"red/05;3\n", ""),
        (b"\x81\x8d,\x8f\x90\n", ""),
        (b"path,label,animal\nred/05.png,,fox\n", "--label-column animal"),
        (b"path,label,animal\nred/05.png,fox,\n", "--label-column animal"),
        (b"path,predicted,confidence,animal\nred/05.png,red,1,fox\n", "--label-column animal"),
    ],
)
def test_force_spares_labels_in_any_column(skactive, command, table, options):
    Path("a.csv").write_bytes(table)
    line = f"{command} photos --labels start.csv {options} -o a.csv --force"
    assert "never overwritten" in skactive(line, status=1).err
    assert Path("a.csv").read_bytes() == table


def test_force_replaces_our_own_predictions(skactive):
    skactive("predict photos --labels start.csv --probabilities -o a.csv")
    skactive("predict photos --labels start.csv -o a.csv --force")
    assert [*rows("a.csv")[0]] == ["path", "predicted", "confidence"]


def test_labels_saved_during_a_run_are_not_overwritten(skactive, monkeypatch):
    def slow(self, files, bar, transform=Backbone._transform_readable):
        write_labels("batch.csv", START)
        return transform(self, files, bar)

    monkeypatch.setattr(Backbone, "_transform_readable", slow)
    assert "never overwritten" in skactive("query photos -n 2 -o batch.csv --force", status=1).err
    assert picked("batch.csv") == START


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("query nowhere -o a.csv", "nowhere does not exist"),
        ("query start.csv -o a.csv", "is not a folder"),
        ("query photos -o a.txt", "must end in .html or .csv or .json"),
        ("query photos -o nowhere/a.csv", "the folder nowhere does not exist"),
        ("query photos -o a.csv -n 0", "at least 1"),
        ("query photos -o a.csv -n 27 --labels start.csv", "Asked for 27 images, but 26 of the 30"),
        ("query photos -o a.csv --labels gone.csv", "gone.csv is missing"),
        ("query photos -o a.csv --labels photos", "0 of the 30 in photos are left"),
        ("query photos -o a.csv --labels page.html", "Press its Save button"),
        ("query photos -o a.csv --labels photos/red/00.png", "00.png"),
        ("query photos -o a.csv --labels start.csv --classes red,blue", "row 4: 'green' is not"),
        ("query photos -o a.csv --classes red", "two or more"),
        ("query photos -o a.csv --strategy best", "entropy"),
        ("query photos -o a.csv --seed -1", "-1"),
        ("query photos -o a.csv --device abacus", "no device 'abacus'"),
        ("query photos -o a.csv -n 1 --backbone resnot", "neither a file nor a model"),
        ("query photos -o a.csv -n 1 --backbone gone.pth", "gone.pth does not exist"),
        ("query photos -o a.csv -n 1 --backbone start.csv", "not a weights file"),
        ("query photos -o a.csv -n 1 --cache start.csv", "start.csv"),
        ("predict photos -o a.csv", "needs labels of two classes"),
        ("predict photos -o a.html --labels start.csv", "must end in .csv"),
    ],
)
def test_a_mistake_ends_in_one_line_that_names_it(skactive, line, cause):
    Path("page.html").write_text(
        '<script id="batch" type="application/json">{"items": []}</script>'
    )
    (message,) = skactive(line, status=1).err.splitlines()
    assert cause in message
    assert not list(Path().glob("a.*"))


def test_the_pools_features_are_kept_until_its_images_change(backbone, cache):
    def predictions():
        with mock.patch.object(
            PoolFeatures, "_fit_sample", autospec=True, side_effect=PoolFeatures._fit_sample
        ) as fit:
            predict_folder("photos", "a.csv", labels="start.csv", backbone=backbone, force=True)
        return rows("a.csv"), fit.call_count

    first, _ = predictions()
    assert predictions() == (first, 0)
    [file] = cache.glob("pool-*.npy")
    file.write_bytes(file.read_bytes()[:2000] + b"x" * 100 + file.read_bytes()[2100:])
    assert predictions() == (first, 1)
    Image.new("RGB", (16, 16), "green").save("photos/red/19.png")
    assert predictions()[0][-1]["predicted"] == "green"


@pytest.mark.parametrize("is_cached", [True, False])
def test_features_made_in_parts_are_those_of_the_whole_folder(is_cached, backbone, monkeypatch):
    monkeypatch.setattr("skactive.labelling._backbones._folder_features.PART_ROWS", 4)
    paths = sorted(PATHS)
    backbone.set_params(blocks=True, cache=is_cached)
    expected = PoolFeatures().fit_transform(backbone.transform([f"photos/{p}" for p in paths]))
    Path("photos/bad.png").touch()
    with (
        collecting_warnings() as warnings,
        open_features(Path("photos"), ["bad.png", *paths], backbone) as features,
    ):
        assert features.paths == paths
        found = features[:]
        assert np.array_equal(features[5:9], found[5:9])
    assert [warning[:15] for warning in warnings] == ["Skipped bad.png"]
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=0.01)


def test_a_gpu_picks_and_predicts_as_the_cpu_does(skactive, gpu):
    for device in ("cpu", gpu):
        options = f"photos --labels start.csv --device {device} --cache cache-{device}"
        skactive(f"query {options} -n 5 -o {device}.csv")
        skactive(f"predict {options} -o all-{device}.csv")
    assert picked(f"{gpu}.csv") == picked("cpu.csv")
    on_gpu, on_cpu = ([row["predicted"] for row in rows(f"all-{d}.csv")] for d in (gpu, "cpu"))
    assert on_gpu == on_cpu


def test_a_round_on_cached_images_imports_no_model_library(skactive, weights):
    skactive("query photos --labels start.csv -n 3 -o a.csv")
    line = ["query", "photos", "--labels", "start.csv", "-n", "3", "-o", "b.csv"]
    line += ["--backbone", str(weights), "--image-size", "16"]
    program = f"import sys, skactive.cli; skactive.cli.main({line}); print(*sys.modules)"
    run = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert Path("b.csv").exists()
    assert not {"timm", "transformers", "torchvision", "torch._dynamo"} & set(run.stdout.split())
