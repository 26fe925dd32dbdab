"""The contract that every strategy keeps to, ours included."""

import ast
from collections import Counter
from importlib import import_module
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skactive import ActiveLearner, EVTRescaler, load, save, strategies
from skactive.strategies import LPDR, STRATEGIES, Entropy, Plan, Strategy
from tests.nets import MLP, as_net

pytestmark = pytest.mark.filterwarnings("ignore:The rescaler changes nothing")
FILES = sorted(Path(strategies.__file__).parent.glob("_[!_]*.py"))


def private_names(source):
    """The names in a strategy's file that a user's file could not use."""
    nodes = list(ast.walk(ast.parse(source)))
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    own |= {node.attr for node in attributes if isinstance(node.ctx, ast.Store)}
    for node in attributes:
        is_own = ast.unparse(node.value) == "self" and node.attr in own
        if node.attr.startswith("_") and not is_own:
            yield node.attr
    yield from (name for name in own if name[0] == "_" != name[1] and hasattr(Strategy, name))
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if "._" in alias.name)
        # A neighbouring file is checked too, so its helpers are no privilege.
        if isinstance(node, ast.ImportFrom) and not node.module.startswith("skactive.strategies._"):
            for name in (alias.name for alias in node.names):
                is_ours = node.module.startswith("skactive.")
                if "._" in f"{node.module}.{name}" or (
                    is_ours and name not in import_module(node.module).__all__
                ):
                    yield name


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
def test_our_strategies_use_only_public_names(file):
    assert list(private_names(file.read_text("utf-8"))) == []


@pytest.mark.parametrize(
    "source",
    [
        "context._store",
        "self._inherited()",
        "from skactive._inference import Rows",
        "from skactive.functional import Tensor",
        "import skactive._pool",
    ],
)
def test_the_check_for_private_names_finds_them(source):
    assert list(private_names(source))


class UnsureAndFar(Strategy):
    """Written for the first release: it declares nothing, and has its own `plan` and `state`."""

    shortlist = 10

    def prepare(self, context):
        self.plan, self.state = "far", context.labelled.embeddings.mean(dim=0)

    def score(self, chunk):
        return 1 - chunk.probs.amax(dim=1)

    def select(self, candidates, n_instances, context):
        return (candidates.embeddings - self.state).norm(dim=1).topk(n_instances).indices


@pytest.fixture
def counted(flat_digits):
    """A learner whose first step counts each row that it sees, and a pool beyond any sample."""
    X, y = flat_digits
    pool = np.tile(X, (4, 1))
    pool[:, 0], counts = 1e-6 * np.arange(1, len(pool) + 1), Counter()

    def count(rows):
        counts.update(rows[rows[:, 0] > 0, 0].tolist())
        return rows

    def query(strategy, **options):
        estimator = make_pipeline(FunctionTransformer(count), as_net(MLP))
        learner = ActiveLearner(estimator, strategy, random_state=0, **options).fit(X[:60], y[:60])
        counts.clear()
        return learner.query(pool, 8), counts.copy()

    return query


@pytest.mark.parametrize("options", [{}, {"rescaler": EVTRescaler(), "n_jobs": 2}], ids=str)
@pytest.mark.parametrize(
    "strategy", [*STRATEGIES, UnsureAndFar(), LPDR(layers="all", n_hypotheses=2)], ids=str
)
def test_a_row_passes_through_the_model_once(strategy, options, counted):
    with joblib.parallel_config("threading"):
        _, counts = counted(strategy, **options)
    # Before that, the net is tried out on five rows.
    assert Counter(counts.values()).keys() <= {1, 2}
    assert counts.total() - len(counts) <= 5


@pytest.mark.parametrize("strategy", ["balanced", "badge", "batchbald"])
@pytest.mark.parametrize("n_bytes", [0, 200_000])
def test_a_full_store_costs_time_and_changes_no_pick(strategy, n_bytes, counted, monkeypatch):
    expected, _ = counted(strategy)
    monkeypatch.setattr("skactive._inference._store.STORE_BYTES", n_bytes)
    picks, counts = counted(strategy)
    assert_array_equal(picks, expected)
    assert counts.total() - len(counts) > 50


def test_what_is_not_declared_is_still_given(flat_digits):
    class Wider(Entropy):
        def score(self, chunk):
            return chunk.members(3).std(dim=0).sum(dim=1) * chunk.embeddings.norm(dim=1)

    class Declared(Wider):
        def plan_query(self):
            return Plan(score=["members", "embeddings"], n_passes=3)

    X, y = flat_digits
    found, expected = (
        ActiveLearner(as_net(MLP), kind(), random_state=0).fit(X[:40], y[:40]).query(X, 9)
        for kind in (Wider, Declared)
    )
    assert_array_equal(found, expected)


class EachParity(Strategy):
    """Every part of the contract."""

    def plan_query(self):
        return Plan(
            score=[],
            min_shortlist=3,
            group=lambda chunk: chunk.positions % 2,
            tiebreak=lambda chunk: -chunk.positions,
            skip_copies=True,
        )

    def carried_state(self):
        return {"n_queries_": getattr(self, "n_queries_", 0)}

    def score(self, chunk):
        return np.ones(len(chunk))

    def select(self, candidates, n_instances, context):
        self.n_queries_ += 1
        context.info.update(
            shortlist=candidates.positions.tolist(), groups=candidates.groups.tolist()
        )
        return range(n_instances)


def test_a_users_strategy_has_groups_ties_copies_state_and_a_report(tmp_path):
    learner = ActiveLearner(LogisticRegression(), EachParity()).fit([[0], [1]], [0, 1])
    pool = np.array([0, 2, 3, 4, 3, 5, 6, 7, 8, 9])[:, None]
    for _ in range(2):
        learner.query(pool)
    assert learner.query_info_ == {"shortlist": [1, 2, 3, 5, 6, 8], "groups": [1, 0, 1, 1, 0, 0]}
    assert learner.strategy_.n_queries_ == 0
    save(learner, tmp_path / "learner")
    for each in (learner, load(tmp_path / "learner", trusted=[f"{__name__}.EachParity"])):
        assert each.teach([[2]], [1]).strategy_.n_queries_ == 1


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        (Plan(score="probs"), "list of some of"),
        (Plan(select=["logits"]), "logits"),
        (Plan(group=lambda chunk: chunk.probs), "one number a row"),
        (Plan(group=lambda chunk: chunk.noise), "whole numbers from 0"),
        (Plan(group=lambda chunk: chunk.positions - 5), "whole numbers from 0"),
    ],
)
def test_a_faulty_plan_is_named(plan, message):
    class Faulty(Entropy):
        def plan_query(self):
            return plan

    with pytest.raises(ValueError, match=message):
        ActiveLearner(LogisticRegression(), Faulty()).fit([[0], [1]], [0, 1]).query([[2], [3]])
