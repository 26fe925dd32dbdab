"""The commands on a folder, in the order of the job: label, check and ship."""

import argparse
from typing import Any

from skactive import labelling
from skactive.cli._folder_options import (
    FILES,
    add_folder_command,
    add_rename,
    add_size,
    folder_options,
    rendering_options,
    show,
)
from skactive.labelling.defaults import DRAW_AGAIN, LABEL_FILE, PORT, RECALL

_BATCH = "a page to label in (.html), a table (.csv) or Label Studio's tasks (.json)"
_DETECTOR = ("background", "recall", "audit")


def add_parser(subparsers: Any) -> None:
    """Add the commands and their arguments."""
    for add in (_label, _query, _review, _audit, _report, _train, _predict, _export):
        add(subparsers)


def _runs(parser: argparse.ArgumentParser, function: str, *own: str) -> None:
    """Have a command call the library's `function`, and print any report that it returns."""

    def run(args: argparse.Namespace) -> None:
        report = getattr(labelling, function)(**_options(args, *own))
        if report is not None:
            show(report)

    parser.set_defaults(run=run)


def _options(args: argparse.Namespace, *own: str) -> dict[str, Any]:
    """Return a command's keywords, with any ``--model`` opened in place of a backbone."""
    options = folder_options(args, *own)
    if getattr(args, "model", None):
        del options["backbone"]
        options["model"] = labelling.load_to_predict(
            args.model,
            backbones=args.backbone,
            image_size=args.image_size,
            mixed_precision=args.mixed_precision,
            cache=args.cache,
            device=args.device,
            **rendering_options(args),
        )
    return options


def _add_model(parser: argparse.ArgumentParser, use: str = "in place of --labels") -> None:
    parser.add_argument("--model", metavar="FILE", help=f"what `train` wrote, {use}")


def _add_strategy(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--strategy",
        default="auto",
        metavar="NAME",
        help="any strategy's name, with +evt to rescale its scores (default: %(default)s)",
    )


def _add_detector(parser: argparse.ArgumentParser, *, adds_audit: bool) -> None:
    add = parser.add_argument_group("detector").add_argument
    add("--background", metavar="CLASS", help="set a threshold to catch all classes but this one")
    add(
        "--recall",
        type=float,
        metavar="SHARE",
        help=f"how much of them to catch in new images (default: {RECALL})",
    )
    if adds_audit:
        add("--audit", help="filled-in audits, which make the threshold surer", **FILES)


def _label(subparsers: Any) -> None:
    summary = "label a folder in the browser while the model learns"
    parser = add_folder_command(subparsers, "label", summary, "photos", None)
    add = parser.add_argument
    add(
        "--labels",
        default=LABEL_FILE,
        metavar="FILE",
        help="the CSV that the labels are kept in (default: %(default)s)",
    )
    add("--start-from", help="other label files, whose labels are copied into it", **FILES)
    add_rename(parser, "rename or merge classes in that file, for good")
    add(
        "--finish",
        type=float,
        metavar="ACCURACY",
        help="label until this share of the whole folder, such as 0.98, is known to be right",
    )
    _add_strategy(parser)
    add("--labeller", metavar="NAME", help="who is answering (default: your login)")
    add("--port", type=int, default=PORT, help="0 takes a free one (default: %(default)s)")
    add("--no-browser", dest="browser", action="store_false", help="only print the address")
    _runs(parser, "label_folder", "start_from", "finish", "strategy", "labeller", "port", "browser")


def _query(subparsers: Any) -> None:
    summary = "pick the images to label next"
    example = "photos --labels round1.csv -o round2.html"
    parser = add_folder_command(subparsers, "query", summary, example, _BATCH)
    add_size(parser, 50, "images to pick")
    parser.add_argument(
        "--exclude",
        help="hold back the images of a batch that is out for labelling, or of a list",
        **FILES,
    )
    parser.add_argument(
        "--audit", help="filled-in audits: a pick that they have answered comes labelled", **FILES
    )
    _add_strategy(parser)
    parser.add_argument("--find", metavar="CLASS", help="pick the likeliest images of one class")
    _add_model(parser, "to pick with; it learns any --labels on top of its own")
    _runs(parser, "query_folder", "n_instances", "exclude", "audit", "strategy", "find")


def _review(subparsers: Any) -> None:
    summary = "offer the labels most likely to be wrong, to pass back as --corrections"
    example = "photos --labels labels.csv -o doubtful.html"
    parser = add_folder_command(subparsers, "review", summary, example, _BATCH)
    add_size(parser, 50, "labels to offer")
    _runs(parser, "review_folder", "n_instances")


def _audit(subparsers: Any) -> None:
    summary = "draw a sample to label, by which `report` measures the model"
    example = "photos --labels labels.csv -o audit.html"
    parser = add_folder_command(subparsers, "audit", summary, example, _BATCH)
    add_size(parser, 200, "images to draw")
    parser.add_argument("--audit", help="earlier audits, which this one is to add to", **FILES)
    _add_model(parser)
    _runs(parser, "audit_folder", "n_instances", "audit")


def _report(subparsers: Any) -> None:
    summary = "measure the model and count the classes, from an audit"
    example = "photos --labels labels.csv --audit audit.csv -o report.html"
    output = "a page (.html) or the figures (.json)"
    parser = add_folder_command(subparsers, "report", summary, example, output)
    parser.add_argument("--audit", help="what `audit` wrote, with its labels filled in", **FILES)
    parser.add_argument(
        "--by-folder",
        type=int,
        nargs="?",
        const=1,
        metavar="DEPTH",
        help="also count the classes in each subfolder, this many levels down (default: 1)",
    )
    _add_model(parser)
    _add_detector(parser, adds_audit=False)
    parser.set_defaults(run=_run_report)


def _run_report(args: argparse.Namespace) -> None:
    result = labelling.report_folder(**_options(args, "by_folder", *_DETECTOR))
    show(result)
    if result.n_audited + result.n_skipped < result.n_unlabelled:
        show(DRAW_AGAIN)


def _train(subparsers: Any) -> None:
    summary = "write the model to one file"
    example = "photos --labels labels.csv -o model.skactive"
    output = "the model, for skactive (.skactive) or for ONNX Runtime (.onnx)"
    parser = add_folder_command(subparsers, "train", summary, example, output)
    _add_detector(parser, adds_audit=True)
    _runs(parser, "train_folder", *_DETECTOR)


def _predict(subparsers: Any) -> None:
    summary = "classify every image of a folder, from labels or with a model"
    example = "new_photos --model model.skactive -o predictions.csv"
    parser = add_folder_command(subparsers, "predict", summary, example, "the table (.csv)")
    add = parser.add_argument
    add(
        "more",
        nargs="*",
        default=[],
        help="with --model: more folders; and any of them, the first too, may be a single image",
    )
    _add_model(parser)
    add("--probabilities", action="store_true", help="add a column for each class")
    add("--novelty", action="store_true", help="flag the images that are unlike any labelled one")
    _add_detector(parser, adds_audit=True)
    parser.set_defaults(run=_run_predict)


def _run_predict(args: argparse.Namespace) -> None:
    options = _options(args, "probabilities", "novelty", *_DETECTOR)
    options["folder"] = [options["folder"], *args.more]
    show(labelling.predict_folder(**options))


def _export(subparsers: Any) -> None:
    summary = "give every image a label, a person's or the model's, and state any bound"
    example = "photos --labels labels.csv -o final.csv"
    output = "a table (.csv), or a new folder for copies in class folders"
    parser = add_folder_command(subparsers, "export", summary, example, output)
    parser.add_argument("--audit", help="filled-in audits, whose answers count too", **FILES)
    _runs(parser, "export_folder", "audit")
