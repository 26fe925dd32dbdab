"""What a model can give: probabilities, dropout passes, embeddings and perturbed hypotheses."""

from skactive._inference._context import Context
from skactive._inference._factory import frozen_classes, make_model
from skactive._inference._hypotheses import Hypotheses
from skactive._inference._model import Model, Need, as_matrix
from skactive._inference._predict import predict_labels
from skactive._inference._rows import Candidates, Rows
from skactive._inference._sklearn import EnsembleModel
from skactive._inference._store import TRIAL_ROWS, OutputStore, empty_rows, predict_probs
