"""Hypervolume scores. The region that the front does not dominate is tiled with boxes, and a score sums over them."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from physbo_mpi.arrays import TILE_BYTES, Array, spans
from physbo_mpi.gp.posterior import Posterior
from physbo_mpi.search.boxes import open_boxes
from physbo_mpi.search.formulas import Belief, Formula, log_gain_bound

MAX_OBJECTIVES = 8
_FAR = 2000.0
"""More than any difference between the logarithms of two positive floats."""


@dataclass(frozen=True, eq=False)
class Region:
    """What lies above `low` (k,) and is not dominated by `front` (P, k). An outcome beyond `high` counts for nothing.

    Means and deviations are (k, B), and each result is (B,). Time is linear in the number of boxes.
    """

    front: Array
    low: Array
    high: Array

    @cached_property
    def _boxes(self) -> tuple[Array, Array]:
        if len(self.low) > MAX_OBJECTIVES:
            raise ValueError(
                f"hypervolume scores are limited to {MAX_OBJECTIVES} objectives, got {len(self.low)}; "
                'use score="TS", or a unified policy'
            )
        return open_boxes(self.front, self.low)

    @cached_property
    def _edges(self) -> list[tuple[Array, Array, Array]]:
        """For each objective, its distinct finite box edges, and each box's two positions in them (or past them)."""
        sides = []
        for lower, upper in zip(*(corner.T for corner in self._boxes), strict=True):
            edges = np.unique(np.append(lower, upper[upper < np.inf]))
            sides.append((edges, edges.searchsorted(lower), edges.searchsorted(upper)))
        return sides

    def _over_boxes(self, beyond: Callable[[int, slice, Array], Array], count: int) -> Array:
        """Sum over boxes of the product over objectives of beyond(lower edge) - beyond(upper edge)."""
        totals = []
        for span in spans(count, max(16, TILE_BYTES // (16 * len(self._edges[0][1])))):
            product = 1.0
            for axis, (edges, lower, upper) in enumerate(self._edges):
                table = np.zeros((span.stop - span.start, len(edges) + 1))
                table[:, :-1] = beyond(axis, span, edges)
                product = product * (table.take(lower, axis=1) - table.take(upper, axis=1))
            totals.append(np.sum(product, axis=1))
        return np.maximum(np.concatenate(totals or [[]]), 0)

    def gain(self, outcomes: Array) -> Array:
        """The hypervolume that certain outcomes add."""
        capped = np.minimum(outcomes, self.high[:, None])[:, :, None]
        return self._over_boxes(lambda axis, span, edges: np.maximum(capped[axis, span] - edges, 0), capped.shape[1])

    def chance(self, mean: Array, deviation: Array) -> Array:
        """The probability of an outcome in the region."""
        from scipy.special import ndtr

        mean, deviation = mean[:, :, None], deviation[:, :, None]
        return self._over_boxes(
            lambda axis, span, edges: ndtr((mean[axis, span] - edges) / deviation[axis, span]), mean.shape[1]
        )

    def expected_gain(self, mean: Array, deviation: Array, capped: bool = True) -> Array:
        """EHVI for independent normal objectives. Unless `capped` by `high`, it rises with every mean and deviation."""
        from scipy.special import ndtr

        mean, deviation = mean[:, :, None], deviation[:, :, None]

        def beyond(axis: int, span: slice, edges: Array) -> Array:
            """E[y - edge; edge < y < high]"""
            centre, spread, high = mean[axis, span], deviation[axis, span], self.high[axis] if capped else np.inf
            gap = centre - np.minimum(edges, high)
            z, top = gap / spread, (centre - high) / spread
            densities = np.exp(-0.5 * z * z) - np.exp(-0.5 * top * top)
            return gap * (ndtr(z) - ndtr(top)) + spread / np.sqrt(2 * np.pi) * densities

        return self._over_boxes(beyond, mean.shape[1])

    @cached_property
    def corners(self) -> Array:
        """(C, k) The lowest points of the region: it is the union of all that lies above each."""
        import moocore

        lower = self._boxes[0]
        return lower[moocore.is_nondominated(lower)]


def _log(values: Array) -> Array:
    return np.log(np.maximum(values, 1e-300))


@dataclass(frozen=True)
class ExpectedGain(Formula):
    """ln EHVI, for a region in the models' standardised units. Each pick of a batch joins the front at its mean."""

    region: Region

    def __call__(self, posteriors: Sequence[Posterior], beliefs: Sequence[Belief]) -> Array:
        mean, deviation = np.array([belief.upper for belief in beliefs]), np.array([b.high for b in beliefs])
        return _log(self.region.expected_gain(mean, deviation, capped=not beliefs[0].slack))

    def rough(self, posteriors: Sequence[Posterior], beliefs: Sequence[Belief]) -> Array:
        """The gain is at most the sum, over the region's corners, of the volume between the corner and the outcome."""
        corners, like = self.region.corners, beliefs[0].mean
        ends = [(belief.upper, belief.high) for belief in beliefs]
        sides = [np.unique(side, return_inverse=True) for side in corners.T]
        bounds = []
        for span in spans(
            like.shape[1], max(256, like.shape[1] if like.nbytes > 1 << 20 else 0, TILE_BYTES // (8 * len(corners)))
        ):
            logs: Any = 0
            for (edges, places), (mean, deviation) in zip(sides, ends, strict=True):
                gaps = mean[span] - np.asarray(edges[:, None], like.dtype, like=like)
                logs = logs + log_gain_bound(gaps, deviation[span])[places]
            largest = np.max(logs, axis=0)
            bounds.append(largest + np.log(np.exp(np.maximum(logs - largest, -40)).sum(axis=0)) + 1e-4)
        return np.maximum(np.concatenate(bounds), -690)

    def after(self, posteriors: Sequence[Posterior], x: Array) -> Formula:
        believed = [posterior.mean(x[None])[0, 0] for posterior in posteriors]
        return replace(self, region=replace(self.region, front=np.vstack([self.region.front, believed])))


class ProbableGain(ExpectedGain):
    """ln HVPI. That is -inf wherever the mean is dominated, so those rows follow the others in the order of EHVI."""

    def __call__(self, posteriors: Sequence[Posterior], beliefs: Sequence[Belief]) -> Array:
        mean, deviation = np.array([belief.upper for belief in beliefs]), np.array([b.high for b in beliefs])
        gain = self.region.gain(mean)
        gains, scores = gain > 0, np.empty(len(gain))
        sharp = not beliefs[0].slack
        scores[gains] = _log(gain[gains] * (self.region.chance(mean[:, gains], deviation[:, gains]) if sharp else 1))
        scores[~gains] = _log(self.region.expected_gain(mean[:, ~gains], deviation[:, ~gains], capped=sharp)) - _FAR
        return scores

    def rough(self, posteriors: Sequence[Posterior], beliefs: Sequence[Belief]) -> Array:
        means = [belief.upper for belief in beliefs]
        volume = sum(
            functools.reduce(
                np.multiply,
                [np.maximum(mean - (edge - 1e-6 * abs(edge)), 0) for mean, edge in zip(means, corner, strict=True)],
            )
            for corner in self.region.corners.tolist()
        )
        return np.where(volume > 0, np.log(volume + 1e-37) + 1e-4, -_FAR / 2)
