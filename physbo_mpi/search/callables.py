"""A user's score, or any score on a user's predictor, as an acquisition."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from physbo_mpi._variable import Variable
from physbo_mpi.arrays import Array
from physbo_mpi.gp.arithmetic import DOUBLE, Arithmetic
from physbo_mpi.parallel import Group
from physbo_mpi.search.acquisition import Acquisition
from physbo_mpi.search.models import column
from physbo_mpi.search.score import built_in

World = tuple[list[Any], Variable]
"""Predictors and their training data, which may end with fantasies."""


@dataclass
class FromCallable(Acquisition):
    """The mean of `score(predictors, training, test)` over worlds.

    `surprises` gives a standard normal number for each of the K worlds that follow an assumed point. With None,
    assumed points change nothing.
    """

    score: Callable[[list[Any], Variable, Variable], Any]
    worlds: list[World]
    surprises: Callable[[], Array] | None
    group: Group

    def __call__(self, X: Array, maths: Arithmetic = DOUBLE) -> Array:
        total = np.zeros(len(X))
        for predictors, training in self.worlds:
            values = np.asarray(self.score(predictors, training, Variable(X)), float)
            if values.size != len(X) or np.isnan(values).any():
                problem = "NaN" if values.size == len(X) else f"shape {values.shape}"
                raise ValueError(f"a score must give one number for each of the {len(X)} candidates, got {problem}")
            total += np.clip(values.ravel(), -1e300, 1e300)
        return total[None] / len(self.worlds)

    def exactly(self, X: Array) -> Array:
        """The scores' unit is unknown, so they are ranked by signed logarithm, which makes ties relative."""
        values = self(X)
        return np.sign(values) * (np.log(np.abs(values) + 5e-324) + 750)

    def assume(self, x: Array) -> Acquisition:
        if (surprises := self.surprises) is None:
            return self
        results = self.group.on_root(lambda: self._imagine(x, surprises))
        return replace(
            self, worlds=self.group.together(lambda: [self._after(at, x, t) for at, t in enumerate(results)])
        )

    def _imagine(self, x: Array, surprises: Callable[[], Array]) -> Array:
        """(K, k) noisy results at `x`."""
        results = np.column_stack([surprises() for _ in self.worlds[0][0]])
        for at, index in np.ndindex(results.shape):
            predictors, training = self.worlds[at % len(self.worlds)]
            if built_in(predictors[index]):
                posterior = predictors[index].posterior(training, index).fantasise(x, results[at, index, None])
                results[at, index] = posterior.offset + posterior.scale * posterior.y[0, -1]
            else:
                draws = predictors[index].get_predict_samples(training, Variable(x), 1, **column(training, index))
                results[at, index] = np.ravel(draws)[0]
        return results

    def _after(self, at: int, x: Array, t: Array) -> World:
        predictors, training = self.worlds[at % len(self.worlds)]
        training = Variable(np.vstack([training.X, x]), np.vstack([training.t, t]))
        copies = [copy.copy(predictor) if built_in(predictor) else copy.deepcopy(predictor) for predictor in predictors]
        for index, predictor in enumerate(copies):
            if not built_in(predictor):
                predictor.prepare(training, **column(training, index))
        return copies, training
