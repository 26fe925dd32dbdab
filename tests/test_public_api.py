"""Released names, arguments and flags must keep working. To add: python -m tests.test_public_api"""

import argparse
import dataclasses
import inspect
import re
import subprocess
import sys
import tomllib
from importlib import import_module
from pathlib import Path
from unittest import mock

from skactive.cli import main

SNAPSHOT = Path(__file__).with_name("public_api.txt")
MODULES = ["", ".cli", ".datasets", ".experiments", ".functional", ".labelling", ".models"]
MODULES += [".inspection", ".strategies"]
GIVEN = ("Rows", "Candidates", "Context", "Hypotheses")  # Users never build these.
SKORCH_STEPS = re.compile("get_(?!params$)|initialize|fit_loop|infer")


def arguments(path, function):
    """The required arguments in one line, so that a new one shows; then a line for each other."""
    required, optional = [], []
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        text = str(parameter.replace(annotation=parameter.empty))
        text = re.sub(r"<class '(?:[\w.]+\.)?(\w+)'>", r"\1", text)
        is_positional = parameter.kind is parameter.POSITIONAL_OR_KEYWORD
        if parameter.default is parameter.empty and "*" not in text:
            required.append(text if is_positional else f"{text}=")
        else:
            optional.append(f"{path} {text}" + f" at {place}" * is_positional)
    return [f"{path}({', '.join(required)})", *optional]


def documented_attributes(kind):
    section = re.search(r"^Attributes\n-+\n(.*?)(\n\n\w+\n-|\Z)", inspect.getdoc(kind), re.M | re.S)
    lines = re.findall(r"^(\w[\w, ]*) :", section[1], re.M) if section else []
    return [name for line in lines for name in line.split(", ")]


def members(path, kind):
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else []
    yield from (f"{path}.{field.name}" for field in fields)
    yield from (f"{path}.{name}" for name in documented_attributes(kind))
    for name in dir(kind):
        owner = next(base for base in kind.__mro__ if name in vars(base))
        is_generated = name.endswith("_request") or name == "set_output"
        is_step = "skorch" in str(kind.__mro__) and SKORCH_STEPS.match(name)
        is_public = name[0] != "_" or (name in ("__len__", "__getitem__") and owner is not tuple)
        if is_public and owner.__module__.startswith("skactive") and not (is_generated or is_step):
            member = getattr(kind, name)
            is_method = inspect.isfunction(member)
            yield from arguments(f"{path}.{name}", member) if is_method else [f"{path}.{name}"]


def flags(parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            yield from (line for command in action.choices.values() for line in flags(command))
            continue
        traits = {"nargs": action.nargs, "default": action.default, "required": action.required}
        text = " ".join(f"{k}={v}" for k, v in traits.items() if v not in (None, argparse.SUPPRESS))
        for flag in action.option_strings or [action.dest]:
            yield f"{parser.prog} {flag} {text}"
            yield from (f"{parser.prog} {flag} {choice}" for choice in action.choices or ())


def command_parser():
    with mock.patch.object(argparse.ArgumentParser, "parse_args", autospec=True) as parse:
        main([])
    return parse.call_args.args[0]


def public_api():
    lines = ["skactive.__version__"] * hasattr(import_module("skactive"), "__version__")
    for module in (import_module(f"skactive{name}") for name in MODULES):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            lines += arguments(path, value) if callable(value) and name not in GIVEN else [path]
            lines += members(path, value) if inspect.isclass(value) else []
    lines += [f"strategy={name}" for name in import_module("skactive.strategies").STRATEGIES]
    protocols = Path(import_module("skactive.experiments").__path__[0], "protocols.toml")
    lines += [f"protocol={name}" for name in tomllib.loads(protocols.read_text())["protocols"]]
    return {*lines, *flags(command_parser())}


def listed():
    return set(SNAPSHOT.read_text().splitlines())


def test_every_listed_name_argument_and_flag_still_exists():
    assert sorted(listed() - public_api()) == []


def test_nothing_becomes_public_by_accident():
    assert sorted(public_api() - listed()) == []


def test_importing_the_package_does_not_import_torch():
    code = "import skactive, skactive.labelling, sys; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


if __name__ == "__main__":
    SNAPSHOT.write_text("\n".join(sorted(listed() | public_api())) + "\n")  # It only ever adds.
