"""Kernels with fixed widths and unit variance, as block maths.

Candidates are first turned into *points*: columns [z, |z|², 1], where z is the centred features over their widths.
One matrix product with the *partners* of other points then gives every squared distance r².
"""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from physbo_mpi.arrays import Array, spans
from physbo_mpi.gp.arithmetic import DOUBLE, Arithmetic
from physbo_mpi.pool import Space


class Kernel(ABC):
    """A kernel on the features of `space`, with one width or a width for each."""

    factor: float
    """`profile` is given `factor * r²`."""

    def __init__(self, space: Space, width: Array) -> None:
        self.space = space
        self.height = len(space.column) + 2
        self._stretch = np.broadcast_to(1 / width, self.height - 2).copy()
        self._centre = space.centre if space.numeric.any() else None

    @cached_property
    def reach(self) -> float:
        """A bound on |z|² within the ranges of the space."""
        space = self.space
        largest = np.where(space.numeric, space.varies[space.column] * space.extent / 2, 1) * self._stretch
        return float(largest @ largest)

    def points(self, X: Array, maths: Arithmetic = DOUBLE) -> Array:
        """(D + 2, B) points for (B, d) compact rows."""
        points = maths.empty(self.height, len(X))
        for span in spans(len(X), maths.tile(self.height, least=32)):
            points[:-2, span] = maths.xp.asarray(self._scaled(X[span], maths.dtype))
        points[-2] = maths.squares(points[:-2])
        points[-1] = 1
        return points

    def _scaled(self, X: Array, dtype: Any) -> Array:
        if self._centre is None:
            return (self.space.expand(X, dtype) * self._stretch.astype(dtype)).T
        z = np.array(self.space.expand(X).T, float, order="C")  # a column may be 1e9 plus small changes
        z -= self._centre[:, None]
        z *= self._stretch[:, None]
        return z

    def partners(self, points: Array) -> Array:
        """(n, D + 2) rows whose product with any points is `factor * r²`."""
        partners = np.empty(points.shape[::-1])
        np.multiply(points[:-2].T, -2 * self.factor, out=partners[:, :-2])
        partners[:, -2] = self.factor
        partners[:, -1] = self.factor * points[-2]
        return partners

    def joined(self, first: Array, second: Array) -> Array:
        """Two sets of partners as one."""
        return np.concatenate([first, second])

    def between(self, partners: Array, points: Array, maths: Arithmetic = DOUBLE) -> Array:
        """(n, B) kernel values."""
        return self.profile(maths.dot(partners, points))

    def rounding(self, partners: Array) -> Array:
        """(n,) How far `between` may be off for each partner, in units of the machine epsilon."""
        return 2 + np.abs(partners[:, -1] / self.factor) + self.reach

    @abstractmethod
    def profile(self, distances: Array) -> Array:
        """Kernel values from `factor * r²`, which is overwritten."""


class Stationary(Kernel):
    """A kernel of the distance alone, which has widths to fit and a Fourier form."""

    @abstractmethod
    def slope(self, distances: Array, values: Array) -> Array:
        """-2 dk/dr², from `factor * r²` and k."""

    @abstractmethod
    def frequency(self, tail: Array) -> Array:
        """The lengths that the spectrum's frequencies exceed with probabilities `tail`."""


def _decay(exponents: Array) -> Array:
    """exp in place, cut off before subnormal numbers, which slow every product that they enter."""
    np.maximum(exponents, -40, out=exponents)
    return np.exp(exponents, out=exponents)


class GaussKernel(Stationary):
    """exp(-r² / 2)"""

    factor = -0.5

    def profile(self, distances: Array) -> Array:
        return _decay(distances)

    def slope(self, distances: Array, values: Array) -> Array:
        return values

    def frequency(self, tail: Array) -> Array:
        from scipy.special import chdtri

        return np.sqrt(chdtri(self.height - 2, tail))


class MaternKernel(Stationary):
    """(1 + s + s² / 3) exp(-s), where s² = 5 r²"""

    factor = 5.0

    def profile(self, distances: Array) -> Array:
        s = np.sqrt(np.abs(distances, out=distances))
        distances *= 1 / 3
        distances += s
        distances += 1
        distances *= _decay(np.negative(s, out=s))
        return distances

    def slope(self, distances: Array, values: Array) -> Array:
        squared = np.abs(distances)
        linear = 1 + np.sqrt(squared)
        return values * linear / (0.6 * linear + 0.2 * squared)

    def frequency(self, tail: Array) -> Array:
        from scipy.special import betaincinv

        share = betaincinv(2.5, (self.height - 2) / 2, tail)  # the spectrum is Student's t with 5 degrees of freedom
        return np.sqrt(5 * (1 - share) / share)


class TanimotoKernel(Kernel):
    """z·z' / (|z|² + |z'|² - z·z'), which is (t - r²) / (t + r²) with t = |z|² + |z'|²"""

    factor = 1.0
    reach = 1.0

    def partners(self, points: Array) -> Any:
        """As a sparse matrix, since a molecule has few of all the fragments."""
        from scipy.sparse import csr_array

        return csr_array(super().partners(points))

    def joined(self, first: Any, second: Any) -> Any:
        from scipy.sparse import vstack

        return vstack([first, second], format="csr")

    def between(self, partners: Any, points: Array, maths: Arithmetic = DOUBLE) -> Array:
        lengths = partners @ np.eye(1, self.height, self.height - 1).T + 1e-9  # two empty fingerprints are alike
        # A sparse product sums each candidate's terms in one fixed order, so it is exact arithmetic too.
        sparse = partners.astype(maths.dtype, copy=False)
        distances = sparse @ points if maths.xp is np else maths.dot(partners.toarray(), points)
        distances /= maths.cast(lengths) + points[-2]
        return self.profile(distances)

    def profile(self, distances: Array) -> Array:
        return (1 - distances) / (1 + distances)

    def rounding(self, partners: Any) -> Array:
        return 4 + np.sqrt(np.diff(partners.indptr)) / 2
