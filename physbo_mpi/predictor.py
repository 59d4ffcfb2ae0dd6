"""The contract of a predictor."""

from typing import Any

from physbo_mpi._variable import Variable
from physbo_mpi.arrays import Array


class BasePredictor:
    """Subclass this to search with a model of your own. `training` and `test` are Variables.

    EI, PI and UCB need the mean and the variance, Thompson sampling `get_post_samples`, and batches
    `get_predict_samples`. With several objectives, each method is also given `objective_index=`, a column of
    `training.t`.
    """

    def __init__(self, config: Any = None, model: Any = None) -> None:
        self.config, self.model = config, model

    def fit(self, training: Variable, num_basis: int | None = None, comm: Any = None) -> None:
        """Choose the hyperparameters."""

    def prepare(self, training: Variable) -> None:
        """Condition on `training`. A policy calls this after each fit and whenever the data change."""

    def get_post_fmean(self, training: Variable, test: Variable) -> Array:
        """(N,) posterior means."""
        raise NotImplementedError(f"{type(self).__name__} has no get_post_fmean")

    def get_post_fcov(self, training: Variable, test: Variable, diag: bool = True) -> Array:
        """(N,) noise-free posterior variances, or the (N, N) covariance."""
        raise NotImplementedError(f"{type(self).__name__} has no get_post_fcov")

    def get_post_samples(self, training: Variable, test: Variable, *, alpha: float = 1) -> Array:
        """One joint posterior draw at the N test points, with its spread times `alpha`."""
        raise NotImplementedError(f"{type(self).__name__} has no get_post_samples")

    def get_predict_samples(self, training: Variable, test: Variable, N: int = 1) -> Array:
        """(N, len(test)) draws of noisy results."""
        raise NotImplementedError(f"{type(self).__name__} has no get_predict_samples")
