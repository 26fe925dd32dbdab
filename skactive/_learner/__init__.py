"""The public estimators: the learner with its records, the scorer and the ensemble."""

from skactive._learner._ensemble import Ensemble
from skactive._learner._labelled import LabelledSet
from skactive._learner._learner import ActiveLearner, parse_strategy
from skactive._learner._learnt import LastQuery, Learnt, fitted_attributes, records_of, set_records
from skactive._learner._pipeline import query
from skactive._learner._scorer import AcquisitionScorer
