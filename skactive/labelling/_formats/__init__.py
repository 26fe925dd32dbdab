"""Other people's label files, in and out."""

from skactive.labelling._formats._classes import classes_of
from skactive.labelling._formats._csv import protect, to_csv, unprotect
from skactive.labelling._formats._entries import Formats, read_bytes
from skactive.labelling._formats._labels import Labels, merge, read_labels, votes_by_image
from skactive.labelling._formats._matching import Matched
from skactive.labelling._formats._reader import LabelRows, Reader, is_used
from skactive.labelling._formats._records import Entry, NotALabelFileError, Pick, tidy
from skactive.labelling._formats._table import entries_under, key_of, row_entries
from skactive.labelling._formats._tasks import to_config, to_tasks
from skactive.labelling._formats._text import Row, Text
