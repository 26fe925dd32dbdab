import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from torch import nn

from skactive import ActiveLearner
from skactive._utils.seeds import derive
from skactive.strategies import LPDR
from tests.contexts import context_of
from tests.nets import MLP, Functional, as_net


def frozen_logistic(weight, bias=None):
    model = LogisticRegression(fit_intercept=bias is not None)
    model.coef_, model.intercept_ = np.array([weight]), np.array([bias or 0.0])
    model.classes_, model.n_features_in_ = np.array([0, 1]), len(weight)
    return FrozenEstimator(model)


def ratios(estimator, X, sigma, n=4000, **options):
    strategy = LPDR(n_hypotheses=n, sigma=sigma, beta=0, **options)
    return ActiveLearner(estimator, strategy, random_state=0).score_samples(X)


POINTS = np.random.default_rng(0).normal(size=(40, 3))
WEIGHT = [1.0, -2.0, 0.5]


@pytest.mark.parametrize("bias", [None, 0.7])
def test_theorem_for_one_logit(bias):
    model = frozen_logistic(WEIGHT, bias)
    a = abs(POINTS @ WEIGHT + (bias or 0)) / np.sqrt((POINTS**2).sum(axis=1) + (bias is not None))
    assert_allclose(ratios(model, POINTS, 1.5), stats.norm.sf(a / 1.5), atol=0.03)
    assert ratios(model, POINTS, 1e-6, n=200).max() == 0
    assert_allclose(ratios(model, POINTS, 1e6), 0.5, atol=0.03)


@pytest.mark.parametrize(("layers", "n", "error"), [("last", 4000, 0.03), ("all", 800, 0.06)])
def test_theorem_for_two_logits(layers, n, error, device):
    torch.manual_seed(0)
    net = as_net(nn.Linear(3, 2), device=device).initialize()
    logits = net.forward(POINTS.astype(np.float32)).numpy()
    a = abs(logits[:, 1] - logits[:, 0]) / np.sqrt(2 * (POINTS**2).sum(axis=1) + 2)
    found = ratios(FrozenEstimator(net), POINTS, 0.4, n, layers=layers)
    assert_allclose(found, stats.norm.sf(a / 0.4), atol=error)


@pytest.fixture(scope="module")
def learner(digit_images):
    X, y = digit_images
    return ActiveLearner(as_net(Functional, max_epochs=30), "lpdr", random_state=0).fit(
        X[:80], y[:80]
    )


@pytest.mark.parametrize("layers", ["last", "all"])
def test_assumption_1_disagreement_rises_with_sigma(learner, digit_images, layers):
    context = context_of(learner, digit_images[0][:400])
    rho = context.hypotheses(layers).disagreement(context.sample(400), 10)
    curve = [rho(range(10), sigma) for sigma in (0.003, 0.01, 0.03, 0.1, 0.3, 1)]
    assert (np.diff(curve) > 0).all()


def test_assumption_2_the_ratio_falls_with_the_grid_searched_distance(learner, digit_images):
    X = digit_images[0][:600]
    context = context_of(learner, X)
    rows, hypotheses = context.sample(600), context.hypotheses()
    distance = np.ones(600)
    for sigma in np.geomspace(0.003, 1, 20):
        votes = hypotheses.predict(rows, range(1000, 1100), sigma)
        for flipped in (votes != rows.probs.argmax(dim=1)).numpy():
            distance[flipped] = np.minimum(distance[flipped], flipped.mean())
    scores = learner.score_samples(X)
    assert stats.spearmanr(scores[scores > 0], distance[scores > 0]).statistic < -0.8


def test_for_a_threshold_the_order_is_the_distance_to_it():
    x = np.random.default_rng(0).uniform(size=(500, 1))
    scores = ratios(frozen_logistic([1.0], -0.4), x, 0.2, n=2000)
    assert stats.spearmanr(scores, abs(x[:, 0] - 0.4)).statistic < -0.97


def test_scores_equal_algorithm_1_written_out(learner, digit_images):
    X, y = digit_images[0][:300], torch.tensor(digit_images[1][:80])
    learner = clone(learner).set_params(
        strategy=LPDR(n_hypotheses=30, sigma=0.2, beta=2, target=0.1)
    )
    learner.fit(X[:80], y)
    module = learner.estimator_.module_.eval().requires_grad_(False)
    output, hidden = module(torch.tensor(X))
    trained, sigma, tally = output.argmax(dim=1), 0.2, np.zeros((300, 10))
    gammas = []
    for n in range(30):
        seed = derive(derive(derive(0, "query", 0, 1), "hypotheses"), n)
        noise = torch.randn(10, 17, generator=torch.Generator().manual_seed(seed))
        weight, bias = (
            module.last.weight + sigma * noise[:, :16],
            module.last.bias + sigma * noise[:, 16],
        )
        votes = (hidden @ weight.T + bias).argmax(dim=1)
        extra_error = (votes[:80] != y).float().mean() - (trained[:80] != y).float().mean()
        gammas.append(np.exp(-max(0, float(extra_error))))
        tally[range(300), votes] += gammas[-1]
        sigma *= np.exp(-2 * (float((votes != trained).float().mean()) - 0.1))
    assert min(gammas) < 0.99
    assert_allclose(learner.score_samples(X), 1 - tally.max(axis=1) / sum(gammas), atol=1e-6)
    learner.query(X, 5)
    assert learner.query_info_["sigma"] == pytest.approx(sigma)


def test_sigma_moves_at_teach_and_resets_at_fit(flat_digits):
    X, y = flat_digits
    learner = ActiveLearner(LogisticRegression(), LPDR(sigma=0.01), random_state=0).fit(
        X[:50], y[:50]
    )
    learner.query(X, 400)
    picks = learner.query(X, 20)
    assert learner.strategy_.sigma_ == 0.01
    expected = learner.query_info_["sigma"]
    assert learner.teach(X[picks], y[picks]).strategy_.sigma_ == expected != 0.01
    assert learner.teach(X[:1], y[:1]).strategy_.sigma_ == expected
    assert not hasattr(clone(learner).strategy, "sigma_")
    assert learner.fit(X[:50], y[:50]).strategy_.sigma_ == 0.01


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("n_instances", "target"), [(2, 0.01), (180, 180 / 1797), (900, 0.25)])
@pytest.mark.parametrize(
    "estimator", [LogisticRegression(), MLPClassifier(16, max_iter=30), as_net(MLP)]
)
def test_auto_sigma_meets_the_target(estimator, n_instances, target, flat_digits):
    X, y = flat_digits
    learner = ActiveLearner(estimator, "lpdr", random_state=0).fit(X[:60], y[:60])
    learner.query(X, n_instances)
    assert learner.query_info_["disagreement"] == pytest.approx(target, rel=0.08)


class Shifted(MLP):
    def forward(self, x):
        return super().forward(x).flip(1)


@pytest.mark.parametrize(
    ("estimator", "strategy", "message"),
    [
        (GaussianNB(), LPDR(), "last linear layer"),
        (as_net(Shifted), LPDR(), 'layers="all"'),
        (LogisticRegression(), LPDR(layers="all"), "torch net"),
        (LogisticRegression(), LPDR(layers="first"), "'first'"),
        (LogisticRegression(), LPDR(sigma="big"), "sigma"),
        (LogisticRegression(), LPDR(beta=-1), "beta"),
        (LogisticRegression(), LPDR(target=1.5), "target"),
    ],
)
def test_what_is_lacking_is_named(estimator, strategy, message, flat_digits):
    X, y = flat_digits
    with pytest.raises(ValueError, match=message):
        ActiveLearner(estimator, strategy).fit(X[:30], y[:30]).query(X)


def test_sigma_of_an_earlier_rounds_query_is_not_carried_again(flat_digits):
    X, y = flat_digits
    learner = ActiveLearner(LogisticRegression(), LPDR(sigma=0.01)).fit(X[:40], y[:40])
    learner.query(X, 5)
    learner.set_params(strategy="margin").teach(X[40:45], y[40:45])
    assert type(learner.strategy_).__name__ == "Margin"
