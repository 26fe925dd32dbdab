"""The ``skactive`` command: arguments and printing only.

A module's ``add_parser(subparsers)`` adds its commands, each with ``run`` as a default. The library
is loaded inside ``run``, so that ``--help`` does not wait for torch.
"""

import argparse
import errno
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from skactive import __version__
from skactive.cli import _folder_commands, _simulate

__all__ = ["main"]

_EXTRAS = {
    "experiments": ["matplotlib", "pandas"],
    "labelling": ["chardet", "jinja2", "openpyxl", "starlette", "timm", "transformers", "uvicorn"],
    "onnx": ["onnx", "onnxscript"],
}
_FULL = (errno.ENOSPC, errno.EDQUOT)
_INTERRUPTED = 130  # What a shell reports for a process ended by Ctrl-C.


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status.

    Parameters
    ----------
    argv : sequence of str, optional
        The arguments, without the program's name. By default, those of the process.
    """
    arguments = _parser().parse_args(argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            return arguments.run(arguments) or 0
    except KeyboardInterrupt:
        _say("interrupted")
        return _INTERRUPTED
    except (ValueError, OSError, ImportError, MemoryError) as error:
        _say(f"error: {_describe(error)}")
        return 1


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="skactive", description="Active learning for images with rare classes."
    )
    parser.add_argument("--version", action="version", version=f"skactive {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in (_folder_commands, _simulate):
        command.add_parser(subparsers)
    return parser


def _describe(error: Exception) -> str:
    if isinstance(error, ModuleNotFoundError) and error.name:
        package = error.name.partition(".")[0]
        for extra, packages in _EXTRAS.items():
            if package in packages:
                return f'This command needs {package}. In a clone: pip install ".[{extra}]"'
    if isinstance(error, OSError) and error.filename and error.strerror:
        advice = ". Make room on that disk, or use another." if error.errno in _FULL else ""
        return f"{error.filename}: {error.strerror}{advice}"
    return str(error) or type(error).__name__


def _show_warning(message: Warning | str, *_source: Any, **_options: Any) -> None:
    _say(f"warning: {message}")


def _say(message: str) -> None:
    one_line = " ".join(line.strip() for line in message.splitlines())
    print("skactive:", one_line, file=sys.stderr)
