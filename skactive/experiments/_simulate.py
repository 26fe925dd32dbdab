"""Every strategy on every seed, in parallel and resumably."""

import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from tqdm.auto import tqdm

from skactive._inference import device_of
from skactive._utils.validation import check_count
from skactive._utils.workers import run_jobs
from skactive.datasets import DataSplit
from skactive.experiments._contenders import Contender, make_contenders, with_balanced_heads
from skactive.experiments._describe import describe, fingerprint
from skactive.experiments._run import Run
from skactive.experiments._schedule import Schedule, check_data
from skactive.experiments._store import Record, ResultsFolder, RunFiles, to_frame

# Between redraws of the progress bar. A log keeps every one.
_TERMINAL_SECONDS = 0.2
_LOG_SECONDS = 10


class _Job(NamedTuple):
    contender: Contender
    seed: int
    files: RunFiles | None


def simulate(
    estimator: Any,
    data: DataSplit | tuple[Any, Any, Any, Any],
    strategies: Any,
    *,
    n_initial: int,
    batch_size: int,
    n_rounds: int,
    seeds: int | Iterable[int] = 5,
    imbalance: str | None = None,
    subsample: int | None = None,
    n_pool: int | None = None,
    n_validation: int = 0,
    n_test: int | None = None,
    stratify_initial: bool = False,
    query_initial: bool = False,
    features: Any = None,
    folder: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    verbose: int = 1,
) -> pd.DataFrame:
    """Run the active learning loop for each strategy, with the true labels as the oracle.

    Runs are paired: for one seed, every strategy gets the same pool and initial weights and,
    unless `query_initial`, the same first labels.

    Parameters
    ----------
    estimator : classifier
        Anything that :class:`~skactive.ActiveLearner` takes. It is never changed.
    data : tuple
        ``(X_train, y_train, X_test, y_test)``, as :func:`~skactive.datasets.load_dataset` returns.
    strategies : list or dict
        The strategies, or a dict from a label to each. Each is a name, a
        :class:`~skactive.strategies.Strategy`, a dict such as ``{"name": "bald", "n_passes":
        100}``, or an :class:`~skactive.ActiveLearner` with its own estimator and rescaler. A name
        may end in ``+evt`` for the rescaler, and in ``+ens`` to pick with an ensemble of five
        while testing a single model.
    n_initial : int
        The number of random labels to start from.
    batch_size : int
        The number of labels bought in each round.
    n_rounds : int
        The number of rounds. Each run has one more fit than that.
    seeds : int or list of int, default=5
        The seeds, or how many to count from 0.
    imbalance : str, optional
        ``"step:RHO"``, ``"step:RHO:MU"`` or ``"long-tail:RHO"`` leaves training rows out, as
        :func:`~skactive.datasets.step_imbalance` and
        :func:`~skactive.datasets.long_tail_imbalance` do. The test set is left as it is.
    subsample : int, optional
        Score only this many random rows of the pool in each round.
    n_pool : int, optional
        Cut the pool to this many rows, keeping the classes' shares.
    n_validation : int, default=0
        Hold this many rows out of the pool, and keep the epoch of a skorch net that is most
        accurate on them. They are not counted as labels.
    n_test : int, optional
        Cut the test set to this many rows, keeping the classes' shares.
    stratify_initial : bool, default=False
        Whether the first labels follow the classes' shares exactly, or only on average.
    query_initial : bool, default=False
        Whether each strategy picks its own first labels, as in a real job, in place of random ones.
    features : transformer, optional
        Such as :class:`~skactive.models.PoolFeatures`. It is fitted on each run's pool without the
        labels, and the estimator sees its output.
    folder : str or path, optional
        Where to record each round, and ``results.csv``. The same call then goes on where it
        stopped, and a call with more strategies or seeds runs only those. Other data or settings
        are refused. An unfinished run is kept as a pickle, so resume only folders that you trust.
    n_jobs : int, optional
        How many runs go at once, through joblib, and so on a Dask cluster too.
    verbose : int, default=1
        Whether to show a progress bar.

    Returns
    -------
    DataFrame
        A row for each ``strategy``, ``seed`` and ``round``, with ``n_labels``, ``accuracy``,
        ``balanced_accuracy``, ``macro_f1``, ``auc`` (the mean of each class against the rest),
        ``fit_seconds``, ``labels_<class>`` and ``rare_share``. A class is rare if it is smaller
        than average in the pool, and at most half the size of the largest. ``query_seconds``, and
        LPDR's ``sigma`` and ``disagreement``, describe the query that bought the round's labels.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = load_iris(return_X_y=True)
    >>> data = X[::2], y[::2], X[1::2], y[1::2]
    >>> results = simulate(
    ...     GaussianNB(), data, ["random", "entropy"],
    ...     n_initial=12, batch_size=5, n_rounds=2, seeds=3, verbose=0,
    ... )
    >>> len(results), results["n_labels"].unique().tolist()
    (18, [12, 17, 22])
    """
    schedule = Schedule(
        n_initial=n_initial,
        batch_size=batch_size,
        n_rounds=n_rounds,
        imbalance=imbalance,
        subsample=subsample,
        n_pool=n_pool,
        n_validation=n_validation,
        n_test=n_test,
        stratify_initial=stratify_initial,
        query_initial=query_initial,
        features=features,
    )
    data = check_data(data)
    seeds = _check_seeds(seeds)
    draw = schedule.draw(data, seeds[0])  # Sizes that cannot work are refused before any folder.
    if untested := np.setdiff1d(data.y_train, data.y_test[draw.test]).tolist():
        warnings.warn(f"The classes {untested} have no test rows, so go unscored.", stacklevel=2)
    contenders = make_contenders(estimator, strategies, subsample)
    labels = [contender.label for contender in contenders]
    store = None if folder is None else ResultsFolder(folder)

    with ExitStack() as stack:
        if store:
            stack.enter_context(store.locked())
            _claim(store, estimator, data, schedule, contenders)
            stack.callback(store.write_table, labels)
            if store.predates_class_weight():  # Its new runs must compare with its old ones.
                contenders = [with_balanced_heads(contender) for contender in contenders]
        # Seed by seed, so that an unfinished simulation already has pairs to compare.
        jobs = [
            _Job(contender, seed, store.files(contender.label, seed) if store else None)
            for seed in seeds
            for contender in contenders
        ]
        return to_frame(_run_all(jobs, data, schedule, n_jobs, verbose), labels)


def _check_seeds(seeds: int | Iterable[int]) -> list[int]:
    if not isinstance(seeds, Iterable):
        return list(range(check_count(seeds, "seeds")))
    listed = [check_count(seed, "Each seed", minimum=0) for seed in seeds]
    if not listed or len(set(listed)) < len(listed):
        raise ValueError(f"seeds must list at least one seed, and each only once, not {listed}.")
    return listed


def _claim(
    store: ResultsFolder,
    estimator: Any,
    data: DataSplit,
    schedule: Schedule,
    contenders: list[Contender],
) -> None:
    # A folder that lacks this setting reads as None, and must match one that has it off.
    shared = vars(schedule) | {"query_initial": schedule.query_initial or None}
    settings = {
        **describe(shared),
        "data": {name: fingerprint(part) for name, part in data._asdict().items()},
        "estimator": describe(estimator),
    }
    store.claim(settings, {each.label: describe(each.learner) for each in contenders})


def _run_all(
    jobs: list[_Job], data: DataSplit, schedule: Schedule, n_jobs: int | None, verbose: int
) -> Iterator[Record]:
    finished = [job.files.load_finished() if job.files else None for job in jobs]
    left = [job for job, record in zip(jobs, finished, strict=True) if record is None]
    yield from filter(None, finished)

    n_fits = schedule.n_rounds + 1
    n_finished = len(jobs) - len(left)
    with _progress_bar(len(jobs) * n_fits, n_finished * n_fits, verbose) as bar:
        if effective_n_jobs(n_jobs) == 1:
            for job in left:
                bar.set_description(f"{job.contender.label}, seed {job.seed}", refresh=False)
                yield _run(job, data, schedule, bar.update)
            return
        device = device_of([job.contender.learner for job in jobs])
        records = run_jobs(partial(_run, data=data, schedule=schedule), left, n_jobs, device)
        for job, record in zip(left, records, strict=True):
            if job.files:
                job.files.save(record)  # The worker may not share this disk.
            bar.update(n_fits)
            yield record


def _progress_bar(total: int, done: int, verbose: int) -> tqdm:
    pause = _TERMINAL_SECONDS if sys.stderr.isatty() else _LOG_SECONDS
    options = {"unit": "fit", "smoothing": 0, "mininterval": pause, "miniters": 1}
    return tqdm(total=total, initial=done, disable=not verbose, **options)


def _run(
    job: _Job, data: DataSplit, schedule: Schedule, on_fits: Callable[[int], object] | None = None
) -> Record:
    return Run(job.contender, job.seed, data, schedule).finish(job.files, on_fits)
