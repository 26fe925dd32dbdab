from ._backbone import Backbone as Backbone
from ._labels import Labels as Labels
from ._labels import read_labels as read_labels
from ._report import Report as Report
from ._round import predict_folder as predict_folder
from ._round import query_folder as query_folder
