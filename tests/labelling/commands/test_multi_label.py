"""``--multi-label`` through the commands. An image's classes are the channels that are lit."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skactive import ActiveLearner, labelling, load
from skactive.labelling import Backbone, read_labels
from skactive.models import CNNClassifier
from tests.labelling.running import rows

CHANNELS = ["red", "green", "blue"]
KINDS = ["(none)", "red", "green", "blue|red", "green|red", "blue"]
TRUTH = {f"day{number % 2}/{number:02}.png": KINDS[number // 2 % 6] for number in range(96)}
LABELLED = [*TRUTH][:48]
REST = [*TRUTH][48:]
LABELS = "photos --labels labels.csv --multi-label"


def write(name, lines, header="path,label"):
    Path(name).write_text("\n".join([header, *map(",".join, lines)]) + "\n")


@pytest.fixture(autouse=True)
def photos():
    rng = np.random.default_rng(0)
    for path, cell in TRUTH.items():
        colour = [210 if name in cell else 45 for name in CHANNELS] + rng.integers(-25, 25, 3)
        pixels = colour + rng.integers(-15, 15, (16, 16, 3))
        Path("photos", path).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels.astype(np.uint8)).save(Path("photos", path))
    write("labels.csv", [(path, TRUTH[path]) for path in LABELLED])


def column(file, name):
    return {row["path"]: row[name] for row in rows(file)}


def fill_in(file):
    header, *lines = (line.split(",") for line in Path(file).read_text().splitlines())
    write(file, [[path, TRUTH[path], *rest] for path, _, *rest in lines], ",".join(header))


def test_predictions_are_cells_and_a_shipped_model_remembers_that(skactive):
    said = skactive(f"predict {LABELS} -o all.csv --probabilities --novelty").out
    assert column("all.csv", "predicted") == TRUTH
    assert "48 labelled" in said
    assert "Images of no class: 8" in said
    for row in rows("all.csv"):
        probs = np.array([float(row[f"p_{name}"]) for name in CHANNELS])
        assert float(row["confidence"]) == pytest.approx(
            np.maximum(probs, 1 - probs).prod(), abs=1e-3
        )
    skactive(f"train {LABELS} -o model.skactive")
    for flag in ("", "--multi-label"):
        skactive(f"predict photos --model model.skactive -o new.csv --force {flag}")
        assert column("new.csv", "predicted") == TRUTH
    assert load("model.skactive").predict([f"photos/{REST[6]}"]).tolist() == [[1, 0, 1]]


def test_a_batch_remembers_the_flag(skactive):
    skactive("query photos --multi-label -n 30 -o first.csv")
    fill_in("first.csv")
    skactive("query photos --labels first.csv -n 9 -o second.csv")
    guesses = column("second.csv", "predicted")
    assert not guesses.keys() & column("first.csv", "label").keys()
    assert sum(TRUTH[path] == guess for path, guess in guesses.items()) > 4


def test_label_studio_gets_several_choices(skactive):
    skactive(f"query {LABELS} -n 48 -o tasks.json")
    for task in json.loads(Path("tasks.json").read_text()):
        results = task["predictions"][0]["result"]
        choices = [name for result in results for name in result["value"]["choices"]]
        assert ("|".join(choices) or "(none)") == TRUTH[task["data"]["path"]]
        assert task["data"]["asked_about"] == "blue|green|red"
    assert 'choice="multiple"' in Path("tasks.xml").read_text()


def test_one_class_and_none_are_enough(skactive):
    reds = {path: "red" if "red" in cell else "(none)" for path, cell in TRUTH.items()}
    write("labels.csv", [(path, reds[path]) for path in LABELLED])
    skactive(f"predict {LABELS} -o all.csv")
    assert column("all.csv", "predicted") == reds
    write("labels.csv", [(path, "(none)") for path in LABELLED])
    skactive(f"query {LABELS} -n 5 -o next.csv")
    assert "holds some class" in skactive(f"predict {LABELS} -o none.csv", status=1).err


@pytest.fixture
def in_part():
    """Images that were asked only about red. No model would give the first one's answer."""
    lines = [(path, "red" if "red" in TRUTH[path] else "(none)", "red") for path in REST[1:24]]
    write("part.csv", [(REST[0], "red", "red"), *lines], "path,label,asked_about")


def test_a_search_offers_images_that_are_labelled_for_other_classes(skactive, in_part):
    said = skactive(f"query {LABELS} --labels part.csv --find blue -n 8 -o found.csv").out
    found = column("found.csv", "predicted")
    assert all("blue" in TRUTH[path] and path in REST for path in found)
    assert found.keys() & {*REST[:24]}
    assert "Not known among the labelled images: green for 24, blue for 24" in said


def test_a_guess_keeps_what_a_person_said_of_the_image(skactive, in_part):
    skactive(f"query {LABELS} --labels part.csv --find blue -n 48 -o found.csv")
    assert column("found.csv", "predicted")[REST[0]] == "red"


def test_an_export_keeps_a_persons_part_and_fills_in_the_rest(skactive, in_part):
    skactive(f"export {LABELS} --labels part.csv -o final.csv")
    assert column("final.csv", "label") == TRUTH | {REST[0]: "red"}
    sources = column("final.csv", "source")
    assert {path for path in sources if sources[path] == "person"} == {*LABELLED}


def test_an_image_is_exported_to_each_of_its_classes_folders(skactive):
    write("labels.csv", TRUTH.items())
    said = skactive(f"export {LABELS} -o sorted").out
    assert "all of its image's classes, and no other" in said
    copies = {file.relative_to("sorted").as_posix() for file in Path("sorted").glob("*/*/*.png")}
    assert copies == {f"{name}/{path}" for path in TRUTH for name in TRUTH[path].split("|")}
    assert read_labels("photos", "sorted", multi_label=True).labels == TRUTH


def test_a_review_offers_the_label_that_lacks_a_class(skactive):
    wrong = LABELLED[6]
    lines = [(path, "red" if path == wrong else TRUTH[path], "") for path in LABELLED[1:]]
    before_any_class = LABELLED[0], "(none)", "(none)"
    write("labels.csv", [before_any_class, *lines], "path,label,asked_about")
    skactive(f"review {LABELS} -n 1 -o doubtful.csv")
    (row,) = rows("doubtful.csv")
    assert (row["path"], row["current"], row["predicted"]) == (wrong, "red", "blue|red")


def test_a_report_has_each_classs_figures(skactive):
    skactive(f"audit {LABELS} -n 48 -o audit.csv")
    fill_in("audit.csv")
    text = Path("audit.csv").read_text()
    Path("audit.csv").write_text(text.replace(f"{REST[2]},red,", f"{REST[2]},red|rust,"))
    said = skactive(f"report {LABELS} --audit audit.csv --by-folder -o report.json").out
    report = json.loads(Path("report.json").read_text())
    assert report["accuracy"]["estimate"] == pytest.approx(47 / 48)
    counts = {name: figures["count"]["estimate"] for name, figures in report["classes"].items()}
    assert counts == pytest.approx({"blue": 32, "green": 32, "red": 48, "rust": 1})
    assert report["classes"]["rust"]["recall"]["estimate"] == 0
    assert report["confusions"] == [{"label": "red|rust", "predicted": "red", "count": 1}]
    assert report["folders"]["day1"]["classes"]["red"]["count"]["estimate"] == 24
    assert "Every class right: 97.9%" in said
    skactive(f"report {LABELS} --audit audit.csv -o report.html")
    assert "Balanced accuracy" not in Path("report.html").read_text()


def test_a_shipped_model_is_audited_and_learns_a_new_class_on_top(skactive):
    write("two.csv", [(path, TRUTH[path]) for path in LABELLED if "blue" not in TRUTH[path]])
    skactive("train photos --labels two.csv --multi-label -o model.skactive")
    skactive("audit photos --model model.skactive -n 96 -o audit.csv")
    fill_in("audit.csv")
    skactive("report photos --model model.skactive --audit audit.csv -o report.json")
    assert json.loads(Path("report.json").read_text())["classes"]["blue"]["recall"]["high"] == 0
    skactive("query photos --model model.skactive --labels labels.csv -n 48 -o next.csv")
    assert column("next.csv", "predicted") == {path: TRUTH[path] for path in REST}


def test_a_new_class_is_not_known_for_a_shipped_models_own_labels(skactive):
    without_blue = [(path, TRUTH[path].replace("blue|", "")) for path in REST]
    write("two.csv", [(path, cell.replace("blue", "(none)")) for path, cell in without_blue])
    skactive("train photos --labels two.csv --multi-label -o model.skactive")
    skactive("query photos --model model.skactive --labels labels.csv -n 48 -o next.csv")
    assert column("next.csv", "predicted") == {path: TRUTH[path] for path in REST}


def test_what_is_for_one_class_an_image_says_so(skactive):
    said = skactive(f"train {LABELS} --background red -o model.skactive", status=1).err
    assert "--background is for one class an image" in said
    assert "'batchbald'" in skactive(f"query {LABELS} -n 3 --strategy batchbald -o a.csv", 1).err
    write("flat.csv", [(path, path[:4]) for path in LABELLED])
    skactive("train photos --labels flat.csv -o model.skactive")
    for command in ("predict", "query"):
        line = f"{command} photos --model model.skactive --multi-label -o a.csv"
        assert "cannot take --multi-label" in skactive(line, status=1).err


def test_onnx_gives_each_class_its_own_probability(skactive):
    runtime = pytest.importorskip("onnxruntime")
    pytest.importorskip("onnxscript")
    skactive(f"train {LABELS} --class-weight blue=5 -o model.onnx")
    skactive(f"predict {LABELS} --class-weight blue=5 -o all.csv --probabilities")
    session = runtime.InferenceSession("model.onnx")
    about = session.get_modelmeta().custom_metadata_map
    assert about["multi_label"] == "true"
    table = rows("all.csv")
    pixels = np.stack([Image.open(Path("photos", row["path"])) for row in table])
    expected = [[float(row[f"p_{name}"]) for name in json.loads(about["classes"])] for row in table]
    assert_allclose(session.run(None, {"images": pixels})[0], expected, atol=2e-3)


@pytest.mark.parametrize("kind", ["cnn", "pipeline"])
def test_a_users_learner_does_the_same_job(kind, weights):
    if kind == "cnn":
        net = CNNClassifier(image_size=16, max_epochs=40)
        learner = ActiveLearner(net, "bald", classes=CHANNELS, random_state=0)
    else:
        steps = Backbone(weights, image_size=16), StandardScaler(), LogisticRegression()
        learner = ActiveLearner(make_pipeline(*steps), "lpdr")
    options = {"labels": "labels.csv", "learner": learner, "multi_label": True}
    assert {*labelling.query_folder("photos", "next.csv", 5, **options).paths} < {*REST}
    labelling.train_folder("photos", "model.skactive", **options)
    labelling.predict_folder("photos", "all.csv", model="model.skactive")
    assert len(column("all.csv", "predicted").items() & TRUTH.items()) >= 88


def test_a_batch_is_silent_on_a_later_class_and_a_search_on_any_other(skactive):
    skactive(f"query {LABELS} -n 4 -o next.csv")
    skactive(f"query {LABELS} --find blue --exclude next.csv -n 4 -o found.csv")
    write("later.csv", [(LABELLED[0], "rust", "rust")], "path,label,asked_about")
    for file, classes in {"next.csv": {*CHANNELS}, "found.csv": {"blue"}}.items():
        Path(file).write_text(Path(file).read_text().replace(".png,,", ".png,(none),"))
        asked = read_labels("photos", [file, "later.csv"]).asked
        assert [asked[path] for path in column(file, "label")] == [classes] * 4
