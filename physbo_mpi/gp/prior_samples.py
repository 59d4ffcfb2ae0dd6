"""The features on which an exact GP draws its prior samples."""

from functools import cached_property

import numpy as np

from physbo_mpi.arrays import Array
from physbo_mpi.gp.arithmetic import DOUBLE
from physbo_mpi.gp.features import Features, Waves, prior_features
from physbo_mpi.gp.kernels import Kernel, Stationary
from physbo_mpi.parallel import one_thread

SIZE = 512
_CANDIDATES = 4096
_PROBES = 64


class PriorSamples:
    """Made on first use, for the data at `points` whose inverse Cholesky factor is `root`.

    The exact correction removes from a prior sample all that the data can predict. After many noise-free results,
    what remains comes from a narrow band of high frequencies, which plain Fourier features nearly miss. So many waves
    are drawn, and mostly those are kept that the data would predict badly at a left-out input.
    """

    def __init__(self, kernel: Kernel, points: Array, root: Array, seed: int) -> None:
        self.kernel, self.points, self.root, self.seed = kernel, points, root, seed

    @cached_property
    @one_thread()
    def features(self) -> Features:
        rng = np.random.default_rng(self.seed)
        size = _CANDIDATES if isinstance(self.kernel, Stationary) else SIZE
        many = prior_features(self.kernel, self.points, size, rng, skew=4)
        if not isinstance(many, Waves):
            return many
        probes = np.sort(rng.permutation(len(self.root))[:_PROBES])
        precision = self.root[:, probes].T @ self.root
        misses = np.square(precision @ many(self.points, DOUBLE).T)
        unexplained = (misses / (misses.sum(axis=1, keepdims=True) + 1e-300)).mean(axis=0)
        prior = np.square(many.amplitudes[:, 0]) / 2
        return many.thinned(3 * unexplained + prior, SIZE, rng)

    @cached_property
    def at_data(self) -> Array:
        return self.features(self.points, DOUBLE)
