"""Small tools for setting a search up and looking at its results."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from physbo_mpi.arrays import Array
from physbo_mpi.search.checks import check_count
from physbo_mpi.search.plots import plot_pareto_front, plot_pareto_front_all

__all__ = [
    "Constraint",
    "Simulator",
    "is_feasible",
    "make_grid",
    "plot_pareto_front",
    "plot_pareto_front_all",
    "sample_feasible",
    "show_search_results",
    "show_search_results_mo",
]

Constraint: TypeAlias = Callable[[Array], ArrayLike]

_MOST_TRIALS_AT_ONCE = 1 << 16


class Simulator:
    """A function of points, as a simulator that takes row numbers of a pool.

    Parameters
    ----------
    test_X : array_like of shape (N, d)
    test_function : callable
        Maps (q, d) points to (q,) or (q, k) values.
    negate : bool
        Flip the sign of the values, to minimise them.
    """

    def __init__(self, test_X: ArrayLike, test_function: Callable[[Array], ArrayLike], negate: bool = False) -> None:
        self.test_X = np.asarray(test_X)
        if self.test_X.ndim != 2:
            raise ValueError(f"test_X must have shape (N, d), got {self.test_X.shape}")
        self.test_function = test_function
        self.sign = -1.0 if negate else 1.0

    def __call__(self, action: ArrayLike) -> Array:
        """The values of the rows `action`, which is (q,) or one integer."""
        return self.sign * np.asarray(self.test_function(self.test_X[np.atleast_1d(action)]))


def make_grid(min_X: ArrayLike, max_X: ArrayLike, num_X: ArrayLike, constraint: Constraint | None = None) -> Array:
    """Evenly spaced points of a box, ends included, with the last axis varying fastest.

    Parameters
    ----------
    min_X, max_X : array_like of shape (d,)
    num_X : int or array_like of shape (d,)
        The number of points along each axis.
    constraint : callable, optional
        Called with each point as a (1, d) array; the point is kept if the answer is true.

    Returns
    -------
    ndarray of shape (N, d)
    """
    low, high, counts = np.atleast_1d(min_X), np.atleast_1d(max_X), np.asarray(num_X)
    if low.ndim != 1 or high.shape != low.shape or counts.shape not in ((), low.shape):
        shapes = f"{low.shape}, {high.shape} and {counts.shape}"
        raise ValueError(f"min_X, max_X and num_X must each have one entry per input, got shapes {shapes}")
    axes = [np.linspace(a, b, check_count("num_X", count)) for a, b, count in np.broadcast(low, high, counts)]
    grid = np.stack(np.meshgrid(*axes, indexing="ij", copy=False), axis=-1).reshape(-1, len(axes))
    return grid if constraint is None else grid[[bool(np.all(constraint(point))) for point in grid[:, None]]]


def is_feasible(constraint: Constraint | None, X: Array) -> Array:
    """The (N,) mask of the points `X` (N, d) that `constraint` allows. None allows them all.

    The constraint must answer with booleans of shape (N,) or (N, 1): a number could mean either.
    """
    if constraint is None or not len(X):
        return np.ones(len(X), dtype=bool)
    answer = np.asarray(constraint(X))
    if answer.dtype != bool:
        raise ValueError(f"constraint must return booleans, got {answer.dtype}; return a comparison such as g(X) <= 0")
    if answer.shape not in ((len(X),), (len(X), 1)):
        raise ValueError(f"constraint must return one boolean for each of {len(X)} points, got shape {answer.shape}")
    return answer.reshape(-1)


def sample_feasible(
    draw: Callable[[int], Array], N: int, constraint: Constraint | None, max_trials_per_point: int = 10_000
) -> Array | None:
    """Draw points until `N` of them are feasible.

    Parameters
    ----------
    draw : callable
        Maps a count n to (n, d) new points.
    N : int
    constraint : callable or None
        As for `is_feasible`.
    max_trials_per_point : int
        Give up after `N` times this many points.

    Returns
    -------
    ndarray of shape (N, d) or None
        The first feasible points in the order drawn, or None if there were too few.
    """
    left = check_count("N", N, least=0) * check_count("max_trials_per_point", max_trials_per_point)
    found, missing, size = [], N, N
    while True:
        points = draw(size)
        found.append(points[is_feasible(constraint, points)])
        missing, left = missing - len(found[-1]), left - size
        if missing <= 0:
            return np.concatenate(found)[:N]
        if left == 0:
            return None
        size = min(2 * size, left, _MOST_TRIALS_AT_ONCE)


def show_search_results(history: Any, N: int) -> None:
    """Print the last `N` results of a single-objective history, and the best so far."""
    history.show_search_results(N)


def show_search_results_mo(history: Any, N: int, disp_pareto_set: bool = False) -> None:
    """Print the last `N` results of a multi-objective history, and with `disp_pareto_set` its front."""
    history.show_search_results_mo(N, disp_pareto_set)
