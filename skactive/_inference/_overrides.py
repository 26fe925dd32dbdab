"""The one rule for subclasses: a method that the user has replaced is called, with no short cut."""

from typing import Any

# The short cuts give what the methods of these modules give.
_KNOWN_MODULES = ("skactive.", "sklearn.", "imblearn.", "skorch.net", "skorch.classifier")


def overrides(instance: Any, *methods: str) -> bool:
    """Whether a subclass from any other module has replaced one of these methods."""
    for method in methods:
        owners = [kind for kind in type(instance).__mro__ if method in vars(kind)]
        if len(owners) > 1 and not owners[0].__module__.startswith(_KNOWN_MODULES):
            return True
    return False
