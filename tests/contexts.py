"""Getting hold of what a strategy is given."""

import copy

from skactive.strategies import RandomSampling


def context_of(learner, pool):
    """The context in which `learner` scores `pool`."""
    seen = []

    class Watching(RandomSampling):
        def prepare(self, context):
            seen.append(context)

    copy.copy(learner).set_params(strategy=Watching()).score_samples(pool)
    return seen[0]
