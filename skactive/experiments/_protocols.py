"""Whole experiments as data, and the papers' own by name."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from importlib.resources import files
from typing import Any

import pandas as pd

from skactive.datasets import DataSplit, load_dataset
from skactive.experiments._models import FOLDER_MODEL, make_estimator
from skactive.experiments._schedule import Schedule
from skactive.experiments._simulate import simulate
from skactive.models import PoolFeatures


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """Every setting of an experiment. Change some with :func:`dataclasses.replace`.

    Parameters
    ----------
    dataset : str
        A name or path for :func:`~skactive.datasets.load_dataset`.
    image_size : int, optional
        The side that its image files are resized to.
    model : str
        A net: ``"small-cnn"``, ``"scnn"``, ``"kcnn"``, ``"resnet18"``, ``"wrn-16-8"``, or
        ``"linear"``, which is dropout and one linear layer. Or scikit-learn's ``"logistic"`` (on
        standardised features) or ``"forest"``. Or ``"folder"``: the pool's features, the head and
        the first batch of ``skactive query``, for data that are a backbone's features.
    training : dict
        For a net: ``optimizer`` (``"adam"`` or ``"nesterov"``), ``milestones`` (the epochs after
        which the learning rate is multiplied by ``decay``), and any parameter of
        :class:`~skactive.models.CNNClassifier`. For ``"folder"``: ``class_weight``.
    strategies : list or dict
        As in :func:`simulate`.
    n_initial, batch_size, n_rounds, seeds : int
        As in :func:`simulate`.
    imbalance : str, optional
        As in :func:`simulate`.
    subsample, n_pool, n_validation, n_test : int, optional
        As in :func:`simulate`.
    stratify_initial : bool, default=False
        As in :func:`simulate`.
    metric : str, default="balanced_accuracy"
        The column of the results that strategies are to be compared by.
    """

    dataset: str
    image_size: int | None = None
    model: str
    training: Mapping[str, Any] = field(default_factory=dict)
    strategies: Mapping[str, Any] | Sequence[Any]
    n_initial: int
    batch_size: int
    n_rounds: int
    seeds: int | Sequence[int] = 5
    imbalance: str | None = None
    subsample: int | None = None
    n_pool: int | None = None
    n_validation: int = 0
    n_test: int | None = None
    stratify_initial: bool = False
    metric: str = "balanced_accuracy"

    def run(
        self,
        data: DataSplit | None = None,
        *,
        device: str = "auto",
        folder: str | os.PathLike[str] | None = None,
        n_jobs: int | None = None,
        verbose: int = 1,
    ) -> pd.DataFrame:
        """Run the experiment.

        Parameters
        ----------
        data : tuple, optional
            ``(X_train, y_train, X_test, y_test)``, to use instead of ``dataset``.
        device : str, default="auto"
            Where a net runs.
        folder : str or path, optional
            As in :func:`simulate`.
        n_jobs : int, optional
            As in :func:`simulate`.
        verbose : int, default=1
            As in :func:`simulate`.

        Returns
        -------
        DataFrame
            As :func:`simulate` returns.
        """
        names = [setting.name for setting in fields(Schedule)]
        schedule = {name: getattr(self, name) for name in names if hasattr(self, name)}
        if self.model == FOLDER_MODEL:
            schedule |= {"query_initial": True, "features": PoolFeatures(device=device)}
        estimator = make_estimator(self.model, self.training, device)
        if data is None:
            data = load_dataset(self.dataset, image_size=self.image_size)
        return simulate(
            estimator,
            data,
            self.strategies,
            seeds=self.seeds,
            folder=folder,
            n_jobs=n_jobs,
            verbose=verbose,
            **schedule,
        )


def load_protocol(name: str) -> Protocol:
    """Return one of the papers' experiments.

    Parameters
    ----------
    name : str
        ``"step-10"`` or ``"step-5"``, from "Nonlinear Rescaling of Acquisition Metric Values Based
        on Distribution Fitting". Or, from "Least Probable Disagreement Region for Active
        Learning", ``"lpdr-"`` and one of ``mnist``, ``cifar10``, ``svhn``, ``emnist``,
        ``cifar100``, ``cifar100-wrn``, ``tiny-imagenet``, ``food101`` and ``ham10000``.

    Returns
    -------
    Protocol
        The settings as published. In full, each takes days on a CPU.

    Examples
    --------
    >>> from dataclasses import replace
    >>> protocol = load_protocol("lpdr-mnist")
    >>> protocol.n_initial + protocol.n_rounds * protocol.batch_size
    1020
    >>> shorter = replace(protocol, model="small-cnn", n_rounds=10)
    """
    presets = tomllib.loads(files(__package__).joinpath("protocols.toml").read_text("utf-8"))
    if name not in presets["protocols"]:
        known = ", ".join(presets["protocols"])
        raise ValueError(f"There is no protocol {name!r}. Choose from {known}.")
    settings = presets["protocols"][name]
    paper = settings.pop("paper")
    return Protocol(**presets["papers"][paper] | settings)
