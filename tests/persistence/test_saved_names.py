"""No move of a class may change what it is called in a file."""

from importlib import import_module

import pytest
from sklearn.base import BaseEstimator
from torch import nn

from skactive._persistence._saved_names import HOMES, saved_class, saved_name


@pytest.mark.parametrize("name", HOMES)
def test_each_saved_name_leads_to_a_class_that_is_saved_under_it(name):
    assert saved_name(saved_class(name)) == name


@pytest.mark.parametrize("package", ["", ".labelling", ".models", ".strategies"])
def test_every_public_estimator_and_module_has_a_saved_name(package):
    module = import_module(f"skactive{package}")
    for name in set(module.__all__) - {"Strategy"}:
        kind = getattr(module, name)
        if isinstance(kind, type) and issubclass(kind, BaseEstimator | nn.Module):
            assert f"{module.__name__}.{name}" in HOMES


def test_a_users_namesake_is_not_taken_for_our_class():
    namesake = type("Margin", (), {"__module__": "mine"})
    assert saved_name(namesake) == "mine.Margin"
