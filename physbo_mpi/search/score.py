"""Scores for one objective. `training` and `test` are Variables. Results are (len(test),), in the user's units."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from physbo_mpi import blm, gp
from physbo_mpi._variable import Variable
from physbo_mpi.arrays import Array, as_generator
from physbo_mpi.gp._predictor import KernelPredictor
from physbo_mpi.parallel import Group, one_thread
from physbo_mpi.search.formulas import log_gain

Score = Callable[[Any, Variable, Variable], Array]


def built_in(predictor: Any) -> bool:
    """Whether the predictor's posterior speaks for it. A subclass may answer differently."""
    return type(predictor) in (gp.Predictor, blm.Predictor)


def moments(predictor: Any, training: Variable, test: Variable, **column: int) -> tuple[Array, Array]:
    """The posterior means and deviations. The deviations are positive."""
    if built_in(predictor):
        posterior = predictor.posterior(training, **column)
        mean, variance = posterior.moments(posterior.queries(test.X))
        return posterior.offset + posterior.scale * mean[0], posterior.scale * np.sqrt(variance)
    variance = np.ravel(predictor.get_post_fcov(training, test, **column))
    return np.ravel(predictor.get_post_fmean(training, test, **column)), np.sqrt(np.maximum(variance, 1e-200))


def _standard_gaps(predictor: Any, training: Variable, test: Variable, fmax: float | None) -> tuple[Array, Array]:
    mean, deviation = moments(predictor, training, test)
    target = np.max(predictor.get_post_fmean(training, training)) if fmax is None else fmax
    return (mean - target) / deviation, deviation


def EI(predictor: Any, training: Variable, test: Variable, fmax: float | None = None) -> Array:
    """The expected improvement over `fmax`, by default the highest posterior mean at a training input."""
    z, deviation = _standard_gaps(predictor, training, test, fmax)
    return deviation * np.exp(log_gain(z))


def PI(predictor: Any, training: Variable, test: Variable, fmax: float | None = None) -> Array:
    """The probability of exceeding `fmax`, by default the highest posterior mean at a training input."""
    from scipy.special import ndtr

    return ndtr(_standard_gaps(predictor, training, test, fmax)[0])


def UCB(predictor: Any, training: Variable, test: Variable, beta: float = 1.0) -> Array:
    """The posterior mean plus `beta` deviations."""
    mean, deviation = moments(predictor, training, test)
    return mean + beta * deviation


def TS(predictor: Any, training: Variable, test: Variable, alpha: float = 1, rng: Any = None) -> Array:
    """One joint posterior draw, with its spread times `alpha`. With no `rng`, NumPy's global stream seeds it."""
    generator = {"rng": rng} if isinstance(predictor, KernelPredictor) else {}
    return np.ravel(predictor.get_post_samples(training, test, alpha=alpha, **generator))


class ExpectedImprovement:
    """`EI` as a callable."""

    name = "EI"

    def __init__(self, fmax: float | None = None) -> None:
        self.fmax = fmax

    def __call__(self, predictor: Any, training: Variable, test: Variable) -> Array:
        return EI(predictor, training, test, self.fmax)


class ProbabilityOfImprovement:
    """`PI` as a callable."""

    name = "PI"

    def __init__(self, fmax: float | None = None) -> None:
        self.fmax = fmax

    def __call__(self, predictor: Any, training: Variable, test: Variable) -> Array:
        return PI(predictor, training, test, self.fmax)


class UpperConfidenceBound:
    """`UCB` as a callable."""

    name = "UCB"

    def __init__(self, beta: float = 1.0) -> None:
        self.beta = beta

    def __call__(self, predictor: Any, training: Variable, test: Variable) -> Array:
        return UCB(predictor, training, test, self.beta)


class ThompsonSampling:
    """`TS` as a callable: each call draws a new sample. Without an `rng` of its own, it borrows a policy's."""

    name = "TS"

    def __init__(self, alpha: float = 1.0, rng: Any = None) -> None:
        self.alpha = alpha
        self.rng = None if rng is None else as_generator(rng)

    def __call__(self, predictor: Any, training: Variable, test: Variable) -> Array:
        return TS(predictor, training, test, self.alpha, self.rng)

    def draw(self, predictor: Any, training: Variable) -> Array | None:
        """The weights of one posterior sample, for the GP as for the BLM. None for a predictor that has none."""
        if not isinstance(predictor, KernelPredictor):
            return None
        with one_thread():
            return predictor.posterior(training).draw(as_generator(self.rng), self.alpha)

    def with_sample(self, sample: Array | None) -> Score:
        """The score that evaluates `sample` from `draw`, or this object if it is None."""
        return self if sample is None else Sample(sample)


class Sample:
    """The score that evaluates one posterior sample."""

    name = "TS"

    def __init__(self, weights: Array) -> None:
        self.weights = weights

    def __call__(self, predictor: Any, training: Variable, test: Variable) -> Array:
        posterior = predictor.posterior(training)
        return posterior.offset + posterior.scale * posterior.evaluate(self.weights[None], posterior.queries(test.X))[0]


def by_name(score: Any, names: dict[str, Callable[[], Any]], rng: Any) -> Any:
    """The score called `score`, or `score` itself if it is a callable, which gets `rng` if it wants one."""
    if isinstance(score, str):
        if score not in names:
            raise NotImplementedError(f"unknown score {score!r}; use a callable or one of {', '.join(names)}")
        score = names[score]()
    if isinstance(score, type):
        raise TypeError(f"the score is a class; pass an instance, such as {score.__name__}()")
    if not callable(score):
        raise TypeError(f"a score must be a name or a callable, got {score!r}")
    if rng is not None and getattr(score, "rng", rng) is None:
        score.rng = as_generator(rng)
    return score


def borrowing(user: Any, rng: Callable[[], np.random.Generator]) -> Any:
    """`user`, or if its `rng` is None, a copy with a generator. The original stays free to serve another policy."""
    if isinstance(user, type) or getattr(user, "rng", rng) is not None:
        return user
    user = copy.copy(user)
    user.rng = rng()
    return user


def resolve(score: Any, *, alpha: float = 1.0, ucb_beta: float = 1.0, rng: Any = None) -> Any:
    """The callable for "EI", "PI", "TS" or "UCB". A callable is returned itself, with `rng` if its own is None.

    Raises NotImplementedError for an unknown name, and TypeError for a class or anything else not callable.
    """
    names: dict[str, Callable[[], Any]] = {
        "EI": ExpectedImprovement,
        "PI": ProbabilityOfImprovement,
        "TS": lambda: ThompsonSampling(alpha),
        "UCB": lambda: UpperConfidenceBound(ucb_beta),
    }
    return by_name(score, names, rng)


def score(mode: Any, predictor: Any, test: Variable, training: Variable | None = None, **kwargs: Any) -> Array:
    """The score `mode` at `test`. A name takes `fmax`, `alpha`, `rng` and `ucb_beta`; a callable ignores them."""
    if isinstance(mode, str):
        mode = resolve(mode, **{key: kwargs[key] for key in ("alpha", "ucb_beta", "rng") if key in kwargs})
        if hasattr(mode, "fmax"):
            mode.fmax = kwargs.get("fmax")
    function = resolve(mode)
    return function(predictor, training, test) if len(test) else np.zeros(0)


def share_sample(mode: Any, predictor: Any, training: Variable, comm: Any) -> Any:
    """For Thompson sampling with a `comm`: the score of one sample, drawn on rank 0 and broadcast. Collective.

    Otherwise `mode` itself.
    """
    samples = share_samples(mode, predictor, lambda _: (predictor, training), 1, comm)
    return mode if samples is None else mode.with_sample(samples[0])


def share_samples(
    mode: Any, predictor: Any, models: Callable[[int], tuple[Any, Variable]], K: int, comm: Any
) -> list[Array] | None:
    """One sample from each of K models, drawn on rank 0 and sent in one broadcast. Collective.

    `models(k)` gives the predictor and the training data of model k. The result is None unless `mode` is a
    `ThompsonSampling`, there is a `comm`, and `predictor` has finite samples.
    """
    if comm is None or not isinstance(mode, ThompsonSampling) or not isinstance(predictor, KernelPredictor):
        return None
    return Group.of(comm).on_root(lambda: [np.asarray(mode.draw(*models(k))) for k in range(K)])
