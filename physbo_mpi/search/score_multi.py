"""Scores for several objectives. Callables take `(predictor_list, training, test, pareto)` and give (len(test),)."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from physbo_mpi._variable import Variable
from physbo_mpi.arrays import Array, as_generator
from physbo_mpi.gp._predictor import KernelPredictor
from physbo_mpi.objectives import Objectives
from physbo_mpi.search.hypervolume import Region
from physbo_mpi.search.pareto import Pareto
from physbo_mpi.search.score import by_name, moments


def region(pareto: Pareto, offset: Any = 0.0, scale: Any = 1.0) -> Region:
    """What `pareto` leaves open, in units of `scale` above `offset`."""
    if pareto is None or pareto.reference_min is None or pareto.reference_max is None:
        raise RuntimeError("hypervolume scores need a Pareto front with at least one point")
    return Region(*((part - offset) / scale for part in (pareto.front, pareto.reference_min, pareto.reference_max)))


def _columns(fmean: Array, fstd: Array) -> tuple[Array, Array]:
    return np.asarray(fmean, float).T, np.maximum(fstd, 1e-100).T


def EHVI(fmean: Array, fstd: Array, pareto: Pareto) -> Array:
    """The expected gain in hypervolume, from (N, k) means and deviations of independent objectives."""
    return region(pareto).expected_gain(*_columns(fmean, fstd))


def HVPI(fmean: Array, fstd: Array, pareto: Pareto) -> Array:
    """The hypervolume that the mean gains, times the probability of an outcome that is not dominated."""
    space, (mean, deviation) = region(pareto), _columns(fmean, fstd)
    gain = space.gain(mean)
    gains = gain > 0
    gain[gains] *= space.chance(mean[:, gains], deviation[:, gains])
    return gain


def TS(
    predictor_list: Sequence[Any],
    training: Variable,
    test: Variable,
    alpha: float = 1,
    reduced_candidate_num: int | None = None,
    rng: Any = None,
) -> Array:
    """1 for a random member of the front of one posterior draw, and 0 elsewhere.

    With `reduced_candidate_num`, the front is that of so many random candidates.
    """
    import moocore

    generator = as_generator(rng)
    rows = np.sort(generator.permutation(len(test))[:reduced_candidate_num])
    draws = []
    for index, predictor in enumerate(predictor_list):
        options = {"rng": generator} if isinstance(predictor, KernelPredictor) else {}
        draw = predictor.get_post_samples(
            training, test.get_subset(rows), alpha=alpha, objective_index=index, **options
        )
        draws.append(np.ravel(draw))
    scores = np.zeros(len(test))
    scores[generator.choice(rows[moocore.is_nondominated(np.column_stack(draws), maximise=True)])] = 1
    return scores


def all_moments(predictor_list: Sequence[Any], training: Variable, test: Variable) -> tuple[Array, Array]:
    """(N, k) posterior means and deviations."""
    pairs = [moments(predictor, training, test, objective_index=at) for at, predictor in enumerate(predictor_list)]
    return np.column_stack([mean for mean, _ in pairs]), np.column_stack([deviation for _, deviation in pairs])


class ExpectedHypervolumeImprovement:
    """`EHVI` as a callable."""

    name = "EHVI"

    def __call__(self, predictor_list: Sequence[Any], training: Variable, test: Variable, pareto: Pareto) -> Array:
        return EHVI(*all_moments(predictor_list, training, test), pareto)


class HypervolumeProbabilityOfImprovement:
    """`HVPI` as a callable."""

    name = "HVPI"

    def __call__(self, predictor_list: Sequence[Any], training: Variable, test: Variable, pareto: Pareto) -> Array:
        return HVPI(*all_moments(predictor_list, training, test), pareto)


class ThompsonSampling:
    """`TS` as a callable. Without an `rng` of its own, it borrows a policy's."""

    name = "TS"

    def __init__(self, alpha: float = 1.0, reduced_candidate_num: int | None = None, rng: Any = None) -> None:
        self.alpha, self.reduced_candidate_num = alpha, reduced_candidate_num
        self.rng = None if rng is None else as_generator(rng)

    def __call__(self, predictor_list: Sequence[Any], training: Variable, test: Variable, pareto: Any = None) -> Array:
        return TS(predictor_list, training, test, self.alpha, self.reduced_candidate_num, self.rng)


class WeightedUCB:
    """The sum over objectives of `weight * (mean + beta * deviation)`, with the mean negated for a "min" objective.

    `obj_config` has `names`, `directions` and optional `weights`. Without one, all are maximised with equal weights.
    """

    name = "UCB"

    def __init__(self, obj_config: Any = None, beta: float = 2.0) -> None:
        self.objectives, self.beta = None if obj_config is None else Objectives.of(obj_config), beta

    def terms(self, count: int) -> tuple[Array, Array]:
        """The (k,) signs and weights."""
        if self.objectives is None:
            return np.ones(count), np.full(count, 1 / count)
        if len(self.objectives) != count:
            raise ValueError(f"obj_config names {len(self.objectives)} objectives, but there are {count} models")
        return self.objectives.signs, self.objectives.shares

    def __call__(self, predictor_list: Sequence[Any], training: Variable, test: Variable, pareto: Any = None) -> Array:
        (mean, deviation), (signs, weights) = (
            all_moments(predictor_list, training, test),
            self.terms(len(predictor_list)),
        )
        return (signs * mean + self.beta * deviation) @ weights


def resolve(
    score: Any, *, alpha: float = 1.0, reduced_candidate_num: int | None = None, rng: Any = None, ucb_beta: float = 2.0
) -> Any:
    """The callable for "EHVI", "HVPI", "TS" or "UCB". A callable is returned itself, with `rng` if its own is None."""
    names: dict[str, Callable[[], Any]] = {
        "EHVI": ExpectedHypervolumeImprovement,
        "HVPI": HypervolumeProbabilityOfImprovement,
        "TS": lambda: ThompsonSampling(alpha, reduced_candidate_num),
        "UCB": lambda: WeightedUCB(beta=ucb_beta),
    }
    return by_name(score, names, rng)


def score(mode: Any, predictor_list: Sequence[Any], test: Variable, training: Variable, **kwargs: Any) -> Array:
    """The score `mode` at `test`. It takes `pareto`, and for a name the keywords of `resolve`."""
    pareto = kwargs.get("pareto")
    options = {key: kwargs[key] for key in ("alpha", "reduced_candidate_num", "rng", "ucb_beta") if key in kwargs}
    function = resolve(mode, **options) if isinstance(mode, str) else resolve(mode)
    return function(predictor_list, training, test, pareto) if len(test) else np.zeros(0)
