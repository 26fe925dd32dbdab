"""Parameters of a strategy that was given by name."""

from typing import Any, Self

from sklearn.base import BaseEstimator

from skactive import strategies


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
            params["strategy"] = strategies.get_strategy(strategy)
        return super().set_params(**params)
