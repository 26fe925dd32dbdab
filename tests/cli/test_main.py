import subprocess
import sys
import warnings

import pytest

from skactive.cli import _simulate, main


@pytest.mark.parametrize("command", [[], ["simulate"], ["query"], ["predict"]])
def test_help_imports_nothing_heavy(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "skactive", *command, "--help"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.stdout.startswith("usage: skactive")
    assert "skactive.cli" in imported
    assert not imported & {"torch", "sklearn", "pandas", "matplotlib"}


@pytest.mark.parametrize(
    ("error", "status", "line"),
    [
        (ValueError("One.\n  Two."), 1, "error: One. Two."),
        (PermissionError(13, "Permission denied", "out"), 1, "error: out: Permission denied"),
        (
            ModuleNotFoundError(name="matplotlib.pyplot"),
            1,
            'error: This command needs matplotlib. In a clone: pip install ".[experiments]"',
        ),
        (KeyboardInterrupt(), 130, "interrupted"),
    ],
)
def test_a_failure_is_one_line_and_a_status(monkeypatch, capsys, error, status, line):
    def fail(arguments):
        warnings.warn("Careful.", stacklevel=1)
        raise error

    monkeypatch.setattr(_simulate, "run", fail)
    with warnings.catch_warnings(action="always"):
        assert main(["simulate"]) == status
    assert capsys.readouterr().err == f"skactive: warning: Careful.\nskactive: {line}\n"
