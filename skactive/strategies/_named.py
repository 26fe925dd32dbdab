"""A strategy that was given by name: which one that is, and its parameters."""

from typing import Any, Self

from sklearn.base import BaseEstimator

from skactive import strategies

AUTO_WITH_RESCALER = "margin"


def for_rescaler(strategy: Any, rescaler: Any) -> Any:
    """Return `strategy`; or for "auto" with a rescaler, the best one that the rescaler acts on."""
    is_auto = isinstance(strategy, str) and strategy == "auto"
    return AUTO_WITH_RESCALER if is_auto and rescaler is not None else strategy


class HoldsStrategy(BaseEstimator):
    """An estimator whose ``strategy`` is a name or an object."""

    strategy: Any

    def set_params(self, **params: Any) -> Self:
        """Set parameters. One such as ``strategy__n_passes`` turns a name into its strategy.

        Parameters
        ----------
        **params : dict
            The parameters, as in scikit-learn.

        Returns
        -------
        self
        """
        strategy = params.get("strategy", self.strategy)
        if isinstance(strategy, str) and any(name.startswith("strategy__") for name in params):
            rescaler = params.get("rescaler", getattr(self, "rescaler", None))
            params["strategy"] = strategies.get_strategy(for_rescaler(strategy, rescaler))
        return super().set_params(**params)
