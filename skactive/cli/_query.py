"""``skactive query``: pick the images of a folder to label next."""

import argparse
from typing import Any

from skactive.cli._folder_options import add_folder_options, folder_options, show


def add_parser(subparsers: Any) -> None:
    """Add the command and its arguments."""
    parser = subparsers.add_parser(
        "query",
        help="pick the images of a folder to label next",
        description="Pick the images most worth labelling, given the labels so far.",
        epilog="example: skactive query photos --labels round1.csv -n 50 -o round2.html",
    )
    add_folder_options(parser, "a page to label in (.html), a table (.csv) or Label Studio (.json)")
    parser.add_argument(
        "-n",
        "--n-instances",
        type=int,
        default=50,
        metavar="N",
        help="how many images to pick (default: %(default)s)",
    )
    parser.add_argument(
        "--exclude",
        action="extend",
        nargs="+",
        default=[],
        metavar="FILE",
        help="hold back the images of a batch that is out for labelling, or of a list of paths",
    )
    parser.add_argument(
        "--strategy",
        default="auto",
        metavar="NAME",
        help="any strategy's name, with +evt to rescale its scores (default: %(default)s)",
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    """Write the batch and print the round's report."""
    from skactive.labelling import query_folder

    report = query_folder(
        n_instances=args.n_instances,
        exclude=args.exclude,
        strategy=args.strategy,
        **folder_options(args),
    )
    show(report)
