"""Picking by a score that the user chose. A built-in one on built-in predictors takes the fast path."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from physbo_mpi._variable import Variable
from physbo_mpi.arrays import Array
from physbo_mpi.gp.posterior import Posterior
from physbo_mpi.parallel import Group, one_thread
from physbo_mpi.search import score as single
from physbo_mpi.search import score_multi as multi
from physbo_mpi.search.acquisition import FromMoments, FromSamples
from physbo_mpi.search.callables import FromCallable
from physbo_mpi.search.domain import Picks
from physbo_mpi.search.formulas import Confidence, Formula, Improvement, Probability
from physbo_mpi.search.hypervolume import ExpectedGain, ProbableGain, Region
from physbo_mpi.search.models import posteriors
from physbo_mpi.search.pareto import Pareto
from physbo_mpi.search.request import Turn


def believe() -> Array:
    """One fantasy, at the mean."""
    return np.zeros(1)


def open_region(pareto: Pareto, models: Sequence[Posterior]) -> Region:
    return multi.region(
        pareto, np.array([model.offset for model in models]), np.array([model.scale for model in models])
    )


def draw_all(
    models: Sequence[Posterior], count: int, rng: np.random.Generator, alpha: float, pareto: Pareto | None, group: Group
) -> FromSamples:
    """`count` samples of each model, from rank 0 in one broadcast.

    With several objectives, each draw also gets a direction, and scores a candidate by how far along it the drawn
    outcome dominates. The best candidate is then on the drawn front of the whole pool. The directions are a Latin
    hypercube, so a batch spreads along the front.
    """

    @one_thread()
    def draw() -> tuple[list[Array], Array]:
        samples = [np.array([model.draw(rng, alpha) for _ in range(count)]) for model in models]
        strata = np.array([rng.permutation(count) + rng.random(count) for _ in models]) / count
        return samples, 0.02 - np.log1p(-strata)

    samples, directions = group.on_root(draw)
    if pareto is None:
        return FromSamples(models, samples)
    region = open_region(pareto, models)
    directions *= np.maximum(region.front.max(axis=0) - region.low, 1e-9)[:, None] / directions.max(axis=0)

    def combine(values: list[Array], draws: slice) -> Array:
        steps = [
            (value.astype(float) - low) / np.asarray(direction[draws, None], like=value)
            for value, low, direction in zip(values, region.low.tolist(), directions, strict=True)
        ]
        return functools.reduce(np.minimum, steps) + 1e-3 * sum(steps)  # the sum rules out weakly dominated points

    return FromSamples(models, samples, combine)


def _formula(score: Any, models: list[Posterior], turn: Turn) -> Formula | None:
    kind = type(score)
    if kind is single.ExpectedImprovement:
        return Improvement(score.fmax)
    if kind is single.ProbabilityOfImprovement:
        return Probability(score.fmax)
    if kind is single.UpperConfidenceBound:
        return Confidence(score.beta)
    if kind is multi.WeightedUCB:
        return Confidence(score.beta, tuple(np.prod(score.terms(len(models)), axis=0).tolist()))
    if kind is multi.ExpectedHypervolumeImprovement:
        return ExpectedGain(open_region(turn.pareto, models))
    if kind is multi.HypervolumeProbabilityOfImprovement:
        return ProbableGain(open_region(turn.pareto, models))
    return None


def _thompson(score: single.ThompsonSampling, predictor: Any, training: Variable, turn: Turn) -> list[Array]:
    """A sample for each pick. Fantasies are draws from the posterior themselves, so they would change nothing."""
    if turn.count == 1:
        return [single.share_sample(score, predictor, training, turn.group).weights]
    return single.share_samples(score, predictor, lambda _: (predictor, training), turn.count, turn.group) or []


def pick(
    score: Any, call: Callable[..., Any], predictors: list[Any], training: Variable, turn: Turn, picks: Picks
) -> None:
    """Make the turn's picks. `call(score, predictors, training, test)` gives the score's values."""
    fantasies = turn.config.search.multi_probe_num_sampling
    rng = functools.cache(lambda: turn.streams("fantasies"))
    surprises = (lambda: rng().standard_normal(fantasies)) if fantasies else None
    if isinstance(score, multi.ThompsonSampling) and score.reduced_candidate_num:
        picks.restrict(max(score.reduced_candidate_num, turn.count), turn.streams("candidates"))
    if all(map(single.built_in, predictors)):
        models = posteriors(predictors, training)
        if type(score) is single.ThompsonSampling:
            samples = _thompson(score, predictors[0], training, turn)
            return picks.deal(FromSamples(models, [np.array(samples)]))
        if type(score) is multi.ThompsonSampling and score.rng:
            return picks.deal(draw_all(models, turn.count, score.rng, score.alpha, turn.pareto, turn.group))
        if formula := _formula(score, models, turn):
            if surprises and not isinstance(formula, Improvement | Probability):
                surprises = believe
            return picks.greedy(FromMoments(formula, models, surprises), turn.count)
    if isinstance(score, single.ThompsonSampling | multi.ThompsonSampling):
        for _ in range(turn.count):
            shared = single.share_sample(score, predictors[0], training, turn.group)
            picks.greedy(FromCallable(functools.partial(call, shared), [(predictors, training)], None, turn.group), 1)
        return None
    acquisition = FromCallable(functools.partial(call, score), [(predictors, training)], surprises, turn.group)
    return picks.greedy(acquisition, turn.count)
