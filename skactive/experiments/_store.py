"""The results folder.

::

    settings.json           what all its runs share
    runs/<label>/           one folder a strategy
        strategy.json       its parameters
        seed-0.json         the rows of results, and the positions labelled
        seed-0.pickle       the learner, until the run has finished
    results.csv             every row of every run
"""

import json
import os
import pickle
import re
import warnings
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from skactive._persistence import read_checkpoint
from skactive._utils.files import atomic_write
from skactive.experiments._describe import (
    as_of_today,
    first_difference,
    has_head_without_class_weight,
)

Record = dict[str, Any]


class RunFiles:
    """The files of one strategy and seed. No other run touches them."""

    def __init__(self, folder: Path, seed: int) -> None:
        self._record = folder / f"seed-{seed}.json"
        self._checkpoint = self._record.with_suffix(".pickle")

    def load_finished(self) -> Record | None:
        record = _read_json(self._record) if self._record.exists() else None
        return record if record and record["finished"] else None

    def load_checkpoint(self) -> Any:
        if not (self._record.exists() and self._checkpoint.exists()):
            return None
        try:
            return read_checkpoint(self._checkpoint.read_bytes())
        except Exception as error:  # Unpickling can raise anything, and a rerun gives the same.
            warnings.warn(f"Starting {self._checkpoint} again: {error}", stacklevel=2)
            return None

    def save(self, record: Record, checkpoint: Any = None) -> None:
        _write_json(self._record, record)
        if record["finished"]:
            self._checkpoint.unlink(missing_ok=True)
            return
        try:
            with atomic_write(self._checkpoint) as file:
                pickle.dump(checkpoint, file)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            warnings.warn(
                f"If stopped, this run will restart from its first round: {error}", stacklevel=2
            )


class ResultsFolder:
    """A folder whose runs all have the same settings."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._name = os.fspath(folder)
        self._folder = Path(folder).expanduser().resolve()  # Workers may run elsewhere.

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other simulations out. The lock ends with its process, even one that is killed."""
        self._folder.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(self._folder / ".lock").acquire(blocking=False)
        except Timeout:
            raise ValueError(
                f"Another simulation is running in {self._name}. Wait for it, or choose another "
                "folder."
            ) from None
        with held:
            yield

    def claim(self, settings: dict[str, Any], strategies: dict[str, Any]) -> None:
        """Note the settings, or refuse if results made with others are here."""
        settings_file = self._folder / "settings.json"
        for name in ("results.csv", "settings.json"):
            if (self._folder / name).exists() and not (self._folder / "runs").is_dir():
                raise ValueError(
                    f"{self._name} has a {name} but no record of the runs behind it. Choose "
                    "another folder, so that it is not overwritten."
                )
        # Settings bind only once they have results, so that a failed start can be corrected.
        if any(self._folder.glob("runs/*/seed-*.json")):
            self._check(settings_file, settings, "Choose another folder.")
        for label, parameters in strategies.items():
            folder = self._strategy_folder(label)
            if any(folder.glob("seed-*.json")):
                advice = f"Give {label} another label, or delete runs/{folder.name} there."
                self._check(folder / "strategy.json", parameters, advice)
        for label, parameters in strategies.items():
            folder = self._strategy_folder(label)
            if not any(folder.glob("seed-*.json")):
                _write_json(folder / "strategy.json", parameters)
        _write_json(settings_file, settings, indent=1)

    def predates_class_weight(self) -> bool:
        """Whether its results are from the head that always weighed the classes alike."""
        files = self._folder.glob("runs/*/strategy.json")
        return any(has_head_without_class_weight(_read_json(file)) for file in files)

    def files(self, label: str, seed: int) -> RunFiles:
        return RunFiles(self._strategy_folder(label), seed)

    def write_table(self, first: list[str]) -> None:
        """Gather every run into ``results.csv``, with the strategies `first` at the top."""
        records = [_read_json(path) for path in self._folder.glob("runs/*/seed-*.json")]
        if records:
            with atomic_write(self._folder / "results.csv") as file:
                to_frame(records, first).to_csv(file, index=False, float_format="%.6g")

    def _strategy_folder(self, label: str) -> Path:
        # The checksum keeps apart labels that differ only in case or punctuation.
        readable = re.sub(r"[^a-z0-9_+]+", "-", label.lower())[:40].strip("-")
        return self._folder / "runs" / f"{readable}-{zlib.crc32(label.encode()):08x}"

    def _check(self, path: Path, settings: dict[str, Any], advice: str) -> None:
        if difference := first_difference(as_of_today(_read_json(path)), as_of_today(settings)):
            raise ValueError(f"{self._name} was made with other settings: {difference}. {advice}")


def to_frame(records: Iterable[Record], first: list[str]) -> pd.DataFrame:
    """One table of the records' rows, with the strategies `first` at the top."""
    place = {label: index for index, label in enumerate(first)}

    def order(row: dict[str, Any]) -> tuple[Any, ...]:
        return place.get(row["strategy"], len(place)), row["strategy"], row["seed"], row["round"]

    return pd.DataFrame(sorted((row for record in records for row in record["rows"]), key=order))


def read_results(path: str | os.PathLike[str]) -> pd.DataFrame:
    """Read the results that :func:`simulate` wrote.

    Parameters
    ----------
    path : str or path
        A results folder, or a copy of its ``results.csv``.

    Returns
    -------
    DataFrame
        Every strategy and seed that was run there, unfinished runs included.
    """
    file = Path(path).expanduser()
    file = file / "results.csv" if file.is_dir() else file
    # Labels stay text, even "0.10" or "NA".
    return pd.read_csv(file, dtype={"strategy": str}, keep_default_na=False, na_values=[""])


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is damaged ({error}). Restore it or delete it.") from error


def _write_json(path: Path, content: Any, indent: int | None = None) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as file:
        file.write(json.dumps(content, indent=indent).encode() + b"\n")
