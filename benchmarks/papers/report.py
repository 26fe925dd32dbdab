"""Print the figures of docs/papers.rst from the committed results, and draw its plots.

python benchmarks/papers/report.py
"""

from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from skactive import experiments

RESULTS = Path(__file__).parent / "results"
IMAGES = Path(__file__).parents[2] / "docs" / "images"
STEP_TASKS = {
    "mnist-step-10": "MNIST, step-10",
    "mnist-step-5": "MNIST, step-5",
    "cifar10-step-10": "CIFAR-10 (JPEG copies), step-10",
    "cifar10-step-5": "CIFAR-10 (JPEG copies), step-5",
}


def load(name: str, metric: str = "balanced_accuracy") -> pd.DataFrame:
    results = experiments.read_results(RESULTS / f"{name}.csv")
    print(f"\n# {name}\n{experiments.format_summary(results, metric=metric)}\n")
    return results


def report_lpdr() -> None:
    results = load("lpdr-mnist", "accuracy")
    gaps = experiments.gap_from_best(results, metric="accuracy")
    behind = experiments.paired_gain(results, "lpdr", metric="accuracy")[["gain", "se"]]
    print((100 * gaps.join(behind.rename(columns={"gain": "over lpdr"}))).round(2))

    seed = pd.concat([results[results["seed"] == 0], pd.read_csv(RESULTS / "baal-bald.csv")])
    curves = (
        100 * seed.pivot_table("accuracy", "n_labels", "strategy")[["random", "mc-bald", "baal"]]
    )
    print(curves.loc[40:220].mean().round(1), curves.loc[240:].mean().round(1), sep="\n")

    figure, axes = plt.subplots(2, 2, figsize=(9, 6.5), layout="constrained")
    experiments.plot_learning_curves(results, metric="accuracy", ax=axes[0, 0]).set_ylim(0.6, 0.96)
    experiments.plot_rank_curves(results, metric="accuracy", ax=axes[0, 1]).get_legend().remove()
    experiments.plot_sigma(results, ax=axes[1, 0])
    experiments.plot_disagreement(results, target=0.01, ax=axes[1, 1])
    figure.savefig(IMAGES / "papers_lpdr.png", dpi=85)


def report_rescaling() -> None:
    figure, axes = plt.subplots(len(STEP_TASKS), 2, figsize=(9, 11), layout="constrained")
    for (name, title), (left, right) in zip(STEP_TASKS.items(), axes, strict=True):
        results = load(name)
        for plain in ("entropy", "bald"):
            gain, se, _ = 100 * experiments.paired_gain(results, plain).loc[f"{plain}+evt"]
            print(f"The rescaler adds {gain:+.2f} +/- {se:.2f} to {plain}")
        bought = results[results["round"] > 0]  # All strategies share the first fit.
        experiments.plot_learning_curves(bought, ax=left).set_title(title, loc="left")
        experiments.plot_learning_curves(bought, metric="rare_share", ax=right)
        right.get_legend().remove()
        right.set_ylabel("Rare classes' share")
    figure.savefig(IMAGES / "papers_rescaling.png", dpi=85)


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    report_lpdr()
    report_rescaling()
    load("scnn-step-10")
