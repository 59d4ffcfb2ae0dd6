"""The region that a Pareto front leaves undominated, cut into boxes."""

import numpy as np
from numpy.typing import ArrayLike

from physbo_mpi.arrays import Array


def open_boxes(front: ArrayLike, reference_min: ArrayLike) -> tuple[Array, Array]:
    """Disjoint boxes that tile the outcomes above `reference_min` that no point of `front` dominates.

    Larger is better. There are at most P + 1 boxes for two objectives, 2P + 1 for three, and O(P^(k // 2)) for k.

    Parameters
    ----------
    front : array_like of shape (P, k)
        It may be empty, and may hold repeated points, dominated points and points below the reference.
    reference_min : array_like of shape (k,)

    Returns
    -------
    lower, upper : ndarray of shape (C, k)
        The corners, with ``lower < upper``. Each entry is a value of the front, the reference, or +inf, unrounded.
    """
    points, reference = np.asarray(front, dtype=float), np.asarray(reference_min, dtype=float)
    if reference.ndim != 1 or (points.size and points.shape[1:] != reference.shape):
        raise ValueError(f"front and reference_min need shapes (P, k) and (k,), got {points.shape}, {reference.shape}")
    if np.isnan(reference).any():
        raise ValueError(f"reference_min must not hold NaN, got {reference}")
    points = points.reshape(-1, len(reference))
    points = points[(points > reference).all(axis=1)]
    points = points[np.lexsort(points.T[::-1])]
    lower, upper = (_strips if len(reference) == 2 else _boxes)(points, reference)
    solid = (lower < upper).all(axis=1)
    return lower[solid], upper[solid]


def _strips(points: Array, reference: Array) -> tuple[Array, Array]:
    """Two objectives: to the right of each step of the staircase lies one horizontal strip."""
    left = np.append(points[::-1, 0], reference[0])
    levels = np.concatenate([reference[1:], np.maximum.accumulate(points[::-1, 1]), [np.inf]])
    return np.column_stack([left, levels[:-1]]), np.column_stack([np.full_like(left, np.inf), levels[1:]])


def _boxes(points: Array, reference: Array) -> tuple[Array, Array]:
    """One box for each local lower bound of the region (after Lacour, Klamroth and Fonseca, 2017).

    The method needs distinct coordinates, so it runs on ranks: 0 is the reference and P + 1 is infinity. As the points
    come in lexicographic order, ties rank a point above those that it dominates. They leave only flat boxes.
    """
    count, k = points.shape
    order = np.argsort(points, axis=0, kind="stable")
    values = np.vstack([reference, np.take_along_axis(points, order, axis=0), np.full(k, np.inf)])
    ranks = np.argsort(order, axis=0).astype(np.int32) + 1
    infinity, axes = np.int32(count + 1), np.arange(k)
    others = axes[:, None] != axes

    # supports[b, i] is the point that holds up coordinate i of bound b, so the bound itself is the diagonal.
    supports = (others * infinity)[None]
    for point in ranks[::-1]:
        beaten = (supports.diagonal(axis1=1, axis2=2) < point).all(axis=1)
        # A beaten bound rises to the point along each axis on which all its other supports still reach further.
        parents = supports[beaten]
        parent, axis = np.nonzero(point < parents.min(axis=1, where=others, initial=infinity))
        children = parents[parent]
        children[np.arange(len(axis)), axis] = point
        supports = np.concatenate([supports[~beaten], children])

    ceilings = supports.min(axis=1, where=axes[:, None] < axes, initial=infinity)
    return values[supports[:, axes, axes], axes], values[ceilings, axes]
