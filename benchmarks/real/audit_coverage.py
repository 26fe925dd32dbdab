"""For trust.py: how often an audit's intervals hold the truth, fresh and after more labels.

Picks ignore the audit, so one run of labelling serves many audits.
"""

from collections import Counter, defaultdict
from itertools import cycle

import numpy as np
import pandas as pd
from run import rarest

from skactive import ActiveLearner
from skactive.inspection import draw_audit, evaluate_audit, find_class, held_out_classes
from skactive.models import BlockRidge

N_AUDITED_MODELS = 5
AUDITS_A_MODEL = 40
AUDIT_SIZE = 200
BATCH = 40
N_LATER = 200
GRID = 24
SEARCH = 20
N_SEARCHED = 4
HARD_SHARE = 0.05  # Of the pool, at most.
ROUNDING = 1e-9


def fit(X, y, rows):
    return ActiveLearner(BlockRidge(), random_state=0).fit(X[rows], y[rows])


def grow(X, y, rows, batches):
    """Return `rows` and the default strategy's picks."""
    for size in batches:
        rows = np.r_[rows, fit(X, y, rows).query(X, size, exclude=rows)]
    return rows


def label(X, y, seed):
    rng = np.random.default_rng(seed)
    first = rng.permutation(len(y))[:BATCH]
    while len(set(y[first])) < 2:  # A needle task may begin with no needle.
        first = rng.permutation(len(y))[:BATCH]
    return grow(X, y, first, [BATCH] * 4)


def by_picks(X, y, rows, rng):
    return grow(X, y, rows, [BATCH] * (N_LATER // BATCH))


def by_grids(X, y, rows, rng):
    """Label the surest of each class in turn."""
    goal = len(rows) + N_LATER
    for name in cycle(rng.permutation(np.unique(y[rows]))):
        learner = fit(X, y, rows)
        probs = learner.predict_proba(X)
        is_offered = learner.classes_[probs.argmax(axis=1)] == name
        is_offered[rows] = False
        offered = np.flatnonzero(is_offered)
        surest = offered[np.argsort(-probs[offered].max(axis=1))[:GRID]]
        rows = np.r_[rows, surest][:goal]
        if len(rows) == goal:
            return rows


def by_find(X, y, rows, rng):
    """Search for each of the rarest classes with a label, in turn."""
    rare = [name for name in rarest(y, len(set(y)) - 1) if name in y[rows]][:N_SEARCHED]
    for name in np.resize(rng.permutation(rare), N_LATER // SEARCH).tolist():
        rows = np.r_[rows, find_class(fit(X, y, rows), X, name, SEARCH, exclude=rows)]
    return rows


LATER = {"after picks": by_picks, "after grids": by_grids, "after Find": by_find}


def true_figures(truth, guess):
    """Map each kind of figure and its class, if it has one, to its value."""
    is_right = pd.Series(truth == guess)
    recalls = is_right.groupby(truth).mean()
    precisions = is_right.groupby(guess).mean()
    return {
        ("accuracy", None): is_right.mean(),
        ("balanced accuracy", None): recalls.mean(),
        **{("precision", name): value for name, value in precisions.items()},
        **{("recall", name): value for name, value in recalls.items()},
    }


def interval_for(figures, kind, name):
    if name is None:
        return getattr(figures, kind.replace(" ", "_"))
    return figures.classes.get(name, {}).get(kind)


def truths_of(learner, data, rows):
    """Return the true figures of the unlabelled rest, the whole pool and the test part."""
    X, y, X_test, y_test = data
    guess = learner.predict(X)
    rest = true_figures(np.delete(y, rows), np.delete(guess, rows))
    rest |= {("count", name): count for name, count in Counter(y.tolist()).items()}
    guess[rows] = held_out_classes(learner)
    test = true_figures(y_test, learner.predict(X_test))
    return {"rest": rest, "pool": true_figures(y, guess), "test": test}


def judge(data, rows, audits, skipping=False):
    """Yield a record for each interval that the audits should give of the model of `rows`."""
    X, y, *_ = data
    learner = fit(X, y, rows)
    truths = truths_of(learner, data, rows)
    guesses = learner.predict(X)
    # The worst case: whoever labels gives up only where the model is wrong too.
    wrong = np.random.default_rng(0).permutation(np.flatnonzero(guesses != y))
    hard = wrong[: int(HARD_SHARE * len(y))] if skipping else []
    learner.predict = lambda positions: guesses[positions[:, 0]]  # Predict once for all audits.
    for positions, weights in audits:
        result = evaluate_audit(
            learner,
            np.arange(len(y))[:, None],
            positions,
            y[positions],
            weights,
            exclude=rows,
            y_excluded=y[rows],
            skipped=positions[np.isin(positions, hard)],
        )
        for against, figures in truths.items():
            for (kind, name), truth in figures.items():
                found = interval_for(result if against == "rest" else result.new_images, kind, name)
                yield against, kind, found, truth


def tally(records):
    """Yield the sums of one model's records, which add up over the models."""
    groups = defaultdict(list)
    for against, kind, found, truth in records:
        groups[against, kind].append((found, truth))
    for (against, kind), pairs in groups.items():
        given = [(found, truth) for found, truth in pairs if found]
        widths = [found.high - found.low for found, _ in given]
        yield {
            "against": against,
            "figure": kind,
            "asked": len(pairs),
            "given": len(given),
            "held": sum(f.low - ROUNDING <= truth <= f.high + ROUNDING for f, truth in given),
            "width": sum(widths),
            "widest": max(widths, default=0),
            "error": sum(found.estimate - truth for found, truth in given),
        }


def trajectory(X, y, seed):
    """Return the labelled rows at the draw, and after each way of going on."""
    rows = label(X, y, seed)
    rng = np.random.default_rng(seed)
    return {"fresh": rows} | {when: go_on(X, y, rows, rng) for when, go_on in LATER.items()}


def measure_audits(data, labelled, seed):
    """Yield the tallies of one model's audits, at each point of its `trajectory`."""
    X, y, *_ = data
    rows = labelled["fresh"]
    learner = fit(X, y, rows)
    probs = learner.predict_proba(X)
    learner.predict_proba = lambda positions: probs[positions[:, 0]]
    pool = np.arange(len(y))[:, None]
    draws = range(AUDITS_A_MODEL * seed, AUDITS_A_MODEL * (seed + 1))
    audits = [draw_audit(learner, pool, AUDIT_SIZE, exclude=rows, random_state=n) for n in draws]
    runs = {when: judge(data, later, audits) for when, later in labelled.items()}
    runs["fresh, mistakes skipped"] = judge(data, rows, audits, skipping=True)
    for when, records in runs.items():
        yield from ({"when": when} | sums for sums in tally(records))
