"""Label an imbalanced folder round by round, with the true classes standing in for the person.

python benchmarks/folder/imbalanced.py CIFAR10 WORK_FOLDER -o benchmarks/folder/imbalanced.csv

CIFAR10 holds train/<class>/*.jpg and test/<class>/*.jpg. Every round goes through `query_folder`
and its CSV. The test images are in the folder too, but are held back from every batch.
"""

import argparse
import shutil
from pathlib import Path

import pandas as pd
from sklearn.metrics import balanced_accuracy_score

from skactive.labelling import Backbone, predict_folder, query_folder

COMMON, RARE, TEST = 600, 30, 100  # Images in a class.
BATCH, ROUNDS = 50, 4


def build_folder(data: Path, photos: Path) -> tuple[pd.Series, list[str]]:
    """Copy the images, with the first half of the classes rare. Return the truth, and those."""
    classes = sorted(path.name for path in (data / "train").iterdir())
    rare, truth = classes[: len(classes) // 2], {}
    for name in classes:
        for split, size in {"train": RARE if name in rare else COMMON, "test": TEST}.items():
            (photos / split).mkdir(parents=True, exist_ok=True)
            for file in sorted((data / split / name).glob("*.jpg"))[:size]:
                path = f"{split}/{name}-{file.name}"
                truth[path] = name
                if not (photos / path).exists():
                    shutil.copy(file, photos / path)
    return pd.Series(truth, name="label").rename_axis("path"), rare


def run(work: Path, truth: pd.Series, rare: list[str], strategy: str, seed: int) -> dict:
    """Return the accuracy and the rare images found after the last round."""
    photos, test = work / "photos", truth[truth.index.str.startswith("test/")]
    test.to_csv(work / "test.csv")
    labels: list[Path] = []
    options = {"labels": labels, "backbone": Backbone(cache=work), "random_state": seed}
    for number in range(ROUNDS):
        report = query_folder(
            photos,
            work / "batch.csv",
            BATCH,
            exclude=work / "test.csv",
            strategy=strategy,
            force=True,
            **options,
        )
        labels.append(work / f"round{number + 1}.csv")
        truth[report.paths].to_csv(labels[-1])
    report = predict_folder(photos, work / "predictions.csv", force=True, **options)
    predicted = pd.read_csv(work / "predictions.csv", index_col="path")["predicted"]
    return {
        "balanced_accuracy": balanced_accuracy_score(test, predicted[test.index]),
        "cross_validated": report.balanced_accuracy,
        "rare_found": sum(report.counts.get(name, 0) for name in rare),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--strategies", nargs="+", default=["random", "auto"])
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()

    truth, rare = build_folder(args.data, args.work / "photos")
    results = pd.DataFrame(
        {"strategy": strategy, "seed": seed, **run(args.work, truth, rare, strategy, seed)}
        for seed in range(args.seeds)
        for strategy in args.strategies
    ).set_index(["strategy", "seed"])
    results.round(4).to_csv(args.output)
    print(results.groupby("strategy").agg(["mean", "sem"]).round(3).to_string())
    gains = results - results.loc[args.strategies[0]]
    print(f"\nPaired gain over {args.strategies[0]}:")
    print(gains.groupby("strategy").agg(["mean", "sem"]).round(3).to_string())


if __name__ == "__main__":
    main()
