"""A net meets every size of labelled set, and must do no worse on any than in plain skorch."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA
from sklearn.model_selection import PredefinedSplit
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from skorch import NeuralNetBinaryClassifier, NeuralNetClassifier
from skorch.callbacks import Callback, EarlyStopping, EpochScoring
from skorch.dataset import Dataset, ValidSplit
from skorch.helper import predefined_split
from torch import nn
from torch.utils import data

from skactive import ActiveLearner, Ensemble
from skactive.models import CNNClassifier
from tests.nets import MLP, as_net

NAMES = np.array(list("jihgfedcba"))


def tutorial_net():
    torch.manual_seed(0)
    layers = nn.Linear(64, 64), nn.ReLU(), nn.Dropout(0.5), nn.Linear(64, 10), nn.Softmax(dim=1)
    return NeuralNetClassifier(nn.Sequential(*layers), lr=0.5, max_epochs=60, verbose=0)


@pytest.mark.parametrize("n_labels", [127, 128, 129, 130, 131, 133, 144, 145, 160, 257, 259])
def test_no_size_of_last_batch_leaves_a_net_behind_stock_skorch(n_labels, flat_digits):
    X, y = flat_digits
    rows = np.random.default_rng(0).permutation(len(y))[:n_labels]
    ours = ActiveLearner(tutorial_net(), random_state=0).fit(X[rows], y[rows]).score(X, y)
    assert ours > tutorial_net().fit(X[rows], y[rows]).score(X, y) - 0.03  # One run's noise.


class OwnLoader(data.DataLoader):
    pass


@pytest.mark.parametrize(
    "options",
    [
        {"iterator_train__shuffle": False},
        {"iterator_train": OwnLoader, "iterator_train__shuffle": True},
    ],
)
def test_a_short_batch_that_cannot_be_skipped_joins_the_others(options, flat_digits):
    X, y = flat_digits
    learner = ActiveLearner(tutorial_net().set_params(**options), random_state=0).fit(
        X[:129], y[:129]
    )
    assert rows_trained(learner) == 129
    assert learner.score(X, y) > tutorial_net().set_params(**options).fit(X[:129], y[:129]).score(
        X, y
    )


def rows_trained(learner):
    return sum(learner.estimator_.history[-1, "batches", :, "train_batch_size"])


@pytest.mark.parametrize("kind", [as_net, CNNClassifier])
def test_only_a_short_and_shuffled_last_batch_is_skipped(kind, flat_digits):
    X, y = flat_digits
    learner = ActiveLearner(kind(MLP, batch_size=32, max_epochs=1, warm_start=True))
    assert rows_trained(learner.fit(X[:34], y[:34])) == 32
    assert rows_trained(learner.teach(X[34:35], y[34:35])) == 35
    learner.set_params(estimator__iterator_train__shuffle=False)
    assert rows_trained(learner.fit(X[:34], y[:34])) == 34


@pytest.mark.parametrize("kind", [as_net, CNNClassifier])
@pytest.mark.parametrize("warm_start", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        lambda n: {"iterator_train__sampler": data.WeightedRandomSampler([1.0] * n, 200)},
        lambda n: {"iterator_train__sampler": data.RandomSampler(range(n))},
        lambda n: {"iterator_train__sampler": data.SubsetRandomSampler(range(n))},
        lambda n: {"iterator_train__sampler": list(range(n))},
    ],
)
def test_a_sampler_made_for_the_first_labels_is_refused(kind, warm_start, options, flat_digits):
    X, y = flat_digits
    learner = ActiveLearner(kind(MLP, max_epochs=1, warm_start=warm_start, **options(30)))
    learner.fit(X[:30], y[:30])
    with pytest.raises(ValueError, match="made for 30 rows, but there are 50"):
        learner.teach(X[30:50], y[30:50])
    learner.set_params(**{f"estimator__{name}": value for name, value in options(50).items()})
    assert rows_trained(learner.teach(X[30:50], y[30:50])) >= 50


@pytest.mark.parametrize("kind", [as_net, CNNClassifier])
def test_a_split_made_for_the_first_labels_trains_on_the_later_ones(kind, flat_digits):
    X, y = flat_digits
    split = ValidSplit(PredefinedSplit([-1] * 20 + [0] * 10))
    learner = ActiveLearner(kind(MLP, max_epochs=1, train_split=split)).fit(X[:30], y[:30])
    assert rows_trained(learner.teach(X[30:50], y[30:50])) == 40

    def by_hand(dataset, y):
        return Dataset(dataset.X[:20], y[:20]), Dataset(dataset.X[20:30], y[20:30])

    learner.set_params(estimator__train_split=by_hand).fit(X[:30], y[:30])
    with pytest.raises(ValueError, match="uses 30 of the 50"):
        learner.teach(X[30:50], y[30:50])


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("kind", [as_net, CNNClassifier])
@pytest.mark.parametrize(
    "split",
    [
        ValidSplit(5),
        ValidSplit(0.5),
        ValidSplit(0.3, stratified=True),
        ValidSplit(2, stratified=True),
    ],
)
def test_a_hold_out_never_takes_the_only_label_of_a_class(kind, split, flat_digits):
    X, y = flat_digits[0][:60], np.r_[2:8, [0, 1] * 27]
    seen = []

    class Watches(Callback):
        def on_epoch_end(self, net, dataset_train, dataset_valid, **kwargs):
            seen.append(
                [[int(label) for _, label in part] for part in (dataset_train, dataset_valid)]
            )

    callbacks = [EarlyStopping(), Watches()]
    ActiveLearner(kind(MLP, max_epochs=1, train_split=split, callbacks=callbacks)).fit(X, y)
    [(trained, held)] = seen
    assert set(trained) == set(range(8))
    assert len(held) >= 6
    assert sorted(trained + held) == sorted(y)


@pytest.mark.parametrize("monitor", ["train_loss", "invalid_rows"])
def test_a_word_in_a_callback_holds_nothing_out(monitor, flat_digits):
    class Watches(Callback):
        def on_epoch_end(self, net, dataset_valid=None, **kwargs):
            assert net.history[-1, "train_loss"] < 1e9, "invalid loss"

    Watches.monitor = monitor
    X, y = flat_digits
    assert (
        rows_trained(ActiveLearner(as_net(MLP, callbacks=[Watches()])).fit(X[:100], y[:100])) == 100
    )


def test_a_scoring_callback_keeps_its_hold_out(flat_digits):
    X, y = flat_digits
    net = as_net(MLP, callbacks=[EpochScoring("f1_macro", name="f1")])
    assert rows_trained(ActiveLearner(net).fit(X[:100], y[:100])) == 80


@pytest.mark.parametrize("kind", [as_net, CNNClassifier])
@pytest.mark.parametrize("rename", [lambda y: NAMES[y], lambda y: y + 1, lambda y: y])
@pytest.mark.parametrize("wrap", [Dataset, lambda X, y: data.StackDataset(X.astype("f4"), y)])
def test_a_users_validation_set_is_in_the_users_labels(kind, rename, wrap, flat_digits):
    X, y = flat_digits[0][:400], rename(flat_digits[1][:400])
    split = predefined_split(wrap(X[200:].astype(np.float64), y[200:]))
    learner = ActiveLearner(kind(MLP, max_epochs=9, lr=0.02, train_split=split), random_state=0)
    accuracy = learner.fit(X[:200], y[:200]).score(X[200:], y[200:])
    assert learner.estimator_.history[-1, "valid_acc"] == accuracy > 0.5


def test_a_validation_set_of_output_numbers_is_left_as_it_is(flat_digits):
    X, y = flat_digits[0][:300], flat_digits[1][:300]
    learner = ActiveLearner(as_net(MLP, train_split=predefined_split(Dataset(X, y)))).fit(X, y + 1)
    assert learner.estimator_.history[-1, "valid_acc"] == learner.score(X, y + 1)


def test_validation_rows_of_a_class_with_no_label_yet_are_left_out(flat_digits):
    X, y = flat_digits[0][:300], np.array(["no", "yes", "maybe"])[flat_digits[1][:300] % 3]
    split, known = predefined_split(Dataset(X, y)), y != "maybe"
    learner = ActiveLearner(NeuralNetBinaryClassifier(MLP(1), train_split=split, verbose=0))
    with pytest.warns(UserWarning, match=r"\['maybe'\] are not among"):
        learner.fit(X[known], y[known])
    assert learner.estimator_.history[-1, "valid_acc"] == learner.score(X[known], y[known])


@pytest.fixture(params=[as_net, CNNClassifier])
def trained(request, flat_digits):
    X, y = flat_digits
    net = request.param(MLP, max_epochs=15, lr=0.02).fit(X[:600], y[:600])
    return net.set_params(warm_start=True, max_epochs=0)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda net: net,
        lambda net: make_pipeline(FunctionTransformer(), net),
        lambda net: Ensemble(net, 2),
    ],
)
def test_a_warm_net_keeps_its_training_and_its_classes(wrap, trained, flat_digits):
    X, y = flat_digits
    expected = trained.predict_proba(X)
    learner = ActiveLearner(wrap(trained)).fit(X[:1], y[:1])
    assert_allclose(learner.predict_proba(X), expected, atol=1e-5)
    assert_allclose(learner.teach(X[1:4], y[1:4]).predict_proba(X), expected, atol=1e-5)
    trained.set_params(max_epochs=1)
    assert not np.allclose(learner.teach(X[:9], y[:9]).predict_proba(X), expected, atol=1e-5)
    assert_array_equal(trained.predict_proba(X), expected)


def test_a_warm_net_keeps_the_names_of_its_outputs(flat_digits):
    X, y = flat_digits
    net = as_net(MLP, classes=NAMES, max_epochs=15).fit(X[:600], y[:600])
    learner = ActiveLearner(net.set_params(warm_start=True, max_epochs=1, lr=1e-3))
    assert learner.fit(X[:3], NAMES[y[:3]]).teach(X[3:6], NAMES[y[3:6]]).score(X, NAMES[y]) > 0.8


def test_our_warm_net_says_when_a_new_class_makes_it_start_again(flat_digits):
    X, _ = flat_digits
    net = CNNClassifier(MLP, max_epochs=1, warm_start=True).fit(X[:3], NAMES[:3])
    with pytest.warns(UserWarning, match=r"no output for \['g'\]"):
        learner = ActiveLearner(net).fit(X[:4], NAMES[:4])
    assert len(learner.estimator_.history) == 1


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("model", "message"),
    [
        (make_pipeline(PCA(64), as_net(MLP, warm_start=True, train_split=None)), "FrozenEstimator"),
        (MLPClassifier(4, max_iter=2, warm_start=True), "only a skorch net"),
        (as_net(MLP, warm_start=True), r"outputs for \['d', 'h'\] are not known"),
    ],
)
def test_training_that_cannot_be_kept_is_pointed_out(model, message, flat_digits):
    X, y = flat_digits
    with pytest.warns(UserWarning, match=message):
        ActiveLearner(model.fit(X[:100], y[:100])).fit(X[:70], ["d", "h"] * 35)
