"""Released names and signatures must keep working. To add some: python -m tests.test_public_api"""

import inspect
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

SNAPSHOT = Path(__file__).with_name("public_api.txt")
MODULES = ["", ".datasets", ".experiments", ".functional", ".labelling", ".models", ".strategies"]


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    bare = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
    return re.sub(r"<class '(?:[\w.]+\.)?(\w+)'>", r"\1", str(inspect.Signature(bare)))


def members(kind):
    for name in dir(kind):
        owner = next(base for base in kind.__mro__ if name in vars(base))
        is_skorch_hook = any(hasattr(b, name) for b in kind.__mro__ if "skorch" in b.__module__)
        is_generated = name.endswith("_request") or name == "set_output"
        if owner.__module__.startswith("skactive") and name[0] != "_" and not is_generated:
            member = getattr(kind, name)
            if inspect.isfunction(member) and not is_skorch_hook:
                yield f".{name}{signature(member)}"
            elif isinstance(member, property):
                yield f".{name}"


def run(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)


def public_api():
    for module in (import_module(f"skactive{name}") for name in MODULES):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            is_given = name in ("Rows", "Candidates", "Context")  # Users never build these.
            yield path + (signature(value) if callable(value) and not is_given else "")
            if inspect.isclass(value):
                yield from (path + member for member in members(value))
    yield from (f"strategy={name}" for name in import_module("skactive.strategies").STRATEGIES)
    for command in ("simulate", "query", "predict"):
        usage = run("-m", "skactive", command, "--help").stdout
        flags = set(re.findall(r"(?<=[\s\[])--?[a-z][a-z-]*", usage))
        yield from (f"skactive {command} {flag}" for flag in sorted(flags))


def test_the_public_names_and_signatures_are_those_released():
    assert list(public_api()) == SNAPSHOT.read_text().splitlines()


def test_importing_the_package_does_not_import_torch():
    assert run("-c", "import skactive, sys; print('torch' in sys.modules)").stdout == "False\n"


if __name__ == "__main__":
    SNAPSHOT.write_text("\n".join(public_api()) + "\n")
