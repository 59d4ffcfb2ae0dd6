"""The posterior of a linear model with a unit normal prior on its weights."""

import numpy as np

from physbo_mpi.arrays import Array, spans
from physbo_mpi.gp.arithmetic import DOUBLE, Arithmetic
from physbo_mpi.gp.features import Features
from physbo_mpi.gp.kernels import Kernel
from physbo_mpi.gp.posterior import Posterior


class LinearPosterior(Posterior):
    """Works through the n x n system. Past n = 2m, the observations are first summarised as m equivalent ones."""

    def __init__(
        self, kernel: Kernel, noise: float, offset: float, scale: float, X: Array, t: Array, basis: Features
    ) -> None:
        super().__init__(kernel, noise, offset, scale)
        self.basis, y = basis, (t - offset) / scale
        self._summarised = X if len(X) > 2 * basis.size else None
        if self._summarised is None:
            design = np.ascontiguousarray(basis(kernel.points(X), DOUBLE).T)
        else:
            design, y = self._summary(X, y)
        self._start(design @ design.T, y)
        self.rows = self.root @ design
        self._later: list[Array] = []

    def _summary(self, X: Array, y: Array) -> tuple[Array, Array]:
        """A design and targets with the same ΦᵀΦ and Φᵀy as the observations, and so the same posterior."""
        gram, moment = np.zeros((self.basis.size,) * 2), np.zeros(self.basis.size)
        for span in spans(len(X), 2048):
            features = self.basis(self.kernel.points(X[span]), DOUBLE)
            gram += features @ features.T
            moment += features @ y[span]
        values, vectors = np.linalg.eigh(gram)
        kept = values > values[-1] * 1e-15
        lengths, directions = np.sqrt(values[kept]), vectors.T[kept]
        return directions * lengths[:, None], directions @ moment / lengths

    def prior_variance(self, features: Array, maths: Arithmetic) -> Array:
        return maths.squares(features)

    def _prior_covariance(self, points: Array, features: Array, first: slice, second: slice) -> Array:
        return features[:, first].T @ features[:, second]

    def _grow(self, point: Array, features: Array, link: Array, deviation: float) -> None:
        self._later = [*self._later, features]
        self.rows = np.vstack([self.rows, (features - link @ self.rows) / deviation])

    def _highest_mean(self) -> Array:
        if self._summarised is None:
            return super()._highest_mean()
        later = [self.weights @ features for features in self._later]
        return np.column_stack([self.mean(self._summarised), *later]).max(axis=1)

    @property
    def sample_bases(self) -> tuple[Features, ...]:
        return (self.basis,)

    def draw(self, rng: np.random.Generator, alpha: float = 1.0) -> Array:
        weights = rng.standard_normal(self.basis.size)
        return alpha * weights + self._residual(self.rows @ weights, rng, alpha)
