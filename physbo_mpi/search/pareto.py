"""The Pareto front of the results so far, its reference points and its hypervolume."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from physbo_mpi.arrays import Array
from physbo_mpi.search.checks import check_count, objective_rows


class Pareto:
    """The results that no other result dominates. Larger is better, and equal points all stay.

    Parameters
    ----------
    num_objectives : int
    dom_rule : None
        PHYSBO accepts a rule here and never applies it. Passing one gives a warning.

    Attributes
    ----------
    front : ndarray of shape (P, k)
        The points, in order of arrival.
    front_num : ndarray of shape (P,)
        The position of each among all the rows given so far, failed ones included.
    num_compared : int
        The number of rows given so far.
    front_updated : bool
        Whether the last `update_front` changed the front.
    """

    def __init__(self, num_objectives: int, dom_rule: object = None) -> None:
        if dom_rule is not None:
            warnings.warn("ignoring dom_rule: the front always follows Pareto dominance", stacklevel=2)
        self.num_objectives = check_count("num_objectives", num_objectives)
        self.front: Array = np.empty((0, num_objectives))
        self.front_num: Array = np.empty(0, dtype=int)
        self.num_compared = 0
        self.front_updated = False
        self._worst = np.full(num_objectives, np.inf)
        self._chosen_min: Array | None = None
        self._chosen_max: Array | None = None

    def update_front(self, t: ArrayLike) -> None:
        """Compare new results with the front.

        Parameters
        ----------
        t : array_like of shape (n, k) or (k,)
            A row with NaN or an infinity is a failure: it is counted, and never joins the front.
        """
        import moocore

        rows, valid = objective_rows(t, self.num_objectives)
        first = self.num_compared
        if valid.any():
            points = np.vstack([self.front, rows[valid]])
            numbers = np.append(self.front_num, first + np.flatnonzero(valid))
            kept = moocore.is_nondominated(points, maximise=True, keep_weakly=True)
            self.front, self.front_num = points[kept], numbers[kept]
            self._worst = np.minimum(self._worst, points.min(axis=0))
        self.num_compared += len(rows)
        self.front_updated = bool((self.front_num >= first).any())
        if self.front_updated:
            self._warn_outside_references()

    def export_front(self) -> tuple[Array, Array]:
        """The front (P, k), ascending in the first objective, and its `front_num` (P,) in the same order."""
        order = np.argsort(self.front[:, 0], kind="stable")
        return self.front[order], self.front_num[order]

    def volume_in_dominance(self, ref_min: ArrayLike, ref_max: ArrayLike, dominance_ratio: bool = False) -> float:
        """The volume of the part of a box that the front dominates.

        Parameters
        ----------
        ref_min, ref_max : array_like of shape (k,)
            The corners of the box. The front may reach outside it.
        dominance_ratio : bool
            Give the volume as a share of the box.
        """
        import moocore

        low, high = self._corner("ref_min", ref_min), self._corner("ref_max", ref_max, upper=True)
        if not (low < high).all():
            raise ValueError(f"ref_min must be below ref_max in every objective, got {low} and {high}")
        inside = np.minimum(self.front[(self.front > low).all(axis=1)], high)
        volume = moocore.hypervolume(inside, ref=low, maximise=True) if len(inside) else 0.0
        return float(volume / np.prod(high - low) if dominance_ratio else volume)

    def set_reference_min(self, reference_min: ArrayLike | None = None) -> None:
        """Fix the lower reference point (k,), or with None let it follow the front again."""
        self._chosen_min = None if reference_min is None else self._corner("reference_min", reference_min)
        self._warn_outside_references()

    def set_reference_max(self, reference_max: ArrayLike | None = None) -> None:
        """Fix the upper reference point (k,), or with None let it follow the front again."""
        self._chosen_max = None if reference_max is None else self._corner("reference_max", reference_max, upper=True)
        self._warn_outside_references()

    @property
    def reference_min(self) -> Array | None:
        """The lower reference point (k,): as set, or else 2 / P widths below the front. None without either."""
        if self._chosen_min is not None or not len(self.front):
            return self._chosen_min
        bottom = np.minimum(self.front.min(axis=0), np.inf if self._chosen_max is None else self._chosen_max)
        return bottom - 2 * self._width() / len(self.front)

    @reference_min.setter
    def reference_min(self, point: ArrayLike | None) -> None:
        self.set_reference_min(point)

    @property
    def reference_max(self) -> Array | None:
        """The upper reference point (k,): as set, or else 100 widths above the front. None without either."""
        if self._chosen_max is not None or not len(self.front):
            return self._chosen_max
        top = np.maximum(self.front.max(axis=0), -np.inf if self._chosen_min is None else self._chosen_min)
        return top + 100 * self._width()

    @reference_max.setter
    def reference_max(self, point: ArrayLike | None) -> None:
        self.set_reference_max(point)

    @property
    def reference_min_estimated(self) -> bool:
        """Whether `reference_min` follows the front."""
        return self._chosen_min is None

    @property
    def reference_max_estimated(self) -> bool:
        """Whether `reference_max` follows the front."""
        return self._chosen_max is None

    def _width(self) -> Array:
        """The front's extent in each objective. Where it is flat, the extent of all results, or else their size."""
        top = self.front.max(axis=0)
        rounding = 4 * len(self.front) * np.spacing(np.abs(top))
        widths = [np.ptp(self.front, axis=0), top - self._worst, np.abs(top)]
        return np.select([width > rounding for width in widths], widths, default=1.0)

    def _corner(self, name: str, point: ArrayLike, upper: bool = False) -> Array:
        corner = np.array(point, dtype=float)
        if corner.shape != (self.num_objectives,) or not (np.isfinite(corner) | (upper & (corner > 0))).all():
            raise ValueError(f"{name} must be {self.num_objectives} finite numbers, one per objective, got {point!r}")
        return corner

    def _warn_outside_references(self) -> None:
        for name, point, beyond in ("min", self._chosen_min, np.less), ("max", self._chosen_max, np.greater):
            if point is not None and beyond(self.front, point).any():
                message = f"the front passes reference_{name} {point}, and gains beyond that point count for nothing"
                warnings.warn(message, RuntimeWarning, stacklevel=3)
