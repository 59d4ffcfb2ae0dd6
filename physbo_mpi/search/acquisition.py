"""A score bound to its models: something that a domain can maximise."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from physbo_mpi.arrays import Array
from physbo_mpi.gp.arithmetic import DOUBLE, EXACT, Arithmetic
from physbo_mpi.gp.features import Features
from physbo_mpi.gp.kernels import Kernel
from physbo_mpi.gp.posterior import Posterior
from physbo_mpi.parallel import one_thread
from physbo_mpi.search.formulas import Belief, Formula
from physbo_mpi.search.scan.block import Block

Bounds = tuple[Array, Callable[[Array], Array] | None]


class Acquisition(ABC):
    """C scores for each candidate. C is 1, except for a batch of Thompson samples."""

    columns = 1
    logarithmic = False
    posteriors: Sequence[Posterior] = ()
    """The models whose block maths bounds the scores."""
    moment_rows = 0
    """How many means and variances are worth keeping for each candidate."""

    @abstractmethod
    def __call__(self, X: Array, maths: Arithmetic = DOUBLE) -> Array:
        """(C, B) scores at compact rows."""

    def exactly(self, X: Array) -> Array:
        """The scores, each with the same bits whatever other rows `X` holds."""
        with one_thread():
            return self(X, EXACT)

    def assume(self, x: Array) -> "Acquisition":
        """The acquisition for the next pick, given that `x` will be evaluated."""
        return self

    def in_users_units(self, score: float) -> float:
        return score

    @property
    def margin(self) -> float:
        """How far block maths may be off, in units of the machine epsilon. With no bound, every row is scored."""
        return math.inf

    def bases(self) -> dict[Kernel, list[Features]]:
        return {posterior.kernel: [posterior.basis] for posterior in self.posteriors}

    def bounds(self, block: Block) -> Bounds:
        """(C, B) upper bounds on the scores, and perhaps a function that gives tighter ones at some positions."""
        raise NotImplementedError


class FromMoments(Acquisition):
    """A formula of means and deviations. `surprises` gives the (K,) fantasies at each assumed point, if any."""

    def __init__(
        self, formula: Formula, posteriors: Sequence[Posterior], surprises: Callable[[], Array] | None
    ) -> None:
        self.formula, self.posteriors, self.surprises = formula, posteriors, surprises
        self.logarithmic = formula.logarithmic
        self.moment_rows = sum(2 if model.observed is None else 3 + len(model.z) for model in posteriors)

    def __call__(self, X: Array, maths: Arithmetic = DOUBLE) -> Array:
        return self.formula(self.posteriors, [Belief(*model.moments(X, maths)) for model in self.posteriors])[None]

    def assume(self, x: Array) -> Acquisition:
        if self.surprises is None:
            return self
        posteriors = [posterior.fantasise(x, self.surprises()) for posterior in self.posteriors]
        return FromMoments(self.formula.after(posteriors, x), posteriors, self.surprises)

    def in_users_units(self, score: float) -> float:
        return self.formula.in_users_units(self.posteriors, score)

    @cached_property
    def _errors(self) -> list[tuple[float, float]]:
        """For each model, the errors of its means and of its variances, from those of each Uφ."""
        errors = []
        for posterior in self.posteriors:
            squares = np.square(posterior.errors)
            errors.append((math.sqrt((np.square(posterior.z) @ squares).max()) + 16, 2 * math.sqrt(squares.sum())))
        return errors

    @property
    def margin(self) -> float:
        return max(map(max, self._errors))

    def bounds(self, block: Block) -> Bounds:
        maths, beliefs = block.maths, []
        epsilon = float(np.finfo(maths.dtype).eps) * (1 if maths.itemsize < 8 else 2)  # exact scores round too
        for posterior, (mean_error, variance_error) in zip(self.posteriors, self._errors, strict=True):
            beliefs.append(Belief(*block.moments(posterior), epsilon * mean_error, epsilon * variance_error))

        def tighten(positions: Array) -> Array:
            def at(values: Array) -> Array:
                return maths.host(values[..., positions]).astype(float)

            chosen = [belief._replace(mean=at(belief.mean), variance=at(belief.variance)) for belief in beliefs]
            return self.formula(self.posteriors, chosen)[None] + 1e-12

        return self.formula.rough(self.posteriors, beliefs)[None], tighten


class FromSamples(Acquisition):
    """C posterior samples of each model, each (C, F).

    `combine` turns the models' (C, B) values into scores for a slice of the draws. It must rise with every value.
    """

    def __init__(
        self,
        posteriors: Sequence[Posterior],
        samples: Sequence[Array],
        combine: Callable[[list[Array], slice], Array] = lambda values, draws: values[0],
    ) -> None:
        self.posteriors, self.samples, self.combine = posteriors, samples, combine
        self.draws, self.columns = slice(0, len(samples[0])), len(samples[0])

    def part(self, start: int, count: int) -> "FromSamples":
        """The same for up to `count` of the draws."""
        part = FromSamples(self.posteriors, [samples[start : start + count] for samples in self.samples], self.combine)
        part.draws = slice(self.draws.start + start, self.draws.start + start + part.columns)
        return part

    def best_of(self, offsets: Array) -> "FromSamples":
        """One column: the highest score under any draw, after subtracting that draw's offset."""

        def combine(values: list[Array], draws: slice) -> Array:
            scores = self.combine(values, self.draws)
            return (scores - np.asarray(offsets[:, None], like=scores)).max(axis=0)[None]

        merged = FromSamples(self.posteriors, self.samples, combine)
        merged.columns = 1
        return merged

    def __call__(self, X: Array, maths: Arithmetic = DOUBLE) -> Array:
        pairs = zip(self.posteriors, self.samples, strict=True)
        return self.combine([posterior.evaluate(samples, X, maths) for posterior, samples in pairs], self.draws)

    def in_users_units(self, score: float) -> float:
        return self.posteriors[0].offset + self.posteriors[0].scale * score if len(self.posteriors) == 1 else score

    @cached_property
    def _parts(self) -> list[list[tuple[Features, Array]]]:
        return [posterior.split(samples) for posterior, samples in zip(self.posteriors, self.samples, strict=True)]

    @cached_property
    def _errors(self) -> list[float]:
        return [float(sum(basis.error(weights).max() for basis, weights in parts)) for parts in self._parts]

    @property
    def margin(self) -> float:
        return max(self._errors)

    def bases(self) -> dict[Kernel, list[Features]]:
        return {posterior.kernel: list(posterior.sample_bases) for posterior in self.posteriors}

    def bounds(self, block: Block) -> Bounds:
        values, epsilon = [], 2 * float(np.finfo(block.maths.dtype).eps)
        for posterior, parts, error in zip(self.posteriors, self._parts, self._errors, strict=True):
            total = block.project(posterior, *parts[0])
            for basis, weights in parts[1:]:
                total += block.project(posterior, basis, weights)
            total += epsilon * error
            values.append(total)
        return self.combine(values, self.draws), None
