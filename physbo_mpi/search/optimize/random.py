"""The best of some uniform samples."""

from collections.abc import Callable
from typing import Any

import numpy as np

from physbo_mpi.arrays import Array, as_generator
from physbo_mpi.parallel import Group
from physbo_mpi.search.checks import check_count
from physbo_mpi.search.utility import sample_feasible


class Optimizer:
    """Tries `nsamples` feasible points, divided over the ranks. Without an `rng` of its own, it borrows a policy's."""

    def __init__(
        self,
        min_X: Any,
        max_X: Any,
        nsamples: int,
        rng: Any = None,
        constraint: Callable[[Array], Any] | None = None,
        max_trials_per_point: int = 10_000,
    ) -> None:
        self.min_X, self.max_X = np.ravel(min_X), np.ravel(max_X)
        self.nsamples = check_count("nsamples", nsamples)
        self.rng = None if rng is None else as_generator(rng)
        self.constraint, self.max_trials_per_point = constraint, max_trials_per_point

    def __call__(self, fn: Callable[[Array], float], mpicomm: Any = None) -> Array | None:
        """The (1, d) point at which `fn` is highest, or None if too few are feasible."""
        group = Group.of(mpicomm)
        X = group.on_root(self._sample)
        if X is None:
            return None
        values = np.concatenate(group.gather(lambda: [np.ravel(fn(x))[0] for x in X[group.share(len(X))]]))
        return X[None, np.nanargmax(values)]

    def _sample(self) -> Array | None:
        rng = as_generator(self.rng)
        return sample_feasible(
            lambda size: rng.uniform(self.min_X, self.max_X, (size, len(self.min_X))),
            self.nsamples,
            self.constraint,
            self.max_trials_per_point,
        )
