"""Column-wise scaling of a feature matrix."""

import numpy as np
from numpy.typing import ArrayLike

from physbo_mpi.arrays import Array


def centering(X: ArrayLike) -> Array:
    """Give each column zero mean and unit (population) variance, and drop the constant columns.

    Parameters
    ----------
    X : array_like of shape (N, d)

    Returns
    -------
    ndarray of shape (N, number of columns that vary)
    """
    unit = min_max_scaling(X)  # first, so that the squares neither overflow nor underflow
    unit = unit[:, unit.max(axis=0) > unit.min(axis=0)]
    unit -= unit.mean(axis=0)
    return unit / unit.std(axis=0)


def min_max_scaling(X: ArrayLike, low: float = 0.0, high: float = 1.0) -> Array:
    """Stretch each column over the interval from `low` to `high`; a constant column lands on its midpoint.

    Parameters
    ----------
    X : array_like of shape (N, d)
    low, high : float
        The images of each column's minimum and maximum.

    Returns
    -------
    ndarray of shape (N, d)
    """
    X = np.asarray(X, dtype=float)
    if X.ndim != 2 or len(X) == 0:
        raise ValueError(f"X must have shape (N, d) with at least one row, got {X.shape}")
    if not np.isfinite(X).all():
        row, column = np.argwhere(~np.isfinite(X))[0]
        raise ValueError(f"X must be finite, but row {row}, column {column} is {X[row, column]}")
    if not low < high:
        raise ValueError(f"low must be less than high, got low={low} and high={high}")
    extent = np.ptp(X, axis=0)
    unit = np.divide(X - X.min(axis=0), extent, out=np.full_like(X, 0.5), where=extent > 0)
    return low + (high - low) * unit
