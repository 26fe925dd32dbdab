"""A user's net gives probabilities that are its own and do not vary, or is refused."""

import numpy as np
import pytest
import skorch
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from torch import nn
from torch.utils.data import default_collate
from torchvision.transforms import v2

from skactive import ActiveLearner
from skactive.models import CNNClassifier

X = np.random.default_rng(0).random((30, 3, 8, 8), "float32")
y = np.arange(30) % 3

AUGMENTATIONS = {
    "rotation": v2.RandomRotation((20, 60)),
    "seldom": v2.RandomErasing(p=0.1),
    "noise": lambda images: images + 0.1 * torch.randn_like(images),
    "numpy": lambda images: images.flip(-1) if np.random.rand() < 0.5 else images,
}


class Augmented(nn.Module):
    def __init__(self, augment, *, is_guarded=False):
        super().__init__()
        self.augment, self.is_guarded, self.last = augment, is_guarded, nn.Linear(192, 3)

    def forward(self, images):
        if self.training or not self.is_guarded:
            images = self.augment(images)
        return self.last(images.flatten(1))


def plain(module, **options):
    options = {"criterion": nn.CrossEntropyLoss, "max_epochs": 2, "train_split": None} | options
    return skorch.NeuralNetClassifier(module, verbose=0, **options)


WRAPPERS = {
    "ours": lambda module: CNNClassifier(module, max_epochs=2),
    "skorch": plain,
    "nested": lambda module: GridSearchCV(plain(module), {"lr": [0.01]}, cv=2),
    "frozen": lambda module: FrozenEstimator(plain(module).fit(X, y)),
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("name", AUGMENTATIONS)
def test_augmentation_that_would_run_at_prediction_is_refused(name, wrapper):
    learner = ActiveLearner(WRAPPERS[wrapper](Augmented(AUGMENTATIONS[name])))
    with pytest.raises(ValueError, match=r"if self\.training"):
        learner.fit(X, y)


def test_our_net_refuses_it_outside_a_learner_too(device):
    with pytest.raises(ValueError, match=r"if self\.training"):
        CNNClassifier(Augmented(AUGMENTATIONS["noise"]), max_epochs=1, device=device).fit(X, y)


@pytest.mark.parametrize("wrapper", ["ours", "skorch"])
def test_augmentation_in_training_alone_stays_out_of_predictions(wrapper):
    module = Augmented(AUGMENTATIONS["rotation"], is_guarded=True)
    learner = ActiveLearner(WRAPPERS[wrapper](module)).fit(X, y)
    clean = learner.estimator_.module_.last(torch.tensor(X).flatten(1)).softmax(dim=1)
    assert_allclose(learner.predict_proba(X), clean.detach(), atol=1e-5)


def test_an_augmenting_dataset_is_refused_and_the_advised_loader_is_seeded():
    class Noisy(skorch.dataset.Dataset):
        def transform(self, X, y):
            return super().transform(AUGMENTATIONS["noise"](torch.tensor(X)), y)

    def collate(items):
        images, labels = default_collate(items)
        return AUGMENTATIONS["noise"](images), labels

    module = Augmented(nn.Identity())
    with pytest.raises(ValueError, match="iterator_train"):
        ActiveLearner(plain(module, dataset=Noisy)).fit(X, y)
    learner = ActiveLearner(plain(module, iterator_train__collate_fn=collate), random_state=0)
    before = torch.get_rng_state()
    assert_array_equal(learner.fit(X, y).predict_proba(X), learner.fit(X, y).predict_proba(X))
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("last", [nn.Identity(), nn.Softplus(), nn.LogSoftmax(1)], ids=repr)
@pytest.mark.parametrize("nest", ["search", "vote"])
def test_what_a_nested_net_gives_is_not_taken_for_probabilities(last, nest):
    rows = X.reshape(30, -1)
    net = plain(nn.Sequential(nn.Linear(192, 3), last), criterion=nn.NLLLoss, lr=1e-6)
    if nest == "search":
        estimator = GridSearchCV(net, {"batch_size": [30]}, cv=2)
    else:
        estimator = VotingClassifier([("net", net), ("other", LogisticRegression())], voting="soft")
    with pytest.raises(ValueError, match="not probabilities"):
        ActiveLearner(estimator, "entropy").fit(rows, y).query(rows, 5)
