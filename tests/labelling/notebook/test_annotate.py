"""``annotate``, asked as its page asks it."""

import io
import json
import queue
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skactive import ActiveLearner, load, save
from skactive.labelling import annotate
from skactive.labelling._notebook import _widget
from skactive.models import CNNClassifier
from tests.labelling.running import rows

PICTURES = np.random.default_rng(0).integers(0, 256, (30, 8, 10, 3), dtype=np.uint8)
MEAN, STD = np.array([0.5, 0.4, 0.2]), np.array([0.2, 0.3, 0.4])
NORMALISED = torch.tensor((PICTURES / 255 - MEAN) / STD).float().permute(0, 3, 1, 2)


@pytest.fixture(autouse=True)
def closing():
    yield
    for screen in [*_widget._OPEN]:
        screen.close()


def ask(screen, route, **values):
    replies = queue.Queue()
    screen.send = lambda reply, buffers: replies.put((reply, *buffers))
    screen._receive(screen, {"id": 1, "route": route, "values": values}, [])
    reply, body = replies.get(timeout=60)
    assert reply["status"] == 200, body
    return json.loads(body) if reply["type"] == "application/json" else body


def offer(screen, view="label", name=""):
    return ask(screen, "offer", view=view, name=name, passed=[], tab="one")


def label(screen, answers, **more):
    edits = [{"path": f"row_{row}.png", "answer": name, **more} for row, name in answers.items()]
    ask(screen, "edits", edits=edits)
    return screen.wait()


def cnn(**options):
    return ActiveLearner(CNNClassifier(max_epochs=1), "margin", random_state=0, **options)


def as_files():
    Path("photos").mkdir()
    for number, picture in enumerate(PICTURES):
        Image.fromarray(picture).save(f"photos/row_{number}.png")
    return [Path(f"photos/row_{number}.png") for number in range(len(PICTURES))]


POOLS = {
    "bytes": lambda: PICTURES,
    "floats": lambda: PICTURES / np.float32(255),
    "normalised, channels first": lambda: NORMALISED,
    "dataset": lambda: torch.utils.data.TensorDataset(NORMALISED, torch.zeros(30)),
    "pillow": lambda: [*map(Image.fromarray, PICTURES)],
    "paths": as_files,
}


@pytest.mark.parametrize("kind", POOLS)
def test_any_pool_is_shown_as_it_was_taught_once_and_kept(kind):
    pool, learner = POOLS[kind](), cnn()
    screen = annotate(learner, pool)
    shown = Image.open(io.BytesIO(ask(screen, "original", path="row_3.png")))
    np.testing.assert_allclose(shown, PICTURES[3].astype(int), atol=1)
    assert label(screen, {3: "cat", 5: "dog"}) is learner
    assert learner.y_.tolist() == ["cat", "dog"]
    assert [row["label"] for row in rows("labels.csv")] == ["cat", "dog"]
    assert all(pick["predicted"] for pick in offer(screen))

    screen = annotate(learner, pool)
    assert len(_widget._OPEN) == 1
    assert label(screen, {1: "cat"}).y_.tolist() == ["cat", "cat", "dog"]
    assert annotate(cnn(), pool).wait().y_.tolist() == ["cat", "cat", "dog"]


def test_other_labels_stay_and_a_loaded_learner_learns_nothing_twice():
    learner = cnn(classes=[0, 1, 2]).fit(PICTURES[:2], [0, 1])
    screen = annotate(learner, PICTURES[10:])
    label(screen, {0: "2", 1: "0"})
    learner.teach(PICTURES[2:3], [1])
    assert label(screen, {0: "1"}, was="2").y_.tolist() == [1, 0, 0, 1, 1]
    assert {pick["path"] for pick in offer(screen, "review")} == {"row_0.png", "row_1.png"}
    assert {pick["predicted"] for pick in offer(screen, "find", "1")} <= {"0", "1", "2"}
    assert label(screen, {1: None}, was="0").y_.tolist() == [1, 0, 1, 1]
    screen.close()
    save(learner, "saved.skactive")
    assert len(annotate(load("saved.skactive"), PICTURES[10:]).wait().y_) == 4


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_labels_follow_their_rows_and_never_reach_another_pool():
    label(annotate(cnn(), PICTURES), {0: "cat", 1: "dog"})
    screen = annotate(cnn(), 255 - PICTURES)
    assert not hasattr(screen.wait(), "y_")
    assert sum(count for _, count in ask(screen, "state")["classes"]) == 0
    learner = annotate(cnn(), PICTURES[::-1]).wait()
    assert learner.y_.tolist() == ["dog", "cat"]
    assert (PICTURES[[1, 0]] == learner.X_).all()


def test_a_fit_that_fails_is_told_and_labelling_goes_on():
    def broken(X):
        if len(X) == 2:
            raise RuntimeError("The card is on fire.")
        return X.reshape(len(X), -1)

    estimator = make_pipeline(FunctionTransformer(broken), LogisticRegression())
    screen = annotate(ActiveLearner(estimator), PICTURES / 255)
    screen.wait()
    with pytest.warns(UserWarning, match="on fire"), pytest.raises(ValueError, match="on fire"):
        label(screen, {0: "cat", 1: "dog"})
    assert ask(screen, "state")["modelError"] == "The card is on fire."
    assert offer(screen)
    assert len(label(screen, {2: "cat"}).y_) == 3
    assert ask(screen, "state")["nLearnt"] == 3


def test_rows_that_are_no_images_are_refused():
    with pytest.raises(ValueError, match=r"shape \(64,\), so they cannot be shown"):
        annotate(cnn(), np.zeros((5, 64)))


def test_several_labels_are_taught_as_a_matrix_and_the_file_remembers_that():
    screen = annotate(cnn(classes=["car", "van"]), PICTURES, multi_label=True)
    label(screen, {0: "car|van", 1: "(none)"}, asked=["car", "van"])
    learner = label(screen, {2: "van"}, asked=["van"])
    np.testing.assert_array_equal(learner.y_, [[1, 1], [0, 0], [np.nan, 1]])
    assert '"isMultiLabel": true' in annotate(cnn(), PICTURES).page


def test_a_learner_that_was_taught_a_matrix_gives_the_screen_its_columns():
    screen = annotate(cnn().fit(PICTURES[:3], [[1, 1], [0, 1], [0, 0]]), PICTURES)
    state = ask(screen, "state")
    assert (state["isMultiLabel"], state["classes"]) == (True, [["0", 0], ["1", 0]])
