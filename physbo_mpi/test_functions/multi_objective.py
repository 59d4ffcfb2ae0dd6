"""Problems with several objectives. `TestFunction` describes the common arguments."""

from abc import abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from physbo_mpi.arrays import Array
from physbo_mpi.search.checks import check_count
from physbo_mpi.test_functions.base import TestFunction, one_each


class MultiTestFunction(TestFunction):
    """A problem with several objectives, and reference points that enclose its Pareto front on the default box."""

    _ranges: ArrayLike  # the low and the high reference value of each column of `f`

    @property
    def reference_min(self) -> Array:
        """The lower corner (nobj,) for hypervolumes, with the sign that a call returns."""
        return self._signed_ranges().min(axis=1)

    @property
    def reference_max(self) -> Array:
        """The upper corner (nobj,) for hypervolumes, with the sign that a call returns."""
        return self._signed_ranges().max(axis=1)

    def _signed_ranges(self) -> Array:
        return np.asarray(self._ranges, dtype=float) * (-1 if self.test_maximizer else 1)


class Gaussian(MultiTestFunction):
    """One Gaussian well for each objective.

    Parameters
    ----------
    centers : array_like of shape (nobj, dim)
    widths, amplitudes : float or array_like of shape (nobj,)
        The standard deviations and the relative depths. The deepest well has depth 1.
    """

    def __init__(
        self,
        centers: ArrayLike,
        widths: ArrayLike = 1.0,
        amplitudes: ArrayLike = 1.0,
        min_X: ArrayLike = -2.0,
        max_X: ArrayLike = 2.0,
        test_maximizer: bool = True,
    ) -> None:
        self.centers = np.array(centers, dtype=float)
        if self.centers.ndim != 2:
            raise ValueError(f"centers must have shape (nobj, dim), got {self.centers.shape}")
        nobj, dim = self.centers.shape
        super().__init__(nobj, dim, min_X, max_X, test_maximizer)
        self.widths, depths = one_each("widths", widths, nobj), one_each("amplitudes", amplitudes, nobj)
        if not ((self.widths > 0) & (depths > 0)).all():
            raise ValueError(f"widths and amplitudes must be positive, got {self.widths} and {depths}")
        self.amplitudes = depths / depths.max()
        self._ranges = np.outer(self.amplitudes, [-1, 0])

    def f(self, x: Array) -> Array:
        return -self.amplitudes * np.exp(-np.sum((x[:, None] - self.centers) ** 2, axis=2) / (2 * self.widths**2))


class FonsecaFleming(MultiTestFunction):
    """Two Gaussian wells on the diagonal, with a concave front."""

    _ranges = ((0, 1), (0, 1))

    def __init__(
        self, dim: int = 2, min_X: ArrayLike = -2.0, max_X: ArrayLike = 2.0, test_maximizer: bool = True
    ) -> None:
        super().__init__(2, dim, min_X, max_X, test_maximizer)

    def f(self, x: Array) -> Array:
        centre = 1 / np.sqrt(self.dim)
        return np.column_stack([1 - np.exp(-np.sum((x - c) ** 2, axis=1)) for c in (centre, -centre)])


class Viennet(MultiTestFunction):
    """Three objectives, with a front made of curves."""

    _ranges = ((0, 10), (15, 62), (-0.1, 0.2))

    def __init__(self, min_X: ArrayLike = -3.0, max_X: ArrayLike = 3.0, test_maximizer: bool = True) -> None:
        super().__init__(3, 2, min_X, max_X, test_maximizer)

    def f(self, x: Array) -> Array:
        a, b = x.T
        square = a**2 + b**2
        bowl = (3 * a - 2 * b + 4) ** 2 / 8 + (a - b + 1) ** 2 / 27 + 15
        return np.column_stack([square / 2 + np.sin(square), bowl, 1 / (square + 1) - 1.1 * np.exp(-square)])


class BinhKorn(MultiTestFunction):
    """Two bowls, inside one circle and outside another."""

    _ranges = ((0, 140), (4, 50))

    def __init__(self, min_X: ArrayLike = 0.0, max_X: ArrayLike = (5.0, 3.0), test_maximizer: bool = True) -> None:
        super().__init__(2, 2, min_X, max_X, test_maximizer)

    def f(self, x: Array) -> Array:
        a, b = x.T
        return np.column_stack([4 * (a**2 + b**2), (a - 5) ** 2 + (b - 5) ** 2])

    def constraint(self, x: Array) -> Array:
        a, b = x.T
        return ((a - 5) ** 2 + b**2 <= 25) & ((a - 8) ** 2 + (b + 3) ** 2 >= 7.7)


class ChankongHaimes(MultiTestFunction):
    """A bowl and a ridge, on a segment of a disc."""

    _ranges = ((2, 950), (-650, 180))

    def __init__(self, min_X: ArrayLike = -20.0, max_X: ArrayLike = 20.0, test_maximizer: bool = True) -> None:
        super().__init__(2, 2, min_X, max_X, test_maximizer)

    def f(self, x: Array) -> Array:
        a, b = x.T
        return np.column_stack([2 + (a - 2) ** 2 + (b - 1) ** 2, 9 * a - (b - 1) ** 2])

    def constraint(self, x: Array) -> Array:
        a, b = x.T
        return (a**2 + b**2 <= 225) & (a - 3 * b <= -10)


class KitaYabumotoMoriNishikawa(MultiTestFunction):
    """A trough and a plane, with three linear constraints that bind only beyond the default box."""

    _ranges = ((-4, 56), (-7, 9.5))

    def __init__(self, min_X: ArrayLike = -7.0, max_X: ArrayLike = 4.0, test_maximizer: bool = True) -> None:
        super().__init__(2, 2, min_X, max_X, test_maximizer)

    def f(self, x: Array) -> Array:
        a, b = x.T
        return np.column_stack([a**2 - b, -a / 2 - b - 1])

    def constraint(self, x: Array) -> Array:
        a, b = x.T
        return (a / 6 + b <= 6.5) & (a / 2 + b <= 7.5) & (5 * a + b <= 30)


class Binh5(MultiTestFunction):
    """A narrow global front beside a wide local one."""

    _ranges = ((0.1, 1), (0.7, 20))

    def __init__(self, min_X: ArrayLike = (0.1, 0.0), max_X: ArrayLike = 1.0, test_maximizer: bool = True) -> None:
        super().__init__(2, 2, min_X, max_X, test_maximizer)

    def f(self, x: Array) -> Array:
        a, b = x.T
        g = 2 - np.exp(-(((b - 0.2) / 0.004) ** 2)) - 0.8 * np.exp(-(((b - 0.6) / 0.4) ** 2))
        return np.column_stack([a, g / a])


class Binh6(MultiTestFunction):
    """A front at the bottom of Rosenbrock's valley, in four inputs."""

    _ranges = ((1, 8.9), (0.2, 100000.0))

    def __init__(self, min_X: ArrayLike = -5.0, max_X: ArrayLike = 5.0, test_maximizer: bool = True) -> None:
        super().__init__(2, 4, min_X, max_X, test_maximizer)

    def f(self, x: Array) -> Array:
        a, b, c, d = x.T
        first = np.sqrt(a**2 + b**2 + 1)
        return np.column_stack([first, (100 * (d - c**2) ** 2 + (1 - c) ** 2 + 2) / first])


class Binh8(MultiTestFunction):
    """A plane against a fading oscillation."""

    _ranges = ((0, 2), (0.3, 1))

    def __init__(self, min_X: ArrayLike = 0.0, max_X: ArrayLike = 1.0, test_maximizer: bool = True) -> None:
        super().__init__(2, 2, min_X, max_X, test_maximizer)

    def f(self, x: Array) -> Array:
        a, b = x.T
        return np.column_stack([a + b, 1 - np.exp(-4 * a) * np.sin(5 * np.pi * a) ** 4])


class Binh9(MultiTestFunction):
    """A front in four pieces."""

    _ranges = ((0, 1), (-0.5, 12))

    def __init__(self, min_X: ArrayLike = 0.0, max_X: ArrayLike = 1.0, test_maximizer: bool = True) -> None:
        super().__init__(2, 2, min_X, max_X, test_maximizer)

    def f(self, x: Array) -> Array:
        a, b = x.T
        g = 1 + 10 * b
        return np.column_stack([a, g - a**2 / g - a * np.sin(8 * np.pi * a)])


class Kursawe(MultiTestFunction):
    """A disconnected front, in three inputs."""

    _ranges = ((-20, -4), (-12, 26))

    def __init__(self, min_X: ArrayLike = -5.0, max_X: ArrayLike = 5.0, test_maximizer: bool = True) -> None:
        super().__init__(2, 3, min_X, max_X, test_maximizer)

    def f(self, x: Array) -> Array:
        first = np.sum(-10 * np.exp(-0.2 * np.hypot(x[:, :-1], x[:, 1:])), axis=1)
        return np.column_stack([first, np.sum(np.abs(x) ** 0.8 + 5 * np.sin(x**3), axis=1)])


class Schaffer1(MultiTestFunction):
    """Two parabolas in one input."""

    _ranges = ((0, 100), (0, 144))

    def __init__(self, min_X: ArrayLike = -10.0, max_X: ArrayLike = 10.0, test_maximizer: bool = True) -> None:
        super().__init__(2, 1, min_X, max_X, test_maximizer)

    def f(self, x: Array) -> Array:
        return np.column_stack([x**2, (x - 2) ** 2])


class Schaffer2(MultiTestFunction):
    """A zigzag and a parabola in one input, with a front in two pieces."""

    _ranges = ((-1, 6), (0, 100))

    def __init__(self, min_X: ArrayLike = -5.0, max_X: ArrayLike = 10.0, test_maximizer: bool = True) -> None:
        super().__init__(2, 1, min_X, max_X, test_maximizer)

    def f(self, x: Array) -> Array:
        return np.column_stack([np.select([x <= 1, x <= 3, x <= 4], [-x, x - 2, 4 - x], x - 4), (x - 5) ** 2])


class Poloni(MultiTestFunction):
    """Waves against a bowl, with a front in two pieces."""

    _ranges = ((1, 62), (0, 55))

    def __init__(self, min_X: ArrayLike = -np.pi, max_X: ArrayLike = np.pi, test_maximizer: bool = True) -> None:
        super().__init__(2, 2, min_X, max_X, test_maximizer)

    def f(self, x: Array) -> Array:
        a, b = x.T
        sin, cos = np.sin(x) - np.sin([1, 2]), np.cos(x) - np.cos([1, 2])
        waves = sin @ [[0.5, 1.5], [1, 2]] - cos @ [[2, 1], [1.5, 0.5]]
        return np.column_stack([1 + np.sum(waves**2, axis=1), (a + 3) ** 2 + (b + 1) ** 2])


class OsyczkaKundu(MultiTestFunction):
    """Six inputs and six constraints, with a front along their edges."""

    _ranges = ((-1700, 0), (2, 400))

    def __init__(
        self,
        min_X: ArrayLike = (0, 0, 1, 0, 1, 0),
        max_X: ArrayLike = (10, 10, 5, 6, 5, 10),
        test_maximizer: bool = True,
    ) -> None:
        super().__init__(2, 6, min_X, max_X, test_maximizer)

    def f(self, x: Array) -> Array:
        return np.column_stack([-((x[:, :5] - [2, 2, 1, 4, 1]) ** 2) @ [25, 1, 1, 1, 1], np.sum(x**2, axis=1)])

    def constraint(self, x: Array) -> Array:
        a, b, c, d, e, f = x.T
        slack = [a + b - 2, 6 - a - b, 2 + a - b, 2 - a + 3 * b, 4 - (c - 3) ** 2 - d, (e - 3) ** 2 + f - 4]
        return np.min(slack, axis=0) >= 0


class ConstrEX(MultiTestFunction):
    """A hyperbolic front, part of which two linear constraints cut off."""

    _ranges = ((0.1, 1), (1, 60))

    def __init__(
        self, min_X: ArrayLike = (0.1, 0.0), max_X: ArrayLike = (1.0, 5.0), test_maximizer: bool = True
    ) -> None:
        super().__init__(2, 2, min_X, max_X, test_maximizer)

    def f(self, x: Array) -> Array:
        a, b = x.T
        return np.column_stack([a, (1 + b) / a])

    def constraint(self, x: Array) -> Array:
        a, b = x.T
        return (9 * a + b >= 6) & (9 * a - b >= 1)


class _ZDT(MultiTestFunction):
    """The family of Zitzler, Deb and Thiele (2000): f2 = g h, and the front is where g = 1, its least value."""

    def __init__(
        self, dim: int = 30, min_X: ArrayLike = 0.0, max_X: ArrayLike = 1.0, test_maximizer: bool = True
    ) -> None:
        super().__init__(2, check_count("dim", dim, least=2), min_X, max_X, test_maximizer)

    def f(self, x: Array) -> Array:
        first, g = self._first(x[:, 0]), self._g(x[:, 1:])
        return np.column_stack([first, g * self._h(first, first / g)])

    def _first(self, head: Array) -> Array:
        return head

    def _g(self, tail: Array) -> Array:
        return 1 + 9 * tail.mean(axis=1)

    @abstractmethod
    def _h(self, first: Array, ratio: Array) -> Array: ...


class ZDT1(_ZDT):
    """A convex front."""

    _ranges = ((0, 1), (0, 7.2))

    def _h(self, first: Array, ratio: Array) -> Array:
        return 1 - np.sqrt(ratio)


class ZDT2(_ZDT):
    """A concave front."""

    _ranges = ((0, 1), (0, 10))

    def _h(self, first: Array, ratio: Array) -> Array:
        return 1 - ratio**2


class ZDT3(_ZDT):
    """A front in five pieces."""

    _ranges = ((0, 1), (-0.78, 7.2))

    def _h(self, first: Array, ratio: Array) -> Array:
        return 1 - np.sqrt(ratio) - ratio * np.sin(10 * np.pi * first)


class ZDT4(_ZDT):
    """ZDT1's front behind many local ones. By default the first input is in [0, 1] and the others in [-5, 5]."""

    _ranges = ((0, 1), (0, 305))
    _h = ZDT1._h

    def __init__(
        self, dim: int = 10, min_X: ArrayLike | None = None, max_X: ArrayLike | None = None, test_maximizer: bool = True
    ) -> None:
        others = check_count("dim", dim, least=2) - 1
        low, high = [0] + [-5] * others, [1] + [5] * others
        super().__init__(dim, low if min_X is None else min_X, high if max_X is None else max_X, test_maximizer)

    def _g(self, tail: Array) -> Array:
        return 1 + np.sum(10 + tail**2 - 10 * np.cos(4 * np.pi * tail), axis=1)


class ZDT6(_ZDT):
    """A concave front that uniform samples cover unevenly."""

    _ranges = ((0.26, 1), (0, 10))
    _h = ZDT2._h

    def __init__(
        self, dim: int = 10, min_X: ArrayLike = 0.0, max_X: ArrayLike = 1.0, test_maximizer: bool = True
    ) -> None:
        super().__init__(dim, min_X, max_X, test_maximizer)

    def _first(self, head: Array) -> Array:
        return 1 - np.exp(-4 * head) * np.sin(6 * np.pi * head) ** 6

    def _g(self, tail: Array) -> Array:
        return 1 + 9 * tail.mean(axis=1) ** 0.25


class Binh1(BinhKorn):
    """Another name for `BinhKorn`."""


class Binh2(ChankongHaimes):
    """Another name for `ChankongHaimes`."""


class Binh3(FonsecaFleming):
    """Another name for `FonsecaFleming`."""


class Binh4(KitaYabumotoMoriNishikawa):
    """Another name for `KitaYabumotoMoriNishikawa`."""


class VLMOP1(Schaffer1):
    """Another name for `Schaffer1`."""


class VLMOP2(FonsecaFleming):
    """Another name for `FonsecaFleming`."""


class VLMOP3(Viennet):
    """Another name for `Viennet`."""


class SRN(ChankongHaimes):
    """Another name for `ChankongHaimes`."""
