from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from skactive import AcquisitionScorer, ActiveLearner, EVTRescaler
from skactive.models import BlockRidge
from skactive.strategies import LPDR, STRATEGIES, Plan, PowerSampling, Strategy
from skactive.strategies._least_variance import MIN_DOUBT
from skactive.strategies._lpdr import _error_rates
from tests.multi_label.sets import hiding, make_sets, tagger

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, Y = make_sets(noise=0.5)
REFUSED = ["balanced", "batchbald", "ldm"]


def taught(estimator, strategy, **options):
    return ActiveLearner(estimator, strategy, random_state=0, **options).fit(X[:100], Y[:100])


def entropy(p):
    return stats.bernoulli(p).entropy()


@pytest.mark.parametrize("share_hidden", [0, 0.2])
def test_the_papers_scores_are_means_over_the_classes(share_hidden):
    learner = ActiveLearner(RandomForestClassifier(9, min_samples_leaf=3), random_state=0)
    trained = learner.fit(X[:100], hiding(Y[:100], share_hidden)).estimator_
    if share_hidden:
        forests = [forest.estimators_ for forest in trained.estimators]
        by_class = [[tree.predict_proba(X)[:, 1] for tree in trees] for trees in forests]
        members = np.transpose(by_class, (1, 2, 0))
    else:
        members = np.array([np.array(tree.predict_proba(X))[..., 1].T for tree in trained])
    probs = members.mean(axis=0)
    votes = (members > 0.5).mean(axis=0)
    expected = {
        "entropy": entropy(probs),
        "bald": entropy(probs) - entropy(members).mean(axis=0),
        "variation_ratio": np.minimum(votes, 1 - votes),
        "margin": 1 - abs(2 * probs - 1),
    }
    for name, by_class in expected.items():
        scores = learner.set_params(strategy=name).score_samples(X)
        assert_allclose(scores, by_class.mean(axis=1), atol=1e-6)


def test_the_default_weighs_doubt_by_rarity_and_badge_is_the_binary_losss_gradient():
    learner = taught(LogisticRegression(), "auto")
    probs = learner.predict_proba(X)
    need = (probs * (1 - probs) + MIN_DOUBT) / (Y[:100].sum(axis=0) + 1)
    assert_allclose(learner.score_samples(X), need.mean(axis=1), rtol=1e-4)

    gradients = (probs - learner.predict(X))[:, :, None] * X[:, None, :]
    scores = learner.set_params(strategy="badge").score_samples(X)
    assert_allclose(scores, np.linalg.norm(gradients, axis=(1, 2)), rtol=1e-4)


def test_the_ridges_members_lie_around_its_own_answer():
    class Averaging(Strategy):
        def plan_query(self):
            return Plan(score=("probs", "members"), multi_label=True)

        def score(self, chunk):
            return (chunk.members(25).mean(dim=0) - chunk.probs).abs().max(dim=1).values

    assert taught(BlockRidge(), Averaging()).score_samples(X).mean() < 0.05


def test_a_hypothesis_cannot_err_on_an_answer_that_is_not_known():
    labels = torch.tensor([[1, np.nan], [np.nan, 0]])
    votes = torch.tensor([[[1, 0], [1, 0]], [[1, 1], [0, 1]], [[0, 1], [0, 1]]])
    assert _error_rates(votes, labels, torch.float32).tolist() == [0, 0.5, 1]


@pytest.mark.parametrize("name", [name for name in STRATEGIES if name not in REFUSED])
def test_every_other_strategy_picks_a_batch(name):
    learner = taught(BlockRidge(), name)
    picks = learner.query(X, 10, exclude=range(100))
    assert len(set(picks)) == 10
    assert picks.min() >= 100
    assert np.isfinite(learner.score_samples(X)).all()


@pytest.mark.parametrize("strategy", [*REFUSED, PowerSampling(strategy="ldm")])
def test_a_strategy_with_no_sound_form_is_refused_by_name(strategy):
    name = strategy if isinstance(strategy, str) else "ldm"
    learner = taught(BlockRidge(), strategy)
    for call in (learner.query, learner.score_samples):
        with pytest.raises(ValueError, match=f"'{name}'.* has no form for several labels"):
            call(X)


def test_a_users_strategy_must_say_that_it_is_sound():
    class Busiest(Strategy):
        def score(self, chunk):
            return chunk.probs.sum(dim=1)

    with pytest.raises(ValueError, match="Busiest"):
        taught(BlockRidge(), Busiest()).query(X)
    Busiest.plan_query = lambda self: Plan(multi_label=True)
    learner = taught(BlockRidge(), Busiest())
    assert learner.query(X)[0] == learner.predict_proba(X).sum(axis=1).argmax()


@pytest.mark.parametrize("share_hidden", [0, 0.2])
@pytest.mark.parametrize(
    ("estimator", "layers"),
    [
        (BlockRidge(), "last"),
        (LogisticRegression(), "last"),
        (MLPClassifier(16, learning_rate_init=0.05, max_iter=30), "last"),
        (tagger(), "last"),
        (tagger(), "all"),
    ],
)
def test_lpdr_meets_its_target_and_picks_rows_near_a_boundary(estimator, layers, share_hidden):
    learner = ActiveLearner(estimator, LPDR(target=0.1, layers=layers), random_state=0)
    picks = learner.fit(X[:100], hiding(Y[:100], share_hidden)).query(X, 20)
    assert learner.query_info_["disagreement"] == pytest.approx(0.1, abs=0.025)
    gaps = abs(learner.predict_proba(X) - 0.5).min(axis=1)
    assert np.median(gaps[picks]) < np.quantile(gaps, 0.1)


def test_a_hypothesis_changes_a_rows_classes_just_past_its_flip():
    class Trying(LPDR):
        def prepare(self, context):
            super().prepare(context)
            rows = context.sample(200)
            hypotheses = context.hypotheses()
            is_changed = hypotheses.predict(rows, range(5), 0.7) != (rows.probs > 0.5)
            context.info["changed"] = is_changed.any(dim=2).numpy()
            context.info["expected"] = hypotheses.flip_sigmas(rows, range(5)) < 0.7

    learner = taught(LogisticRegression(), Trying())
    learner.query(X)
    assert_array_equal(learner.query_info_["changed"], learner.query_info_["expected"])
    assert 0.1 < learner.query_info_["changed"].mean() < 0.9


@pytest.mark.parametrize("width", [6, 200])
@pytest.mark.parametrize("estimator", [BlockRidge(), LogisticRegression()])
def test_the_default_seeks_the_rare_class(estimator, width):
    X, Y = make_sets(2500, width, noise=0.6 / width**0.25)
    learner = ActiveLearner(estimator, random_state=0).fit(X[:80], Y[:80])
    picks = learner.query(X, 60, exclude=range(80))
    assert Y[picks, 2].mean() > 3 * Y[:, 2].mean()


class Given(ClassifierMixin, BaseEstimator):
    """Its rows are their own probabilities."""

    multilabel_ = True

    def fit(self, X, y=None):
        self.classes_ = np.arange(X.shape[1])
        return self

    def predict_proba(self, X):
        return X


def rescaled(probs, strategy="entropy"):
    model = FrozenEstimator(Given().fit(probs))
    learner = ActiveLearner(model, strategy, rescaler=EVTRescaler(), random_state=0)
    picks, keys = learner.query(probs, len(probs), return_scores=True)
    return learner, keys[np.argsort(picks)]


@st.composite
def probabilities(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    leans = draw(st.lists(st.floats(-2.5, 0.5), min_size=2, max_size=5))
    return 1 / (1 + np.exp(-rng.normal(leans, 1.5, (draw(st.integers(150, 400)), len(leans)))))


def rarest_predicted(probs):
    sizes = probs.sum(axis=0)
    held = (np.flatnonzero(row > 0.5) for row in probs)
    return np.array([min(row, key=sizes.__getitem__, default=len(sizes)) for row in held])


@settings(max_examples=12)
@given(probabilities())
def test_rescaling_is_the_papers_within_each_rows_rarest_class(probs):
    learner, keys = rescaled(probs)
    scores = entropy(probs).mean(axis=1)
    groups = rarest_predicted(probs)
    assert learner.rescaler_.class_counts_ == Counter(groups.tolist())
    for group, fitted in learner.rescaler_.distributions_.items():
        own = groups == group
        assert fitted.support() == pytest.approx((0, np.log(2)))
        is_exact = own & (fitted.cdf(scores) ** own.sum() > 1e-12)
        expected = fitted.ppf(fitted.cdf(scores[is_exact]) ** own.sum())
        assert_allclose(np.exp(keys[is_exact]), expected, rtol=1e-5)
        assert (np.diff(keys[own][np.argsort(scores[own])]) >= 0).all()
    assert (np.exp(keys) <= scores + 1e-9).all()


@settings(max_examples=12)
@given(probabilities(), st.randoms(use_true_random=False))
def test_rescaling_does_not_depend_on_the_order_of_classes_or_rows(probs, random):
    rows, columns = (random.sample(range(size), size) for size in probs.shape)
    assert_allclose(rescaled(probs[rows][:, columns])[1], rescaled(probs)[1][rows], rtol=1e-5)


def test_rescaling_gives_a_rare_class_as_many_picks_as_a_common_one():
    _, Y = make_sets(6000)
    probs = np.where(Y, 0.9, 0.1)
    keys = rescaled(probs, "random")[1]
    counts = np.bincount(rarest_predicted(probs)[np.argsort(-keys)[:200]])
    assert counts.min() > 35


def test_the_scorer_gives_the_rescalers_columns():
    scorer = AcquisitionScorer(LogisticRegression()).fit(X, Y)
    probs = scorer.estimator_.predict_proba(X)
    assert_allclose(
        scorer.transform(X), np.c_[entropy(probs).mean(1), rarest_predicted(probs)], atol=1e-6
    )


def test_any_device_gives_the_same_rescaled_picks(device):
    options = {"rescaler": EVTRescaler()}
    expected = taught(BlockRidge(device="cpu"), "bald", **options).query(X, 10)
    picks = taught(BlockRidge(device=device), "bald", **options).query(X, 10)
    assert len({*picks} & {*expected}) >= 9
