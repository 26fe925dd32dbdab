"""The labels that ``skactive label`` keeps: a CSV file that people edit, and a journal behind it.

The journal has every answer, so it is the truth. The file is written from it, with the journal's
version in its header. A save by another program is merged in, as changes to the version that it
names. All that is known of one picture is a `Record`, which edits and merges make anew.
With several labels an image, every row lists the classes that it answers.
"""

from skactive.labelling._store._classes import names_after
from skactive.labelling._store._edits import Answer, Edit, RefusedError
from skactive.labelling._store._importing import edits_to_import
from skactive.labelling._store._journal import read_finishing
from skactive.labelling._store._known import Known
from skactive.labelling._store._reading import JournalReader
from skactive.labelling._store._store import LabelStore, check_label_file
