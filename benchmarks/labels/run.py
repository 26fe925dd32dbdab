"""Run the label suite. An interrupted run goes on where it stopped."""

import argparse
import sys
from pathlib import Path
from typing import Any

import pandas as pd
from peers import PEERS, Peer
from tasks import TASKS, Task

from skactive import ActiveLearner, EVTRescaler
from skactive.datasets import load_dataset
from skactive.experiments import simulate
from skactive.strategies import STRATEGIES

MANUAL = "manual:rare_first"
OURS = [*(name for name in STRATEGIES if name != "auto"), "entropy+evt", "bald+evt", MANUAL]
NEED_DROPOUT = {"bald", "bald+evt", "variation_ratio", "power_bald", "batchbald"}
KEPT_COLUMNS = ["strategy", "seed", "round", "n_labels", "balanced_accuracy", "auc", "rare_share"]


def contender(name: str, task: Task) -> Any:
    if name in PEERS:
        return Peer(name=name, estimator=task.estimator())
    if name == MANUAL:
        sys.path.append(str(Path(__file__).parents[2] / "docs"))
        from rare_first import RareFirst

        return RareFirst()
    if name in NEED_DROPOUT:
        strategy, _, rescaled = name.partition("+")
        rescaler = EVTRescaler() if rescaled else None
        return ActiveLearner(task.estimator(with_dropout=True), strategy, rescaler=rescaler)
    return name


def record(results: pd.DataFrame, path: Path) -> None:
    """Put `results` in the file, in place of any earlier runs of the same strategy and seed."""
    table = results[KEPT_COLUMNS]
    if path.exists():
        table = pd.concat([table, pd.read_csv(path)]).drop_duplicates(KEPT_COLUMNS[:3])
    path.parent.mkdir(parents=True, exist_ok=True)
    table.sort_values(KEPT_COLUMNS[:3]).to_csv(path, index=False, float_format="%.4f")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mnist", help='an .npz file, or "mnist" to download it')
    parser.add_argument("cifar", help="an .npz file of CIFAR-10's features")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--strategies", nargs="+", default=OURS + PEERS)
    parser.add_argument("--seeds", nargs="+", type=int, default=list(range(5)))
    parser.add_argument("--work", type=Path, default=Path("out/labels"), help="for checkpoints")
    parser.add_argument("--results", type=Path, default=Path(__file__).parent / "results")
    arguments = parser.parse_args()

    for name in arguments.tasks:
        task = TASKS[name]
        names = [n for n in arguments.strategies if task.source == "cifar" or n not in PEERS]
        if not names:
            continue
        results = simulate(
            task.estimator(),
            task.relabel(load_dataset(getattr(arguments, task.source))),
            {n: contender(n, task) for n in names},
            n_initial=50,
            batch_size=50,
            n_rounds=9,
            seeds=arguments.seeds,
            imbalance=task.imbalance,
            n_pool=task.n_pool,
            n_test=5000,
            folder=arguments.work / name,
        )
        record(results, arguments.results / f"{name}.csv")


if __name__ == "__main__":
    main()
