"""``skactive train``, and predicting with what it wrote."""

import json
import shutil
import socket
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from sklearn.linear_model import LogisticRegression

from skactive import ActiveLearner, load, save
from skactive.inspection import novelty
from skactive.labelling import Backbone, predict_folder, train_folder
from skactive.labelling._backbones import _weights
from skactive.models import PoolFeatures, _pool_features
from tests.labelling.running import colour, make_easy_folder, rows, write_labels

# Over 100 images, so that each is smoothed over its neighbours in the pool.
SIZES = {"red": 150, "green": 45, "blue": 15}
PATHS = sorted(f"{name}/{n:03}.png" for name, size in SIZES.items() for n in range(size))
LABELLED = [f"{name}/{n:03}.png" for name in SIZES for n in range(12)]
SHIPPED = Path(__file__).parents[2] / "data" / "shipped_format2.skactive"


@pytest.fixture(autouse=True)
def photos():
    write_labels("labels.csv", LABELLED)
    make_easy_folder(PATHS)


def probabilities(file):
    return np.array([[float(v) for k, v in row.items() if k[:2] == "p_"] for row in rows(file)])


def forget_loaded_nets():
    _weights._load_net.cache_clear()
    _weights._pack.cache_clear()


def test_a_model_needs_nothing_but_its_file(skactive, weights, cache, monkeypatch, device):
    Path("nets").mkdir()
    backbone = Backbone(shutil.copy(weights, "nets"), image_size=16, device=device)
    options = {"labels": "labels.csv", "backbone": backbone}
    predict_folder("photos", "expected.csv", probabilities=True, novelty=True, **options)
    assert train_folder("photos", "model.skactive", **options).counts == dict.fromkeys(SIZES, 12)

    shutil.copytree("photos/green", "elsewhere/new")
    shutil.move("model.skactive", "elsewhere")
    for folder in ("photos", "nets", cache):
        shutil.rmtree(folder)
    Path("labels.csv").unlink()
    forget_loaded_nets()
    monkeypatch.chdir("elsewhere")
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("It used the network."))
    printed = skactive(
        f"predict new --model model.skactive -o new.csv --probabilities --novelty --device {device}"
    )
    assert printed.out.splitlines() == ["Images: 45", "Wrote new.csv (45 images)"]
    green = [colour(path) == "green" for path in PATHS]
    assert [row["path"] for row in rows("new.csv")] == [f"{n:03}.png" for n in range(45)]
    assert {row["predicted"] for row in rows("new.csv")} == {"green"}
    assert_allclose(probabilities("new.csv"), probabilities("../expected.csv")[green], atol=0.02)
    assert not cache.exists()


@pytest.mark.parametrize("is_cached", [True, False])
def test_the_shipped_features_are_those_that_the_head_was_trained_on(
    skactive, monkeypatch, is_cached
):
    main_axes = _pool_features._main_axes
    fit_sample = PoolFeatures._fit_sample
    fitted = []

    def flipped_in_a_refit(*arguments):  # An eigenvector's sign is up to the device and library.
        basis, variances, axes = main_axes(*arguments)
        return basis, variances, -axes if fitted else axes

    def fit(*arguments):
        fitted.append(fit_sample(*arguments))
        return fitted[-1]

    monkeypatch.setattr(_pool_features, "_main_axes", flipped_in_a_refit)
    monkeypatch.setattr(PoolFeatures, "_fit_sample", fit)
    if is_cached:
        skactive("query photos --labels labels.csv -n 3 -o next.csv")
    skactive("train photos --labels labels.csv -o model.skactive")
    model = load("model.skactive")
    assert model.predict([f"photos/{path}" for path in PATHS]).tolist() == [*map(colour, PATHS)]
    np.testing.assert_equal(vars(model["features"]), vars(fitted[0]))


def test_load_gives_a_pipeline_for_paths_images_and_arrays(skactive):
    skactive("train photos --labels labels.csv -o model.skactive")
    model, paths = load("model.skactive"), [Path("photos", name, "014.png") for name in SIZES]
    images = [Image.open(path).copy() for path in paths]
    for X in (paths, images, np.stack(images)):
        assert model.predict(X).tolist() == [*SIZES]
    save(model, "again.skactive")
    assert_allclose(load("again.skactive").predict_proba(paths), model.predict_proba(paths))


def test_a_model_of_format_2_opens_whole():
    """The file holds an untrained DINOv2 of one layer and eight channels, and 30 labels."""
    model = load(SHIPPED)
    expected = json.loads(SHIPPED.with_suffix(".json").read_text())
    images = [Image.new("RGB", (16, 16), tuple(rgb)) for rgb in expected["colours"]]
    assert model.classes_.tolist() == ["blue", "green", "red"]
    assert_allclose(model.predict_proba(images), expected["probabilities"], rtol=0.02)
    assert model[-1].estimator.class_weight == "balanced"  # So it goes on as it began.
    predict_folder("photos", "all.csv", model=SHIPPED)
    assert [row["predicted"] for row in rows("all.csv")] == [*map(colour, PATHS)]


@pytest.mark.parametrize(("was_trained_so", "is_asked"), [(True, False), (False, True)])
def test_a_model_predicts_in_mixed_precision_if_it_was_trained_so_or_is_asked_to(
    skactive, monkeypatch, was_trained_so, is_asked
):
    model = load(SHIPPED)
    model["backbone"].mixed_precision = was_trained_so
    save(model, "model.skactive")
    monkeypatch.setattr("skactive.labelling.predict_folder", predict := mock.Mock())
    flag = "--mixed-precision" if is_asked else ""
    skactive(f"predict photos --model model.skactive -o all.csv {flag}")
    assert predict.call_args.kwargs["model"]["backbone"].mixed_precision


@pytest.mark.parametrize(
    ("places", "expected"),
    [
        ("one", {"a.png": "red", "sub/b.png": "blue"}),
        ("one/a.png", {"one/a.png": "red"}),
        ("two one/", {"two/a.png": "green", "one/a.png": "red", "one/sub/b.png": "blue"}),
        ("one/sub two/../one one/a.png", {"one/sub/b.png": "blue", "two/../one/a.png": "red"}),
        ("=1.png two", {"'=1.png": "blue", "two/a.png": "green"}),
    ],
)
def test_a_model_takes_folders_and_images_and_names_each_image_once(skactive, places, expected):
    copies = {"one/a.png": "red", "one/sub/b.png": "blue", "two/a.png": "green", "=1.png": "blue"}
    for path, name in copies.items():
        Path(path).parent.mkdir(exist_ok=True)
        shutil.copy(f"photos/{name}/000.png", path)
    skactive(f"predict {places} --model {SHIPPED} -o all.csv")
    assert [(row["path"], row["predicted"]) for row in rows("all.csv")] == [*expected.items()]


@pytest.mark.parametrize("source", ["--labels labels.csv", f"--model {SHIPPED}"], ids=["l", "m"])
def test_an_unreadable_image_gets_a_row_that_says_why(skactive, monkeypatch, source):
    monkeypatch.setattr("skactive.labelling._backbones._folder_features.PART_ROWS", 50)
    options = f"photos {source} --probabilities --novelty"
    broken = ["a.png", "green/020x.png", "z.png"]
    for path in broken:
        Path("photos", path).write_text("no picture")
    printed = skactive(f"predict {options} -o all.csv")
    assert "Images: 210" in printed.out
    assert "Wrote all.csv (213 images, 3 unreadable)" in printed.out
    assert "Skipped a.png" in printed.err
    assert [*rows("all.csv")[0]][-1] == "problem"
    table = {row.pop("path"): row for row in rows("all.csv")}
    assert [*table] == sorted(PATHS + broken)
    for path, row in table.items():
        problem = row.pop("problem")
        if path in broken:
            assert f"Skipped {path}: {problem.removeprefix('unreadable: ')}." in printed.err
            assert {*row.values()} == {""}
        else:
            assert (row["predicted"], problem) == (colour(path), "")


def test_a_single_unreadable_image_gets_its_row_too():
    Path("bad.png").touch()
    with pytest.warns(UserWarning, match="Skipped bad.png"):
        report = predict_folder("bad.png", "all.csv", model=SHIPPED)
    assert (report.paths, report.n_images, report.n_unreadable) == (["bad.png"], 0, 1)
    [row] = rows("all.csv")
    assert row["problem"].startswith("unreadable: ")


def test_class_weights_reach_predictions_and_are_shipped(skactive):
    options = "photos --labels labels.csv"
    skactive(f"predict {options} -o plain.csv --probabilities")
    skactive(f"predict {options} -o weighted.csv --probabilities --class-weight 'blue =500'")
    skactive(f"train {options} -o model.skactive --class-weight blue=500")
    skactive("predict photos --model model.skactive -o shipped.csv --probabilities")
    plain, weighted = probabilities("plain.csv"), probabilities("weighted.csv")
    assert (weighted[:, 0] >= plain[:, 0]).all()
    assert weighted[:, 0].mean() > plain[:, 0].mean() + 0.05
    assert_allclose(probabilities("shipped.csv"), weighted, atol=0.02)
    assert load("model.skactive")[-1].estimator.class_weight == {"blue": 500}


def test_a_weight_for_a_class_that_is_still_to_be_found_does_not_stop_a_query(skactive):
    printed = skactive("query photos --labels labels.csv -n 3 -o next.csv --class-weight cyan=2")
    assert "'cyan', which no image is labelled" in printed.err


def test_onnx_runtime_agrees(skactive, caplog):
    runtime = pytest.importorskip("onnxruntime")
    pytest.importorskip("onnxscript")
    options = "photos --labels labels.csv --classes red,green,blue,cyan --class-weight blue=50"
    assert skactive(f"train {options} -o model.onnx").err == ""
    assert not [record for record in caplog.records if record.name.startswith("onnx")]
    skactive(f"predict {options} -o all.csv --probabilities")
    session = runtime.InferenceSession("model.onnx")
    metadata = session.get_modelmeta().custom_metadata_map
    assert json.loads(metadata["classes"]) == ["blue", "cyan", "green", "red"]
    assert metadata["image_size"] == "16"
    pixels = np.stack([Image.open(Path("photos", path)) for path in PATHS])
    (found,) = session.run(None, {"images": pixels})
    assert_allclose(found, probabilities("all.csv"), atol=2e-3)
    assert_allclose(session.run(None, {"images": pixels[:1]})[0], found[:1], atol=1e-4)
    assert b"_frozen_net.py" not in Path("model.onnx").read_bytes()


def test_probabilities_have_a_column_for_each_class_whatever_its_name(skactive):
    names = {"red": "=1+1", "green": 'a, "b"', "blue": "é"}
    write_labels("odd.csv", LABELLED, lambda path: names[colour(path)])
    skactive("predict photos --labels odd.csv -o all.csv --probabilities")
    table, probs = rows("all.csv"), probabilities("all.csv")
    assert [*table[0]] == ["path", "predicted", "confidence", "p_=1+1", 'p_a, "b"', "p_é"]
    assert_allclose(probs.sum(axis=1), 1, atol=1e-3)
    assert probs.max(axis=1).tolist() == [float(row["confidence"]) for row in table]
    assert probs.argmax(axis=1).tolist() == [[*names].index(colour(path)) for path in PATHS]
    assert table[-1]["predicted"] == "'=1+1"


def test_images_unlike_any_label_are_flagged(skactive):
    write_labels("two.csv", [f"{name}/{n:03}.png" for name in ("red", "green") for n in range(30)])
    skactive("predict photos --labels two.csv -o all.csv --novelty")
    flagged = [row["path"] for row in rows("all.csv") if row["unfamiliar"] == "yes"]
    assert flagged == [row["path"] for row in rows("all.csv") if float(row["novelty"]) > 0.95]
    assert sum(colour(path) == "blue" for path in flagged) == 15
    assert len(flagged) - 15 < 0.1 * 195


def test_an_image_of_another_kind_is_flagged_by_the_command_and_in_python(skactive):
    skactive("train photos --labels labels.csv -o model.skactive")
    shutil.copytree("photos/blue", "new")
    for n, pixels in enumerate(np.random.default_rng(0).integers(0, 256, (10, 16, 16, 3), "uint8")):
        Image.fromarray(pixels).save(f"new/static{n}.png")
    skactive("predict new --model model.skactive -o new.csv --novelty")
    table = rows("new.csv")
    assert [row["unfamiliar"] for row in table[:12] + table[15:]] == [""] * 12 + ["yes"] * 10
    scores = novelty(load("model.skactive"), [f"new/{row['path']}" for row in table])
    assert_allclose(scores, [float(row["novelty"]) for row in table], atol=1e-3)


def test_a_model_is_not_written_without_its_weights(skactive, monkeypatch):
    def offline(*_):
        raise ValueError("Could not get the weights.")

    forget_loaded_nets()
    monkeypatch.setattr(_weights, "write_timm_folder", offline)
    assert "the weights" in skactive("train photos --labels labels.csv -o a.skactive", 1).err
    assert not Path("a.skactive").exists()


def test_a_model_is_replaced_only_by_force(skactive):
    Path("a.skactive").write_text("old")
    assert "--force" in skactive("train photos --labels labels.csv -o a.skactive", 1).err
    skactive("train photos --labels labels.csv -o a.skactive --force")
    assert len(load("a.skactive")[-1].y_) == 36


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train photos -o a.skactive", "needs labels of two classes"),
        ("train photos --labels labels.csv -o a.pkl", "must end in .skactive or .onnx"),
        ("predict photos -o a.csv --model gone.skactive", "gone.skactive: No such file"),
        ("predict photos -o a.csv --model cut.skactive", "truncated or damaged"),
        ("predict photos -o a.csv --model labels.csv", "is not a file that skactive"),
        ("predict photos -o a.csv --model newer.skactive", "format 99, which is newer"),
        ("predict photos -o a.csv --model learner.skactive", "not a model that `skactive train`"),
        ("predict photos -o a.csv --model model.onnx", "is for ONNX Runtime"),
        ("predict photos -o a.csv --model model.skactive --labels labels.csv", "one or the other"),
        ("predict photos -o a.csv --model model.skactive --image-size 64", "one or the other"),
        ("predict photos -o a.csv --model model.skactive --rename red=pink", "one or the other"),
        ("predict photos -o a.csv --model model.skactive --class-weight red=2", "one or the other"),
        ("train photos --labels labels.csv -o a.skactive --class-weight rde=2", "names 'rde'"),
        ("train photos --labels labels.csv -o a.skactive --class-weight red=0", "above 0"),
        ("train photos --labels labels.csv -o a.skactive --class-weight red=1,5", "crack=2.5"),
        (
            "train photos --labels labels.csv -o a.skactive --class-weight red=2 red=3",
            "two weights",
        ),
        ("predict photos gone.png -o a.csv --model model.skactive", "gone.png does not exist"),
        ("predict photos labels.csv -o a.csv --model model.skactive", "is not a folder"),
        ("predict photos/red photos/blue -o a.csv --labels labels.csv", "give it as --model"),
        ("predict photos/red/000.png -o a.csv --labels labels.csv", "give it as --model"),
        ("predict nowhere -o a.csv --model model.skactive", "nowhere does not exist"),
    ],
)
def test_a_mistake_ends_in_one_line_that_names_it(skactive, line, cause):
    shutil.copy(SHIPPED, "model.skactive")
    Path("cut.skactive").write_bytes(SHIPPED.read_bytes()[:-1000])
    with zipfile.ZipFile("newer.skactive", "w") as archive:
        archive.writestr("manifest.json", '{"format": 99}')
    save(ActiveLearner(LogisticRegression()), "learner.skactive")
    (message,) = skactive(line, status=1).err.splitlines()
    assert cause in message
    assert not list(Path().glob("a.*"))
