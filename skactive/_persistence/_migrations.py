"""Bringing the objects that an earlier release pickled up to date. No class does this itself."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from skactive._persistence._saved_names import saved_class, saved_name
from skactive._persistence._state import restore
from skactive._vision.rendering import AS_IN_FORMAT_2

Attributes = dict[str, Any]

# Until format 3, a pickled learner had its records as these attributes.
_PUBLIC_RECORDS = """
    X y sample_weight classes estimator strategy rescaler query_info n_features_in feature_names_in
"""
_RECORDS = {
    **{f"{key}_": key for key in _PUBLIC_RECORDS.split()},
    "_round": "round",
    "_drawn_seed": "drawn_seed",
    "_pending": "pending_strategy_state",
}


def _learner(learner: Any, attributes: Attributes) -> None:
    attributes.setdefault("missing_label", None)  # Format 1 had none.
    state = {key: attributes.pop(name) for name, key in _RECORDS.items() if name in attributes}
    if state:
        restore(learner, state)


def _backbone(_: Any, attributes: Attributes) -> None:
    """Format 1 lacked three parameters, and format 2 had no detail, channels or pages."""
    attributes.setdefault("blocks", False)
    attributes.setdefault("mixed_precision", False)
    attributes.setdefault("pixel_range", None)
    attributes.setdefault("detail", False)
    attributes.setdefault("channels", None)
    attributes.setdefault("page", AS_IN_FORMAT_2)


def _backbone_before_format_3(backbone: Any, attributes: Attributes) -> None:
    """It pooled and normalised some models wrongly, and its head was trained on those features."""
    _backbone(backbone, attributes)
    model = attributes["model"]
    is_list = isinstance(model, list | tuple)
    saved = {each.name: each for each in attributes.get("_packed", ())}
    sources = []
    for name in map(os.fspath, model if is_list else [model]):
        source = _saved_weights(saved[name]) if name in saved else _absent_weights(name)
        sources.append(source)
    names = [str(source) for source in sources]
    attributes["model"] = names if is_list else names[0]
    if packed := tuple(source for source in sources if not isinstance(source, str)):
        attributes["_packed"] = packed


def _saved_weights(packed: Any) -> Any:
    is_named_by_path = " as " in packed.identity  # That of a file was "HASH as ARCHITECTURE".
    marked = packed.read_as_format_2()
    return marked.named_by_contents() if is_named_by_path else marked


def _absent_weights(name: str) -> Any:
    import timm

    if timm.is_model(name):  # These are read as they always were.
        return name
    packed: Any = saved_class("skactive.labelling.Packed")
    return packed(name, identity="", files={}, as_format_2=True)


def _head(_: Any, attributes: Attributes) -> None:
    """In format 2 it had no intercept, and weighed all classes alike."""
    attributes.setdefault("class_weight", "balanced")
    if "weights_" in attributes:
        n_classes = len(attributes["classes_"])
        attributes.setdefault("intercept_", np.zeros(n_classes))
        attributes.setdefault("class_weight_", np.ones(n_classes))


def _labelled_blocks(_: Any, attributes: Attributes) -> None:
    """In format 2, each image was a scene of its own."""
    if "known_" in attributes:
        attributes.setdefault("scenes_", np.arange(len(attributes["known_"])))


_MIGRATIONS: dict[str, Callable[[Any, Attributes], None]] = {
    "skactive.ActiveLearner": _learner,
    "skactive.inspection.LabelledBlocks": _labelled_blocks,
    "skactive.labelling.Backbone": _backbone,
    "skactive.models.BlockRidge": _head,
}
# Where an object's attributes do not show its age, its file's format does.
_BEFORE_FORMAT_3 = _MIGRATIONS | {"skactive.labelling.Backbone": _backbone_before_format_3}


def migrating(found: Any, file_format: int | None = None) -> Any:
    """Return what a pickle is to build in place of the class `found`, so that it is migrated."""
    migrations = _BEFORE_FORMAT_3 if file_format in (1, 2) else _MIGRATIONS
    bases = map(saved_name, getattr(found, "__mro__", ()))
    migration = next((migrations[name] for name in bases if name in migrations), None)
    if migration is None:
        return found

    def set_state(self: Any, attributes: Attributes) -> None:
        self.__class__ = found
        migration(self, attributes)
        self.__setstate__(attributes)

    return type(found.__name__, (found,), {"__setstate__": set_state})
