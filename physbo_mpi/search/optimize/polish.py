"""Gradient ascent in the unit cube, from several starts at once."""

from collections.abc import Callable

import numpy as np

from physbo_mpi.arrays import Array

_STEP = 1e-5
_EVALUATIONS = 25


def polish(
    score: Callable[[Array], Array], starts: Array, feasible: Callable[[Array], Array] | None, logarithmic: bool
) -> Array:
    """The (S, d) starts after a climb each, best first.

    `score` maps (B, d) points to (B,) values. One call gives the values and differences of all the climbers, so any
    score can be polished, at a cost that hardly depends on d. A climber that ends outside the feasible region walks
    back to its edge.
    """
    from scipy.optimize import fmin_l_bfgs_b

    count, dim = starts.shape
    first = score(starts)
    unit = 1.0 if logarithmic else float(np.abs(first).max()) or 1.0
    best, values = starts.copy(), first.copy()
    probes = np.vstack([np.zeros(dim), np.eye(dim)])

    def loss(flat: Array) -> tuple[float, Array]:
        points = flat.reshape(count, dim) / 10  # L-BFGS opens with a step of length 1
        steps = np.where(points > 0.5, -_STEP, _STEP)
        around = score((points[:, None] + probes * steps[:, None]).reshape(-1, dim)).reshape(count, dim + 1)
        better = around[:, 0] > values
        best[better], values[better] = points[better], around[better, 0]
        return -around[:, 0].sum() / unit, ((around[:, :1] - around[:, 1:]) / steps).ravel() / (10 * unit)

    fmin_l_bfgs_b(loss, 10 * starts.ravel(), bounds=[(0, 10)] * starts.size, factr=1e9, maxfun=_EVALUATIONS, maxls=8)
    if feasible is not None and not (inside := feasible(best)).all():
        near, far = np.where(inside[:, None], best, starts), best
        for _ in range(20):
            middle = (near + far) / 2
            inside = feasible(middle)[:, None]
            near, far = np.where(inside, middle, near), np.where(inside, far, middle)
        values = score(near)
        best, values = np.where((values >= first)[:, None], near, starts), np.maximum(values, first)
    return best[np.argsort(-values, kind="stable")]
