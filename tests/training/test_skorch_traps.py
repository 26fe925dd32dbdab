import copy
import signal

import numpy as np
import pandas as pd
import pytest
import skorch
import torch
import torch.nn.functional as F
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.frozen import FrozenEstimator
from skorch import NeuralNet, NeuralNetBinaryClassifier, NeuralNetClassifier
from skorch.callbacks import Callback, EarlyStopping
from torch import nn

from skactive import ActiveLearner
from skactive.strategies import LPDR
from tests.nets import MLP, Functional, as_net


@pytest.fixture
def data(flat_digits):
    X, y = flat_digits
    return X[:100], y[:100], X[100:500], y[100:500]


def rows_trained(learner):
    return sum(learner.estimator_.history[-1, "batches", :, "train_batch_size"])


def test_the_default_hold_out_gives_way(data):
    X, y, *_ = data
    assert rows_trained(ActiveLearner(as_net(MLP)).fit(X[:12], y[:12])) == 12


def test_a_hold_out_that_is_chosen_or_needed_stays(data):
    X, y, *_ = data

    class Watches(Callback):
        def on_epoch_end(self, net, **kwargs):
            assert net.history[-1, "valid_loss"] > 0

    chosen = as_net(MLP, train_split=skorch.dataset.ValidSplit(0.3))
    assert rows_trained(ActiveLearner(chosen).fit(X, y)) == 70
    for callback in (EarlyStopping(), Watches()):
        needed = ActiveLearner(as_net(MLP, callbacks=[callback]))
        assert rows_trained(needed.fit(X, y)) == 80
        with pytest.warns(UserWarning, match="train_split=None"):
            assert needed.fit(X[:12], y[:12]).estimator_ is None


@pytest.mark.parametrize("finish", [None, F.softmax, F.log_softmax])
@pytest.mark.parametrize("criterion", [nn.NLLLoss, nn.CrossEntropyLoss])
def test_any_output_trains_under_either_criterion(finish, criterion, data):
    X, y, X_test, y_test = data
    net = as_net(MLP, module__finish=finish, criterion=criterion, max_epochs=60)
    learner = ActiveLearner(net, random_state=0).fit(X, y)
    reference = ActiveLearner(as_net(MLP, max_epochs=60), random_state=0).fit(X, y)
    assert_allclose(learner.predict_proba(X_test), reference.predict_proba(X_test), atol=0.02)
    assert learner.score(X_test, y_test) > 0.7


class Focal(nn.Module):
    def forward(self, logits, target):
        loss = F.cross_entropy(logits, target, reduction="none")
        return ((1 - (-loss).exp()) * loss).mean()


@pytest.mark.parametrize("kind", [NeuralNetClassifier, NeuralNet])
def test_a_custom_criterion_still_gives_probabilities(kind, data):
    X, y, *_ = data
    learner = ActiveLearner(kind(MLP, criterion=Focal, verbose=0)).fit(X, y)
    assert_allclose(learner.predict_proba(X), learner.estimator_.forward(X).softmax(1), atol=1e-6)


@pytest.mark.parametrize("strategy", ["entropy", "bald", "lpdr"])
def test_a_binary_net_has_one_logit(strategy, data):
    X, y, X_test, _ = data
    net = NeuralNetBinaryClassifier(MLP, module__outputs=1, lr=0.5, verbose=0)
    learner = ActiveLearner(net, strategy).fit(X, np.where(y < 5, "low", "high"))
    assert_allclose(
        learner.predict_proba(X_test), learner.estimator_.predict_proba(X_test), atol=1e-6
    )
    assert len(learner.query(X_test, 4)) == 4


def test_a_module_instance_restarts_from_the_weights_it_came_with(data):
    X, y, *_ = data
    module = MLP()
    weights = copy.deepcopy(module.state_dict())
    learner = ActiveLearner(as_net(module)).fit(X[:50], y[:50])
    learner.set_params(estimator__lr=0.0).teach(X[50:], y[50:])
    torch.testing.assert_close(learner.estimator_.module_.state_dict(), weights)
    torch.testing.assert_close(module.state_dict(), weights)
    assert module.training


def test_a_warm_net_continues_unless_the_classes_change(data):
    X, y, *_ = data
    learner = ActiveLearner(as_net(MLP, warm_start=True)).fit(X[:3], y[:3])
    first = learner.estimator_
    assert len(learner.teach(X[10:13], y[10:13]).estimator_.history) == 16
    assert not torch.equal(learner.estimator_.module_.last.bias, first.module_.last.bias)
    assert len(first.history) == 8
    assert len(learner.teach(X[3:5], y[3:5]).estimator_.history) == 8


@pytest.mark.parametrize("dtype", [np.int32, np.uint8, float])
def test_integer_labels_are_output_numbers(dtype, flat_digits):
    X, y = (values[np.isin(flat_digits[1], [2, 7])] for values in flat_digits)
    learner = ActiveLearner(as_net(MLP, max_epochs=30)).fit(X[:40], y[:40].astype(dtype))
    assert_array_equal(learner.classes_, [2, 7])
    assert learner.predict_proba(X).shape == (len(X), 2)
    assert (learner.estimator_.predict(X) == y).mean() > 0.9
    assert learner.score(X, y) > 0.9
    assert learner.fit(X[:40], y[:40] + 100).score(X, y + 100) > 0.9


def test_more_classes_than_outputs_is_an_error(data):
    with pytest.raises(ValueError, match=r"10 classes.*only 3"):
        ActiveLearner(as_net(MLP, module__outputs=3)).fit(*data[:2])


def test_batches_suit_batch_norm_and_small_sets(data):
    X, y, *_ = data
    normed = nn.Sequential(nn.Linear(64, 10), nn.BatchNorm1d(10))
    assert rows_trained(ActiveLearner(as_net(normed, batch_size=16)).fit(X[:33], y[:33])) == 32
    assert rows_trained(ActiveLearner(as_net(normed, batch_size=3)).fit(X[:10], y[:10])) == 9
    dropping = as_net(MLP, iterator_train__drop_last=True)
    assert rows_trained(ActiveLearner(dropping).fit(X[:20], y[:20])) == 20


def test_querying_leaves_batch_norm_alone(digit_images):
    X, y = digit_images
    learner = ActiveLearner(as_net(Functional), "bald").fit(X[:50], y[:50])
    weights = copy.deepcopy(learner.estimator_.module_.state_dict())
    learner.query(X, 5)
    torch.testing.assert_close(learner.estimator_.module_.state_dict(), weights, check_stride=True)


def test_ctrl_c_is_not_swallowed_and_changes_nothing(data):
    X, y, *_ = data

    class PressesCtrlC(Callback):
        def on_epoch_end(self, net, dataset_train, **kwargs):
            if len(dataset_train) > 50:
                signal.raise_signal(signal.SIGINT)

    learner = ActiveLearner(as_net(MLP, callbacks=[PressesCtrlC()], warm_start=True))
    before = learner.fit(X[:50], y[:50]).predict_proba(X)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            learner.teach(X[50:], y[50:])
    finally:
        signal.signal(signal.SIGINT, handler)
    assert len(learner.y_) == 50
    assert_array_equal(learner.predict_proba(X), before)


def test_early_stopping_is_not_ctrl_c(data):
    net = as_net(MLP, lr=0, max_epochs=50, callbacks=[EarlyStopping(patience=2)])
    assert len(ActiveLearner(net).fit(*data[:2]).estimator_.history) == 3


def test_divergence_is_an_error(data):
    with pytest.raises(ValueError, match="diverged"):
        ActiveLearner(as_net(MLP, optimizer=torch.optim.SGD, lr=1e30)).fit(*data[:2])


class Inverted(skorch.dataset.Dataset):
    def transform(self, X, y):
        return super().transform(1 - X, y)


class Doubling(NeuralNetClassifier):
    def infer(self, x, **fit_params):
        return super().infer(2 * x, **fit_params)


class Tempered(NeuralNetClassifier):
    def predict_proba(self, X):
        return (self.forward(X) / 3).softmax(1).numpy()


def halve(items):
    X, y = torch.utils.data.default_collate(items)
    return X / 2, y


@pytest.mark.parametrize(
    "net",
    [
        as_net(MLP, dataset=Inverted, batch_size=3, lr=0.001),
        as_net(MLP, iterator_valid__collate_fn=halve),
        as_net(MLP, predict_nonlinearity=lambda logits: (logits / 3).softmax(-1)),
        as_net(MLP, compile=True, compile__backend="eager", max_epochs=1),
        Doubling(MLP, criterion=nn.CrossEntropyLoss, verbose=0),
        Tempered(MLP, criterion=nn.CrossEntropyLoss, verbose=0),
    ],
    ids=["dataset", "collate", "nonlinearity", "compiled", "infer", "predict_proba"],
)
def test_a_customised_net_predicts_as_skorch_does(net, data):
    X, y, X_test, _ = data
    learner = ActiveLearner(net, "bald").fit(X[:20], y[:20])
    assert_allclose(
        learner.predict_proba(X_test), learner.estimator_.predict_proba(X_test), atol=1e-6
    )
    assert learner.score_samples(X_test).min() > 0


class TwoInputs(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.last = nn.Embedding(10, 4), nn.Linear(5, 10)

    def forward(self, word, size):
        return self.last(torch.cat([self.words(word.long().flatten()), size.view(-1, 1)], dim=1))


@pytest.mark.parametrize("kind", [dict, pd.DataFrame])
def test_named_inputs_reach_the_module_by_name(kind, data):
    X, y, *_ = data
    pool = kind({"word": y, "size": X[:, 20].astype(np.float64)})
    learner = ActiveLearner(as_net(TwoInputs, lr=0.2, max_epochs=30)).fit(pool, y)
    assert learner.score(pool, y) == 1
    assert len(learner.query(pool, 3)) == 3


def test_indices_stay_integers(data):
    _, y, *_ = data
    net = as_net(nn.Sequential(nn.Embedding(10, 10), nn.Flatten()), lr=0.5, max_epochs=20)
    assert ActiveLearner(net).fit(y[:, None], y).score(y[:, None], y) == 1


def test_logits_that_look_like_probabilities_are_still_logits():
    two, one = nn.Linear(2, 2, bias=False), nn.Linear(2, 1, bias=False)
    two.weight.data, one.weight.data = torch.eye(2), torch.eye(2)[:1]
    row = torch.tensor([[0.1, 0.9]])
    for net, logits in [
        (as_net(two), row),
        (NeuralNetBinaryClassifier(one, criterion=nn.MSELoss), torch.tensor([[0, 0.1]])),
    ]:
        found = ActiveLearner(FrozenEstimator(net.initialize())).predict_proba(row)
        assert_allclose(found, logits.softmax(1), atol=1e-6)


class SoftmaxInEval(MLP):
    def forward(self, x):
        return super().forward(x) if self.training else super().forward(x).softmax(1)


class Closures(nn.Module):
    """A lambda and a hook that close over the module, and an activation kept in a tuple."""

    def __init__(self):
        super().__init__()
        self.hidden, self.norm, self.last = nn.Linear(64, 24), nn.BatchNorm1d(24), nn.Linear(24, 10)
        self.block = lambda x: self.norm(self.hidden(x))
        self.norm.register_forward_hook(lambda _, i, output: setattr(self, "kept", (output,)))

    def forward(self, x):
        self.block(x)
        return self.last(self.kept[0].relu())


@pytest.mark.parametrize("module", [SoftmaxInEval, Closures, Closures()])
def test_unusual_modules_train_and_predict_as_in_skorch(module, data):
    X, y, X_test, y_test = data
    net = as_net(module, max_epochs=25, warm_start=True)
    learner = ActiveLearner(net, LPDR(n_hypotheses=5, layers="all"), random_state=0)
    learner.fit(X[:50], y[:50]).teach(X[50:], y[50:])
    weights = copy.deepcopy(learner.estimator_.module_.state_dict())
    assert learner.score(X_test, y_test) > 0.7
    assert learner.score_samples(X_test).max() > 0
    torch.testing.assert_close(learner.estimator_.module_.state_dict(), weights)
    assert_array_equal(learner.predict(X_test), learner.estimator_.predict(X_test))
    assert isinstance(module, type) or module.norm.num_batches_tracked == 0


def test_a_binary_nets_threshold_counts_and_its_sigmoid_is_refused(data):
    X, y, *_ = data
    net = NeuralNetBinaryClassifier(MLP(1), lr=0.5, threshold=0.9, verbose=0)
    learner = ActiveLearner(net).fit(X, y > 2)
    assert_array_equal(learner.predict(X), learner.estimator_.predict(X))
    with pytest.raises(ValueError, match="sigmoid"):
        ActiveLearner(NeuralNetBinaryClassifier(nn.Sequential(MLP(1), nn.Sigmoid()))).fit(X, y > 2)


def test_a_warm_net_follows_a_new_learning_rate(data):
    X, y, *_ = data
    learner = ActiveLearner(as_net(MLP, warm_start=True)).fit(X, y)
    before = learner.predict_proba(X)
    assert_array_equal(learner.set_params(estimator__lr=0.0).teach(X, y).predict_proba(X), before)


def test_skorchs_input_shape_setter_works(data):
    class Sized(nn.Linear):
        def __init__(self, input_dim=1):
            super().__init__(input_dim, 10)

    net = as_net(Sized, callbacks=[skorch.callbacks.InputShapeSetter()], max_epochs=20)
    assert ActiveLearner(net).fit(*data[:2]).score(*data[:2]) > 0.8
