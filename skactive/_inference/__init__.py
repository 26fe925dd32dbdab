"""What a model can give: probabilities, dropout passes, embeddings and perturbed hypotheses."""

from skactive._inference._context import Context
from skactive._inference._factory import frozen_classes, make_model
from skactive._inference._hypotheses import Hypotheses
from skactive._inference._model import Model
from skactive._inference._rows import Candidates, Rows

__all__ = ["Candidates", "Context", "Hypotheses", "Model", "Rows", "frozen_classes", "make_model"]
