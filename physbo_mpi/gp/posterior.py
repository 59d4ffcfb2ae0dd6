"""Posteriors in whitened form, for the exact GP and for a linear model on features alike.

With features φ(x), and L the Cholesky factor of the observations' covariance:

    mean(x) = z · Uφ(x)        variance(x) = prior(x) - |Uφ(x)|²        z = L⁻¹y

For the exact GP, φ holds the kernel's values against the observed inputs and U = L⁻¹. For a linear model, U = L⁻¹Φ.
An observation adds one row to U and one entry to z, and changes nothing else. All values here are standardised:
the user's are `offset + scale * value`.
"""

import copy
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np

from physbo_mpi.arrays import Array, as_generator, spans
from physbo_mpi.gp.arithmetic import DOUBLE, EXACT, Arithmetic
from physbo_mpi.gp.features import Features, Similarities, inverse_root
from physbo_mpi.gp.kernels import Kernel
from physbo_mpi.gp.prior_samples import PriorSamples

MAX_OBSERVATIONS = 20_000
MAX_COVARIANCE = 20_000
VARIANCE_FLOOR = 1e-16


class Posterior(ABC):
    """A model conditioned on observations. It never changes: conditioning returns a new one.

    Attributes
    ----------
    root, rows : (r, r), (r, F)
        L⁻¹ and U.
    z, y : (K, r)
        Whitened and plain targets. K is 1, unless the posterior holds fantasies, which differ only here.
    marks : tuple
        A token for the first factorisation and one for each observation added since. If one posterior's marks
        begin with another's, it only adds rows to that one.
    added : tuple of bytes
        The inputs of those added observations.
    observed : Posterior or None
        With fantasies, the posterior before the first of them.
    """

    basis: Features
    root: Array
    rows: Array

    def __init__(self, kernel: Kernel, noise: float, offset: float, scale: float) -> None:
        self.kernel, self.noise, self.offset, self.scale = kernel, noise, offset, scale
        self.marks: tuple[object, ...] = (object(),)
        self.added: tuple[bytes, ...] = ()
        self.observed: Posterior | None = None

    def _start(self, covariance: Array, y: Array) -> None:
        covariance[np.diag_indices(len(y))] += self.noise
        self.root = inverse_root(covariance)
        self.y = y[None]
        self.z = self.y @ self.root.T

    @abstractmethod
    def prior_variance(self, features: Array, maths: Arithmetic) -> Array | float: ...

    @abstractmethod
    def _prior_covariance(self, points: Array, features: Array, first: slice, second: slice) -> Array: ...

    @abstractmethod
    def _grow(self, point: Array, features: Array, link: Array, deviation: float) -> None:
        """Extend `rows` and `basis` by one observation. `root` has its new row already."""

    @property
    @abstractmethod
    def sample_bases(self) -> tuple[Features, ...]:
        """The features that a sample weights, in order."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, alpha: float = 1.0) -> Array:
        """The weights of one posterior sample, whose spread is multiplied by `alpha`."""

    def features_in(self, rows: int) -> int:
        """How many features the first so many rows of U involve."""
        return self.basis.size

    def observe(self, x: Array, t: float) -> Self:
        """This posterior after the result `t`, in the user's units, at the compact row `x`."""
        return self._add(x, lambda mean, deviation: ((t - self.offset) / self.scale - mean) / deviation)

    def fantasise(self, x: Array, surprises: Array) -> Self:
        """K posteriors in one, after made-up results at `x` that lie (K,) `surprises` deviations above the mean."""
        new = self._add(x, lambda mean, deviation: surprises)
        new.observed = self.observed or self
        return new

    def _add(self, x: Array, surprise: Callable[[Array, float], Array]) -> Self:
        point = self.kernel.points(x[None], EXACT)
        features = self.basis(point, DOUBLE)
        link = self.rows @ features[:, 0]
        variance = float(np.sum(self.prior_variance(features, DOUBLE) - link @ link))
        deviation = math.sqrt(max(variance, 0) + self.noise)
        mean = self.z @ link
        z = surprise(mean, deviation)

        new = copy.copy(self)
        for cached in ("weights", "incumbent"):
            new.__dict__.pop(cached, None)
        new.root = np.zeros((len(link) + 1,) * 2)
        new.root[:-1, :-1] = self.root
        new.root[-1, :-1] = link @ self.root / -deviation
        new.root[-1, -1] = 1 / deviation
        new.z, new.y = _beside(self.z, z), _beside(self.y, mean + deviation * z)
        new.marks, new.added = (*self.marks, object()), (*self.added, x.tobytes())
        new._grow(point, features[:, 0], link, deviation)
        if "errors" in self.__dict__:
            new.errors = np.concatenate([self.errors, new.basis.error(new.rows[-1:])])
        return new

    @cached_property
    def weights(self) -> Array:
        """(K, F) The mean's weight on each feature."""
        return self.z @ self.rows

    @cached_property
    def errors(self) -> Array:
        """(r,) How far each entry of Uφ may be off, in units of the machine epsilon."""
        return self.basis.error(self.rows)

    @cached_property
    def incumbent(self) -> Array:
        """(K,) The highest mean at an observed input."""
        return self._highest_mean()

    def _highest_mean(self) -> Array:
        return (self.y - self.noise * (self.z @ self.root)).max(axis=1)

    def _residual(self, prior: Array, rng: np.random.Generator, alpha: float) -> Array:
        """Matheron's rule: the weights that turn a prior sample into a posterior one, given L⁻¹ of it at the data."""
        noise = self.root @ (math.sqrt(self.noise) * rng.standard_normal(len(prior)))
        return (self.z[0] - alpha * (prior + noise)) @ self.rows

    def _tiled(self, X: Array, height: int, maths: Arithmetic, evaluate: Callable[[Array], Array]) -> Array:
        step = maths.tile(height + self.kernel.height)
        if len(X) <= step:
            return evaluate(self.kernel.points(X, maths))
        return np.concatenate([evaluate(self.kernel.points(X[span], maths)) for span in spans(len(X), step)], axis=-1)

    def mean(self, X: Array, maths: Arithmetic = DOUBLE) -> Array:
        """(K, B) means at compact rows."""
        return self._tiled(X, self.basis.size, maths, lambda points: maths.dot(self.weights, self.basis(points, maths)))

    def moments(self, X: Array, maths: Arithmetic = DOUBLE) -> tuple[Array, Array]:
        """(K, B) means and (B,) variances at compact rows."""

        def evaluate(points: Array) -> Array:
            features = self.basis(points, maths)
            whitened = maths.dot(self.rows, features)
            both = np.empty((len(self.z) + 1, points.shape[1]))
            both[:-1] = maths.dot(self.z, whitened)
            both[-1] = self.prior_variance(features, maths) - maths.squares(whitened)
            return both

        both = self._tiled(X, self.basis.size, maths, evaluate)
        return both[:-1], np.maximum(both[-1], VARIANCE_FLOOR)

    def _covariance(self, X: Array) -> Array:
        if len(X) > MAX_COVARIANCE:
            raise ValueError(
                f"a full covariance is limited to {MAX_COVARIANCE:,} points, got {len(X):,}; "
                "ask for diag=True, or for fewer points at a time"
            )
        points = self.kernel.points(X)
        features = self.basis(points, DOUBLE)
        whitened = self.rows @ features
        covariance, tiles = np.empty((len(X), len(X))), spans(len(X), 256)
        for first, second in itertools.combinations_with_replacement(tiles, 2):
            tile = self._prior_covariance(points, features, first, second) - whitened[:, first].T @ whitened[:, second]
            tile *= self.scale**2
            covariance[first, second], covariance[second, first] = tile, tile.T
        return covariance

    def queries(self, X: Any) -> Array:
        """A user's query points as compact rows."""
        X, width = np.atleast_2d(X), len(self.kernel.space.levels)
        if X.ndim != 2 or X.shape[1] != width:
            raise ValueError(f"expected rows of {width} inputs, got an array of shape {X.shape}")
        return X

    def predict(self, X: Any) -> Array:
        """(B,) means in the user's units."""
        return self.offset + self.scale * self.mean(self.queries(X))[0]

    def uncertainty(self, X: Any, diag: bool = True) -> Array:
        """(B,) variances or the (B, B) covariance, in the user's units."""
        return self.scale**2 * self.moments(self.queries(X))[1] if diag else self._covariance(self.queries(X))

    def sample(self, X: Any, count: int, rng: Any, alpha: float = 1.0, noisy: bool = False) -> Array:
        """(count, B) joint draws in the user's units. With no `rng`, the seed comes from NumPy's global stream."""
        generator = as_generator(rng)
        values = self.evaluate(np.array([self.draw(generator, alpha) for _ in range(count)]), self.queries(X))
        if noisy:
            values += math.sqrt(self.noise) * generator.standard_normal(values.shape)
        return self.offset + self.scale * values

    def evaluate(self, samples: Array, X: Array, maths: Arithmetic = DOUBLE) -> Array:
        """(C, B) values of C samples, each a row from `draw`, at compact rows."""
        parts = self.split(samples)

        def evaluate(points: Array) -> Array:
            return np.sum([maths.dot(weights, basis(points, maths)) for basis, weights in parts], axis=0)

        return self._tiled(X, samples.shape[1], maths, evaluate)

    def split(self, samples: Array) -> list[tuple[Features, Array]]:
        """Each of `sample_bases` with its weights in (C, F) samples."""
        ends = np.cumsum([basis.size for basis in self.sample_bases])
        if samples.shape[1] != ends[-1]:
            raise ValueError("this sample was drawn from another model, or before the training data changed")
        return [(basis, samples[:, end - basis.size : end]) for basis, end in zip(self.sample_bases, ends, strict=True)]


def _beside(matrix: Array, column: Array) -> Array:
    wider = np.empty((max(len(matrix), len(column)), matrix.shape[1] + 1))
    wider[:, :-1], wider[:, -1] = matrix, column
    return wider


class ExactPosterior(Posterior):
    """An exact GP. Its samples are a prior sample on features, plus an exact correction at the data."""

    basis: Similarities

    def __init__(
        self, kernel: Kernel, noise: float, offset: float, scale: float, X: Array, t: Array, seed: int = 0
    ) -> None:
        if len(X) > MAX_OBSERVATIONS:
            raise ValueError(
                f"an exact GP is limited to {MAX_OBSERVATIONS:,} observations, got {len(X):,}; "
                "pass num_rand_basis=1000 for a linear model on random features"
            )
        super().__init__(kernel, noise, offset, scale)
        points = kernel.points(X)
        self.basis = Similarities(kernel, kernel.partners(points))
        self._later: list[Array] = []
        self._prior_at_data: Array | None = None
        self._start(self.basis(points, DOUBLE), (t - offset) / scale)
        self.rows = self.root
        self._prior = PriorSamples(kernel, points, self.root, seed)

    def features_in(self, rows: int) -> int:
        return rows

    def prior_variance(self, features: Array, maths: Arithmetic) -> float:
        return 1.0

    def _prior_covariance(self, points: Array, features: Array, first: slice, second: slice) -> Array:
        return self.kernel.between(self.kernel.partners(points[:, first]), points[:, second])

    def _grow(self, point: Array, features: Array, link: Array, deviation: float) -> None:
        self.rows = self.root
        self.basis = Similarities(self.kernel, self.kernel.joined(self.basis.partners, self.kernel.partners(point)))
        self._later, self._prior_at_data = [*self._later, point], None

    @property
    def sample_bases(self) -> tuple[Features, ...]:
        return self._prior.features, self.basis

    def draw(self, rng: np.random.Generator, alpha: float = 1.0) -> Array:
        if self._prior_at_data is None:
            later = [self._prior.features(np.hstack(self._later), DOUBLE)] if self._later else []
            self._prior_at_data = np.hstack([self._prior.at_data, *later])
        weights = rng.standard_normal(self._prior.features.size)
        return np.concatenate(
            [alpha * weights, self._residual(self.root @ (weights @ self._prior_at_data), rng, alpha)]
        )
