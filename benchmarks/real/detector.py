"""Whether --recall 0.95 holds on new images, however the labels were picked.

python benchmarks/real/detector.py DATA

DATA has ball_screws, as for small_things.py, and the sets of run.py, whose four rarest classes are
sought among the others. Each run has 200 labels of the screws or 400 of the others.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from run import N_NEEDLES, SETS, rarest
from small_things import read_set

from skactive import ActiveLearner
from skactive.inspection import find_class
from skactive.labelling._project import JobLabels, as_detector, audit_picks, open_job
from skactive.models import BlockRidge

BACKGROUND = "sound"
BATCH, N_AUDITED = 40, 200


def table_of(data, name):
    """Return each image's file, part and label."""
    if name == "ball_screws":
        return read_set(data / name)[0]
    files = sorted((data / name).glob("*/*/*.jpg"))
    table = pd.DataFrame(
        [(str(f), *f.parts[-3:-1]) for f in files], None, ["file", "part", "label"]
    )
    sought = rarest(table.query("part == 'pool'")["label"], N_NEEDLES)
    return table.assign(label=table["label"].where(table["label"].isin(sought), BACKGROUND))


def picked(X, y, way, n_labels, seed):
    learner = ActiveLearner(
        BlockRidge(), "random" if way == "random" else "auto", random_state=seed
    )
    rows = np.empty(0, int)
    while len(rows) < n_labels:
        found = sorted(set(y[rows]) - {BACKGROUND})
        if way == "find" and found:
            name = found[len(rows) // BATCH % len(found)]
            picks = find_class(learner, X, name, BATCH, exclude=rows)
        else:
            picks = learner.query(X, BATCH, exclude=rows)
        learner.teach(X[picks], y[picks])
        rows = np.r_[rows, picks]
    return rows


def with_files(job, labels, audits=()):
    rows = job.reader.read_all([labels], audits)
    return replace(job, labels=JobLabels.from_rows(rows, job.folder.positions, None))


def runs(table, n_labels, n_seeds, work):
    pool, test = (table[table["part"] == part] for part in ("pool", "test"))
    (work / "photos").mkdir()
    for number, file in enumerate(pool["file"]):
        (work / f"photos/{number:05}.jpg").symlink_to(Path(file).resolve())
    job = open_job(work / "photos", [], None, None, 0, background=BACKGROUND)
    y = pool["label"].to_numpy(str)
    is_sought = test["label"].to_numpy(str) != BACKGROUND
    with job.prepared():
        X, paths = job.pool[:], np.array(job.folder.paths)
        X_test = job.pool.transformer().transform(job.folder.backbone.transform(test["file"]))
        for way in ("random", "auto", "find"):
            for seed in range(8000, 8000 + n_seeds):
                rows = picked(X, y, way, n_labels, seed)
                pd.DataFrame({"path": paths[rows], "label": y[rows]}).to_csv(work / "l.csv")
                alone = replace(with_files(job, work / "l.csv"), seed=seed)
                learner = alone.fit()
                audit = [
                    {"path": pick.path, "label": y[job.folder.positions[pick.path]]} | pick.extras
                    for pick in audit_picks(alone, learner, N_AUDITED)
                ]
                pd.DataFrame(audit).to_csv(work / "a.csv", index=False)
                audited = with_files(alone, work / "l.csv", [work / "a.csv"])
                for has_audit, each in enumerate((alone, audited)):
                    try:
                        is_flagged = as_detector(each, learner)[1].predict(X_test) != BACKGROUND
                    except ValueError:  # Too few labels, which the command would say.
                        continue
                    caught, alarms = is_flagged[is_sought].mean(), is_flagged[~is_sought].mean()
                    yield way, bool(has_audit), 100 * caught, 100 * alarms


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=["ball_screws", *SETS])
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    for name in arguments.sets:
        n_labels = 200 if name == "ball_screws" else 400
        with tempfile.TemporaryDirectory() as work:
            found = [*runs(table_of(arguments.data, name), n_labels, arguments.seeds, Path(work))]
        results = pd.DataFrame(found, columns=["picks", "audit", "caught", "false alarms"])
        figures = {"caught": ["size", "mean", "min"], "false alarms": "mean"}
        print(name, results.groupby(["picks", "audit"]).agg(figures).round(1), sep="\n", flush=True)
