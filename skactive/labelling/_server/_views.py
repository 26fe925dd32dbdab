"""Which images each view of the page offers.

A new view is a function here, a line in `VIEWS`, and an entry in the page's `live/views.js`. Only
`_audit` may go by which images are audited: an audit is fair while nothing else depends on that.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from skactive.labelling._formats import Pick
from skactive.labelling._server._finishing import N_AHEAD
from skactive.labelling._server._gaps import Gaps
from skactive.labelling._server._round import N_PICKS, TrainedRound
from skactive.labelling._store import Known


class Situation(NamedTuple):
    """What a view chooses from. The labels may be ahead of the trained round."""

    gaps: Gaps
    trained: TrainedRound | None
    """``None`` until the images are read."""
    shuffled: list[str]
    """All the images, in an order that the seed fixes."""
    class_name: str
    """The class that the user chose, in a view that has one."""

    @property
    def known(self) -> Known:
        return self.gaps.known

    def is_open(self, path: str) -> bool:
        return self.known.answers.get(path) is None and path not in self.known.conflicts

    def is_unfinished(self, path: str) -> bool:
        return self.is_open(path) or path in self.gaps.labelled

    def lacks_class(self, path: str) -> bool:
        """Whether an image has a label that leaves the chosen class unknown."""
        return self.class_name in self.gaps.labelled.get(path, ())


class View(NamedTuple):
    picks: Callable[[Situation], Iterable[Pick]]
    """Gives the images, the best first. Only the first few are taken."""
    size: int = 12
    """How many to send at once. By default, enough to keep some loaded behind the one shown."""
    keeps_tabs_apart: bool = False
    """Whether what a tab is sent comes last for the others, so that they label other images."""
    hides_guesses: bool = False
    """Whether it may offer the images that prove a finished folder's bound."""
    tells_who: bool = False
    """Whether each image comes with who has given it which class."""
    keeps_labels: bool = False
    """Whether a guess of several classes gives way to what a person has said of the image."""


def _label(now: Situation) -> Iterator[Pick]:
    """The strategy's picks, and random images to fill any wait for the model.

    Those that are answered in part come last.
    """
    spare: Iterable[str] = filter(now.is_open, now.shuffled)
    if now.trained:
        yield from (pick for pick in now.trained.picks if now.is_open(pick.path))
        readable = now.trained.job.folder.positions
        spare = (path for path in spare if path in readable)
    yield from map(Pick, spare)
    partial = [*now.gaps.labelled]
    if now.trained:
        yield from now.trained.with_guesses(partial[:N_PICKS])
    yield from map(Pick, partial)


def _finish(now: Situation) -> Iterator[Pick]:
    if now.trained is None or now.trained.finishing is None:
        return _label(now)
    return (pick for pick in now.trained.finishing.picks if now.is_unfinished(pick.path))


def _finish_in_a_grid(now: Situation) -> Iterator[Pick]:
    if now.trained and now.trained.finishing:
        picks = (pick for pick in now.trained.finishing.grid if pick.predicted == now.class_name)
        yield from _maybe_of_class(now, picks)


def _grid(now: Situation) -> Iterator[Pick]:
    if now.trained:
        rank = now.trained.likeliest if now.known.multi_label else now.trained.guessed
        yield from _maybe_of_class(now, rank(now.class_name))


def _gaps(now: Situation) -> Iterator[Pick]:
    """The labelled images for which a class is unknown, in any order until there is a model."""
    ranked = now.trained.likeliest(now.class_name) if now.trained else ()
    picks = chain(ranked, map(Pick, now.gaps.labelled))
    return (pick for pick in picks if now.lacks_class(pick.path))


def _find(now: Situation) -> Iterator[Pick]:
    if now.trained:
        yield from _maybe_of_class(now, now.trained.found(now.class_name))


def _review(now: Situation) -> Iterator[Pick]:
    """Conflicts, and then the doubtful labels that have not been reviewed or changed."""
    known = now.known
    for path, classes in known.conflicts.items():
        yield Pick(path, extras={"disputed": "\n".join(classes)})
    if now.trained:
        for pick in now.trained.doubtful:
            is_unchanged = known.answers.get(pick.path) == pick.extras["current"]
            if is_unchanged and pick.path not in known.reviewed:
                yield pick


def _audit(now: Situation) -> Iterator[Pick]:
    audit = now.known.audit
    yield from (Pick(path) for path, answer in audit.items() if answer is None)
    yield from (Pick(path) for path in audit if path in now.gaps.audited)


def _maybe_of_class(now: Situation, picks: Iterable[Pick]) -> Iterator[Pick]:
    for pick in picks:
        is_ruled_out = now.class_name in now.known.ruled_out.get(pick.path, ())
        if (now.is_open(pick.path) or now.lacks_class(pick.path)) and not is_ruled_out:
            yield pick


VIEWS = {
    "label": View(_label, keeps_tabs_apart=True, keeps_labels=True),
    "finish": View(_finish, size=N_AHEAD, hides_guesses=True, keeps_labels=True),
    "finishGrid": View(_finish_in_a_grid, size=24),
    "grid": View(_grid, size=24),
    "gaps": View(_gaps, size=24),
    "find": View(_find),
    "review": View(_review, tells_who=True),
    "audit": View(_audit, hides_guesses=True),
}
