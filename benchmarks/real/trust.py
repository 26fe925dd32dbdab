"""Measure audits, reviews, searches and novelty on real images, with the sets' own classes.

python benchmarks/real/trust.py DATA

DATA is as for run.py. Each model is the folder job's, after 40 random labels and 160 picked ones.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from run import RESULTS, SETS, rarest
from sklearn.metrics import roc_auc_score

from skactive import ActiveLearner, take
from skactive.inspection import draw_audit, evaluate_audit, find_class, novelty, suspect_labels
from skactive.inspection._novelty import LabelledBlocks
from skactive.labelling import Backbone
from skactive.labelling._commands.predict import UNFAMILIAR
from skactive.labelling._commands.rehearsal import read_features
from skactive.labelling.defaults import FOLDER_BACKBONES
from skactive.models import BlockRidge, PoolFeatures

N_MODELS, AUDITS_A_MODEL, AUDIT_SIZE, BATCH = 10, 20, 200, 40


def fit(X, y, rows):
    return ActiveLearner(BlockRidge(), random_state=0).fit(X[rows], y[rows])


def grow(X, y, rows, batches, held_back=()):
    """Return `rows` and the default strategy's picks."""
    for size in batches:
        rows = np.r_[rows, fit(X, y, rows).query(X, size, exclude=[*rows, *held_back])]
    return rows


def label(X, y, seed):
    return grow(X, y, np.random.default_rng(seed).permutation(len(y))[:BATCH], [BATCH] * 4)


def intervals(learner, X, y, rows, positions, weights):
    """Yield each figure of a report: its kind, its class, its interval if any, and the truth."""
    result = evaluate_audit(
        learner, X, positions, y[positions], weights, exclude=rows, y_excluded=y[rows]
    )
    truth, guess = np.delete(y, rows), np.delete(learner.predict(X), rows)
    recalls, precisions = (pd.Series(truth == guess).groupby(by).mean() for by in (truth, guess))
    yield "accuracy", None, result.accuracy, np.mean(truth == guess)
    yield "balanced accuracy", None, result.balanced_accuracy, recalls.mean()
    for name in np.unique(y):
        truths = {"precision": precisions.get(name), "recall": recalls.get(name)}
        for kind, value in (truths | {"count": np.sum(y == name)}).items():
            if value is not None:
                yield kind, name, result.classes.get(name, {}).get(kind), value


def coverage(figures, suffix=""):
    for kind, _, found, truth in figures:
        yield f"{kind}{suffix}: given", found is not None
        if found:
            yield f"{kind}{suffix}: holds the truth", found.low - 1e-9 <= truth <= found.high + 1e-9
            yield f"{kind}{suffix}: width", found.high - found.low


def rare_precision(figures, rare, design):
    """A precision that the audit can't give counts as a half, and as anywhere from 0 to 1."""
    for kind, name, found, truth in figures:
        if kind == "precision" and name in rare:
            yield f"rare precision, {design}: width", found.high - found.low if found else 1
            yield (
                f"rare precision, {design}: error",
                abs((found.estimate if found else 0.5) - truth),
            )


def audits(X, y, rows, seed):
    learner, rng = fit(X, y, rows), np.random.default_rng(seed)
    rare = rarest(y, len(set(y)) // 3)
    for number in range(AUDITS_A_MODEL):
        draw = AUDITS_A_MODEL * seed + number
        positions, weights = draw_audit(learner, X, AUDIT_SIZE, exclude=rows, random_state=draw)
        figures = [*intervals(learner, X, y, rows, positions, weights)]
        yield from coverage(figures)
        yield "accuracy: largest width", figures[0][2].high - figures[0][2].low
        yield from rare_precision(figures, rare, "audit")
        plain = rng.choice(np.delete(np.arange(len(y)), rows), AUDIT_SIZE, replace=False)
        figures = intervals(learner, X, y, rows, plain, np.ones(AUDIT_SIZE))
        yield from rare_precision(figures, rare, "random sample")
        if number % 4 == 0:  # The labelling goes on, and the same audit judges the later model.
            more = grow(X, y, rows, [100, 100], held_back=positions)
            figures = intervals(fit(X, y, more), X, y, more, positions, weights)
            yield from coverage(figures, ", 200 labels later")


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
        for name, value in (*audits(*run), *review(*run), *search(*run), *strangers(*run, *tests)):
            values[name].append(value)
    return {name: (np.max if "largest" in name else np.mean)(each) for name, each in values.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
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


if __name__ == "__main__":
    main()
