"""Covariance functions, with their hyperparameters in the user's units."""

from typing import Any

import numpy as np

from physbo_mpi.arrays import Array
from physbo_mpi.gp.kernels import GaussKernel, Kernel, MaternKernel, TanimotoKernel
from physbo_mpi.pool import Space


class Covariance:
    """`scale² k(|x - x'| / width)`. Its `params` are [ln width (one, or one per input with `ard`), ln scale].

    `num_dim` is read only with `ard`; if it is None, the fit sets the number of widths. The limits bound the fit.
    """

    kernel_type: type[Kernel]

    def __init__(
        self,
        num_dim: Any = None,
        width: Any = 3,
        scale: float = 1,
        ard: bool = False,
        max_width: float = np.inf,
        min_width: float = 0,
        max_scale: float = np.inf,
        min_scale: float = 0,
    ) -> None:
        if ard and not isinstance(num_dim, int | np.integer | None):
            raise ValueError(f"with ard=True, num_dim must be the number of inputs, got {num_dim!r}")
        self.num_dim, self.ard = num_dim, ard
        self.width_limits, self.scale_limits = (min_width, max_width), (min_scale, max_scale)
        self.params: Array = np.log(np.append(np.broadcast_to(width, (num_dim or np.size(width)) if ard else 1), scale))

    @property
    def num_params(self) -> int:
        return len(self.params)

    @property
    def width(self) -> Array:
        return np.exp(self.params[:-1])

    @property
    def scale(self) -> float:
        return float(np.exp(self.params[-1]))

    def set_params(self, params: Any) -> None:
        if np.size(params) != self.num_params:
            raise ValueError(f"this kernel has {self.num_params} parameters, got {np.size(params)}")
        self.params = np.array(params, float).ravel()

    def kernel(self, space: Space) -> Kernel:
        """The unit-variance kernel with the present widths."""
        if len(self.width) not in (1, len(space.column)):
            raise ValueError(f"the kernel has {len(self.width)} widths, but there are {len(space.column)} inputs")
        return self.kernel_type(space, self.width)

    def get_cov(self, X: Array, Z: Array | None = None, params: Any = None, diag: bool = False) -> Array:
        """The (len(X), len(Z)) covariance. Without Z, that of X with itself, or with `diag` its diagonal."""
        values = np.exp(self.params if params is None else params)
        if Z is None and diag:
            return np.full(len(X), values[-1] ** 2)
        kernel = self.kernel_type(Space.of_numbers(X), values[:-1])
        partners = kernel.partners(kernel.points(X))
        return values[-1] ** 2 * kernel.between(partners, kernel.points(X if Z is None else Z))


class Gauss(Covariance):
    """The Gaussian kernel, `scale² exp(-r² / 2)`."""

    kernel_type = GaussKernel


class Matern52(Covariance):
    """The Matérn 5/2 kernel."""

    kernel_type = MaternKernel


class Tanimoto(Covariance):
    """Tanimoto similarity, for the fingerprints of a molecule pool. Its width has no effect on the values."""

    kernel_type = TanimotoKernel


gauss = Gauss
