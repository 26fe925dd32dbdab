"""Which images each view of the page offers.

A new view is a function here and a line in `VIEWS`, and a tab of that name in the page.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from skactive.labelling._formats import Pick
from skactive.labelling._server._trainer import TrainedRound
from skactive.labelling._store import LabelStore


class Situation(NamedTuple):
    """What a view chooses from. The label file may be ahead of the trained round."""

    store: LabelStore
    trained: TrainedRound | None
    """``None`` until the images are read."""
    shuffled: list[str]
    """All the images, in an order that the seed fixes."""
    class_name: str
    """The class that the user chose, in a view that has one."""


class View(NamedTuple):
    picks: Callable[[Situation], Iterable[Pick]]
    """Gives the images, the best first. Only the first few are taken."""
    size: int = 12
    """How many to send at once. By default, enough to keep some loaded behind the one shown."""
    keeps_tabs_apart: bool = False
    """Whether what a tab is sent comes last for the others, so that they label other images."""


def _label(now: Situation) -> Iterator[Pick]:
    """The strategy's picks, and random images to fill any wait for the model."""
    spare: Iterable[str] = now.shuffled
    if now.trained:
        yield from _unanswered(now.store, now.trained.picks)
        readable = now.trained.job.folder.positions
        spare = (path for path in now.shuffled if path in readable)
    yield from _unanswered(now.store, map(Pick, spare))


def _grid(now: Situation) -> Iterator[Pick]:
    if now.trained:
        yield from _unanswered(now.store, now.trained.guessed(now.class_name))


def _find(now: Situation) -> Iterator[Pick]:
    if now.trained:
        yield from _unanswered(now.store, now.trained.found(now.class_name))


def _review(now: Situation) -> Iterator[Pick]:
    """Conflicts, and then the doubtful labels that have not been reviewed or changed."""
    for path, classes in now.store.known.conflicts.items():
        yield Pick(path, extras={"disputed": "\n".join(classes)})
    if now.trained:
        answers = now.store.known.answers
        reviewed = now.store.known.reviewed
        for pick in now.trained.doubtful:
            if pick.path not in reviewed and answers.get(pick.path) == pick.extras["current"]:
                yield pick


def _audit(now: Situation) -> Iterator[Pick]:
    return (Pick(path) for path, answer in now.store.known.audit.items() if answer is None)


def _unanswered(store: LabelStore, picks: Iterable[Pick]) -> Iterator[Pick]:
    for pick in picks:
        is_elsewhere = pick.path in store.known.audit or pick.path in store.known.conflicts
        if store.known.answers.get(pick.path) is None and not is_elsewhere:
            yield pick


VIEWS = {
    "label": View(_label, keeps_tabs_apart=True),
    "grid": View(_grid, size=24),
    "find": View(_find),
    "review": View(_review),
    "audit": View(_audit),
}
