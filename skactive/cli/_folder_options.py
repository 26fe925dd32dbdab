"""The arguments and printing that the commands on a folder share."""

import argparse
import csv
import re
import sys
from typing import Any

from skactive.labelling.defaults import DETAIL_SIZE, FOLDER_BACKBONES, IMAGE_SIZE

FILES: dict[str, Any] = {"action": "extend", "nargs": "+", "default": [], "metavar": "FILE"}
_PASSED_AS_GIVEN = (
    *("folder", "output", "force"),
    *("labels", "corrections", "encoding", "path_column", "label_column"),
    *("multi_label", "blank_is_none"),
)


class _PathColumns(argparse.Action):
    """In ``--path-column file photos``, argparse gives the flag the folder too.

    So the folder is not insisted on, and if it does not come, `folder_options` takes it back.
    """

    def __init__(self, folder: argparse.Action, **settings: Any) -> None:
        super().__init__(**settings)
        self._folder = folder

    def __call__(
        self, parser: Any, namespace: argparse.Namespace, values: Any, option_string: Any = None
    ) -> None:
        setattr(namespace, self.dest, values)
        self._folder.required = len(values) == 1


def add_folder_command(
    subparsers: Any, name: str, summary: str, example: str, output: str | None
) -> argparse.ArgumentParser:
    """Add a command with the folder and the shared settings; with an `output`, the files too."""
    parser = subparsers.add_parser(
        name,
        help=summary,
        description=f"{summary[0].upper()}{summary[1:]}.",
        epilog=f"example: skactive {name} {example}",
    )
    folder = parser.add_argument("folder", help="folder of images; subfolders are searched too")
    reading = parser.add_argument_group("labels")
    if output:
        parser.add_argument("-o", "--output", required=True, metavar="FILE", help=output)
        parser.add_argument(
            "--force", action="store_true", help="replace the output, unless it holds labels"
        )
        _add_label_files(reading)
    _add_reading_options(reading, folder)
    _add_model_options(parser.add_argument_group("model"))
    return parser


def _add_label_files(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--labels",
        help="tables, exports of Label Studio, CVAT or COCO, or a folder of class folders; an "
        "image that they disagree on is left out",
        **FILES,
    )
    group.add_argument("--corrections", help="labels that replace those of --labels", **FILES)
    add_rename(group, "rename or merge classes as the labels are read")


def add_rename(group: argparse._ActionsContainer, summary: str) -> None:
    group.add_argument(
        "--rename",
        action="extend",
        nargs="+",
        default=[],
        metavar="OLD=NEW",
        help=summary,
    )


def _add_reading_options(group: argparse._ArgumentGroup, folder: argparse.Action) -> None:
    add = group.add_argument
    add(
        "--classes",
        action="extend",
        nargs="+",
        metavar="A,B,C",
        help="all the classes, seen or not; any other label is then an error",
    )
    add(
        "--multi-label",
        action="store_true",
        help="an image may have several classes, written a|b, or none, written (none)",
    )
    add(
        "--blank-is-none",
        action="store_true",
        help="with --multi-label, an image that a file lists with no annotation has no class",
    )
    add(
        "--path-column",
        action=_PathColumns,
        folder=folder,
        nargs="+",
        metavar="NAME",
        help="a table's column of images, if it is not found; several are joined into one path",
    )
    add("--label-column", metavar="NAME", help="a table's column of labels, if it is not found")
    add("--encoding", metavar="NAME", help="of files that are not Unicode, such as cp1251")


def _add_model_options(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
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
        metavar="PIXELS",
        help="side at which the backbone sees images; smaller is faster "
        f"(default: {IMAGE_SIZE} for small images, and {DETAIL_SIZE} for large ones)",
    )
    add(
        "--mixed-precision",
        action="store_true",
        help="compute in bfloat16: faster if the device has it, else slower; predictions may vary",
    )
    add_rendering(group)
    add_class_weight(group)
    add("--cache", metavar="FOLDER", help="where features are kept (default: ~/.cache/skactive)")
    add("--device", default="auto", help="cpu, cuda, cuda:1, mps... (default: the best present)")
    add("--seed", type=int, default=0, help="seed of training and picking (default: %(default)s)")


def add_rendering(group: argparse._ArgumentGroup) -> None:
    """Add the options for images that hold more than a picture in 8-bit colour."""
    group.add_argument(
        "--pixel-range",
        type=float,
        nargs=2,
        metavar=("BLACK", "WHITE"),
        help="of images that have more than 8 bits (default: the folder's usual range)",
    )
    group.add_argument(
        "--channels",
        type=int,
        nargs="+",
        metavar="N",
        help="up to three channels or bands, counted from 1, to see as red, green and blue",
    )
    group.add_argument(
        "--page",
        type=lambda word: int(word) if word.isdecimal() else word,
        metavar="N",
        help="the page of a stack, counted from 1; or max, for each pixel's brightest",
    )


def rendering_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return those options of `add_rendering` that were given, as keywords."""
    options = {
        "pixel_range": args.pixel_range and tuple(args.pixel_range),
        "channels": args.channels and tuple(args.channels),
        "page": args.page,
    }
    return {name: value for name, value in options.items() if value is not None}


def add_class_weight(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--class-weight",
        action="extend",
        nargs="+",
        metavar="CLASS=WEIGHT",
        help="miss fewer of a class, at the price of false alarms: such as crack=5, or balanced "
        "to count all classes alike",
    )


def parse_class_weight(words: list[str] | None) -> str | dict[str, float] | None:
    if not words:
        return None
    if words == ["balanced"]:
        return "balanced"
    weights: dict[str, float] = {}
    for word in words:
        name, _, number = word.rpartition("=")
        if not name or not re.fullmatch(r"\s*\d*\.?\d+\s*", number):
            raise ValueError(
                f"--class-weight takes balanced alone, or pairs such as crack=2.5, not {word!r}."
            )
        if weights.setdefault(name, float(number)) != float(number):
            raise ValueError(f"--class-weight gives {name!r} two weights.")
    return weights


def add_size(parser: argparse.ArgumentParser, default: int, what: str) -> None:
    text = f"how many {what} (default: %(default)s)"
    parser.add_argument("-n", "--n-instances", type=int, default=default, metavar="N", help=text)


def folder_options(args: argparse.Namespace, *own: str) -> dict[str, Any]:
    """Return the shared arguments, and a command's `own`, as the keywords of its function."""
    options = {name: getattr(args, name) for name in (*_PASSED_AS_GIVEN, *own) if name in args}
    if args.folder is None:
        options["folder"] = args.path_column[-1]
        options["path_column"] = args.path_column[:-1]
    if "rename" in args:
        options["rename"] = _parse_renames(args.rename)
    return options | {
        "classes": _parse_classes(args.classes),
        "backbone": make_backbone(args),
        "class_weight": parse_class_weight(args.class_weight),
        "random_state": args.seed,
    }


def _parse_classes(words: list[str] | None) -> list[str] | None:
    """Split each word at its commas. A name that has one goes in quotes, as in a CSV file."""
    if words is None:
        return None
    return [name for names in csv.reader(words, skipinitialspace=True) for name in names]


def _parse_renames(pairs: list[str]) -> dict[str, str]:
    names: dict[str, str] = {}
    for pair in pairs:
        cut = pair.find("=", 1)  # A class's name may begin with "=".
        if cut < 0:
            raise ValueError(f"--rename takes OLD=NEW, not {pair!r}.")
        old, new = pair[:cut], pair[cut + 1 :]
        if names.setdefault(old, new) != new:
            raise ValueError(f"--rename gives {old!r} two new names.")
    return names


def make_backbone(args: argparse.Namespace) -> Any:
    """Return the ``Backbone`` that the arguments describe."""
    from skactive.labelling import Backbone

    models: list[str] = []
    for name in args.backbone or ["default"]:
        models.extend(FOLDER_BACKBONES if name == "default" else [name])
    return Backbone(
        models,
        image_size=args.image_size,
        mixed_precision=bool(args.mixed_precision),
        cache=args.cache or True,
        device=args.device,
        verbose=1,
        **rendering_options(args),
    )


def show(report: object) -> None:
    """Print a command's report, even where the terminal has no letter for a class's name."""
    encoding = sys.stdout.encoding or "utf-8"
    print(str(report).encode(encoding, "backslashreplace").decode(encoding))
