"""Turn the real sets' results into the manual's tables and picture, and print the targets."""

from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from skactive.experiments import labels_to_reach, plot_learning_curves

RESULTS = Path(__file__).parent / "results"
PICTURE = Path(__file__).parents[2] / "docs" / "images" / "fewer_labels.png"
TITLES = {"red_blood_cells": "Red blood cells", "clothing": "Clothing", "grocery": "Groceries"}
TABLES = {"as collected": "as_collected.csv", "needle": "needle.csv"}
REPORTED_AT = [120, 240, 400]
HEADINGS = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "macro_f1": "Macro-F1",
    "overconfidence": "Confidence less accuracy",
    "share_error": "Share error",
    "outside_largest": "Picks outside the largest class",
}
PLOTTED = ["auto", "maxherding (scikit-activeml)", "falcun (scikit-activeml)", "margin", "random"]
CREDIT = (
    "Means of five seeds, all with the same features and head. JPEG copies of Chula-RBC-12 "
    "(Naruenatthanaset and others),\nAlexey Grigorev's clothing dataset, and the Grocery Store "
    "Dataset (Klasson, Zhang and Kjellström)."
)
AUDITED = ["accuracy", "balanced accuracy", "count", "precision", "recall"]
SOMETIMES_GIVEN = ["balanced accuracy", "precision", "recall"]
WHEN = ["fresh", "after picks", "after grids", "after Find", "fresh, mistakes skipped"]
LEAST_COVERAGE = 93
# The rows of trust.csv, by the headings that the manual gives them.
CHECKS = {
    "rare precision, audit: error": "Audit: error in a rare class's precision",
    "rare precision, random sample: error": "The same from a plain random sample",
    "rare precision, audit: width": "Audit: width of that precision's interval",
    "rare precision, random sample: width": "The same from a plain random sample",
    "review, 400 picked labels: found in a tenth": "Review: wrong labels found among picked ones",
    "review, 400 random labels: found in a tenth": "The same among random ones",
    "search, find: share found": "Search: share of the class that ``--find`` finds",
    "search, find, alone: share found": "The same with no other label",
    "search, default: share found": "The same with the default strategy's picks",
    "novelty, labelled classes: flagged": "Novelty: flagged, of the labelled classes",
    "novelty, unlabelled class: flagged": "Flagged, of a class with no label",
    "novelty, unlabelled class: AUC": "AUC for that class",
    "novelty, other sets: flagged": "Flagged, of the other sets",
    "novelty, other sets: flagged by pool features alone": "The same from ``PoolFeatures`` alone",
    "novelty, other sets: AUC": "AUC for the other sets",
}


def in_points(runs, by):
    """Each figure's mean at the reported numbers of labels."""
    return 100 * runs[runs["n_labels"].isin(REPORTED_AT)].groupby(by)[[*HEADINGS]].mean()


def summarise(runs):
    """A row for each strategy, with its macro-F1 against auto's, paired by seed."""
    means = in_points(runs, "strategy").sort_values("macro_f1", ascending=False)
    by_seed = in_points(runs, ["seed", "strategy"])["macro_f1"].unstack()
    behind = by_seed.sub(by_seed["auto"], axis=0).drop(columns="auto")
    table = means.map("{:.1f}".format).rename(columns=HEADINGS)
    paired = behind.mean().map("{:+.1f}".format) + " ± " + behind.sem().map("{:.1f}".format)
    table.insert(3, "Macro-F1 less auto's", paired)
    return table.fillna("").rename_axis("Strategy")


def coverage_figures():
    """Pool the models' tallies, in percent."""
    tallies = pd.read_csv(RESULTS / "trust_coverage.csv")
    groups = tallies.groupby(["against", "task", "when", "figure", "set"])
    sums = groups.sum()
    figures = {
        "holds": sums["held"] / sums["given"],
        "given": sums["given"] / sums["asked"],
        "width": sums["width"] / sums["given"],
        "widest": groups["widest"].max(),
        "error": sums["error"] / sums["given"],
    }
    return 100 * pd.DataFrame(figures)


def by_set(figures, form):
    """Return one cell for the three sets."""
    cells = figures.unstack("set").reindex(columns=[*TITLES]).map(form.format).replace("nan", "-")
    return cells.agg("\N{NO-BREAK SPACE}/\N{NO-BREAK SPACE}".join, axis=1)


def write_audit_table(table, file):
    rows = pd.MultiIndex.from_product([TABLES, WHEN], names=["Task", "Audit"])
    table = table.reindex(rows).dropna(how="all")
    table.rename(columns=str.capitalize).to_csv(RESULTS / file)


def write_audit_tables():
    figures = coverage_figures()
    rest, pool, test = (figures.loc[against] for against in ("rest", "pool", "test"))
    holds = by_set(rest["holds"], "{:.1f}").unstack("figure")[AUDITED]
    write_audit_table(holds, "trust_intervals.csv")

    def of(part, figure, column, form="{:.1f}"):
        return by_set(part.xs(figure, level="figure")[column], form)

    widths = {
        "accuracy: mean width": of(rest, "accuracy", "width"),
        "accuracy: widest": of(rest, "accuracy", "widest"),
        **{f"{figure}: given": of(rest, figure, "given", "{:.0f}") for figure in SOMETIMES_GIVEN},
    }
    write_audit_table(pd.DataFrame(widths), "trust_widths.csv")
    new_images = by_set(pool["holds"], "{:.0f}").unstack("figure")
    new_images["accuracy: test part"] = of(test, "accuracy", "holds", "{:.0f}")
    write_audit_table(new_images, "trust_new_images.csv")
    misses = figures.drop("test").query(f"holds < {LEAST_COVERAGE}")
    show(f"Intervals that hold the truth in under {LEAST_COVERAGE}% of runs", misses)


def write_checks_table():
    figures = pd.read_csv(RESULTS / "trust.csv", index_col="figure")[[*TITLES]]
    percent = (100 * figures).map("{:.1f}".format)
    checks = percent.loc[[*CHECKS]].rename(index=CHECKS, columns=TITLES)
    checks.rename_axis("Figure").to_csv(RESULTS / "trust_checks.csv")


def plot(runs):
    figure, axes = plt.subplots(2, 3, figsize=(10.5, 6.8), layout="constrained")
    for task, row in zip(TABLES, axes, strict=True):
        for (name, title), ax in zip(TITLES.items(), row, strict=True):
            part = runs[(runs["set"] == name) & (runs["task"] == task)]
            part = pd.concat(part[part["strategy"] == strategy] for strategy in PLOTTED)
            plot_learning_curves(part, metric="macro_f1", ax=ax).set_title(f"{title}, {task}")
            ax.lines[0].set(linewidth=2.8, zorder=3)
            ax.get_legend().remove()
            target = part.query("strategy == 'random' and n_labels == 400")["macro_f1"].mean()
            needed = labels_to_reach(part, target, metric="macro_f1")["auto"]
            arrow = {"arrowstyle": "->", "shrinkA": 0, "shrinkB": 0}
            ax.annotate("", (needed, target), (400, target), arrowprops=arrow)
            saved = f"{1 - needed / 400:.0%} fewer labels"
            ax.text(0.97, 0.05, saved, transform=ax.transAxes, ha="right", weight="bold")
            print(f"{name}, {task}: {target:.1%} with {needed:.0f} labels, {saved}")
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=len(PLOTTED))
    figure.supxlabel(CREDIT, size="small")
    figure.savefig(PICTURE, dpi=90)


def show(title, table):
    print(f"\n{title}\n{table.round(1).to_string()}")


if __name__ == "__main__":
    results = pd.concat(
        (pd.read_csv(RESULTS / f"{name}.csv") for name in TITLES), ignore_index=True
    )
    results["strategy"] = results["strategy"].replace(
        r"^skml:(.*)", r"\1 (scikit-activeml)", regex=True
    )
    results["overconfidence"] = results["confidence"] - results["accuracy"]
    has_both_backbones = results["backbone"].str.contains(" ")
    default = results[has_both_backbones].query("batch == 40 and class_weight == 'none'")
    print("Targets for auto: accuracy 75 and macro-F1 66 as collected; 96 and 55 on needles")
    for task, file in TABLES.items():
        table = summarise(default[default["task"] == task])
        table.replace(" ", "\N{NO-BREAK SPACE}", regex=True).to_csv(RESULTS / file)
        show(task, table)

    ours = default[default["strategy"].isin(["auto", "random"])]
    show("By set (target: confidence within 5)", in_points(ours, ["task", "set", "strategy"]))
    gaps = default[default["strategy"] == "auto"].pivot_table(
        "overconfidence", ["task", "set"], "n_labels"
    )
    show("Confidence less accuracy", 100 * gaps)
    settings = ["task", "backbone", "class_weight", "batch"]
    show(
        "auto's settings (target: balanced accuracy 66 as collected, with balanced weights)",
        in_points(results[results["strategy"] == "auto"], settings),
    )
    first = pd.read_csv(RESULTS / "first_batch.csv").drop(columns=["set", "seed"])
    print(f"\n{first.groupby('first_batch').mean().round(3).to_string()}\n")
    plot(default)
    write_audit_tables()
    write_checks_table()
