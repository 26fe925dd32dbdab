"""How like a class's examples each image is, for a class that the model has not learnt yet."""

import copy

import numpy as np
from torch import Tensor

from skactive._learner import ActiveLearner
from skactive.labelling._project import Job, class_names
from skactive.strategies import Context, CosineSpace, Plan, Rows, Strategy


def likeness(job: Job, learner: ActiveLearner, name: str) -> np.ndarray:
    """Unlike a search, this puts the examples' near-copies first, as the likeliest of all."""
    strategy = _Likeness(column=class_names(learner).tolist().index(name))
    scorer = copy.copy(learner).set_params(strategy=strategy, rescaler=None, subsample=None)
    return scorer.score_samples(job.pool)[: job.folder.n_own]


class _Likeness(Strategy):
    def __init__(self, *, column: int) -> None:
        self.column = column

    def plan_query(self) -> Plan:
        return Plan(score=["embeddings"], multi_label=True)

    def prepare(self, context: Context) -> None:
        self.space = CosineSpace(context.labelled.embeddings, shorten=False)
        examples = context.labelled[context.labels[:, self.column] == 1]
        self.centre = self.space(examples.embeddings).mean(dim=0)

    def score(self, chunk: Rows) -> Tensor:
        return self.space(chunk.embeddings) @ self.centre
