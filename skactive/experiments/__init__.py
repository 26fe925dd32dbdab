"""Simulate active learning on labelled data, and compare strategies.

Needs the ``experiments`` extra: in a clone, ``pip install ".[experiments]"``.
"""

from skactive.experiments._compare import (
    dolan_more_curves,
    gap_from_best,
    labels_to_reach,
    paired_gain,
    rank_curves,
)
from skactive.experiments._measure import MEASURES
from skactive.experiments._models import FOLDER_MODEL, NETS
from skactive.experiments._plot_results import (
    plot_disagreement,
    plot_dolan_more_curves,
    plot_learning_curves,
    plot_rank_curves,
    plot_sigma,
)
from skactive.experiments._plot_scores import plot_fitted_distributions, plot_scores_by_class
from skactive.experiments._protocols import Protocol, load_protocol
from skactive.experiments._simulate import simulate
from skactive.experiments._store import ResultsFolder, read_results
from skactive.experiments._summary import format_summary, summarize

__all__ = [
    "Protocol",
    "dolan_more_curves",
    "format_summary",
    "gap_from_best",
    "labels_to_reach",
    "load_protocol",
    "paired_gain",
    "plot_disagreement",
    "plot_dolan_more_curves",
    "plot_fitted_distributions",
    "plot_learning_curves",
    "plot_rank_curves",
    "plot_scores_by_class",
    "plot_sigma",
    "rank_curves",
    "read_results",
    "simulate",
    "summarize",
]
