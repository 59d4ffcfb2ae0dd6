"""Problems with one objective and known minima. `TestFunction` describes the common arguments."""

import numpy as np
from numpy.typing import ArrayLike

from physbo_mpi.arrays import Array
from physbo_mpi.search.checks import check_count
from physbo_mpi.test_functions.base import TestFunction


class SingleTestFunction(TestFunction):
    """A problem with one objective."""

    _minima: ArrayLike  # a row for each global minimum, or the one value of all its coordinates

    def __init__(self, dim: int, min_X: ArrayLike, max_X: ArrayLike, test_maximizer: bool = True) -> None:
        super().__init__(1, dim, min_X, max_X, test_maximizer)

    def global_minimum_point(self) -> Array:
        """The points (M, dim) at which `f` is lowest, whichever box was chosen."""
        return np.zeros((1, self.dim)) + np.asarray(self._minima)


class Sphere(SingleTestFunction):
    """A round bowl, with minimum 0."""

    _minima = 0.0

    def __init__(
        self, dim: int = 2, min_X: ArrayLike = -5.0, max_X: ArrayLike = 5.0, test_maximizer: bool = True
    ) -> None:
        super().__init__(dim, min_X, max_X, test_maximizer)

    def f(self, x: Array) -> Array:
        return np.sum(x**2, axis=1, keepdims=True)


class Rastrigin(SingleTestFunction):
    """A bowl with ripples of height `A`, and minimum 0."""

    _minima = 0.0

    def __init__(
        self,
        dim: int = 2,
        A: float = 10.0,
        min_X: ArrayLike = -5.12,
        max_X: ArrayLike = 5.12,
        test_maximizer: bool = True,
    ) -> None:
        super().__init__(dim, min_X, max_X, test_maximizer)
        self.A = A

    def f(self, x: Array) -> Array:
        return np.sum(x**2 + self.A * (1 - np.cos(2 * np.pi * x)), axis=1, keepdims=True)


class Ackley(SingleTestFunction):
    """A rippled funnel of depth `a` and steepness `b`, with minimum 0."""

    _minima = 0.0

    def __init__(
        self,
        dim: int = 2,
        a: float = 20.0,
        b: float = 0.2,
        min_X: ArrayLike = -32.768,
        max_X: ArrayLike = 32.768,
        test_maximizer: bool = True,
    ) -> None:
        super().__init__(dim, min_X, max_X, test_maximizer)
        self.a, self.b = a, b

    def f(self, x: Array) -> Array:
        radius = np.sqrt(np.mean(x**2, axis=1, keepdims=True))
        ripple = np.mean(np.cos(2 * np.pi * x), axis=1, keepdims=True)
        return self.a * (1 - np.exp(-self.b * radius)) + np.e - np.exp(ripple)


class Rosenbrock(SingleTestFunction):
    """A curved valley with walls of steepness `a`, and minimum 0."""

    _minima = 1.0

    def __init__(
        self,
        dim: int = 2,
        a: float = 100.0,
        min_X: ArrayLike = -5.0,
        max_X: ArrayLike = 10.0,
        test_maximizer: bool = True,
    ) -> None:
        super().__init__(check_count("dim", dim, least=2), min_X, max_X, test_maximizer)
        self.a = a

    def f(self, x: Array) -> Array:
        head, tail = x[:, :-1], x[:, 1:]
        return np.sum(self.a * (tail - head**2) ** 2 + (1 - head) ** 2, axis=1, keepdims=True)


class Beale(SingleTestFunction):
    """Flat valleys between steep corners, with minimum 0."""

    _minima = (3.0, 0.5)

    def __init__(self, min_X: ArrayLike = -4.5, max_X: ArrayLike = 4.5, test_maximizer: bool = True) -> None:
        super().__init__(2, min_X, max_X, test_maximizer)

    def f(self, x: Array) -> Array:
        a, b = np.hsplit(x, 2)
        return (1.5 - a + a * b) ** 2 + (2.25 - a + a * b**2) ** 2 + (2.625 - a + a * b**3) ** 2


class Booth(SingleTestFunction):
    """An oblique bowl, with minimum 0."""

    _minima = (1.0, 3.0)

    def __init__(self, min_X: ArrayLike = -10.0, max_X: ArrayLike = 10.0, test_maximizer: bool = True) -> None:
        super().__init__(2, min_X, max_X, test_maximizer)

    def f(self, x: Array) -> Array:
        a, b = np.hsplit(x, 2)
        return (a + 2 * b - 7) ** 2 + (2 * a + b - 5) ** 2


class Matyas(SingleTestFunction):
    """A shallow diagonal trough, with minimum 0."""

    _minima = 0.0

    def __init__(self, min_X: ArrayLike = -10.0, max_X: ArrayLike = 10.0, test_maximizer: bool = True) -> None:
        super().__init__(2, min_X, max_X, test_maximizer)

    def f(self, x: Array) -> Array:
        a, b = np.hsplit(x, 2)
        return 0.26 * (a**2 + b**2) - 0.48 * a * b


class Himmelblau(SingleTestFunction):
    """Four basins, each with minimum 0."""

    _minima = ((3.0, 2.0), (-2.80511809, 3.13131252), (-3.77931025, -3.28318599), (3.58442834, -1.84812653))

    def __init__(self, min_X: ArrayLike = -5.0, max_X: ArrayLike = 5.0, test_maximizer: bool = True) -> None:
        super().__init__(2, min_X, max_X, test_maximizer)

    def f(self, x: Array) -> Array:
        a, b = np.hsplit(x, 2)
        return (a**2 + b - 11) ** 2 + (a + b**2 - 7) ** 2


class ThreeHumpCamel(SingleTestFunction):
    """Three basins, the middle one with minimum 0."""

    _minima = 0.0

    def __init__(self, min_X: ArrayLike = -5.0, max_X: ArrayLike = 5.0, test_maximizer: bool = True) -> None:
        super().__init__(2, min_X, max_X, test_maximizer)

    def f(self, x: Array) -> Array:
        a, b = np.hsplit(x, 2)
        return 2 * a**2 - 1.05 * a**4 + a**6 / 6 + a * b + b**2


class Easom(SingleTestFunction):
    """A narrow hole in a plain, with minimum 0: as in PHYSBO, the textbook formula plus 1."""

    _minima = np.pi

    def __init__(self, min_X: ArrayLike = -100.0, max_X: ArrayLike = 100.0, test_maximizer: bool = True) -> None:
        super().__init__(2, min_X, max_X, test_maximizer)

    def f(self, x: Array) -> Array:
        a, b = np.hsplit(x, 2)
        return 1 - np.cos(a) * np.cos(b) * np.exp(-((a - np.pi) ** 2) - (b - np.pi) ** 2)


class StyblinskiTang(SingleTestFunction):
    """Two basins along each axis, with minimum -39.166166 per input."""

    _minima = -2.90353403

    def __init__(
        self, dim: int = 2, min_X: ArrayLike = -5.0, max_X: ArrayLike = 5.0, test_maximizer: bool = True
    ) -> None:
        super().__init__(dim, min_X, max_X, test_maximizer)

    def f(self, x: Array) -> Array:
        return np.sum(x**4 - 16 * x**2 + 5 * x, axis=1, keepdims=True) / 2


class Schaffer2(SingleTestFunction):
    """Fast ripples that fade with distance, and minimum 0."""

    _minima = 0.0

    def __init__(self, min_X: ArrayLike = -100.0, max_X: ArrayLike = 100.0, test_maximizer: bool = True) -> None:
        super().__init__(2, min_X, max_X, test_maximizer)

    def f(self, x: Array) -> Array:
        a, b = np.hsplit(x, 2)
        return 0.5 + (np.sin(a**2 - b**2) ** 2 - 0.5) / (1 + 0.001 * (a**2 + b**2)) ** 2
