"""Scores as array maths on standardised means and deviations."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from physbo_mpi.arrays import Array
from physbo_mpi.gp.posterior import VARIANCE_FLOOR, Posterior

_PEAK = 1 / math.sqrt(2 * math.pi)
_CAUTION = 8
"""The power on the chance of success."""
_SURE = math.log(0.97)
_NEGLIGIBLE = -6.0


class Belief(NamedTuple):
    """One model's (K, B) means and (B,) variances, and how far each may be off. With no slack, a belief is exact."""

    mean: Array
    variance: Array
    slack: float = 0.0
    variance_slack: float = 0.0

    @property
    def upper(self) -> Array:
        """(B,) The highest mean, where there is one fantasy or none."""
        return self.mean[0] + self.slack

    @property
    def low(self) -> Array:
        """(B,) The least deviation."""
        return np.sqrt(np.maximum(self.variance - self.variance_slack, VARIANCE_FLOOR))

    @property
    def high(self) -> Array:
        """(B,) The greatest deviation."""
        return np.sqrt(np.abs(self.variance) + self.variance_slack)


class Formula(ABC):
    """A score from one belief per model."""

    logarithmic = True

    @abstractmethod
    def __call__(self, posteriors: Sequence[Posterior], beliefs: Sequence[Belief]) -> Array:
        """(B,) The highest score that the beliefs allow. For exact beliefs, that is the score."""

    @abstractmethod
    def rough(self, posteriors: Sequence[Posterior], beliefs: Sequence[Belief]) -> Array:
        """An upper bound on that with no special function, on the beliefs' own device and in their precision."""

    def in_users_units(self, posteriors: Sequence[Posterior], score: float) -> float:
        """What a score stands for. By default, the logarithm of something with the unit of each objective."""
        return math.exp(score) * math.prod(posterior.scale for posterior in posteriors)

    def after(self, posteriors: Sequence[Posterior], x: Array) -> "Formula":
        """The formula for the next pick, once `x` is in the batch."""
        return self


def log_gain(z: Array) -> Array:
    """ln E[max(z + e, 0)] for standard normal e. It stays accurate where the expectation underflows."""
    from scipy.special import erfcx

    distance, above = np.abs(z), np.maximum(z, 0)
    squared = distance * distance
    tail = 1 - distance * math.sqrt(math.pi / 2) * erfcx(distance * math.sqrt(0.5))
    tail = np.minimum(np.maximum(tail, 1 / (squared + 3)), 1 / (squared + 1))  # both bounds are exact far out
    return np.log(above + _PEAK * tail * np.exp(-0.5 * above * above)) - 0.5 * (squared - above * above)


def log_gain_bound(gap: Array, deviation: Array) -> Array:
    """An upper bound on ln E[max(gap + deviation e, 0)], within 40%. `gap` is overwritten."""
    z = np.divide(gap, deviation, out=gap)
    below, distance = np.minimum(z, 0), np.abs(z)
    bound = 0.57 * distance
    bound += 1.25
    bound *= distance
    bound += 1
    np.divide(1.0001 * _PEAK, bound, out=bound)
    z -= below
    z *= 1.0001
    bound += z
    bound *= deviation
    below *= below
    below *= 0.4999
    return np.subtract(np.log(bound, out=bound), below, out=bound)


def log_mean(logs: Array) -> Array:
    """ln of the mean of exp over the first axis, summed in the same order for any number of candidates."""
    if len(logs) == 1:
        return logs[0]
    logs = np.ascontiguousarray(logs.T)
    largest = logs.max(axis=1)
    return largest + np.log(np.exp(logs - largest[:, None]).sum(axis=1) / logs.shape[1])


@dataclass(frozen=True)
class _OverTarget(Formula):
    """A score against `fmax`, or else the highest mean at an observed input. Averaged over fantasies."""

    fmax: float | None = None

    def _targets(self, posterior: Posterior, belief: Belief) -> Array:
        if self.fmax is None:
            return posterior.incumbent - belief.slack
        return np.full(len(belief.mean), (self.fmax - posterior.offset) / posterior.scale - belief.slack)

    def _gap(self, posterior: Posterior, belief: Belief) -> Array:
        return belief.mean - self._targets(posterior, belief)[:, None]

    def _best_gap(self, posterior: Posterior, belief: Belief) -> Array:
        targets = self._targets(posterior, belief).tolist()
        return functools.reduce(np.maximum, (mean - target for mean, target in zip(belief.mean, targets, strict=True)))


class Improvement(_OverTarget):
    """ln EI"""

    def __call__(self, posteriors: Sequence[Posterior], beliefs: Sequence[Belief]) -> Array:
        (posterior,), (belief,) = posteriors, beliefs
        return log_mean(log_gain(self._gap(posterior, belief) / (high := belief.high))) + np.log(high)

    def rough(self, posteriors: Sequence[Posterior], beliefs: Sequence[Belief]) -> Array:
        return log_gain_bound(self._best_gap(posteriors[0], beliefs[0]), beliefs[0].high)


class Probability(_OverTarget):
    """ln PI"""

    def __call__(self, posteriors: Sequence[Posterior], beliefs: Sequence[Belief]) -> Array:
        (posterior,), (belief,) = posteriors, beliefs
        return log_mean(log_chance(self._gap(posterior, belief), belief.low, belief.high))

    def rough(self, posteriors: Sequence[Posterior], beliefs: Sequence[Belief]) -> Array:
        gap = self._best_gap(posteriors[0], beliefs[0])
        z = np.maximum(gap, 0) / beliefs[0].low + np.minimum(gap, 0) / beliefs[0].high
        return np.minimum(0, 0.797 * z + 0.002 * np.abs(z) - 0.693) - 0.3 * np.minimum(z, 0) ** 2  # a tangent, bent

    def in_users_units(self, posteriors: Sequence[Posterior], score: float) -> float:
        return math.exp(score)


def log_chance(gap: Array, low: Array, high: Array) -> Array:
    """The highest ln P(gap + deviation e > 0) for a deviation from `low` to `high`."""
    from scipy.special import log_ndtr

    return log_ndtr(gap / np.where(gap > 0, low, high))


@dataclass(frozen=True)
class Confidence(Formula):
    """The weighted sum over models of `mean + beta * deviation`, up to a shift and a factor.

    A negative weight negates the mean, for an objective to be minimised.

    Fantasies leave the mean unchanged on average, so only the deviation falls through a batch.
    """

    beta: float
    weights: tuple[float, ...] = (1.0,)
    logarithmic = False

    def __call__(self, posteriors: Sequence[Posterior], beliefs: Sequence[Belief]) -> Array:
        weights = [weight * posterior.scale for weight, posterior in zip(self.weights, posteriors, strict=True)]
        terms = []
        for weight, belief in zip(weights, beliefs, strict=True):
            mean = belief.upper if weight > 0 else belief.slack - belief.mean[0]
            bound = mean + self.beta * (belief.high if self.beta > 0 else belief.low)
            terms.append(abs(weight) / sum(map(abs, weights)) * bound)
        return functools.reduce(np.add, terms)

    def rough(self, posteriors: Sequence[Posterior], beliefs: Sequence[Belief]) -> Array:
        return self(posteriors, beliefs) + 1e-6 * (1 + abs(self.beta)) * (beliefs[0].mean.itemsize < 8)

    def in_users_units(self, posteriors: Sequence[Posterior], score: float) -> float:
        pairs = zip(self.weights, posteriors, strict=True)
        return sum(weight * model.offset + abs(weight) * model.scale * score for weight, model in pairs)


@dataclass(frozen=True)
class IfSuccessful(Formula):
    """A logarithmic score, weighed by the chance of a result. The last model predicts 1 for success, -1 for failure.

    Once the optimum is found, EI all but vanishes everywhere except in a failing region, where the model never
    learns. No factor could outweigh that, so the score first gets a floor.
    """

    score: Formula

    def __call__(self, posteriors: Sequence[Posterior], beliefs: Sequence[Belief]) -> Array:
        model = posteriors[-1]
        noisy = beliefs[-1]._replace(variance=beliefs[-1].variance + model.noise)
        chance = log_chance(noisy.upper + model.offset / model.scale, noisy.low, noisy.high)
        score = np.logaddexp(self.score(posteriors[:-1], beliefs[:-1]), _NEGLIGIBLE)
        return score + _CAUTION * np.minimum(chance - _SURE, 0)

    def rough(self, posteriors: Sequence[Posterior], beliefs: Sequence[Belief]) -> Array:
        return np.log(np.exp(self.score.rough(posteriors[:-1], beliefs[:-1])) + math.exp(_NEGLIGIBLE)) + 2e-6

    def after(self, posteriors: Sequence[Posterior], x: Array) -> Formula:
        return IfSuccessful(self.score.after(posteriors[:-1], x))
