"""The words by which other tools mark a machine's guess, or an image that has no label yet."""

import re

GUESSED = "marked as guesses"
"""Why such a row gives no label, as the summary words it."""

# All of these are matched in lower case, without spaces or punctuation.
_LABELLING = "annotat|label|classif|identif|determin|verif|valid|review"
_WHOSE_COLUMN = re.compile(
    rf"status|source|origin|method|annotator|labell?er|.*({_LABELLING}).*"
    "(status|state|source|origin|method|type|by)"
)
_MACHINES = {
    *("predicted", "prediction", "suggested", "suggestion", "pseudo", "pseudolabel"),
    *("model", "machine", "machinelearning", "ml", "ai", "computer", "computervision"),
    *("auto", "automatic", "automated", "algorithm", "classifier"),
    "dubious",  # EcoTaxa's word for a guess that a person could not confirm.
}
_BY_PERSON_COLUMN = re.compile(f"(is)?(human|manual|manually)({_LABELLING}|confirm|check)[a-z]*ed")
_BY_MACHINE_COLUMN = re.compile(
    rf"is(predicted|prediction|pseudo|pseudolabel)|(is)?(auto|machine)({_LABELLING})[a-z]*ed"
)
_YES = {"yes", "y", "true", "1"}
_NO = {"no", "n", "false", "0"}

_UNLABELLED = re.compile(
    "(un|not|notyet|tobe)(labell?ed|sorted|classified|categori[sz]ed|annotated|assigned|tagged"
    "|reviewed)(images|data)?|(no|needs?|without)(labels?|class)"
    "|(to|for|needs?)(do|label|sort|classify|annotate|review)"
)


def marks_of_a_guess(column: str) -> set[str]:
    """Return the cells by which a column of this name says that no person gave the row's label."""
    if _WHOSE_COLUMN.fullmatch(column):
        return _MACHINES
    if _BY_PERSON_COLUMN.fullmatch(column):
        return _NO
    return _YES if _BY_MACHINE_COLUMN.fullmatch(column) else set()


def means_unlabelled(name: str) -> bool:
    """Whether a folder or a column of this name is for the images that have no class yet."""
    return bool(_UNLABELLED.fullmatch(re.sub(r"[\W_]", "", name).casefold()))
