"""What people bring from other libraries. `make test-integrations` installs those."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.compose import make_column_transformer
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from skorch.callbacks import EarlyStopping

from skactive import ActiveLearner, Ensemble, load, save, take
from skactive.models import CNNClassifier, SmallCNN
from tests.nets import MLP, as_net

datasets, imblearn, pl, transformers, xgboost = map(
    pytest.importorskip, ["datasets", "imblearn", "polars", "transformers", "xgboost"]
)
NAMES = np.array(list("abcdefghij"))


@pytest.fixture
def X(flat_digits):
    return flat_digits[0][:600]


@pytest.fixture
def y(flat_digits):
    return flat_digits[1][:600]


@pytest.mark.parametrize(
    "sampler",
    [imblearn.over_sampling.RandomOverSampler(), imblearn.under_sampling.RandomUnderSampler()],
)
@pytest.mark.parametrize(
    "final",
    [LogisticRegression(), as_net(MLP, max_epochs=30), Ensemble(as_net(MLP, max_epochs=30), 2)],
)
def test_a_resampler_keeps_rows_and_labels_together(sampler, final, X, y):
    learner = ActiveLearner(imblearn.pipeline.make_pipeline(sampler, final), random_state=0)
    assert len(learner.query(X, 10)) == 10
    assert learner.fit(X[:300], NAMES[y[:300]]).score(X, NAMES[y]) > 0.8
    assert len(learner.y_) == 300
    assert len(learner.query(X, 10)) == 10
    with pytest.raises(ValueError, match=f"{type(sampler).__name__} cannot take sample_weight"):
        learner.teach(X[:1], ["a"], sample_weight=[2])


def test_smote_waits_for_enough_labels(X, y):
    learner = ActiveLearner(
        imblearn.pipeline.make_pipeline(imblearn.over_sampling.SMOTE(), as_net(MLP))
    )
    with pytest.warns(UserWarning, match="too few"):
        learner.teach(X[:25], y[:25])
    assert learner.teach(X[25:200], y[25:200]).estimator_ is not None


def vit():
    sizes = {
        "hidden_size": 32,
        "intermediate_size": 32,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    config = transformers.ViTConfig(
        image_size=8, patch_size=4, num_channels=1, num_labels=10, hidden_dropout_prob=0.1, **sizes
    )
    return transformers.ViTForImageClassification(config)


def resnet():
    config = transformers.ResNetConfig(
        num_channels=1, embedding_size=8, hidden_sizes=[16], depths=[1], num_labels=10
    )
    return transformers.ResNetForImageClassification(config)


@pytest.mark.parametrize(
    ("build", "strategies"),
    [(vit, ["entropy", "bald", "lpdr", "auto"]), (resnet, ["lpdr", "badge"])],
)
@pytest.mark.parametrize(
    "kind", [as_net, CNNClassifier, lambda *a, **k: as_net(*a, **k, callbacks=[EarlyStopping()])]
)
def test_a_hugging_face_classifier(build, strategies, kind, X, y):
    images = X.reshape(-1, 1, 8, 8)
    learner = ActiveLearner(kind(build(), max_epochs=2, device="cpu")).fit(images[:100], y[:100])
    logits = learner.estimator_.module_.eval()(torch.tensor(images)).logits
    assert_allclose(learner.predict_proba(images), logits.softmax(1).detach(), atol=1e-4)
    for strategy in strategies:
        assert len(learner.set_params(strategy=strategy).query(images, 5)) == 5


@pytest.mark.parametrize("form", [None, "numpy", "torch"])
def test_a_hugging_face_dataset_of_arrays(form, X, y):
    pool = datasets.Dataset.from_dict({"pixels": X, "label": y}).with_format(form)
    found, expected = (
        ActiveLearner(as_net(MLP), "margin", random_state=0)
        .fit(take(rows, range(100)), labels[:100])
        .query(rows, 10)
        for rows, labels in [(pool, pool["label"]), (X, y)]
    )
    assert_array_equal(found, expected)


def test_a_hugging_face_dataset_of_images(X, y):
    images = [Image.fromarray((255 * row).astype(np.uint8).reshape(8, 8)) for row in X[:200]]
    images = [image.resize((8 + i % 3, 8)) for i, image in enumerate(images)]
    columns = {
        "file": [f"{i}.png" for i in range(200)],
        "id": range(200),
        "image": images,
        "digit": y[:200],
    }
    pool = datasets.Dataset.from_dict(columns).cast_column("digit", datasets.ClassLabel(10))

    def loop(rows):
        learner = ActiveLearner(CNNClassifier(SmallCNN, max_epochs=3), random_state=0)
        picks = learner.fit(take(rows, range(30)), y[:30]).query(rows, 1)
        return [*picks, *learner.teach(take(rows, picks), y[picks]).query(rows, 5)]

    assert loop(pool) == loop(images)


@pytest.mark.parametrize("names", [NAMES, np.arange(10), np.arange(10) * 5])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda e: e,
        lambda e: make_pipeline(StandardScaler(), e),
        lambda e: GridSearchCV(e, {}, cv=2),
    ],
)
def test_xgboost_with_names_and_a_missing_class(names, wrap, X, y):
    seen = np.flatnonzero(y != 4)[:200]
    learner = ActiveLearner(wrap(xgboost.XGBClassifier(n_estimators=10, n_jobs=1)), classes=names)
    learner.fit(X[seen], names[y[seen]], sample_weight=np.linspace(1, 2, 200))
    assert learner.score(X, names[y]) > 0.65
    assert learner.predict_proba(X)[:, 4].max() == 0
    assert_array_equal(learner.estimator_.predict(X), learner.predict(X))
    assert len(learner.query(X, 10)) == 10


def test_xgboost_keeps_its_threshold_its_votes_and_its_attributes(X, y):
    booster, names = xgboost.XGBClassifier(n_estimators=3, n_jobs=1), NAMES[y % 2]
    learner = ActiveLearner(FixedThresholdClassifier(booster, threshold=0.7)).fit(X, names)
    assert_array_equal(learner.predict(X) == "b", learner.predict_proba(X)[:, 1] >= 0.7)
    vote = VotingClassifier([("a", booster), ("b", LogisticRegression())], voting="soft")
    assert len(ActiveLearner(vote, "bald").fit(X, names).query(X, 3)) == 3
    assert ActiveLearner(booster).fit(X, names).estimator_.feature_importances_.shape == (64,)


def test_a_hugging_face_table(X, y):
    pool = datasets.Dataset.from_dict({"a": X[:, 20], "b": X[:, 30], "label": y})
    found, expected = (
        ActiveLearner(LogisticRegression()).fit(take(rows, range(99)), y[:99]).predict_proba(rows)
        for rows in (pool, X[:, [20, 30]])
    )
    assert_allclose(found, expected, atol=1e-4)


def test_xgboost_is_saved(X, y, tmp_path):
    learner = ActiveLearner(xgboost.XGBClassifier(n_estimators=3, n_jobs=1)).fit(X, NAMES[y])
    save(learner, tmp_path / "learner")
    trusted = ["xgboost.core.Booster", "xgboost.sklearn.XGBClassifier"]
    assert_array_equal(load(tmp_path / "learner", trusted=trusted).predict(X), learner.predict(X))


def test_a_polars_table_keeps_its_columns(X, y, tmp_path):
    ink = X.sum(axis=1, dtype=float)  # scikit-learn widens float32 from polars, not from pandas.
    table = pl.DataFrame({"ink": ink, "side": np.where(X[:, 20] > 0.5, "in", "out")})
    columns = make_column_transformer((OneHotEncoder(), ["side"]), (StandardScaler(), ["ink"]))

    def loop(rows):
        learner = ActiveLearner(make_pipeline(columns, LogisticRegression()), random_state=0)
        first = learner.query(rows, 30)
        picks = learner.teach(take(rows, first), pl.Series(NAMES[y[first]])).query(rows, 10)
        return learner.teach(take(rows, picks), NAMES[y[picks]]).forget([0])

    learner = loop(table)
    assert learner.X_.to_pandas().equals(loop(table.to_pandas()).X_)
    assert learner.feature_names_in_.tolist() == ["ink", "side"]
    save(learner, tmp_path / "learner")
    assert load(tmp_path / "learner").X_.equals(learner.X_)
    with pytest.raises(ValueError, match="same order"):
        learner.query(table["side", "ink"])


@pytest.mark.parametrize("estimator", [LogisticRegression(), as_net(MLP)])
def test_a_polars_table_of_numbers_is_as_an_array(estimator, X, y):
    table, labels = pl.DataFrame(X), pl.Series([*y[:50].tolist(), *[None] * 550])
    learner = ActiveLearner(estimator, "entropy", missing_label=np.nan, random_state=0)
    expected = learner.fit(X[:50], y[:50]).score_samples(X)
    assert_allclose(learner.fit(table, labels).score_samples(table), expected, atol=1e-2)
    table[7, 3] = None
    with pytest.raises(ValueError, match="Row 7 of X_pool"):
        learner.query(table)
