"""``skactive simulate``: compare strategies on data whose labels are known."""

import argparse
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skactive.cli._folder_options import (
    add_class_weight,
    add_rendering,
    make_backbone,
    parse_class_weight,
    rendering_options,
)

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from skactive.experiments import Protocol

_DEFAULTS: dict[str, Any] = {
    "strategies": ["random", "entropy", "entropy+evt", "lpdr", "balanced"],
    "n_initial": 50,
    "batch_size": 50,
    "n_rounds": 5,
}
# From an option's `dest` to its key in `Protocol.training`.
_TRAINING_KEYS = {
    "max_epochs": "max_epochs",
    "train_batch": "batch_size",
    "lr": "lr",
    "mixed_precision": "mixed_precision",
}
_PANEL_INCHES = 4.5, 4  # Three side by side fit a laptop's screen at `_DPI`.
_DPI = 120


def add_parser(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    """Register the command. An option's `dest` is the field of `Protocol` that it sets."""
    parser = subparsers.add_parser(
        "simulate",
        help="compare strategies on data whose labels are known",
        description="Compare strategies, with the true labels as the oracle. Prints a table, and "
        "writes results.csv and plots. After a stop, the same command goes on where it was.",
        epilog="example: skactive simulate digits --strategies random,entropy+evt,lpdr "
        "--imbalance step:5 --initial 30 --batch 20 --rounds 5 --seeds 3 -o out",
    )
    parser.set_defaults(run=run)
    parser.add_argument(
        "dataset",
        metavar="DATA",
        nargs="?",
        help="an .npz (x_train, y_train, x_test, y_test), a folder of IDX files or of class "
        "folders, or one of digits, mnist, fashion-mnist, emnist, cifar10, cifar100, svhn, "
        "food101, tiny-imagenet, ham10000 (default: the protocol's)",
    )
    parser.add_argument(
        "-o", "--output", default="out", metavar="FOLDER", help="results folder (default: out)"
    )
    parser.add_argument(
        "--protocol",
        metavar="NAME",
        help="start from a paper's settings, which other options override: step-10, step-5, or "
        "lpdr- and one of mnist, cifar10, svhn, emnist, cifar100, cifar100-wrn, tiny-imagenet, "
        "food101, ham10000",
    )
    _add_loop_options(parser.add_argument_group("the loop"))
    _add_data_options(parser.add_argument_group("the data"))
    _add_model_options(parser.add_argument_group("the model"))


def _add_loop_options(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--strategies",
        type=lambda text: [name.strip() for name in text.split(",") if name.strip()],
        metavar="A,B",
        help="names, with +evt for the rescaler or +ens to pick with an ensemble "
        f"(default: {','.join(_DEFAULTS['strategies'])})",
    )
    _add_count(group, "--initial", "n_initial", "labels to start from")
    _add_count(group, "--batch", "batch_size", "labels bought in each round")
    _add_count(group, "--rounds", "n_rounds", "rounds after the first fit")
    _add_count(group, "--seeds", "seeds", "repetitions of each strategy (default: 5)")
    _add_count(group, "--subsample", "subsample", "score only N random rows in each round")
    group.add_argument(
        "--metric",
        choices=("balanced_accuracy", "accuracy", "macro_f1", "auc"),
        help="what to compare by (default: balanced_accuracy)",
    )
    group.add_argument("--jobs", type=int, metavar="N", help="runs at once; -1 is one a core")
    group.add_argument("--quiet", action="store_true", help="show no progress bar")


def _add_data_options(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--imbalance",
        metavar="KIND",
        help="step:RHO cuts the first half of the classes to 1/RHO of the others; step:RHO:MU, "
        "that share of them; long-tail:RHO makes sizes fall from the first class to the last",
    )
    _add_count(group, "--pool", "n_pool", "cut the pool to N rows")
    _add_count(group, "--test", "n_test", "cut the test set to N rows")
    _add_count(
        group, "--validation", "n_validation", "keep the epoch best on N held-out rows", minimum=0
    )
    _add_count(group, "--image-size", "image_size", "resize image files to N by N")
    add_rendering(group)


def _add_model_options(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--model",
        metavar="NAME",
        help="small-cnn (default for images), scnn, kcnn, resnet18, wrn-16-8; logistic (default "
        "for features), forest, linear (dropout and one layer, so that bald works on features)",
    )
    group.add_argument(
        "--backbone",
        action="append",
        metavar="NAME",
        help="rehearse `skactive query` with this backbone (repeat it for several, or say "
        "default): its features, head and first batch, in place of --model",
    )
    group.add_argument("--cache", metavar="FOLDER", help="where a backbone's features are kept")
    add_class_weight(group)
    _add_count(group, "--epochs", "max_epochs", "a net's epochs in each round")
    _add_count(group, "--train-batch", "train_batch", "a net's rows in each step")
    group.add_argument("--lr", type=float, help="a net's learning rate")
    group.add_argument(
        "--mixed-precision",
        action="store_const",
        const=True,
        help="run a net or a backbone in bfloat16, which is quicker on most GPUs",
    )
    group.add_argument("--device", default="auto", help="cpu, cuda or mps (default: the best)")


def _add_count(
    group: argparse._ArgumentGroup, flag: str, dest: str, text: str, minimum: int = 1
) -> None:
    def count(value: str) -> int:
        if not value.isdecimal() or int(value) < minimum:
            raise argparse.ArgumentTypeError(f"{value} is not a whole number of {minimum} or more")
        return int(value)

    if dest in _DEFAULTS:
        text += f" (default: {_DEFAULTS[dest]})"
    group.add_argument(flag, dest=dest, type=count, metavar="N", help=text)


def run(arguments: argparse.Namespace) -> None:
    """Simulate, print the comparison and save the plots."""
    if arguments.dataset is None and arguments.protocol is None:
        raise ValueError("Give the data, such as digits or a path, or a --protocol.")
    output = Path(arguments.output).expanduser()
    source = Path(arguments.dataset or "").expanduser()
    if arguments.dataset and source.resolve() in output.resolve().parents:
        raise ValueError(f"The plots in {output} would be read as a class of {source}. Change -o.")

    from skactive.datasets import load_dataset
    from skactive.experiments import format_summary

    protocol = _protocol(arguments)
    if arguments.backbone:
        protocol, data = _rehearsal(protocol, arguments)
        kind = f"in {len(data.X_train)} blocks of features"
    else:
        rendering = rendering_options(arguments)
        data = load_dataset(protocol.dataset, image_size=protocol.image_size, **rendering)
        kind = f"of shape {data.X_train.shape[1:]}"
    if not protocol.model:
        are_images = data.X_train.ndim > 2
        protocol = replace(protocol, model="small-cnn" if are_images else "logistic")
    print(
        f"{protocol.dataset}: {len(data.y_train):,} training and {len(data.y_test):,} test rows "
        f"{kind}. Model: {protocol.model}.",
        flush=True,
    )
    results = protocol.run(
        data,
        device=arguments.device,
        folder=output,
        n_jobs=arguments.jobs,
        verbose=not arguments.quiet,
    )
    print(format_summary(results, metric=protocol.metric))
    plots = _save_plots(results, protocol.metric, output)
    print(f"\nIn {arguments.output}: results.csv, {', '.join(plots)}")


def _rehearsal(protocol: "Protocol", arguments: argparse.Namespace) -> tuple["Protocol", Any]:
    """Return the settings and the data of the folder job."""
    from skactive.experiments import FOLDER_MODEL, ResultsFolder
    from skactive.labelling import read_features

    if protocol.model not in ("", FOLDER_MODEL):
        raise ValueError("--backbone brings its own model, so leave out --model and --protocol.")
    strategies = arguments.strategies or ["random", "auto"]
    training = {key: value for key, value in protocol.training.items() if key != "mixed_precision"}
    protocol = replace(protocol, model=FOLDER_MODEL, strategies=strategies, training=training)
    backbone = make_backbone(arguments)
    if ResultsFolder(arguments.output).predates_class_weight():
        backbone = backbone._as_in_format_2()
    return protocol, read_features(Path(protocol.dataset).expanduser(), backbone)


def _protocol(arguments: argparse.Namespace) -> "Protocol":
    """The preset or the defaults, with the options that were given on top."""
    from skactive.experiments import NETS, Protocol, load_protocol

    if arguments.protocol is None:
        base = Protocol(dataset="", model="", **_DEFAULTS)
    else:
        base = load_protocol(arguments.protocol)
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    changes = {field.name: given[field.name] for field in fields(base) if field.name in given}

    is_net = given.get("model", base.model) in NETS
    training = dict(base.training) if is_net else {}
    training |= {key: given[dest] for dest, key in _TRAINING_KEYS.items() if dest in given}
    if arguments.class_weight:
        training["class_weight"] = parse_class_weight(arguments.class_weight)
    if "strategies" in given and isinstance(base.strategies, dict):
        # A name that the preset defines keeps the paper's parameters.
        changes["strategies"] = {s: base.strategies.get(s, s) for s in given["strategies"]}
    return replace(base, training=training, **changes)


def _save_plots(results: "pd.DataFrame", metric: str, folder: Path) -> list[str]:
    from matplotlib.figure import Figure

    from skactive import experiments
    from skactive._utils.files import atomic_write

    plots: dict[str, Any] = {
        "ranks.png": partial(experiments.plot_rank_curves, metric=metric),
        "dolan_more.png": partial(experiments.plot_dolan_more_curves, metric=metric),
    }
    optional: dict[str, Any] = {
        "rare_share": partial(experiments.plot_learning_curves, metric="rare_share"),
        "sigma": experiments.plot_sigma,
        "disagreement": experiments.plot_disagreement,
    }
    for column, plot in optional.items():
        if results[column].notna().any():
            plots[f"{column}.png"] = plot
    # Figures are not made through pyplot, which may want a display.
    figures = {"learning_curves.png": _learning_curves(results, metric)}
    for name, plot in plots.items():
        figures[name] = Figure(layout="constrained")
        plot(results, ax=figures[name].subplots())
    for name, figure in figures.items():
        with atomic_write(folder / name) as file:
            figure.savefig(file, format="png", dpi=_DPI)
    return list(figures)


def _learning_curves(results: "pd.DataFrame", metric: str) -> "Figure":
    """Return a panel for each measure, side by side."""
    from matplotlib.figure import Figure

    from skactive.experiments import MEASURES, plot_learning_curves

    measures = [name for name in dict.fromkeys([*MEASURES, metric]) if name in results]
    width, height = _PANEL_INCHES
    figure = Figure(figsize=(width * len(measures), height), layout="constrained")
    for place, measure in enumerate(measures, start=1):
        ax = figure.add_subplot(1, len(measures), place)
        plot_learning_curves(results, metric=measure, ax=ax)
    return figure
