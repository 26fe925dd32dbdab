"""The public estimators: the learner with its records, the scorer and the ensemble."""

from skactive._learner._ensemble import Ensemble
from skactive._learner._learner import ActiveLearner, parse_strategy
from skactive._learner._pipeline import query
from skactive._learner._scorer import AcquisitionScorer
