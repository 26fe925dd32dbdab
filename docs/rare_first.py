import numpy as np
import torch
from torch.nn.functional import normalize, one_hot

from skactive.strategies import Plan, Strategy


class RareFirst(Strategy):
    """Likely mistakes of the classes with fewest labels, spread out."""

    def __init__(self, *, shortlist=20):
        self.shortlist = shortlist

    def plan_query(self):
        return Plan(score=["probs"], select=["embeddings"], group=self.guess, skip_copies=True)

    def prepare(self, context):
        self.counts = np.bincount(context.labels, minlength=context.n_classes)

    def beliefs(self, rows):
        """The probabilities, less the model's lean towards the classes it has seen most."""
        return normalize(rows.probs.float().cpu() / torch.tensor(self.counts + 1).sqrt(), p=1)

    def guess(self, rows):
        return self.beliefs(rows).argmax(dim=1)

    def score(self, chunk):
        belief, guess = self.beliefs(chunk).max(dim=1)
        return belief * (1 - chunk.probs.cpu()[range(len(chunk)), guess])

    def select(self, candidates, n_instances, context):
        # Each pick goes to the class with the fewest labels and picks that has a row left.
        counts, left, turns = self.counts.astype(float), np.bincount(candidates.groups), []
        for _ in range(n_instances):
            turns.append(min(np.flatnonzero(left), key=lambda group: counts[group]))
            counts[turns[-1]] += 1
            left[turns[-1]] -= 1

        # Unit vectors, with the longest axes shortened so that they don't drown the rest.
        sample = context.sample(6000)
        centre = sample.embeddings.mean(dim=0)
        _, spread, axes = torch.linalg.svd((sample.embeddings[:1000] - centre).cpu(), False)
        cuts = 1 - (1 + spread**2 / (3 * spread.square().mean())).rsqrt()
        points, others, known = (
            normalize((x := (rows.embeddings - centre).cpu()) - (x @ axes.T * cuts) @ axes).float()
            for rows in (candidates, sample, context.labelled)
        )
        labels = torch.as_tensor(context.labels)
        voters = torch.cat([others, known])
        votes = torch.cat([self.beliefs(sample), one_hot(labels, context.n_classes)])

        picks = []
        for group, share in zip(*np.unique(turns, return_counts=True), strict=True):
            rows = np.flatnonzero(candidates.groups == group)[: share * self.shortlist]
            # A row counts as far as its neighbours agree on its class and the model misses it.
            around = votes[(points[rows] @ voters.T).topk(min(11, len(voters))).indices].mean(dim=1)
            belief = normalize(self.beliefs(candidates[rows]) ** 0.25 * around**0.75, p=1)
            worth = (belief * (1 - candidates[rows].probs.cpu()))[:, group].float() + 1e-9
            # Keep taking the row that is most like the worthy rows that nothing resembles yet.
            likeness = (points[rows] @ points[rows].T - 1).exp()
            to_labels = (known[labels == group] @ points[rows].T - 1).exp()
            covered = torch.cat([to_labels, 0 * likeness[:1]]).amax(dim=0)
            for _ in range(share):
                gains = (likeness - covered).clamp(min=0) @ worth
                gains[np.isin(rows, picks)] = -1
                picks.append(rows[best := int(gains.argmax())])
                covered = covered.maximum(likeness[best])
        return picks
