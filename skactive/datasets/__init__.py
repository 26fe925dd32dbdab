"""Labelled data for simulations, and ways to make it imbalanced."""

from skactive.datasets._folders import LabelledFiles, as_split, find_class_folders
from skactive.datasets._imbalance import long_tail_imbalance, step_imbalance
from skactive.datasets._load import load_dataset
from skactive.datasets._split import DataSplit, stratified_head

__all__ = ["DataSplit", "load_dataset", "long_tail_imbalance", "step_imbalance"]
