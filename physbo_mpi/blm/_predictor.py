"""The BLM predictor."""

from typing import Any

import numpy as np

from physbo_mpi._variable import Variable
from physbo_mpi.arrays import Array
from physbo_mpi.blm.posterior import LinearPosterior
from physbo_mpi.gp._predictor import KernelPredictor
from physbo_mpi.gp.arithmetic import DOUBLE
from physbo_mpi.gp.features import Features, prior_features
from physbo_mpi.gp.kernels import Kernel
from physbo_mpi.gp.posterior import Posterior

MAX_FEATURES = 50_000


class Predictor(KernelPredictor):
    """A linear model on `num_basis` random features of a GP's kernel, with that GP's hyperparameters."""

    num_basis = 5000
    _drawn: tuple[tuple[Any, ...], Kernel, Features] | None = None

    def fit(
        self,
        training: Variable,
        num_basis: int | None = None,
        comm: Any = None,
        objective_index: int = 0,
        rng: Any = None,
    ) -> None:
        if num_basis is not None and not 1 <= num_basis <= MAX_FEATURES:
            raise ValueError(f"the number of random features must be from 1 to {MAX_FEATURES:,}, got {num_basis}")
        self.num_basis = num_basis or self.num_basis
        super().fit(training, num_basis, comm, objective_index, rng)
        self._features(training.X)

    def _features(self, X: Array) -> tuple[Kernel, Features]:
        """The features last as long as the fit, and so do the caches made from them."""
        key = (self.model.params.tobytes(), self.model.space, self.seed, self.num_basis, self.base)
        if self._drawn is None or self._drawn[0] != key:
            rng, kernel = np.random.default_rng(self.seed), self.model.frozen(X[: self.base])[0]
            landmarks = kernel.points(X[: self.base : max(1, self.base // self.num_basis)])
            self._drawn = key, kernel, prior_features(kernel, landmarks, self.num_basis, rng, skew=2)
        return self._drawn[1:]

    def _factorise(self, X: Array, t: Array) -> Posterior:
        kernel, features = self._features(X)
        return LinearPosterior(kernel, *self.model.frozen(X)[1:], X, t, features)

    def get_basis(self, X: Array) -> Array:
        """(N, m) features, whose inner products approximate the covariance."""
        if self._drawn is None:
            raise RuntimeError("the features are drawn by fit; call it first")
        _, kernel, features = self._drawn
        return self.model.prior.cov.scale * features(kernel.points(np.atleast_2d(X)), DOUBLE).T

    def get_post_samples(
        self,
        training: Variable,
        test: Variable,
        N: int = 1,
        alpha: float = 1,
        objective_index: int = 0,
        rng: Any = None,
    ) -> Array:
        """Values of N posterior draws: (len(test), N), or (len(test),) for one."""
        draws = self.posterior(training, objective_index).sample(test.X, N, rng, alpha)
        return draws[0] if N == 1 else draws.T
