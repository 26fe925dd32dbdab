import numpy as np
import pytest
import skorch
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import recall_score
from skorch import NeuralNetClassifier
from skorch.helper import predefined_split
from torch import nn
from torch.utils.data import TensorDataset

from skactive import ActiveLearner, Ensemble
from skactive.models import KCNN, SCNN, CNNClassifier, ResNet18, SmallCNN, WideResNet
from tests.nets import MLP


@pytest.mark.parametrize(
    ("module", "shape", "n_weights"),
    [
        (SCNN, (1, 28, 28), 1_199_882),  # Keras's MNIST example.
        (KCNN, (3, 32, 32), 1_250_858),  # Keras's CIFAR-10 example.
        (ResNet18, (3, 32, 32), 11_173_962),
        (WideResNet, (3, 32, 32), 10_961_370),
    ],
)
def test_modules_have_the_published_sizes(module, shape, n_weights):
    built = module(shape, 10).eval()
    assert sum(weights.numel() for weights in built.parameters()) == n_weights
    assert built(torch.zeros(1, *shape)).shape == (1, 10)
    with pytest.raises(ValueError, match="takes images"):
        module((64,), 10)


def fitted(X, y, module=SmallCNN, **options):
    torch.manual_seed(0)
    return CNNClassifier(module, **{"max_epochs": 3} | options).fit(X, y)


def test_the_defaults_learn_from_thirty_digits(digit_images, device):
    X, y = digit_images
    net = fitted(X[:30], y[:30], SCNN, max_epochs="auto", device=device)
    assert len(net.history) == 300
    assert net.score(X, y) > 0.6
    assert len(fitted(X[:250], y[:250], MLP, max_epochs="auto").history) == 50


def test_it_takes_the_steps_that_stock_skorch_takes(digit_images):
    X, y = digit_images[0][:70], digit_images[1][:70]
    ours = fitted(X, y, MLP, module__rate=0, iterator_train__shuffle=False, device="cpu")
    torch.manual_seed(0)
    stock = NeuralNetClassifier(
        MLP(rate=0), criterion=nn.CrossEntropyLoss, optimizer=torch.optim.Adam, train_split=None
    )
    stock.set_params(lr=1e-3, batch_size=32, max_epochs=3, verbose=0).fit(X, y)
    assert_allclose(ours.predict_proba(X), stock.predict_proba(X), atol=1e-6)


def test_layouts_and_dtypes_give_the_same_model(digit_images):
    pixels, y = (digit_images[0][:40] * 255).astype(np.uint8), digit_images[1][:40]
    expected = fitted(pixels, y).predict_proba(pixels)
    dataset = TensorDataset(torch.tensor(pixels), torch.tensor(y))
    for X in (pixels[:, 0], pixels.transpose(0, 2, 3, 1), pixels / 255, list(pixels), dataset):
        assert_allclose(fitted(X, y).predict_proba(X), expected, atol=1e-5)
    assert_allclose(fitted(dataset, None).predict_proba(pixels), expected, atol=1e-5)


def test_pixels_on_another_scale_are_refused(digit_images):
    pixels, y = (digit_images[0][:40] * 255).astype(np.uint8), digit_images[1][:40]
    learner = ActiveLearner(CNNClassifier(SmallCNN, max_epochs=1)).fit(pixels, y)
    assert_allclose(learner.predict_proba(pixels / 255), learner.predict_proba(pixels), atol=1e-6)
    with pytest.raises(ValueError, match="one dtype"):
        learner.query(pixels.astype(float))
    with pytest.raises(ValueError, match="one dtype"):
        learner.teach(pixels / 255, y)
    with pytest.raises(ValueError, match="shape"):
        learner.query(pixels[:, :, :7])
    with pytest.raises(ValueError, match="one dtype"):
        learner.fit(pixels / 64 - 2, y).query(pixels)


def test_the_module_grows_with_the_classes(digit_images):
    X, y = digit_images
    learner = ActiveLearner(CNNClassifier(SmallCNN, max_epochs=1)).fit(X[:2], ["b", "a"])
    assert learner.teach(X[2:3], ["c"]).estimator_.module_.layers[-1].out_features == 3
    assert set(clone(learner.estimator).fit(X[:20], y[:20] * 10).predict(X)) <= set(
        range(0, 100, 10)
    )


def test_validation_accuracy_is_in_the_users_labels(digit_images):
    X, y = digit_images[0], digit_images[1] + 1
    split = predefined_split(skorch.dataset.Dataset(X[200:400].astype(np.float64), y[200:400]))
    net = fitted(X[:200], y[:200], train_split=split, lr=0.01, max_epochs=6)
    assert net.history[-1, "valid_acc"] == net.score(X[200:400], y[200:400]) > 0.3
    held_out = fitted(X[:200], y[:200], train_split=skorch.dataset.ValidSplit(4), batch_size=-1)
    assert held_out.history[-1, "batches", 0, "train_batch_size"] == 150


def test_balanced_class_weights_help_the_rare_class(digit_images):
    X, y = digit_images[0], np.where(digit_images[1] == 8, "rare", "common")
    plain, weighted = (
        fitted(X[:200], y[:200], class_weight=w, max_epochs=8) for w in (None, "balanced")
    )
    counts = np.unique(y[:200], return_counts=True)[1]
    assert_allclose(weighted.criterion_.weight.cpu(), 200 / (2 * counts), rtol=1e-6)
    recalls = [recall_score(y, net.predict(X), pos_label="rare") for net in (plain, weighted)]
    assert recalls[1] > recalls[0] + 0.3


def test_class_weights_may_name_a_class_not_yet_seen(digit_images):
    net = fitted(digit_images[0][:2], [0, 1], classes=[0, 1, 2], class_weight={1: 3, 2: 5})
    assert net.criterion_.weight[:2].tolist() == [1, 3]


def test_mixed_precision_is_opt_in(digit_images):
    X, y = digit_images[0][:40], digit_images[1][:40]
    full, mixed = (fitted(X, y, mixed_precision=flag).predict_proba(X) for flag in (False, True))
    assert 0 < abs(full - mixed).max() < 0.05
    learner = ActiveLearner(CNNClassifier(SmallCNN, max_epochs=1, mixed_precision=True), "bald")
    assert len(learner.fit(X, y).query(digit_images[0], 3)) == 3


def test_a_last_batch_of_one_row_does_not_break_batch_norm(flat_digits):
    X, y = flat_digits
    net = fitted(X[:33], y[:33], nn.Sequential(nn.Linear(64, 10), nn.BatchNorm1d(10)))
    assert net.history[-1, "train_batch_count"] == 1


def test_a_softmax_and_an_absent_device_are_named(digit_images):
    X, y = digit_images
    with pytest.raises(ValueError, match="softmax"):
        fitted(X[:20], y[:20], MLP, module__finish=torch.softmax)
    with pytest.raises(ValueError, match="train_split"):
        fitted(X[:20], y[:20], callbacks=[skorch.callbacks.EarlyStopping()])
    with pytest.raises(ValueError, match="no device 'cuda:63'"):
        ActiveLearner(CNNClassifier(device="cuda:63")).fit(X[:20], y[:20])


def test_an_ensembles_members_differ_and_follow_its_seed(digit_images):
    X, y = digit_images[0][:30], digit_images[1][:30]
    first, again = (
        Ensemble(CNNClassifier(SmallCNN, max_epochs=1), 2, random_state=0).fit(X, y) for _ in "12"
    )
    members = [member.predict_proba(X) for member in first.estimators_]
    assert not np.allclose(*members)
    assert_allclose(first.predict_proba(X), np.mean(members, axis=0), atol=1e-6)
    assert_array_equal(first.predict_proba(X), again.predict_proba(X))
