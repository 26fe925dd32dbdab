"""From a folder of images to labels: what ``skactive query`` and ``skactive predict`` run."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skactive.labelling._backbone import Backbone
    from skactive.labelling._labels import Labels, read_labels
    from skactive.labelling._report import Report
    from skactive.labelling._round import predict_folder, query_folder

__all__ = ["Backbone", "Labels", "Report", "predict_folder", "query_folder", "read_labels"]

# Reading label files needs no torch, so names load on first use.
_HOMES = {
    "Backbone": "_backbone",
    "Labels": "_labels",
    "Report": "_report",
    "predict_folder": "_round",
    "query_folder": "_round",
    "read_labels": "_labels",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
