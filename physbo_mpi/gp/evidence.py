"""The marginal likelihood of a GP and its gradient."""

import math

import numpy as np

from physbo_mpi.arrays import Array
from physbo_mpi.gp.features import inverse_root
from physbo_mpi.gp.kernels import Kernel, Stationary

JITTER = 1e-10
"""Added to the noise variance, as a share of the kernel's variance."""


class Evidence:
    """The negative log evidence of (n,) targets at (n, D) features.

    It is a function of [ln noise std, mean, ln width (D), ln scale]. Of `kernel`, only the shape is used.
    """

    def __init__(self, kernel: Kernel, features: Array, y: Array) -> None:
        self.kernel, self.features, self.y = kernel, features, y
        self._points = np.ones((features.shape[1] + 2, len(y)))
        self._fixed = None if isinstance(kernel, Stationary) else kernel.between(*self._pair(np.zeros(1)))

    def _pair(self, log_widths: Array) -> tuple[Array, Array]:
        z = np.multiply(self.features.T, np.exp(-log_widths)[:, None], out=self._points[:-2])
        self._points[-2] = np.einsum("ij,ij->j", z, z)
        return self.kernel.partners(self._points), self._points

    def __call__(self, params: Array) -> tuple[float, Array]:
        n, variance = len(self.y), math.exp(2 * params[-1])
        noise = math.exp(2 * params[0]) / variance
        if self._fixed is None:
            distances = np.matmul(*self._pair(params[2:-1]))
            distances.flat[:: n + 1] = 0
            values = self.kernel.profile(distances.copy())
        else:
            values = self._fixed
        covariance = values.copy()
        covariance.flat[:: n + 1] += noise + JITTER
        root = inverse_root(covariance)
        residuals = self.y - params[1]
        weights = root @ residuals @ root
        misfit = weights @ residuals / variance
        loss = misfit / 2 - np.log(root.diagonal()).sum() + n * (params[-1] + math.log(2 * math.pi) / 2)

        pull = root.T @ root  # becomes twice the loss's derivative by each covariance
        pull -= np.outer(weights / variance, weights)
        gradient = np.zeros(len(params))
        gradient[0] = noise * pull.trace()
        gradient[1] = -weights.sum() / variance
        gradient[-1] = n - misfit - gradient[0]
        if isinstance(self.kernel, Stationary):
            pull *= self.kernel.slope(distances, values)
            z = self._points[:-2]
            gradient[2:-1] = np.einsum("ij,ij->i", z, z * pull.sum(axis=0) - z @ pull)
        return loss, gradient
