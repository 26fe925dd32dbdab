"""``annotate``: labelling any pool of images in a notebook."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from skactive._learner import ActiveLearner
from skactive._utils.files import FilePath
from skactive._utils.seeds import draw_seed
from skactive.labelling._formats import LabelRows
from skactive.labelling._notebook._pool_images import open_pool_images
from skactive.labelling._notebook._taught_model import TaughtModel
from skactive.labelling._project import Job, JobLabels
from skactive.labelling._server import Session
from skactive.labelling._store import JournalReader, check_label_file
from skactive.labelling.defaults import LABEL_FILE


def annotate(
    learner: ActiveLearner,
    X_pool: Any,
    *,
    labels: FilePath = LABEL_FILE,
    labeller: str | None = None,
    multi_label: bool = False,
) -> Any:
    """Label a pool of images in a notebook, while the learner trains behind the screen.

    It needs the ``notebook`` extra. Calling it again, even in a new kernel, goes on from the label
    file, and teaches no row twice.

    Parameters
    ----------
    learner : ActiveLearner
        Its strategy picks the images, and it is taught their labels. It keeps any others that it
        has. If it has ``classes``, the screen offers those alone.
    X_pool : pool
        Images as arrays or tensors, with channels first or last; a torch ``Dataset``; Pillow
        images; or paths.
    labels : path, default="labels.csv"
        The CSV file that each label is saved to. Row 7 of an array is ``row_7.png`` in it, and
        its label belongs to that row's values.
    labeller : str, optional
        Who is answering; by default, the login.
    multi_label : bool, default=False
        Whether an image may have several classes, or none. It also may if the label file says so,
        or if the learner has been taught a matrix. The learner is then taught a matrix, with
        ``np.nan`` for a class that an image was not asked about.

    Returns
    -------
    widget
        Its ``wait()`` returns once the learner knows every label so far, and ``close()`` stops it.
    """
    if find_spec("anywidget") is None:
        raise ImportError('annotate needs anywidget. In a clone: pip install ".[notebook]"')
    from skactive.labelling._notebook._widget import Annotator, close_those_of

    file = Path(labels)
    check_label_file(file)
    model = TaughtModel(learner, draw_seed(getattr(learner, "random_state", None)))
    folder, matcher = open_pool_images(X_pool, model.viewer())
    close_those_of(learner, file)
    reader = JournalReader(
        matcher, classes=_fixed_classes(model), multi_label=multi_label or model.multi_label
    )
    no_rows = LabelRows([], [], set(), multi_label=reader.multi_label)
    no_labels = JobLabels.from_rows(no_rows, (), reader.classes)
    job = Job(folder, no_labels, model, reader, model.seed)
    return Annotator(Session(job, file.absolute(), labeller=labeller), learner)


def _fixed_classes(model: TaughtModel) -> list[str] | None:
    """The learner's own list, or the numbers of a matrix's columns, among which no name fits."""
    names = model.names()
    are_columns = model.multi_label and any(isinstance(name, int) for name in names.values())
    return [*names] if model.learner.classes is not None or are_columns else None
