import os
import signal
import subprocess
import sys
import time

import joblib
import psutil
import pytest
from numpy.testing import assert_array_equal
from sklearn.naive_bayes import GaussianNB

from skactive import ActiveLearner
from skactive.experiments import simulate

pytestmark = pytest.mark.xdist_group("parallel")

ENDLESS_RUN = """
import os, pathlib, sys, time
from sklearn.naive_bayes import GaussianNB
from skactive import Ensemble

class Endless(GaussianNB):
    def fit(self, X, y):
        pathlib.Path(self.priors, str(os.getpid())).touch()
        time.sleep(600)

Ensemble(Endless(priors=sys.argv[1]), 2, n_jobs=2).fit([[0], [1]], [0, 1])
"""


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.1)
    return condition()


@pytest.mark.skipif(os.name != "posix", reason="Only there does an orphan get a new parent.")
def test_a_killed_run_leaves_no_worker(tmp_path):
    def is_alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    with subprocess.Popen([sys.executable, "-c", ENDLESS_RUN, tmp_path]) as run:
        started = wait_until(lambda: len(list(tmp_path.iterdir())) == 2)
        children = psutil.Process(run.pid).children()
        run.send_signal(signal.SIGKILL)
    ended = wait_until(lambda: not any(map(is_alive, children)), 30)
    for child in filter(is_alive, children):
        child.kill()
    assert started
    assert ended


def test_the_multiprocessing_backend_is_served(flat_digits, monkeypatch):
    monkeypatch.setattr("skactive._pool._pool.BLOCK_BYTES", 64 * 4 * 200)
    X, y = flat_digits
    learner = ActiveLearner(GaussianNB(var_smoothing=0.1), "entropy", random_state=0).fit(
        X[:50], y[:50]
    )
    sizes = {"n_initial": 20, "batch_size": 5, "n_rounds": 1, "seeds": 2, "verbose": 0}

    def results():
        table = simulate(learner.estimator, (X, y, X, y), ["margin"], **sizes)
        return [*learner.query(X, 5), *table["accuracy"]]

    expected = results()
    with joblib.parallel_config("multiprocessing", n_jobs=2):
        assert_array_equal(results(), expected)
