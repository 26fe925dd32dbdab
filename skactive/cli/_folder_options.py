"""The arguments and printing that ``skactive query`` and ``skactive predict`` share."""

import argparse
import csv
import sys
from typing import Any

from skactive.labelling._defaults import FOLDER_BACKBONES, IMAGE_SIZE


def add_folder_options(parser: argparse.ArgumentParser, output_help: str) -> None:
    """Add the folder, the output, the label files and the model's settings."""
    add = parser.add_argument
    add("folder", help="folder of images; subfolders are searched too")
    add("-o", "--output", required=True, metavar="FILE", help=output_help)
    add("--force", action="store_true", help="replace the output, unless it holds labels")
    add(
        "--labels",
        action="extend",
        nargs="+",
        default=[],
        metavar="FILE",
        help="CSV, .xlsx or Label Studio export; repeat it for each round, the latest last",
    )
    add(
        "--classes",
        action="extend",
        nargs="+",
        metavar="A,B,C",
        help="all the classes, seen or not; any other label is then an error",
    )
    add(
        "--backbone",
        action="append",
        metavar="NAME",
        help="a timm or Hugging Face model, or its folder or weights file; repeat it for several "
        f"(default: {' and '.join(FOLDER_BACKBONES)}; twice as fast: the second alone)",
    )
    add(
        "--image-size",
        type=int,
        default=IMAGE_SIZE,
        metavar="PIXELS",
        help="side at which the backbone sees images; smaller is faster (default: %(default)s)",
    )
    add("--cache", metavar="FOLDER", help="where features are kept (default: ~/.cache/skactive)")
    add("--device", default="auto", help="cpu, cuda, cuda:1, mps... (default: the best present)")
    add("--seed", type=int, default=0, help="seed of training and picking (default: %(default)s)")


def folder_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return those arguments as the keywords of `query_folder` and `predict_folder`."""
    classes = args.classes and [
        name for names in csv.reader(args.classes, skipinitialspace=True) for name in names
    ]
    return {
        "folder": args.folder,
        "output": args.output,
        "labels": args.labels,
        "classes": classes,
        "backbone": make_backbone(args),
        "random_state": args.seed,
        "force": args.force,
    }


def make_backbone(args: argparse.Namespace) -> Any:
    """Return the ``Backbone`` that the arguments describe."""
    from skactive.labelling import Backbone

    names = args.backbone or ["default"]
    models = [
        model for name in names for model in (FOLDER_BACKBONES if name == "default" else [name])
    ]
    size = IMAGE_SIZE if args.image_size is None else args.image_size
    return Backbone(
        models, image_size=size, cache=args.cache or True, device=args.device, verbose=1
    )


def show(report: object) -> None:
    """Print a round's report, even where the terminal has no letter for a class's name."""
    encoding = sys.stdout.encoding or "utf-8"
    print(str(report).encode(encoding, "backslashreplace").decode(encoding))
