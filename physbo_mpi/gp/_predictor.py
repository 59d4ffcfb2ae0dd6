"""Predictors: a model, and its posterior kept in step with the training data."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from physbo_mpi._variable import Variable
from physbo_mpi.arrays import Array
from physbo_mpi.gp.core import Model, checked
from physbo_mpi.gp.importance import permutation_importance
from physbo_mpi.gp.posterior import ExactPosterior, Posterior
from physbo_mpi.misc import SetConfig
from physbo_mpi.parallel import Group, one_thread
from physbo_mpi.predictor import BasePredictor

_UPDATES = 64
"""Observations are added one by one, and the whole is factorised again after this many."""


class _Prepared(NamedTuple):
    params: bytes
    X: Array
    t: Array
    posterior: Posterior


class KernelPredictor(BasePredictor, ABC):
    """What the GP and the BLM share. Every method answers for the `training` that it is given.

    Attributes
    ----------
    seed : int
        Decides the random features.
    base : int
        How many observations the last `fit` or `prepare` saw. With the seed and the parameters, it decides every
        bit of the posterior, so a resumed search makes the same picks.
    """

    model: Model

    def __init__(self, config: SetConfig | None = None, model: Model | None = None) -> None:
        super().__init__(config or SetConfig(), model or Model.create_default(ard=True))
        self.seed, self.base = 0, 0
        self._prepared: _Prepared | None = None

    @abstractmethod
    def _factorise(self, X: Array, t: Array) -> Posterior: ...

    def fit(
        self,
        training: Variable,
        num_basis: int | None = None,
        comm: Any = None,
        objective_index: int = 0,
        rng: Any = None,
    ) -> None:
        """Fit the hyperparameters, and draw new random features from `rng`."""
        self.seed = int(np.random.default_rng(rng or 0).integers(2**63))
        self.model.fit(*_columns(training, objective_index), self.config, comm, self.seed)
        self.base, self._prepared = len(training), None

    def prepare(self, training: Variable, objective_index: int = 0) -> None:
        """Condition on `training` from scratch."""
        self.base, self._prepared = len(training), None
        self.posterior(training, objective_index)

    def update(self, training: Variable, test: Variable, objective_index: int = 0) -> None:
        """Condition on the new results in `test`, whether or not `training` ends with them already."""
        posterior = self.posterior(training, objective_index)
        if self._prepared and not np.array_equal(training.X[-len(test) :], test.X):
            for x, t in zip(*checked(*_columns(test, objective_index)), strict=True):
                posterior = posterior.observe(x, t)
            self._prepared = self._prepared._replace(posterior=posterior)

    def delete_stats(self) -> None:
        self._prepared = None

    def posterior(self, training: Variable, objective_index: int = 0) -> Posterior:
        """The posterior given `training`. If that only adds rows to the last call's, it is updated, not rebuilt."""
        X, t = _columns(training, objective_index)
        params, known = self.model.params.tobytes(), self._prepared
        done = len(known.t) if known else 0
        if known and (known.params, known.t.tobytes()) != (params, t[:done].tobytes()):
            known = None
        if known and not np.array_equal(known.X, X[:done]):
            known = None
        if known and done == len(t):
            return known.posterior
        X, t = checked(X, t)
        if not 0 < self.base <= len(t):
            self.base = len(t)
        first = len(t) - (len(t) - self.base) % _UPDATES
        with one_thread():
            if known and done >= first and len(known.posterior.added) == done - first:
                posterior = known.posterior
            else:
                posterior, done = self._factorise(X[:first].copy(), t[:first]), first
            for row in range(done, len(t)):
                posterior = posterior.observe(X[row], t[row])
        self._prepared = _Prepared(params, X.copy(), t.copy(), posterior)
        return posterior

    def get_post_fmean(self, training: Variable, test: Variable, objective_index: int = 0) -> Array:
        return self.posterior(training, objective_index).predict(test.X)

    def get_post_fcov(self, training: Variable, test: Variable, diag: bool = True, objective_index: int = 0) -> Array:
        return self.posterior(training, objective_index).uncertainty(test.X, diag)

    def get_predict_samples(
        self, training: Variable, test: Variable, N: int = 1, objective_index: int = 0, rng: Any = None
    ) -> Array:
        return self.posterior(training, objective_index).sample(test.X, N, rng, noisy=True)

    def get_permutation_importance(
        self,
        training: Variable,
        num_permutations: int = 10,
        comm: Any = None,
        split_features_parallel: bool = False,
        objective_index: int = 0,
    ) -> tuple[Array, Array]:
        """The mean and std, each (d,), of the rise in training error when one column is shuffled."""
        predict, (X, t) = self.posterior(training, objective_index).predict, _columns(training, objective_index)
        return permutation_importance(predict, X, t, num_permutations, Group.of(comm), split_features_parallel, None)


def _columns(training: Variable, objective_index: int) -> tuple[Array, Array]:
    if training is None or not len(training) or training.t is None:
        raise RuntimeError("there are no training data yet; record some results first")
    return training.X, training.t.reshape(len(training.t), -1)[:, objective_index]


class Predictor(KernelPredictor):
    """An exact Gaussian process."""

    def _factorise(self, X: Array, t: Array) -> Posterior:
        return ExactPosterior(*self.model.frozen(X), X, t, self.seed)

    def get_basis(self, X: Array) -> None:
        """A GP has no features."""

    def get_post_samples(
        self, training: Variable, test: Variable, alpha: float = 1, objective_index: int = 0, rng: Any = None
    ) -> Array:
        """(1, N) values of one posterior draw."""
        return self.posterior(training, objective_index).sample(test.X, 1, rng, alpha)
