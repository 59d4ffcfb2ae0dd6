"""What all test problems share."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from physbo_mpi.arrays import Array
from physbo_mpi.search.checks import check_count
from physbo_mpi.search.utility import is_feasible, make_grid


def one_each(name: str, values: ArrayLike, count: int) -> Array:
    """`count` floats, from that many or from a single one."""
    if np.shape(values) not in ((), (count,)):
        raise ValueError(f"{name} must be one number or {count} of them, got shape {np.shape(values)}")
    return np.full(count, values, dtype=float)


class TestFunction(ABC):
    """A problem on a box. A subclass gives `f`, which is to be minimised, and perhaps a `constraint`.

    Parameters
    ----------
    nobj, dim : int
        The numbers of objectives and of inputs.
    min_X, max_X : float or array_like of shape (dim,)
        The box.
    test_maximizer : bool
        Whether a call returns ``-f``, as suits a policy, which maximises.
    name : str, optional
        By default that of the class.
    """

    __test__ = False  # for pytest, which goes by the name

    def __init__(
        self,
        nobj: int,
        dim: int,
        min_X: ArrayLike,
        max_X: ArrayLike,
        test_maximizer: bool = True,
        name: str | None = None,
    ) -> None:
        self.nobj, self.dim = check_count("nobj", nobj), check_count("dim", dim)
        self.min_X, self.max_X = one_each("min_X", min_X, dim), one_each("max_X", max_X, dim)
        if not (self.min_X <= self.max_X).all():
            raise ValueError(f"min_X must not exceed max_X, got {self.min_X} and {self.max_X}")
        self.test_maximizer = test_maximizer
        self.name = name or type(self).__name__

    def __call__(self, x: ArrayLike) -> Array:
        """The values (N, nobj) at the points `x`, which is (N, dim) or one point (dim,)."""
        points = np.atleast_2d(np.asarray(x, dtype=float))
        if points.shape[1:] != (self.dim,):
            raise ValueError(f"{self.name} takes points of shape (N, {self.dim}), got {np.shape(x)}")
        values = np.reshape(self.f(points), (len(points), self.nobj))
        return -values if self.test_maximizer else values

    @abstractmethod
    def f(self, x: Array) -> Array:
        """The values (N, nobj) to minimise at the points `x` (N, dim)."""

    def constraint(self, x: Array) -> Array:
        """The (N,) mask of the feasible points among `x` (N, dim)."""
        return np.ones(len(x), dtype=bool)

    def make_grid(self, num_X: ArrayLike) -> Array:
        """The feasible points (N, dim) of a grid over the box, with `num_X` points along each axis."""
        grid = make_grid(self.min_X, self.max_X, num_X)
        return grid[is_feasible(self.constraint, grid)]

    def set_name(self, name: str) -> None:
        """Rename the problem."""
        self.name = name
