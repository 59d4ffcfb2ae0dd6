"""Column-wise scaling of a feature matrix."""

import numpy as np
from numpy.typing import ArrayLike

from physbo_mpi.arrays import TILE_BYTES, Array, by_column, spans


def centering(X: ArrayLike) -> Array:
    """Give each column zero mean and unit (population) variance, and drop the constant columns.

    Parameters
    ----------
    X : array_like of shape (N, d)

    Returns
    -------
    ndarray of shape (N, number of columns that vary)
    """
    X, least, extent = _checked(X)
    if not extent.all():
        X, least, extent = X[:, extent > 0], least[extent > 0], extent[extent > 0]
    middle = least + extent / 2
    unit = _mapped(X, middle, extent, 1, 0, np.empty(X.shape))  # so that the squares neither overflow nor underflow
    mean = np.ones(len(X)) @ unit / len(X)
    tiles = _tiles(X)
    means, squares = np.tile(mean, (tiles[0].stop, 1)), np.zeros(len(mean))
    for span in tiles:
        deviations = unit[span] - means[: span.stop - span.start]
        squares += np.ones(len(deviations)) @ np.square(deviations, out=deviations)
    return _mapped(unit, mean, np.sqrt(squares / len(X)), 1, 0, unit)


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
    X, least, extent = _checked(X)
    if not low < high:
        raise ValueError(f"low must be less than high, got low={low} and high={high}")
    scaled = _mapped(X, least, np.where(extent > 0, extent, 1), high - low, low, np.empty(X.shape))
    scaled[:, extent == 0] = (low + high) / 2
    return scaled


def _checked(X: ArrayLike) -> tuple[Array, Array, Array]:
    """The matrix, and each column's minimum and extent."""
    X = np.asarray(X, dtype=float)
    if X.ndim != 2 or len(X) == 0:
        raise ValueError(f"X must have shape (N, d) with at least one row, got {X.shape}")
    least, most = by_column(np.minimum, X), by_column(np.maximum, X)
    if not np.isfinite([least, most]).all():
        row, column = np.argwhere(~np.isfinite(X))[0]
        raise ValueError(f"X must be finite, but row {row}, column {column} is {X[row, column]}")
    return X, least, most - least


def _tiles(X: Array) -> list[slice]:
    return spans(len(X), TILE_BYTES // (1 + 32 * X.shape[1]))


def _mapped(X: Array, origin: Array, unit: Array, factor: float, shift: float, out: Array) -> Array:
    """`(X - origin) / unit * factor + shift`, a tile at a time. NumPy is slow to broadcast over short rows."""
    tiles = _tiles(X)
    origins, units = (np.tile(row, (tiles[0].stop, 1)) for row in (origin, unit))
    for span in tiles:
        part = np.subtract(X[span], origins[: span.stop - span.start], out=out[span])
        part /= units[: len(part)]
        if (factor, shift) != (1, 0):
            part *= factor
            part += shift
    return out
