"""Time whole queries against one plain forward pass and against the peers, and time training."""

import cProfile
import itertools
import pstats
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
import torchvision
from _measuring import best_times, parse_arguments, report
from scipy import stats
from skorch import NeuralNetClassifier
from torch import nn

from skactive import ActiveLearner
from skactive._query._collector import Rescaling, ScoreCollector
from skactive._query._top_k import TopK
from skactive.models import SCNN, CNNClassifier, ResNet18

N_INSTANCES, N_LABELLED = 100, 100


class UsersSCNN(nn.Module):
    """S-CNN as a user would write it."""

    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Conv2d(1, 32, 3), nn.Conv2d(32, 64, 3)
        self.light, self.heavy = nn.Dropout(0.25), nn.Dropout(0.5)
        self.hidden, self.last = nn.Linear(9216, 128), nn.Linear(128, 10)

    def forward(self, x):
        x = F.max_pool2d(F.relu(self.second(F.relu(self.first(x)))), 2)
        x = F.relu(self.hidden(self.light(x).view(x.size(0), -1)))
        return self.last(self.heavy(x))


def users_resnet():
    net = torchvision.models.resnet18()
    net.conv1, net.maxpool = nn.Conv2d(3, 64, 3, padding=1, bias=False), nn.Identity()
    net.fc = nn.Sequential(nn.Dropout(0.5), nn.Linear(512, 10))
    return net


def stock_net(module, device, **options):
    fixed = {"criterion": nn.CrossEntropyLoss, "optimizer": torch.optim.Adam, "train_split": None}
    return NeuralNetClassifier(
        module, lr=1e-3, batch_size=32, verbose=0, device=device, **fixed, **options
    )


def noise(n_rows, shape):
    """Speed does not depend on what the images show."""
    return np.random.default_rng(n_rows).random((n_rows, *shape), np.float32), np.arange(
        n_rows
    ) % 10


@torch.no_grad()
def forward(module, pool, device):
    for batch in torch.from_numpy(pool).split(64):
        module(batch.to(device))


def quickest(arguments, run, sample, settings):
    """Return `run` with the settings under which it gets through `sample` soonest."""
    trials = {index: partial(run, sample, **each) for index, each in enumerate(settings)}
    trials[0]()
    times = best_times(arguments, trials, repeats=1)
    return partial(run, **settings[min(times, key=times.get)])


def time_queries(arguments, name, ours, theirs, shape, n_rows, targets):
    from _peers import baal_bald, skactiveml_entropy  # gpu.py runs without them.

    device = arguments.device
    pool, _ = noise(n_rows if device == "cpu" else 50_000, shape)
    sample = pool[: len(pool) // 8]
    sizes = (16, 32, 64, 128, 256) if device == "cpu" else (64, 256, 1024)
    replicates = (False,) if device == "cpu" else (False, True)  # On a CPU it defeats the cache.
    for owner, net, build in [
        ("our", CNNClassifier(ours, max_epochs=1, device=device), partial(ours, shape, 10)),
        ("a user's", stock_net(theirs, device, max_epochs=1), theirs),
    ]:
        learner = ActiveLearner(net, "entropy", random_state=0).fit(*noise(N_LABELLED, shape))
        plain = build().to(device).eval()
        plain.load_state_dict(learner.estimator_.module_.state_dict())

        def query(strategy, learner=learner):
            learner.set_params(strategy=strategy).query(pool, N_INSTANCES)

        runs = {"floor": partial(forward, plain, pool, device)}
        runs |= {strategy: partial(query, strategy) for strategy in ("entropy", "bald", "lpdr")}
        peer = {"n_instances": N_INSTANCES, "device": device}
        settings = [
            {"batch_size": b, "replicate": r} for b, r in itertools.product(sizes, replicates)
        ]
        baal = quickest(arguments, partial(baal_bald, plain, **peer), sample, settings)
        settings = [{"batch_size": size} for size in sizes]
        skactiveml = quickest(
            arguments, partial(skactiveml_entropy, plain, **peer), sample, settings
        )
        runs |= {"baal": partial(baal, pool), "skactiveml": partial(skactiveml, pool)}
        times = best_times(arguments, runs)

        print(f"\n{owner} {name}, {len(pool):,} rows: the floor is {times['floor']:.2f} s")
        for strategy in ("entropy", "bald", "lpdr"):
            report(strategy, times[strategy] / times["floor"], "floors", at_most=targets[strategy])
        faster = times["baal"] / times["bald"]
        report(
            f"bald against baal, batch {baal.keywords['batch_size']}",
            faster,
            "× faster",
            at_least=targets["baal"],
        )
        report(
            "entropy against scikit-activeml", times["skactiveml"] / times["entropy"], "× faster"
        )


def time_scnn(arguments):
    targets = {"entropy": 1.0, "bald": 2.2, "lpdr": 1.2, "baal": 7}
    time_queries(arguments, "S-CNN", SCNN, UsersSCNN, (1, 28, 28), 5000, targets)


def time_resnet(arguments):
    targets = {"entropy": 1.0, "bald": 1.0, "lpdr": 1.0, "baal": 3.5}
    time_queries(arguments, "ResNet-18", ResNet18, users_resnet, (3, 32, 32), 1024, targets)


def literal_top(scores, labels, upper, n):
    """The paper's formula, in the SciPy calls that it suggests."""
    g = np.empty_like(scores)
    for label in np.unique(labels):
        rows = labels == label
        fitted = stats.beta(*stats.beta.fit(scores[rows], floc=0, fscale=upper))
        g[rows] = fitted.ppf(fitted.cdf(scores[rows]) ** rows.sum())
    return np.argsort(-g)[:n]


def rescaled_top(scores, labels, upper, n, n_classes):
    """What a query does with its scores, which arrive in chunks."""
    collector = ScoreCollector(TopK(n, seed=0), Rescaling(n_classes, "beta", upper))
    for start in range(0, len(scores), 8192):
        part = slice(start, start + 8192)
        positions = np.arange(start, min(part.stop, len(scores)))
        collector.add({"position": positions, "score": scores[part], "label": labels[part]})
    collector.flush()
    return collector.top.best(collector.fit()[0])["position"]


def time_rescaling(arguments):
    print("\nThe rescaled top 1,000 of a million scores")
    rng = np.random.default_rng(0)
    for n_classes in (10, 1000):
        shares = np.repeat([10, 1], n_classes // 2)
        labels = rng.choice(n_classes, 10**6, p=shares / shares.sum())
        a, b, upper = (
            rng.uniform(0.5, 3, n_classes),
            rng.uniform(3, 9, n_classes),
            np.log(n_classes),
        )
        scores = upper * rng.beta(a[labels], b[labels])
        tensors = [torch.as_tensor(values, device=arguments.device) for values in (scores, labels)]
        runs = {
            "literal": partial(literal_top, scores, labels, upper, 1000),
            "ours": partial(rescaled_top, *tensors, upper, 1000, n_classes),
        }
        times = best_times(arguments, runs)
        name = f"{n_classes:,} classes, in {1000 * times['ours']:.0f} ms"
        report(name, times["literal"] / times["ours"], "× faster", at_least=15)


def time_training(arguments):
    print("\nTraining S-CNN at batch 32, against stock skorch")
    X, y = noise(512, (1, 28, 28))
    sizes = {"module__input_shape": X.shape[1:], "module__n_classes": 10}
    options = {"max_epochs": 6, "iterator_train__shuffle": True}
    runs = {
        "stock": partial(stock_net(SCNN, arguments.device, **options, **sizes).fit, X, y),
        "ours": partial(CNNClassifier(SCNN, device=arguments.device, **options).fit, X, y),
    }
    times = best_times(arguments, runs)
    report("CNNClassifier.fit", times["stock"] / times["ours"], "× faster", at_least=1.15)


def time_round(arguments):
    print("\nA whole round: S-CNN on 200 labels, then BALD on 10,000 rows")
    (X, y), (pool, _) = noise(200, (1, 28, 28)), noise(10_000, (1, 28, 28))
    learner = ActiveLearner(CNNClassifier(device=arguments.device), "bald", random_state=0)
    with cProfile.Profile() as profile:
        runs = {"fit": partial(learner.fit, X, y), "query": partial(learner.query, pool, 100)}
        times = best_times(arguments, runs, repeats=1)
    report("training's share", 100 * times["fit"] / sum(times.values()), "%")
    pstats.Stats(profile).strip_dirs().sort_stats("tottime").print_stats(8)


SECTIONS = {
    "scnn": time_scnn,
    "resnet": time_resnet,
    "rescaling": time_rescaling,
    "training": time_training,
    "round": time_round,
}

if __name__ == "__main__":
    arguments = parse_arguments(__doc__, SECTIONS)
    for section in arguments.only:
        SECTIONS[section](arguments)
