"""Ways to turn several objectives into one. Each is a callable from (n, k) results to (n, 1) values."""

import numpy as np
from numpy.typing import ArrayLike

from physbo_mpi.arrays import Array
from physbo_mpi.search.checks import check_count, objective_rows


class ParEGO:
    """The augmented Chebyshev scalarisation (Knowles, 2006).

    With each objective scaled to [-1, 0], a row is worth ``weight_min * min(w * t) + weight_sum * sum(w * t)``.
    A constant objective counts as 0, so it has no say.

    Parameters
    ----------
    num_objectives : int
    weight_sum, weight_min : float
        The factors of the two terms; `weight_min` is 1 unless given.
    weight_max : float, optional
        Another name for `weight_min`.
    weights : array_like of shape (k,), optional
        The weights w, which are scaled to sum to 1. By default each call draws its own.
    weights_discrete : int
        If positive, drawn weights are multiples of ``1 / weights_discrete``, with every such vector equally likely.
    rng : int, SeedSequence or Generator, optional
        The source of drawn weights. Without one, a policy lends its own.
    """

    def __init__(
        self,
        num_objectives: int,
        weight_sum: float = 0.05,
        weight_min: float | None = None,
        weight_max: float | None = None,
        weights: ArrayLike | None = None,
        weights_discrete: int = 0,
        rng: int | np.random.SeedSequence | np.random.Generator | None = None,
    ) -> None:
        if weight_min is not None and weight_max is not None:
            raise ValueError("weight_max is another name for weight_min; pass only one of them")
        self.num_objectives = check_count("num_objectives", num_objectives)
        self.weight_sum = weight_sum
        self.weight_min = next(weight for weight in (weight_min, weight_max, 1.0) if weight is not None)
        _shares("weight_min and weight_sum", [self.weight_min, weight_sum], 2)
        self.weights = None if weights is None else _shares("weights", weights, num_objectives)
        self.weights_discrete = check_count("weights_discrete", weights_discrete, least=0)
        self.rng = None if rng is None else np.random.default_rng(rng)

    def __call__(self, t: ArrayLike) -> Array:
        """The values (n, 1) of the results `t` (n, k). A failed row gives NaN, and leaves the others alone."""
        rows, valid = objective_rows(t, self.num_objectives)
        values = np.full((len(rows), 1), np.nan)
        if valid.any():
            gaps = rows[valid] - rows[valid].max(axis=0)
            extent = -gaps.min(axis=0)
            terms = gaps / np.where(extent > 0, extent, 1) * (self._draw() if self.weights is None else self.weights)
            values[valid, 0] = self.weight_min * terms.min(axis=1) + self.weight_sum * terms.sum(axis=1)
        return values

    def _draw(self) -> Array:
        rng, k, steps = np.random.default_rng(self.rng), self.num_objectives, self.weights_discrete
        if steps:  # stars and bars: k - 1 bars among `steps` stars
            bars = np.sort(rng.choice(steps + k - 1, size=k - 1, replace=False))
            return (np.diff(bars, prepend=-1, append=steps + k - 1) - 1) / steps
        weights = rng.random(k)
        return weights / weights.sum()


class NDS:
    """Non-dominated sorting: the Pareto front is worth 1, the front of the rest 1/2, the next 1/3, and so on.

    Parameters
    ----------
    num_objectives : int
    rank_max : int
        Layers deeper than this are worth 0.
    """

    def __init__(self, num_objectives: int, rank_max: int = 10) -> None:
        self.num_objectives = check_count("num_objectives", num_objectives)
        self.rank_max = check_count("rank_max", rank_max)

    def __call__(self, t: ArrayLike) -> Array:
        """The values (n, 1) of the results `t` (n, k). A failed row gives NaN, and leaves the others alone."""
        import moocore

        rows, valid = objective_rows(t, self.num_objectives)
        values = np.full((len(rows), 1), np.nan)
        if valid.any():
            ranks = moocore.pareto_rank(rows[valid], maximise=True)
            layers = ranks - ranks.min() + 1  # moocore counts from 0 or from 1, by version
            values[valid, 0] = np.where(layers <= self.rank_max, 1 / layers, 0)
        return values


def _shares(name: str, weights: ArrayLike, count: int) -> Array:
    """`weights` scaled to sum to 1, or a ValueError if they cannot be."""
    shares = np.asarray(weights, dtype=float)
    if shares.shape != (count,) or (shares < 0).any() or not 0 < shares.sum() < np.inf:
        raise ValueError(f"{name} must be {count} finite, non-negative numbers that are not all zero, got {weights!r}")
    return shares / shares.sum()
