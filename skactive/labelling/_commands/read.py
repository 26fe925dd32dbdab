"""``read_labels``: what label files say of a folder, with no model."""

from collections.abc import Iterable, Mapping, Sequence

from skactive._utils.files import FilePath, as_paths
from skactive.labelling._formats import Labels, merge
from skactive.labelling._store import JournalReader


def read_labels(
    folder: FilePath,
    files: FilePath | Iterable[FilePath],
    *,
    classes: Iterable[str] | None = None,
    corrections: FilePath | Iterable[FilePath] = (),
    rename: Mapping[str, str] | None = None,
    encoding: str | None = None,
    path_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    multi_label: bool = False,
    blank_is_none: bool = False,
) -> Labels:
    """Read tables, class folders and annotation tools' exports about a folder of images.

    A row that conflicts with another, or that does not name exactly one image and one class, is
    left out with a warning that gives its file and row.

    Parameters
    ----------
    folder : path
        The folder of images.
    files : path or list of paths
        The label files, or folders of class folders.
    classes : list of str, optional
        The only labels allowed.
    corrections : path or list of paths, optional
        Files whose labels replace those in `files`, and in the corrections before them.
    rename : dict of str to str, optional
        New names for classes. Two that end with the same name are merged.
    encoding : str, optional
        The encoding of any file that is not in UTF-8 or UTF-16. By default, Windows-1252 with a
        warning.
    path_column : str or list of str, optional
        The column of images, in tables that have it. Several are joined into one path, in order.
    label_column : str, optional
        The column of labels, in tables that have it.
    multi_label : bool, default=False
        Whether an image may have several classes, or none. A file that has the column
        ``asked_about`` says so itself.
    blank_is_none : bool, default=False
        With `multi_label`, whether an image that CVAT or COCO lists with no annotation, or whose
        cell in your own table is empty, has no class. By default it has no label.

    Returns
    -------
    Labels
        The files' labels, merged.

    Raises
    ------
    ValueError
        If a file cannot be read or is about none of the images, if two labels differ only in
        case, or if one is not in `classes`.
    """
    reader = JournalReader(
        folder,
        classes=classes,
        corrections=corrections,
        rename=rename,
        encoding=encoding,
        path_column=path_column,
        label_column=label_column,
        multi_label=multi_label,
        blank_is_none=blank_is_none,
    )
    return merge(reader.read_all(as_paths(files)))
