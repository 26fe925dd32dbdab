"""Time each strategy's query against another checkout's, and count the rows that it transforms.

git worktree add ../release 9208af9 && python benchmarks/against_release.py ../release

Each checkout gets a process with one thread. They take turns, and the least CPU time counts.
"""

import argparse
import multiprocessing
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np

NEED_MEMBERS = {"bald", "variation_ratio", "power_bald", "batchbald"}
counted = []


def start(checkout):
    sys.path.insert(0, str(checkout))
    import torch

    torch.set_num_threads(1)
    warnings.simplefilter("ignore")


def count(rows):
    counted.append(len(rows))
    return rows


@cache
def task(model):
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    from skactive import ActiveLearner
    from skactive.models import SCNN, CNNClassifier

    shape = (3000, 1, 28, 28) if model == "S-CNN" else (20_000, 256)
    pool = np.random.default_rng(0).random(shape, np.float32)
    final = CNNClassifier(SCNN, max_epochs=3) if model == "S-CNN" else LogisticRegression()
    learner = ActiveLearner(make_pipeline(FunctionTransformer(count), final), random_state=0)
    return learner.fit(pool[:100], np.arange(100) % 10), pool


def names():
    from skactive.strategies import STRATEGIES

    return [name for name in STRATEGIES if name != "auto"]


def query(model, strategy):
    """Return the CPU seconds, and the rows transformed for each row of the pool."""
    learner, pool = task(model)
    counted.clear()
    begin = time.process_time()
    learner.set_params(strategy=strategy).query(pool, 50)
    return time.process_time() - begin, sum(counted) / len(pool)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    workers = [
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), start, [checkout.resolve()])
        for checkout in (arguments.checkout, Path(__file__).parents[1])
    ]
    print("model,strategy,seconds_there,time_ratio,rows_there,rows_here")
    for model in ("logistic", "S-CNN"):
        for name in workers[0].submit(names).result():
            if model == "S-CNN" or name not in NEED_MEMBERS:
                runs = [
                    [w.submit(query, model, name).result() for w in workers]
                    for _ in range(arguments.repeats)
                ]
                (there, rows_there), (here, rows_here) = np.min(runs, axis=0)
                figures = there, here / there, rows_there, rows_here
                print(model, name, *(f"{figure:.3f}" for figure in figures), sep=",", flush=True)
