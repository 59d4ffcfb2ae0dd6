"""Scores as array maths on standardised means and deviations."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from physbo_mpi.arrays import Array
from physbo_mpi.gp.posterior import Posterior

_PEAK = 1 / math.sqrt(2 * math.pi)


class Belief(NamedTuple):
    """One model's view of B candidates.

    The (K, B) means lie from `mean - slack` to `mean`, and the (B,) deviations from `low` to `high`. A belief with
    no slack is exact.
    """

    mean: Array
    low: Array
    high: Array
    slack: float = 0.0


class Formula(ABC):
    """A score from one belief per model."""

    logarithmic = True

    @abstractmethod
    def __call__(self, posteriors: Sequence[Posterior], beliefs: Sequence[Belief]) -> Array:
        """(B,) The highest score that the beliefs allow. For exact beliefs, that is the score."""

    @abstractmethod
    def rough(self, posteriors: Sequence[Posterior], beliefs: Sequence[Belief]) -> Array:
        """An upper bound on that with no special function, on the beliefs' own device and in their precision."""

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
    """A score against `fmax`, or else the highest mean at an observed input. Averaged over fantasies and models."""

    fmax: float | None = None

    def _gap(self, posterior: Posterior, belief: Belief) -> Array:
        target = posterior.incumbent[:, None] if self.fmax is None else (self.fmax - posterior.offset) / posterior.scale
        return belief.mean - np.asarray(target, belief.mean.dtype, like=belief.mean)

    def _best_gap(self, posterior: Posterior, belief: Belief) -> Array:
        gaps = self._gap(posterior, belief)
        return gaps[0] if len(gaps) == 1 else gaps.max(axis=0)


class Improvement(_OverTarget):
    """ln EI"""

    def __call__(self, posteriors: Sequence[Posterior], beliefs: Sequence[Belief]) -> Array:
        logs = [
            log_gain(self._gap(posterior, belief) / belief.high) + np.log(belief.high) + math.log(posterior.scale)
            for posterior, belief in zip(posteriors, beliefs, strict=True)
        ]
        return log_mean(np.concatenate(logs))

    def rough(self, posteriors: Sequence[Posterior], beliefs: Sequence[Belief]) -> Array:
        bounds = [
            log_gain_bound(self._best_gap(posterior, belief), belief.high) + math.log(posterior.scale)
            for posterior, belief in zip(posteriors, beliefs, strict=True)
        ]
        return functools.reduce(np.maximum, bounds)


class Probability(_OverTarget):
    """ln PI"""

    def __call__(self, posteriors: Sequence[Posterior], beliefs: Sequence[Belief]) -> Array:
        (posterior,), (belief,) = posteriors, beliefs
        return log_mean(log_chance(self._gap(posterior, belief), belief.low, belief.high))

    def rough(self, posteriors: Sequence[Posterior], beliefs: Sequence[Belief]) -> Array:
        gap = self._best_gap(posteriors[0], beliefs[0])
        z = np.maximum(gap, 0) / beliefs[0].low + np.minimum(gap, 0) / beliefs[0].high
        return np.minimum(0, 0.797 * z + 0.002 * np.abs(z) - 0.693) - 0.3 * np.minimum(z, 0) ** 2  # a tangent, bent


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
        for weight, (mean, low, high, slack) in zip(weights, beliefs, strict=True):
            bound = (mean[0] if weight > 0 else slack - mean[0]) + self.beta * (high if self.beta > 0 else low)
            terms.append(abs(weight) / sum(map(abs, weights)) * bound)
        return functools.reduce(np.add, terms)

    def rough(self, posteriors: Sequence[Posterior], beliefs: Sequence[Belief]) -> Array:
        return self(posteriors, beliefs) + 1e-6 * (1 + abs(self.beta)) * (beliefs[0].mean.itemsize < 8)


@dataclass(frozen=True)
class IfSuccessful(Formula):
    """A logarithmic score times the chance of a result. The last model predicts 1 for success and -1 for failure."""

    score: Formula

    def __call__(self, posteriors: Sequence[Posterior], beliefs: Sequence[Belief]) -> Array:
        model, (mean, low, high, _) = posteriors[-1], beliefs[-1]
        gap = mean[0] + model.offset / model.scale
        chance = log_chance(gap, np.sqrt(low * low + model.noise), np.sqrt(high * high + model.noise))
        return self.score(posteriors[:-1], beliefs[:-1]) + _CAUTION * chance

    def rough(self, posteriors: Sequence[Posterior], beliefs: Sequence[Belief]) -> Array:
        return self.score.rough(posteriors[:-1], beliefs[:-1])

    def after(self, posteriors: Sequence[Posterior], x: Array) -> Formula:
        return IfSuccessful(self.score.after(posteriors[:-1], x))


_CAUTION = 4
"""The power on the chance of success. Unexplored rows in a failing region keep a high EI, which it must outweigh."""
