"""Other people's label files, in and out.

In: `FileParser` tells a file's format, and that format's module turns it into entries. `Matcher`
finds each entry's image, `LabelReader` accounts for every row, and `merge` leaves one label an
image. So a new format is a module that returns a list of `Entry`, as `_coco` does, and a branch in
`FileParser.entries`. With several labels an image, an entry's label is a cell of classes, and
`_answers` joins those of one image.

Out: `_safe_csv` and `_label_studio_tasks` write a list of `Pick`.
"""

from skactive.labelling._formats._answers import agreed, agreed_answers, classes_named, named_in
from skactive.labelling._formats._any_file import FileParser, read_bytes
from skactive.labelling._formats._cells import asked_in, tidy, tidy_cell
from skactive.labelling._formats._checksums import Checksums, as_checksum, checksum_of
from skactive.labelling._formats._class_names import (
    check_classes,
    check_single_classes,
    classes_in_entries,
    classes_of,
    possible_classes,
)
from skactive.labelling._formats._delimited import DelimitedText, Row, is_image_name
from skactive.labelling._formats._entry import (
    UNNAMED_DRAW,
    WHOLE_FOLDER,
    Entry,
    LabelMode,
    Naming,
    NotALabelFileError,
)
from skactive.labelling._formats._exported import (
    EXPORT_RECORD,
    MODEL,
    PERSON,
    Exported,
    read_export,
)
from skactive.labelling._formats._header import NamedColumns, key_of
from skactive.labelling._formats._label_reader import (
    LabelReader,
    LabelRows,
    is_used,
    without_audits,
)
from skactive.labelling._formats._label_studio_names import locate
from skactive.labelling._formats._label_studio_tasks import to_config, to_tasks
from skactive.labelling._formats._matching import Matched, Matcher
from skactive.labelling._formats._merging import Labels, merge, votes_by_image
from skactive.labelling._formats._new_names import NewNames, with_new_names
from skactive.labelling._formats._overwriting import may_hold_labels
from skactive.labelling._formats._pick import Pick
from skactive.labelling._formats._safe_csv import protect, to_csv, unprotect
from skactive.labelling._formats._table import row_entries
