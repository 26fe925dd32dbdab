"""Turn the suite's results into the manual's table and plots, and check them against targets."""

from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from tasks import TASKS

from skactive.experiments import labels_to_reach, paired_gain, plot_learning_curves

RESULTS = Path(__file__).parent / "results"
IMAGES = Path(__file__).parents[2] / "docs" / "images"
IMBALANCED = [name for name, task in TASKS.items() if task.imbalance]
PLAIN_STEP = ["mnist-step", "cifar-step"]
PLOTTED = ["balanced", "margin", "entropy+evt", "badge", "lpdr", "random"]
KIN = ["variance_reduction", "manual:rare_first"]  # Built on `balanced`, so no rivals of it.
MIN_SEEDS = 5
SHOWN_AS = {r"^skml:(.*)": r"\1 (scikit-activeml)", "^manual:rare_first": "RareFirst"}


def read(name: str) -> pd.DataFrame:
    results = pd.read_csv(RESULTS / f"{name}.csv")
    return results.groupby("strategy").filter(lambda runs: runs["seed"].nunique() >= MIN_SEEDS)


def points(results: dict[str, pd.DataFrame], column: str, **options: str) -> pd.DataFrame:
    """Paired gains or their standard errors, in points, as strategies by tasks."""
    tasks = {name: 100 * paired_gain(runs, **options)[column] for name, runs in results.items()}
    return pd.DataFrame(tasks)


def write_table(results: dict[str, pd.DataFrame]) -> None:
    gains, errors = (points(results, column).drop("random") for column in ("gain", "se"))
    cells = gains.map("{:.1f}".format) + " ± " + errors.map("{:.1f}".format)
    cells = cells.mask(gains == gains.max(), "**" + cells + "**").mask(gains.isna(), "")
    cells = cells.replace(" ", "\N{NO-BREAK SPACE}", regex=True)
    order = gains.filter(like="cifar").mean(axis=1).sort_values(ascending=False).index
    cells = cells.loc[order].rename(columns=lambda name: TASKS[name].title)
    cells.index = cells.index.to_series().replace(SHOWN_AS, regex=True)
    cells.rename_axis("Strategy").to_csv(RESULTS / "gains.csv")


def labels_needed(runs: pd.DataFrame) -> tuple[float, float]:
    """Random's final accuracy, and the labels with which `balanced` reaches it."""
    last = runs[(runs["strategy"] == "random") & (runs["round"] == runs["round"].max())]
    target = last["balanced_accuracy"].mean()
    return target, labels_to_reach(runs, target)["balanced"]


def print_targets(results: dict[str, pd.DataFrame]) -> None:
    gains = points(results, "gain").drop("random")
    print("Mean gain over the imbalanced tasks that a rival ran on (target: a ratio of 1.3)")
    rivals = gains[IMBALANCED].drop(["balanced", *KIN])
    ours = rivals.notna() * gains.loc["balanced", IMBALANCED]
    means = pd.DataFrame({"tasks": rivals.count(axis=1), "rival": rivals.mean(axis=1)})
    means["balanced"] = ours.sum(axis=1) / means["tasks"]
    means["ratio"] = means["balanced"] / means["rival"]
    print(means[means["rival"] > 0].sort_values("ratio").round(2).to_string())

    print("\nLabels to reach random's final accuracy (target: 70% fewer)")
    for name in PLAIN_STEP:
        (target, needed), most = labels_needed(results[name]), results[name]["n_labels"].max()
        print(f"{name}: {target:.1%} with {needed:.0f} of {most}, {1 - needed / most:.0%} fewer")

    for metric in ("balanced_accuracy", "auc"):
        print(f"\nLead in {metric} over the best rival (target: above -2 standard errors)")
        leads = -points(results, "gain", baseline="balanced", metric=metric)
        leads = leads.drop(["balanced", *KIN])
        errors = points(results, "se", baseline="balanced", metric=metric)
        for name, rival in leads.idxmin().items():
            lead = f"{leads.at[rival, name]:+.2f} ± {errors.at[rival, name]:.2f} on {rival}"
            print(f"{name}: {lead}; on any rival, at least {(leads / errors)[name].min():+.1f} SE")


def print_kin(results: dict[str, pd.DataFrame]) -> None:
    for column in ("gain", "se"):
        print(f"\nAgainst balanced: {column}")
        print(points(results, column, baseline="balanced").loc[KIN].round(2).to_string())


def plot(results: dict[str, pd.DataFrame], names: list[str], path: Path) -> None:
    n_rows = len(names) // 2
    figure, axes = plt.subplots(n_rows, 2, figsize=(9, 0.4 + 3.1 * n_rows), layout="constrained")
    for name, ax in zip(names, axes.flat, strict=True):
        runs = pd.concat(results[name][results[name]["strategy"] == label] for label in PLOTTED)
        plot_learning_curves(runs, ax=ax).set_title(TASKS[name].title)
        ax.lines[0].set(linewidth=2.8, zorder=3)
        ax.get_legend().remove()
        if name in PLAIN_STEP:
            target, needed = labels_needed(runs)
            arrow = {"arrowstyle": "->", "shrinkA": 0, "shrinkB": 0}
            ax.annotate("", (needed, target), (runs["n_labels"].max(), target), arrowprops=arrow)
            saved = f"{1 - needed / runs['n_labels'].max():.0%} fewer labels than random"
            ax.text(0.97, 0.05, saved, transform=ax.transAxes, ha="right", weight="bold")
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=len(PLOTTED))
    figure.supxlabel("Means of five seeds. CIFAR-10: frozen features of JPEG copies.", size="small")
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    suite = {name: read(name) for name in TASKS}
    write_table(suite)
    print_targets(suite)
    print_kin(suite)
    IMAGES.mkdir(exist_ok=True)
    plot(suite, list(TASKS), IMAGES / "strategies.png")
