"""Turn the real sets' results into the manual's table and picture, and print the targets."""

from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from skactive.experiments import labels_to_reach, plot_learning_curves

RESULTS = Path(__file__).parent / "results"
PICTURE = Path(__file__).parents[2] / "docs" / "images" / "fewer_labels.png"
TITLES = {"red_blood_cells": "Red blood cells", "clothing": "Clothing", "grocery": "Groceries"}
PLOTTED = ["auto", "skml:maxherding", "margin", "random"]
CREDIT = (
    "Means of five seeds, all with the same features and head. JPEG copies of Chula-RBC-12 "
    "(Naruenatthanaset and others),\nAlexey Grigorev's clothing dataset, and the Grocery Store "
    "Dataset (Klasson, Zhang and Kjellström)."
)


def summarise(runs):
    """Points of balanced accuracy along the curve and at its end, and the gain over random."""
    runs = runs[runs["n_labels"] > 40].assign(points=100 * runs["balanced_accuracy"])
    curve = runs.pivot_table("points", ["strategy", "seed"], "set")[list(TITLES)]
    final = runs[runs["n_labels"] == 400].pivot_table("points", ["strategy", "seed"], "set")
    for table in (curve, final):
        table["Mean"] = table.mean(axis=1, skipna=False)
    gains = (curve["Mean"] - curve["Mean"].get("random", float("nan"))).groupby("strategy")
    means = [table.groupby("strategy").mean().map("{:.1f}".format) for table in (curve, final)]
    cells = (means[0] + " / " + means[1])[curve.columns].rename(columns=TITLES)
    cells["Gain"] = gains.mean().map("{:.1f}".format) + " ± " + gains.sem().map("{:.1f}".format)
    return cells.loc[curve["Mean"].groupby("strategy").mean().sort_values(ascending=False).index]


def plot(runs):
    figure, axes = plt.subplots(1, 3, figsize=(10.5, 3.9), layout="constrained")
    for (name, title), ax in zip(TITLES.items(), axes, strict=True):
        part = runs[runs["set"] == name].assign(round=runs["n_labels"] // 40 - 1)
        part = pd.concat(part[part["strategy"] == s] for s in PLOTTED)
        plot_learning_curves(part, ax=ax).set_title(title)
        ax.lines[0].set(linewidth=2.8, zorder=3)
        ax.get_legend().remove()
        target = part.query("strategy == 'random' and n_labels == 400")["balanced_accuracy"].mean()
        needed = labels_to_reach(part, target)["auto"]
        arrow = {"arrowstyle": "->", "shrinkA": 0, "shrinkB": 0}
        ax.annotate("", (needed, target), (400, target), arrowprops=arrow)
        saved = f"{1 - needed / 400:.0%} fewer labels"
        ax.text(0.97, 0.05, saved, transform=ax.transAxes, ha="right", weight="bold")
        print(f"{name}: {target:.1%} with {needed:.0f} labels, {saved}")
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=4)
    figure.supxlabel(CREDIT, size="small")
    figure.savefig(PICTURE, dpi=90)


if __name__ == "__main__":
    results = pd.concat(
        (pd.read_csv(RESULTS / f"{name}.csv") for name in TITLES), ignore_index=True
    )
    default = results[results["backbone"].str.contains(" ") & (results["batch"] == 40)]
    summarise(default).replace(" ", "\N{NO-BREAK SPACE}", regex=True).to_csv(RESULTS / "table.csv")
    print("Targets for auto: 64 along the curve, 70 at 400 labels, twice the best rival's gain")
    for (backbone, batch), runs in results.groupby(["backbone", "batch"]):
        if batch != 40:  # Random picks are the same in batches of any size.
            runs = pd.concat([runs, default[default["strategy"] == "random"]], ignore_index=True)
        print(f"\n{backbone}, batches of {batch}\n{summarise(runs).to_string()}")

    print("\nMean confidence less accuracy (target: within 0.05)")
    ours = default[default["strategy"] == "auto"]
    gaps = ours.assign(gap=ours["confidence"] - ours["accuracy"])
    print(gaps.pivot_table("gap", "set", "n_labels", margins=True).round(3).to_string())
    first = pd.read_csv(RESULTS / "first_batch.csv").drop(columns=["set", "seed"])
    print(f"\n{first.groupby('first_batch').mean().round(3).to_string()}\n")
    plot(default)
