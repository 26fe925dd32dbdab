"""Which model a draw can judge: the present one, or the one of the labels that it was drawn from.

An audit is a sample of what is left only while later picks ignore it. Those that do are marked
with ``picked_from=all``.
"""

import zlib
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, combinations, pairwise

from skactive.labelling._formats import WHOLE_FOLDER, is_used
from skactive.labelling._project._draw_names import MAX_WITHDRAWN, DrawName, Fingerprint
from skactive.labelling._project._draws import Draw
from skactive.labelling._project._job import Job
from skactive.labelling._project._labels import IN_CONFLICT

MAX_REORDERED_FILES = 12  # Every subset of them is tried.
MAX_WITHDRAWN_SHARE = 0.25  # With more gone, the model is no longer that of the draw.
# A draw with no name gives only a count, which removed images upset. So few labels that it has not
# accounted for cannot move accuracy by more than this.
UNACCOUNTED_SHARE = 0.005
MIN_ROWS_TO_LOOK_SORTED = 8  # Fewer may be in order by chance.


class LabelHistory:
    """What a job's labels show of when and how each was given."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._labels = job.labels
        self._checksums: dict[str, str] = {}
        self.marked: set[str] = set()
        """The images that were picked as if there were no audit."""
        for entry, images in chain(*job.labels.rows.files):
            if len(images) == 1 and entry.label:
                if entry.picked_from == WHOLE_FOLDER:
                    self.marked.add(images[0])
                if entry.checksum and not entry.has_short_checksum:
                    self._checksums[images[0]] = entry.checksum

    def name_for(self, drawn: Iterable[str], seed: int) -> DrawName:
        """Name a draw that is made now."""
        folder = self._job.folder
        return DrawName(
            serial=zlib.crc32(" ".join([str(seed), *map(self._checksum, drawn)]).encode()),
            n_images=folder.n_own,
            n_unlabelled=folder.n_left(self._labels.by_path),
            labelled=self._fingerprint(self._labels.by_path),
            unmarked=self._fingerprint(self._unmarked()),
        )

    def corrections_to(self, draw: Draw) -> set[str]:
        """Return the images whose label mends the draw's answer, and is not for training."""
        return (self._labels.rows.corrected & draw.weights.keys()) - self.marked

    def is_fair(self, draw: Draw) -> bool:
        """Whether every label since the draw is known to have been picked with no regard to it."""
        labelled = self._labelled_besides(draw)
        if draw.name is None:
            return self._is_fair_by_count(draw, labelled)
        unmarked = self._unmarked() - self.corrections_to(draw)
        if draw.name.unmarked.includes(self._fingerprint(unmarked)):
            return True
        then = self.labelled_at(draw)  # The earlier labels may have gained or lost their marks.
        return then is not None and set(labelled) - then <= self.marked

    def labelled_at(self, draw: Draw) -> set[str] | None:
        """Return the images that had labels at the draw, if they can be told."""
        labelled = self._labelled_besides(draw)
        if draw.name is None:
            return self._labelled_by_count(draw, labelled)
        wanted = draw.name.labelled
        most_withdrawn = min(MAX_WITHDRAWN, int(MAX_WITHDRAWN_SHARE * wanted.count))
        for count in range(wanted.count, wanted.count - most_withdrawn - 1, -1):
            for paths in chain([labelled[:count]], self._whole_files(labelled, count)):
                if wanted.includes(self._fingerprint(paths)):
                    return set(paths)
        return None

    def ahead_of_their_turn(self, audited: Collection[str]) -> set[str]:
        """Return the free labels in the part of a batch that nobody reached.

        If they left the audit while their neighbours stayed, it would be the easier for it.
        """
        early: set[str] = set()
        answered = {
            entry.checksum for entry, _ in chain(*self._labels.rows.files) if is_used(entry)
        }
        for rows in self._labels.rows.files:
            pending = set()
            for entry, images in reversed([row for row in rows if row[0].picked_from]):
                if is_used(entry):
                    if images[0] not in audited:
                        break
                    pending.add(images[0])
                elif not entry.left_out and entry.checksum not in answered:
                    early |= pending
        return early & self._labels.by_path.keys()

    def _is_fair_by_count(self, draw: Draw, labelled: list[str]) -> bool:
        unmarked = set(labelled) - self.marked
        if unmarked & draw.weights.keys():
            return False
        n_then = self._count_at(draw)
        slack = max(1, draw.n_lost, UNACCOUNTED_SHARE * draw.total_weight)
        return len(labelled) <= n_then + slack or abs(len(unmarked) - n_then) <= slack

    def _labelled_by_count(self, draw: Draw, labelled: list[str]) -> set[str] | None:
        """Take the labels to be in the order in which they were given, unless they seem not to."""
        count = self._count_at(draw)
        if not 0 < count <= len(labelled):
            return None
        candidates = [*self._whole_files(labelled, count)]
        if not self._is_cut_in_a_sorted_file(labelled, count):
            candidates.append(labelled[:count])
        return next((set(each) for each in candidates if not draw.weights.keys() & each), None)

    def _count_at(self, draw: Draw) -> int:
        """Its weights add up to the folder's images that had no label."""
        return len(self._job.folder.paths) - round(draw.total_weight)

    def _whole_files(self, labelled: list[str], count: int) -> Iterator[list[str]]:
        """Yield the labels of any files that have `count` together, the first files first."""
        files = self._by_file(labelled)
        if len(files) > MAX_REORDERED_FILES:
            return
        sizes = [*map(len, files)]
        subsets = (combinations(range(len(files)), n + 1) for n in range(len(files)))
        for numbers in sorted(chain(*subsets)):
            if sum(sizes[number] for number in numbers) == count:
                yield [path for number in numbers for path in files[number]]

    def _is_cut_in_a_sorted_file(self, labelled: list[str], count: int) -> bool:
        for paths in self._by_file(labelled):
            if 0 < count < len(paths) and len(paths) >= MIN_ROWS_TO_LOOK_SORTED:
                classes = [self._labels.by_path[path] for path in paths]
                return _is_sorted(paths) or _is_sorted(classes)
            count -= len(paths)
        return False

    def _by_file(self, labelled: list[str]) -> list[list[str]]:
        kept = set(labelled)
        paths = [*self._labels.by_path]
        cuts = pairwise([0, *self._labels.count_after_file])
        files = ([path for path in paths[start:end] if path in kept] for start, end in cuts)
        return [*filter(None, files)]

    def _labelled_besides(self, draw: Draw) -> list[str]:
        corrections = self.corrections_to(draw)
        return [path for path in self._labels.by_path if path not in corrections]

    def _unmarked(self) -> set[str]:
        """Conflicts count, so that settling one is not taken for a new label."""
        return (self._labels.by_path.keys() | self._labels.left_out[IN_CONFLICT]) - self.marked

    def _fingerprint(self, paths: Iterable[str]) -> Fingerprint:
        return Fingerprint.of(filter(None, map(self._checksum, paths)))

    def _checksum(self, path: str) -> str:
        if path not in self._checksums:
            self._checksums[path] = self._job.reader.matcher.checksums.of(path)
        return self._checksums[path]


def _is_sorted(names: list[str]) -> bool:
    folded = [name.casefold() for name in names]
    return sorted(folded) in (folded, folded[::-1])
