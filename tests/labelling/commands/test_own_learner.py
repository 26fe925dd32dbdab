"""``learner=``: a user's own model, on every folder function and on the screen."""

import threading
import zipfile
from pathlib import Path

import pytest
import skorch
import torch
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from torch import nn

from skactive import ActiveLearner, EVTRescaler, labelling
from skactive.labelling import Backbone
from skactive.models import CNNClassifier
from tests.labelling.running import colour, make_easy_folder, rows, write_labels
from tests.labelling.serving import serving

PATHS = [f"{name}/{number:02}.png" for name in ("blue", "red") for number in range(30)]
LABELLED = PATHS[::3]
TRUTH = {path: colour(path) for path in PATHS}


@pytest.fixture(autouse=True)
def photos():
    make_easy_folder(PATHS)
    write_labels("labels.csv", LABELLED)


def small_cnn(max_epochs=15, **options):
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        layers = nn.Conv2d(3, 4, 3), nn.Flatten(), nn.Dropout(0.2), nn.Linear(144, 2)
    net = nn.Sequential(*layers)
    return CNNClassifier(net, image_size=8, lr=0.01, max_epochs=max_epochs, **options)


def predicted(file):
    return {row["path"]: row["predicted"] for row in rows(file)}


@pytest.fixture(params=["cnn", "pipeline"])
def learner(request, weights):
    if request.param == "cnn":
        return ActiveLearner(small_cnn(), "bald", rescaler=EVTRescaler(), random_state=0)
    steps = Backbone(weights, image_size=16), LogisticRegression()
    return ActiveLearner(make_pipeline(*steps), "lpdr", random_state=0)


@pytest.mark.filterwarnings("ignore:Skipped broken.png")
def test_every_function_takes_a_learner(learner):
    Path("photos/broken.png").write_bytes(Path("photos", PATHS[0]).read_bytes()[:200])
    own = {"labels": "labels.csv", "learner": learner}
    assert len(labelling.query_folder("photos", "first.csv", 4, learner=learner).paths) == 4
    picks = labelling.query_folder("photos", "next.csv", 5, **own).paths
    files = [str(Path("photos", path).absolute()) for path in PATHS]
    direct = ActiveLearner(**learner.get_params(deep=False)).fit(files[::3], [*TRUTH.values()][::3])
    assert picks == [PATHS[row] for row in direct.query(files, 5, exclude=range(0, 60, 3))]
    found = labelling.query_folder("photos", "found.csv", 5, find="red", **own).paths
    assert len({*found} - {*LABELLED}) == 5

    labelling.predict_folder("photos", "all.csv", novelty=True, **own)
    assert predicted("all.csv") == TRUTH | {"broken.png": ""}
    labelling.export_folder("photos", "final.csv", **own)
    assert {row["path"]: row["label"] for row in rows("final.csv")} == predicted("all.csv")

    labelling.audit_folder("photos", "audit.csv", 20, **own)
    lines = Path("audit.csv").read_text().splitlines()
    filled = [line.replace(".png,,", f".png,{colour(line)},") for line in lines]
    Path("audit.csv").write_text("\n".join(filled))
    report = labelling.report_folder("photos", "r.html", audit="audit.csv", by_folder=1, **own)
    assert report.accuracy.estimate == report.new_images.accuracy.estimate == 1

    write_labels("wrong.csv", [PATHS[1]], lambda _: "red")
    both = {"labels": ["labels.csv", "wrong.csv"], "learner": learner}
    assert labelling.review_folder("photos", "doubts.csv", 1, **both).paths == [PATHS[1]]
    assert not hasattr(learner, "y_")


@pytest.mark.parametrize("promise", [{}, {"background": "blue", "recall": 0.4}])
def test_a_saved_learner_predicts_a_new_folder_and_names_no_image(learner, promise, skactive):
    labelling.train_folder("photos", "m.skactive", labels="labels.csv", learner=learner, **promise)
    with zipfile.ZipFile("m.skactive") as archive:
        assert not any(b"photos" in archive.read(name) for name in archive.namelist())
    Path("photos").rename("new")
    skactive("predict new --model m.skactive -o new.csv")
    assert predicted("new.csv") == TRUTH
    skactive("audit new --model m.skactive -n 5 -o audit.csv")
    skactive("query new --model m.skactive --labels labels.csv -n 5 -o next.csv")
    assert all(guess == TRUTH[path] for path, guess in predicted("next.csv").items())


def test_a_frozen_model_with_numbered_classes_needs_no_labels():
    files = [f"photos/{path}" for path in PATHS]
    learner = ActiveLearner(FrozenEstimator(small_cnn().fit(files, [7] * 30 + [9] * 30)))
    labelling.predict_folder("photos", "all.csv", learner=learner)
    assert [*predicted("all.csv").values()] == ["7"] * 30 + ["9"] * 30


@pytest.mark.parametrize(
    ("output", "options", "cause"),
    [
        ("m.onnx", {}, "Only the built-in model"),
        ("m.skactive", {"class_weight": "balanced"}, "one or the other"),
        ("m.skactive", {"learner": LogisticRegression()}, "must be an ActiveLearner"),
        (
            "m.skactive",
            {"learner": ActiveLearner(skorch.NeuralNetClassifier(nn.Linear(3, 2)))},
            "give its module to skactive.models.CNNClassifier",
        ),
    ],
)
def test_what_cannot_work_is_named(output, options, cause):
    options = {"learner": ActiveLearner(small_cnn())} | options
    with pytest.raises(ValueError, match=cause):
        labelling.train_folder("photos", output, labels="labels.csv", **options)


def test_the_screen_goes_on_during_a_fit_and_stops_within_a_batch():
    began = threading.Event()

    class Signal(skorch.callbacks.Callback):
        def on_batch_end(self, net, **_):
            began.set()

    endless = ActiveLearner(small_cnn(10**9, callbacks=[Signal()]))
    with serving(None, is_trained=False, learner=endless) as client:
        client.session.trainer.start()
        assert began.wait(60)
        path = client.offer()[0]["path"]
        state = client.label({path: colour(path)})
        assert (state["isSlow"], state["nLearnt"]) == (True, None)
    client.session.trainer.join(30)
    assert not client.session.trainer.is_alive()


def test_a_folder_is_finished_with_a_learner(learner):
    with serving(None, finish=0.8, learner=learner) as client:
        client.finish()
    done = labelling.export_folder("photos", "final.csv", labels="labels.csv", learner=learner)
    assert done.error_bound <= 0.2
    assert {row["path"]: row["label"] for row in rows("final.csv")} == TRUTH


def test_the_screen_picks_by_the_strategy_that_is_named(weights):
    with serving(weights, strategy="entropy+evt") as client:
        trained = client.session.trainer.trained.learner
    assert (trained.strategy, type(trained.rescaler)) == ("entropy", EVTRescaler)


def test_review_shows_who_said_what(weights):
    with serving(weights, labeller="ana") as first, serving(weights, labeller="ben") as second:
        first.label({PATHS[1]: "red"})
        second.label({PATHS[1]: "blue"})
        disputed = second.offer("review")[0]
    assert disputed["path"] == PATHS[1]
    assert sorted(disputed["extras"]["said"].split(", ")) == ["ana said red", "ben said blue"]
