import io
import json
import os
import pickle
import subprocess
import sys
import zipfile
from datetime import timedelta, timezone
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import skorch
import torch
from numpy.testing import assert_allclose, assert_array_equal
from PIL import ExifTags, Image
from scipy import sparse
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from skactive import ActiveLearner, Ensemble, EVTRescaler, load, save
from skactive._persistence import read_checkpoint
from skactive.labelling import Backbone
from skactive.models import CNNClassifier, ResNet18, SmallCNN, WideResNet
from skactive.strategies import LPDR, Strategy
from tests.nets import MLP, as_net, lazy, mean_colours

ROOT, FORMAT_1 = Path(__file__).parents[2], Path(__file__).parents[1] / "data" / "format1.skactive"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "learner.skactive"


@pytest.fixture
def saved(path, flat_digits):
    X, y = flat_digits
    save(ActiveLearner(LogisticRegression()).fit(X[:30], y[:30]), path)
    return path


def rewrite(path, **members):
    with zipfile.ZipFile(path) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in contents.items():
            archive.writestr(name, members.get(name.partition(".")[0], data))


def test_a_learner_saved_mid_round_goes_on_in_a_new_process(path, digit_images, device):
    X, y = digit_images
    net = CNNClassifier(SmallCNN, max_epochs=20, warm_start=True, device=device)
    learner = ActiveLearner(net, LPDR(sigma=0.01), rescaler=EVTRescaler()).fit(X[:40], y[:40])
    picks = learner.query(X, 10)
    save(learner, path)
    script = f"""
import sys, skactive, torch
from sklearn.datasets import load_digits
torch.set_num_threads({torch.get_num_threads()})
X, y = load_digits(return_X_y=True)
X = (X / 16).astype("float32").reshape(-1, 1, 8, 8)
learner = skactive.load(sys.argv[1]).teach(X[{picks.tolist()}], y[{picks.tolist()}])
print([learner.strategy_.sigma_, learner.query(X, 10).tolist()])
"""
    run = subprocess.run([sys.executable, "-c", script, path], capture_output=True, cwd=ROOT)
    assert run.returncode == 0, run.stderr
    learner.teach(X[picks], y[picks])
    assert json.loads(run.stdout) == [learner.strategy_.sigma_, learner.query(X, 10).tolist()]
    assert learner.strategy_.sigma_ != 0.01


def test_format_1_opens_whole(digit_images):
    X, y = digit_images
    names = np.array(list("abcdefghij"))[y]
    expected = json.loads(FORMAT_1.with_suffix(".json").read_text())
    learner = load(FORMAT_1)
    assert_array_equal(learner.X_, X[:40])
    assert_array_equal(learner.y_, names[:40])
    assert learner.strategy.get_params() == LPDR(sigma=0.01, n_hypotheses=20).get_params()
    assert (learner.subsample, learner.rescaler.distribution) == (500, "gamma")
    assert_allclose(learner.predict_proba(X[100:103]), expected["probs"], atol=1e-5)
    assert learner.strategy_.sigma_ == expected["sigma"]
    assert list(learner.rescaler_.class_counts_.values()) == expected["class_counts"]
    assert learner.teach(X[40:50], names[40:50]).strategy_.sigma_ == expected["next_sigma"]
    assert len(learner.query(X, 5)) == 5


def test_format_2_opens_whole():
    learner = load(FORMAT_1.with_name("format2.skactive"), trusted=["tests.nets.mean_colours"])
    assert [(image.mode, image.size) for image in learner.X_] == [("RGB", (2, 3)), ("P", (4, 1))]
    assert learner.X_[0].getexif()[ExifTags.Base.Orientation] == 6
    assert mean_colours(learner.X_).tolist() == [[255, 0, 0], [0, 0, 255]]
    assert (learner.missing_label, learner.sample_weight_.tolist()) == ("", [1, 3])
    assert learner.predict([Image.new("RGB", (9, 9), "navy")]).tolist() == ["blue"]


def test_format_3_opens_whole():
    learner = load(FORMAT_1.with_name("format3.skactive"))
    expected = json.loads(FORMAT_1.with_name("format3.json").read_text())
    assert learner.estimator.class_weight == {"crack": 2}
    assert_allclose(learner.predict_proba(learner.X_), expected, atol=1e-6)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(StandardScaler(), PCA(5), LogisticRegression()),
        ensemble.RandomForestClassifier(3),
        ensemble.GradientBoostingClassifier(n_estimators=2),
        ensemble.HistGradientBoostingClassifier(max_iter=2, min_samples_leaf=2),
        ensemble.VotingClassifier(
            [("a", KNeighborsClassifier(algorithm="kd_tree"))], voting="soft"
        ),
        CalibratedClassifierCV(SVC(), cv=2),
        SGDClassifier("log_loss"),
        MLPClassifier(4, max_iter=3),
        Ensemble(as_net(lazy(), max_epochs=1), 2),
        as_net(
            lazy(), max_epochs=2, callbacks=[skorch.callbacks.LRScheduler("StepLR", step_size=1)]
        ),
        as_net(lazy(), max_epochs=2, callbacks=[skorch.callbacks.EarlyStopping(load_best=True)]),
        GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 3]}, cv=2),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_common_estimators_need_no_trust(estimator, path, flat_digits):
    X, y = flat_digits
    learner = ActiveLearner(estimator, "entropy").fit(X[:60], y[:60] % 3)
    save(learner, path)
    loaded = load(path)
    assert_array_equal(loaded.predict_proba(X[:99]), learner.predict_proba(X[:99]))
    for each in (learner, loaded):
        each.teach(X[60:70], y[60:70] % 3)
    assert_array_equal(loaded.query(X[:200], 5), learner.query(X[:200], 5))


@pytest.mark.parametrize(
    "options", [{"module": ResNet18}, {"module": WideResNet, "module__width": 1}]
)
def test_our_modules_need_no_trust(options, path, digit_images):
    X, y = digit_images
    learner = ActiveLearner(CNNClassifier(max_epochs=0, **options)).fit(X[:4], y[:4])
    save(learner, path)
    assert_array_equal(load(path).predict_proba(X[:3]), learner.predict_proba(X[:3]))
    assert b"skactive.models._" not in zipfile.ZipFile(path).read("objects.pickle")


def test_tables_text_and_sparse_rows_come_back_whole(path):
    frame = pd.DataFrame(
        {
            "size": [1.0, 2.0, 3.0],
            "count": pd.array([1, None, 3], "Int64"),
            "colour": pd.Categorical(["red", "blue", "red"], ["red", "green", "blue"]),
            "note": ["007", None, "NA"],
        }
    )
    columns = make_column_transformer((OneHotEncoder(), ["colour"]), ("passthrough", ["size"]))
    save(ActiveLearner(make_pipeline(columns, LogisticRegression())).fit(frame, [0, 1, 0]), path)
    pd.testing.assert_frame_equal(load(path).X_, frame)
    text = make_pipeline(TfidfVectorizer(), LogisticRegression())
    save(ActiveLearner(text).fit(["a cat", "the dog"], ["x", "y"]), path)
    assert load(path).X_.tolist() == ["a cat", "the dog"]
    save(ActiveLearner(LogisticRegression()).fit(sparse.eye(2, format="csr"), [0, 1]), path)
    assert_array_equal(load(path).X_.toarray(), np.eye(2))


def test_unfitted_and_frozen_learners_keep_their_seed(path, flat_digits):
    X, y = flat_digits
    for estimator in (
        LogisticRegression(),
        FrozenEstimator(LogisticRegression().fit(X[:50], y[:50])),
    ):
        learner = ActiveLearner(estimator, "random")
        picks = learner.query(X, 5)
        save(learner, path)
        assert_array_equal(load(path).query(X, 5), picks)


def test_pickle_and_joblib_work_too(path, digit_images):
    X, y = digit_images
    learner = ActiveLearner(CNNClassifier(SmallCNN, max_epochs=2), "bald").fit(X[:30], y[:30])
    joblib.dump(learner, path)
    for copy in (pickle.loads(pickle.dumps(learner)), joblib.load(path)):
        assert_array_equal(copy.query(X, 5), learner.query(X, 5))


class Mine(Strategy):
    def score(self, chunk):
        return chunk.probs[:, 0]


def test_untrusted_names_are_all_listed_and_can_be_trusted(path, flat_digits):
    X, y = flat_digits
    learner = ActiveLearner(as_net(MLP), Mine()).fit(X[:30], y[:30])
    save(learner, path)
    names = ["tests.nets.MLP", f"{__name__}.Mine"]
    with pytest.raises(ValueError, match="untrusted") as caught:
        load(path)
    assert str(sorted(names)) in str(caught.value)
    assert_array_equal(load(path, trusted=names).query(X, 3), learner.query(X, 3))


class MakesFolder:
    def __init__(self, folder):
        self.folder = folder

    def __reduce__(self):
        return os.mkdir, (self.folder,)


def test_code_in_the_pickle_is_not_run(saved, tmp_path):
    folder = str(tmp_path / "made")
    nested = as_net(MLP, module__rate=MakesFolder(folder))  # skorch puts this in its inner pickle.
    weights = io.BytesIO()
    torch.save([MakesFolder(folder)], weights)
    for members in [
        {"objects": pickle.dumps([MakesFolder(folder)])},
        {"objects": pickle.dumps([nested])},
        {"tensors": weights.getvalue()},
    ]:
        rewrite(saved, **members)
        with pytest.raises(ValueError, match=r"untrusted|damaged"):
            load(saved, trusted=["tests.nets.MLP"])
        assert not os.path.exists(folder)


def test_truncated_and_damaged_files_are_refused(saved):
    data = saved.read_bytes()
    flipped = bytearray(data)
    flipped[len(data) // 2] ^= 1
    for broken in (b"", data[:100], data[:-30], bytes(flipped)):
        saved.write_bytes(broken)
        with pytest.raises(ValueError, match="truncated or damaged"):
            load(saved)


def test_a_newer_format_is_refused(saved):
    rewrite(saved, manifest='{"format": 99}')
    with pytest.raises(ValueError, match="format 99, which is newer"):
        load(saved)


def test_a_save_cut_short_leaves_the_old_file_whole(saved, monkeypatch):
    before, learner = saved.read_bytes(), load(saved)

    def interrupt(*args, **kwargs):
        assert saved.read_bytes() == before  # As a kill at this moment would leave it.
        raise KeyboardInterrupt

    monkeypatch.setattr(np, "save", interrupt)
    with pytest.raises(KeyboardInterrupt):
        save(learner, saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.skipif(os.name != "posix", reason="Only POSIX has these modes.")
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_saving_over_a_file_keeps_its_mode(mode, saved):
    saved.chmod(mode)
    save(load(saved), saved)
    assert saved.stat().st_mode & 0o777 == mode


def test_a_learner_from_an_absent_device_opens_on_the_cpu(path, digit_images):
    X, y = digit_images
    learner = ActiveLearner(CNNClassifier(SmallCNN, max_epochs=1, device="cpu")).fit(X[:20], y[:20])
    expected = learner.predict_proba(X[:5])
    learner.estimator.device = learner.estimator_.device = "cuda:63"
    save(learner, path)
    loaded = load(path)
    assert_array_equal(loaded.predict_proba(X[:5]), expected)
    assert loaded.teach(X[20:30], y[20:30]).estimator_.device == "cpu"


def test_what_cannot_be_saved_is_named(path):
    with pytest.raises(ValueError, match="lambda"):
        save(ActiveLearner(as_net(lambda: MLP())), path)
    assert not path.exists()


@pytest.mark.parametrize("zone", ["Europe/Oslo", "UTC", timezone(timedelta(hours=5, minutes=30))])
def test_a_column_with_a_time_zone_needs_no_trust(zone, path):
    times = pd.to_datetime(["2024-10-27 00:30", "2024-10-27 01:30", None], utc=True)
    frame = pd.DataFrame({"size": [1.0, 2.0, 3.0], "when": times.tz_convert(zone)})
    columns = make_column_transformer(("passthrough", ["size"]))
    save(ActiveLearner(make_pipeline(columns, LogisticRegression())).fit(frame, [0, 1, 0]), path)
    pd.testing.assert_frame_equal(load(path).X_, frame)


def test_a_backbone_of_format_1_gains_the_later_parameters():
    backbone = load(FORMAT_1.with_name("format1_backbone.skactive")).estimator[0]
    assert type(backbone) is Backbone
    assert vars(backbone) == vars(Backbone(image_size=64, detail=False, page="format 2"))


def test_a_learner_inside_a_learner_opens_from_format_2_and_again_once_saved(path):
    save(load(FORMAT_1.with_name("format2_nested.skactive")), path)
    inner = load(path).estimator.estimator
    assert type(inner) is ActiveLearner
    assert inner.y_.tolist() == ["a", "a", "b", "b"]
    as_it_gave_then = [[0.904096, 0.095904]]
    assert_allclose(inner.predict_proba([[2.0]]), as_it_gave_then, atol=1e-5)
    assert len(inner.teach([[6.0]], ["b"]).y_) == 5


def test_an_earlier_releases_plain_pickle_is_refused_and_not_taken_for_untaught():
    checkpoint = next(FORMAT_1.parent.glob("stopped_head_simulation/runs/*/*.pickle"))
    with pytest.raises(ValueError, match="pickled by an earlier release"):
        pickle.loads(checkpoint.read_bytes())


def test_a_learner_goes_on_from_the_round_that_it_was_in(path, flat_digits):
    X, y = flat_digits
    learner = ActiveLearner(LogisticRegression(), "random").fit(X[:20], y[:20])
    save(learner.teach(X[20:30], y[20:30]), path)
    assert_array_equal(load(path).query(X, 5), learner.query(X, 5))


class WithHistory(ActiveLearner):
    history_ = None


def test_a_checkpoint_keeps_a_subclasss_own_attributes():
    learner = WithHistory(LogisticRegression()).fit([[0], [1]], [0, 1])
    learner.history_ = [12, 4]
    assert read_checkpoint(pickle.dumps(learner)).history_ == [12, 4]
