"""Measure audits, reviews, searches and novelty on real images, with the sets' own classes.

python benchmarks/real/trust.py DATA

DATA is as for run.py. Each model is the folder job's, after 40 random labels and 160 picked ones.
The intervals' coverage goes on where it stopped; delete results/trust_coverage.csv to start afresh.
"""

import argparse
from collections import defaultdict
from itertools import chain, product
from pathlib import Path

import numpy as np
import pandas as pd
from audit_coverage import (
    AUDIT_SIZE,
    BATCH,
    N_AUDITED_MODELS,
    fit,
    grow,
    label,
    measure_audits,
    trajectory,
    true_figures,
)
from run import RESULTS, SETS, TASKS, as_task, features, rarest
from sklearn.metrics import roc_auc_score

from skactive import take
from skactive.inspection import (
    Estimate,
    draw_audit,
    evaluate_audit,
    find_class,
    novelty,
    suspect_labels,
)
from skactive.inspection._novelty import LabelledBlocks
from skactive.labelling import Backbone
from skactive.labelling._commands.predict import UNFAMILIAR
from skactive.labelling._commands.rehearsal import read_features
from skactive.labelling.defaults import FOLDER_BACKBONES
from skactive.models import PoolFeatures

N_MODELS = 10
AUDITS_A_MODEL = 20
COVERAGE = RESULTS / "trust_coverage.csv"


def rare_precision(X, y, rows, seed):
    """A precision that a sample can't give counts as a half, and as anywhere from 0 to 1."""
    learner = fit(X, y, rows)
    rng = np.random.default_rng(seed)
    rest = np.delete(np.arange(len(y)), rows)
    truths = true_figures(y[rest], learner.predict(X[rest]))
    rare = [name for name in rarest(y, len(set(y)) // 3) if ("precision", name) in truths]
    for draw in range(AUDITS_A_MODEL * seed, AUDITS_A_MODEL * (seed + 1)):
        samples = {
            "audit": draw_audit(learner, X, AUDIT_SIZE, exclude=rows, random_state=draw),
            "random sample": (rng.choice(rest, AUDIT_SIZE, replace=False), np.ones(AUDIT_SIZE)),
        }
        for design, (positions, weights) in samples.items():
            result = evaluate_audit(learner, X, positions, y[positions], weights, exclude=rows)
            for name in rare:
                found = result.classes[name]["precision"] or Estimate(0.5, 0, 1)
                error = abs(found.estimate - truths["precision", name])
                yield f"rare precision, {design}: width", found.high - found.low
                yield f"rare precision, {design}: error", error


def review(X, y, rows, seed):
    """One label in twenty gets another class, drawn evenly."""
    rng, classes = np.random.default_rng(seed), np.unique(y)
    plain = rng.permutation(len(y))[:400]
    for kind, some in {"picked": grow(X, y, rows, [BATCH] * 5), "random": plain}.items():
        for _ in range(3):
            noisy, wrong = y.copy(), rng.choice(len(some), len(some) // 20, replace=False)
            noisy[some[wrong]] = [rng.choice(classes[classes != name]) for name in y[some[wrong]]]
            first = suspect_labels(fit(X, noisy, some))[0][: len(some) // 10]
            yield f"review, 400 {kind} labels: found in a tenth", np.isin(wrong, first).mean()


def search(X, y, rows, seed):
    """From one example of a rare class, label three batches of 20."""
    rng = np.random.default_rng(seed)
    for name in rng.choice(rarest(y, len(set(y)) // 3), 2, replace=False):
        example = rng.choice(np.flatnonzero(y == name), 1)
        start = np.r_[rows[y[rows] != name], example]
        found = {"default": grow(X, y, start, [20] * 3), "find": start, "find, alone": example}
        for way in ("find", "find, alone"):
            for _ in range(3):
                known = found[way]
                found[way] = np.r_[known, find_class(fit(X, y, known), X, name, 20, exclude=known)]
        for way, known in found.items():
            yield (
                f"search, {way}: share found",
                np.sum(y[known[-60:]] == name) / (sum(y == name) - 1),
            )


def strangers(X, y, rows, seed, blocks, test, y_test, foreign):
    """Score new images: of the labelled classes, of a class with no label, and of other sets."""

    def score(known, new_blocks, new_features):  # As `predict --novelty` does.
        labelled = LabelledBlocks().fit(take(blocks, known), y[known])
        return labelled.novelty(new_blocks, fit(X, y, known), new_features)

    usual = score(rows, *test)[np.isin(y_test, y[rows])]
    yield "novelty, labelled classes: flagged", np.mean(usual > UNFAMILIAR)
    cases = [("other sets", usual, score(rows, *foreign))]
    yield (
        "novelty, other sets: flagged by pool features alone",
        np.mean(novelty(fit(X, y, rows), foreign[1]) > UNFAMILIAR),
    )
    for name in np.random.default_rng(seed).choice(np.unique(y_test), 5, replace=False):
        scores = score(known := rows[y[rows] != name], *test)
        cases.append(
            ("unlabelled class", scores[np.isin(y_test, y[known])], scores[y_test == name])
        )
    for kind, usual, strange in cases:
        is_strange = np.repeat([False, True], [len(usual), len(strange)])
        yield f"novelty, {kind}: flagged", np.mean(strange > UNFAMILIAR)
        yield f"novelty, {kind}: AUC", roc_auc_score(is_strange, np.r_[usual, strange])


def measure(X, y, tests, seeds):
    values = defaultdict(list)
    for seed in seeds:
        run = X, y, label(X, y, seed), seed
        figures = rare_precision(*run), review(*run), search(*run), strangers(*run, *tests)
        for name, value in chain(*figures):
            values[name].append(value)
    return {name: np.mean(each) for name, each in values.items()}


def pool_features(data, name):
    """Return a set's features and labels, which are kept beside its folder."""
    file = data / f"{name}.npz"
    parts = "X", "y", "X_test", "y_test"
    if not file.exists():
        np.savez(file, **dict(zip(parts, features(data / name, FOLDER_BACKBONES), strict=True)))
    with np.load(file) as stored:
        return [stored[part] for part in parts]


def measure_coverage(data, names):
    """Add each model's tallies to the results, unless they are there already."""
    keys = ["set", "task", "seed"]
    done = set(pd.read_csv(COVERAGE)[keys].itertuples(index=False)) if COVERAGE.exists() else set()
    for key in product(names, TASKS, range(N_AUDITED_MODELS)):
        if key not in done:
            name, task, seed = key
            X, y, *test = as_task(pool_features(data, name), task)
            tallies = measure_audits((X, y, *test), trajectory(X, y, seed), seed)
            rows = pd.DataFrame(dict(zip(keys, key, strict=True)) | row for row in tallies)
            is_new = not COVERAGE.exists()
            rows.to_csv(COVERAGE, mode="a", header=is_new, index=False, float_format="%.3f")


def measure_checks(data):
    backbone = Backbone(FOLDER_BACKBONES, verbose=1)
    sets, table = {name: read_features(data / name, backbone) for name in SETS}, {}
    for name, (blocks, y, test_blocks, y_test) in sets.items():
        pool = PoolFeatures().fit(blocks)
        others = [sets[other].X_test for other in SETS if other != name]
        foreign = {key: np.vstack([each[key][::3] for each in others]) for key in blocks}
        test, foreign = ((each, pool.transform(each)) for each in (test_blocks, foreign))
        tests = blocks, test, y_test, foreign
        table[name] = measure(pool.transform(blocks), y, tests, range(N_MODELS))
    table = pd.DataFrame(table).rename_axis("figure").sort_index()
    table.assign(mean=table.mean(axis=1)).to_csv(RESULTS / "trust.csv", float_format="%.3f")
    print((RESULTS / "trust.csv").read_text())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--coverage", nargs="+", choices=SETS, help="measure only the intervals, on these sets"
    )
    arguments = parser.parse_args()
    measure_coverage(arguments.data, arguments.coverage or SETS)
    if not arguments.coverage:
        measure_checks(arguments.data)


if __name__ == "__main__":
    main()
