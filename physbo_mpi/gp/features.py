"""Feature maps. Every posterior quantity is linear in one of these."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from physbo_mpi.arrays import Array, spans
from physbo_mpi.gp.arithmetic import Arithmetic
from physbo_mpi.gp.kernels import Kernel, Stationary


class Features(ABC):
    """F functions of a kernel's points."""

    size: int

    @abstractmethod
    def __call__(self, points: Array, maths: Arithmetic) -> Array:
        """(F, B) values."""

    @abstractmethod
    def rounding(self) -> Array:
        """(F,) How far each feature, as a term of a long sum, may be off, in units of the machine epsilon."""

    def error(self, weights: Array) -> Array:
        """(C,) How far each row of weights times the features may be off, in units of the machine epsilon.

        Each feature's worst rounding is taken as the deviation of an independent error, and four deviations are
        allowed. The last term is for the rounding of the running sum.
        """
        return 4 * np.sqrt(np.square(weights) @ np.square(self.rounding())) + 8 * math.sqrt(self.size)

    def project(self, weights: Array, points: Array, maths: Arithmetic) -> Array:
        """(C, B) products of (C, F) weights with the features, which are made in tiles and never held at once."""
        values, project = maths.empty(len(weights), points.shape[1]), self._projector(weights, maths)
        for span in spans(points.shape[1], maths.tile(self.size)):
            values[:, span] = project(points[:, span])
        return values

    def _projector(self, weights: Array, maths: Arithmetic) -> Callable[[Array], Array]:
        return lambda points: weights @ self(points, maths)


class Similarities(Features):
    """The kernel's value against each of some anchor points: the features of an exact GP."""

    def __init__(self, kernel: Kernel, partners: Array) -> None:
        self.kernel, self.partners, self.size = kernel, partners, partners.shape[0]

    def __call__(self, points: Array, maths: Arithmetic) -> Array:
        return self.kernel.between(self.partners, points, maths)

    def rounding(self) -> Array:
        return self.kernel.rounding(self.partners) + np.sqrt(self.size) / 2

    def after(self, start: int) -> "Similarities":
        return Similarities(self.kernel, self.partners[start:])


class Waves(Features):
    """Fourier features a cos(w·z + b), with random directions and phases."""

    def __init__(self, kernel: Kernel, lengths: Array, mass: Array, rng: np.random.Generator) -> None:
        self.size = len(lengths)
        directions = rng.standard_normal((self.size, kernel.height - 2))
        directions *= (lengths / np.linalg.norm(directions, axis=1))[:, None]
        self.angles = np.column_stack([directions, np.zeros(self.size), rng.uniform(-np.pi, np.pi, self.size)])
        self.amplitudes = np.sqrt(2 * mass)[:, None]
        self._largest_angle = np.pi + lengths * np.sqrt(kernel.reach)

    def __call__(self, points: Array, maths: Arithmetic) -> Array:
        values = maths.cosines(maths.dot(self.angles, points))
        values *= maths.cast(self.amplitudes)
        return values

    def _projector(self, weights: Array, maths: Arithmetic) -> Callable[[Array], Array]:
        angles, weights = maths.cast(self.angles), weights * maths.cast(self.amplitudes.T)
        return lambda points: maths.weighted_cosines(weights, angles @ points)

    def rounding(self) -> Array:
        return self.amplitudes[:, 0] * (4 + self._largest_angle + np.sqrt(self.size) / 2)

    def thinned(self, importance: Array, size: int, rng: np.random.Generator) -> "Waves":
        """About `size` of the waves, kept by their importance and scaled so that the covariance stays unbiased."""
        chances = importance
        for _ in range(8):
            chances = np.minimum(1, chances * size / chances.sum())
        kept = np.diff(np.floor(np.cumsum(np.append(rng.random(), chances)))) > 0
        few = copy.copy(self)
        few.size, few.angles, few._largest_angle = int(kept.sum()), self.angles[kept], self._largest_angle[kept]
        few.amplitudes = self.amplitudes[kept] / np.sqrt(chances[kept, None])
        return few


class Landmarks(Features):
    """Nyström features, for a kernel with no Fourier form, and waves that carry the variance that those miss."""

    _RIDGE = 1e-2

    def __init__(self, kernel: Kernel, points: Array, size: int, rng: np.random.Generator) -> None:
        self.size = size
        count = min(points.shape[1], size * 3 // 4)
        points = points[:, np.sort(rng.permutation(points.shape[1])[:count])]
        self.near = Similarities(kernel, kernel.partners(points))
        self.whiten = inverse_root(kernel.between(self.near.partners, points) + self._RIDGE * np.eye(count))
        # Near its peak, Tanimoto similarity falls like a Gaussian kernel of squared width |z|² / 2.
        length = np.sqrt(2 * (kernel.height - 2) / (1e-9 + points[-2].sum() / max(1, count)))
        self.rest = Waves(kernel, np.full(size - count, length), np.full(size - count, 1 / (size - count)), rng)

    def __call__(self, points: Array, maths: Arithmetic) -> Array:
        features = maths.empty(self.size, points.shape[1])
        explained = features[: self.near.size] = maths.dot(self.whiten, self.near(points, maths))
        features[self.near.size :] = self.rest(points, maths) * np.sqrt(np.abs(1 - maths.squares(explained)))
        return features

    def rounding(self) -> Array:
        near = np.linalg.norm(self.whiten * self.near.rounding(), axis=1)
        return np.concatenate([near, self.rest.amplitudes[:, 0] * (1e3 + np.linalg.norm(near))])


def prior_features(kernel: Kernel, points: Array, size: int, rng: np.random.Generator, skew: int) -> Features:
    """Features whose inner product approximates the kernel. `points` are the candidates for landmarks.

    Frequency lengths are drawn one from each slice of the spectrum. With `skew` above 1 the slices thin out towards
    high frequencies, which hold little of the prior's variance but nearly all of a well-informed posterior's.
    """
    if not isinstance(kernel, Stationary):
        return Landmarks(kernel, points, size, rng)
    edges = np.linspace(0, 1, size + 1) ** skew
    mass = np.diff(edges)
    return Waves(kernel, kernel.frequency(edges[1:] - mass * rng.random(size)), mass, rng)


def inverse_root(matrix: Array) -> Array:
    """The inverse of the lower Cholesky factor of a symmetric matrix, which is overwritten."""
    from scipy.linalg import lapack

    if not len(matrix):
        return matrix
    upper, failed = lapack.dpotrf(matrix.T, lower=False, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("the covariance matrix is not positive definite; raise the model's noise")
    return lapack.dtrtri(upper, lower=False, overwrite_c=True)[0].T
