"""A folder command's class weights, whose names must be those of its classes."""

from collections.abc import Collection, Mapping

from skactive._utils.validation import check_class_weight
from skactive.labelling._formats import tidy

ClassWeight = str | Mapping[str, float] | None


def tidy_class_weight(class_weight: ClassWeight) -> ClassWeight:
    """Return the weights with their names tidied as labels are."""
    check_class_weight(class_weight)
    if not isinstance(class_weight, Mapping):
        return class_weight
    return {tidy(str(name)): weight for name, weight in class_weight.items()}


def unknown_classes(class_weight: ClassWeight, classes: Collection[str]) -> str | None:
    """Say which weights are for none of these classes, if any are."""
    named = class_weight if isinstance(class_weight, Mapping) else {}
    unknown = [repr(name) for name in named if name not in classes]
    if not unknown:
        return None
    return (
        f"--class-weight names {', '.join(unknown)}, which no image is labelled. The classes so "
        f"far are: {', '.join(sorted(classes)) or 'none'}."
    )
