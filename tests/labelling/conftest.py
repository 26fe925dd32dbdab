import shlex

import pytest

from skactive.cli import main


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """Work in an empty folder, with a feature cache of the test's own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "skactive"


@pytest.fixture(autouse=True)
def quick_saves(monkeypatch):
    """Most tests save a label file at one go, so nothing need wait long for that to end."""
    for wait in ("SETTLE_SECONDS", "SHORT_SAVE_SECONDS"):
        monkeypatch.setattr(f"skactive.labelling._store._watched_file.{wait}", 0.02)


@pytest.fixture
def skactive(weights, capsys):
    """Return a function that runs a line, checks its exit status, and returns what it printed."""

    def run(line, status=0):
        command, *arguments = shlex.split(line)
        backbone = ["--backbone", str(weights), "--image-size", "16"] * ("--model" not in line)
        assert main([command, *backbone, *arguments]) == status, capsys.readouterr().err
        return capsys.readouterr()

    return run
