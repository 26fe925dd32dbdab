"""``skactive predict``: classify every image of a folder."""

import argparse
from typing import Any

from skactive.cli._folder_options import add_folder_options, folder_options, show


def add_parser(subparsers: Any) -> None:
    """Add the command and its arguments."""
    parser = subparsers.add_parser(
        "predict",
        help="classify every image of a folder",
        description="Train on the labels so far and write a prediction for every image.",
        epilog="example: skactive predict photos --labels round1.csv -o predictions.csv",
    )
    add_folder_options(parser, "the table of predictions (.csv)")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    """Write the predictions and print the round's report."""
    from skactive.labelling import predict_folder

    show(predict_folder(**folder_options(args)))
