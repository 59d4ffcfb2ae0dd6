"""The three ways to treat objectives: one, several at once, or several turned into one."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from physbo_mpi._variable import Variable
from physbo_mpi.misc import SetConfig
from physbo_mpi.pool import Space
from physbo_mpi.search import named
from physbo_mpi.search import score as single
from physbo_mpi.search import score_multi as multi
from physbo_mpi.search.default import DefaultSearch
from physbo_mpi.search.domain import Picks
from physbo_mpi.search.formulas import Improvement
from physbo_mpi.search.models import Models, posteriors
from physbo_mpi.search.pareto import Pareto
from physbo_mpi.search.request import Request, Streams, Turn
from physbo_mpi.search.unify import ParEGO


class OneObjective:
    """Turns the results so far into picks.

    Attributes
    ----------
    models : Models
        The models of the results as they are, which named scores and queries use.
    parts : dict of Models
        Those, and the default search's own.
    """

    scores: Any = single
    fallback = "EI"
    """The score for a user's predictor if none is named."""

    def __init__(self, space: Space, config: SetConfig) -> None:
        self.models, self.default = Models(space, config), DefaultSearch(space, config)
        self.parts = {"model": self.models, "warped": self.default.warped, "success": self.default.success}

    def resolve(self, score: Any, alpha: float, ucb_beta: float | None, streams: Streams) -> Any:
        beta = {} if ucb_beta is None else {"ucb_beta": ucb_beta}
        score = self.scores.resolve(score, alpha=alpha, **beta)
        for name in ("alpha", "beta", "fmax"):
            if isinstance(value := getattr(score, name, None), float) and not math.isfinite(value):
                raise ValueError(f"the score's {name} must be a finite number, got {value}")
        return single.borrowing(score, lambda: streams("score"))

    def call(self, score: Any, predictors: list[Any], training: Variable, test: Variable, pareto: Pareto | None) -> Any:
        return score(predictors[0], training, test)

    @property
    def has_targets(self) -> bool:
        return True

    def targets(self, training: Variable) -> Variable:
        """What `models` learn."""
        return training

    def check(self, request: Request, streams: Streams) -> None:
        """Take up a request that comes too early for a model, so that a mistake in it shows before any evaluation."""
        self._choose(request)
        if request.score is not None:
            self.resolve(request.score, 1.0, request.ucb_beta, streams)

    def plan(self, turn: Turn) -> Callable[[Picks], None]:
        """Bring the models up to date, and give the function that then picks. Both are collective."""
        request = turn.request
        self._choose(request)
        if request.score is None and not self.models.assigned:
            return self._default(turn)
        score = self.fallback if request.score is None else request.score
        score = self.resolve(score, turn.config.search.alpha, request.ucb_beta, turn.streams)
        training = self._update(turn)
        call = partial(self.call, pareto=turn.pareto if turn.history.num_objectives else None)
        return partial(named.pick, score, call, self.models.predictors, training, turn)

    def _choose(self, request: Request) -> None:
        for models in self.parts.values():
            models.choose(request)

    def _update(self, turn: Turn) -> Variable:
        self.models.update(turn.training, turn, turn.request.fit)
        return turn.training

    def _default(self, turn: Turn) -> Callable[[Picks], None]:
        self.models.held = False
        return self.default.improve(turn)


class SeveralObjectives(OneObjective):
    """A model for each objective. `candidates` is PHYSBO's `TS_candidate_num`."""

    scores, fallback = multi, "EHVI"
    candidates: int | None = None

    def resolve(self, score: Any, alpha: float, ucb_beta: float | None, streams: Streams) -> Any:
        if isinstance(score, str) and score == "TS":
            score = multi.ThompsonSampling(alpha, self.candidates)
        return super().resolve(score, alpha, ucb_beta, streams)

    def call(self, score: Any, predictors: list[Any], training: Variable, test: Variable, pareto: Pareto | None) -> Any:
        return score(predictors, training, test, pareto)

    def _default(self, turn: Turn) -> Callable[[Picks], None]:
        training = self._update(turn)
        return self.default.widen(posteriors(self.models.predictors, training), turn)


class UnifiedObjectives(OneObjective):
    """One model of a scalarisation, which is applied to all the results anew at each step."""

    _last: tuple[Any, Streams, bytes, Variable] | None = None

    @property
    def has_targets(self) -> bool:
        return self._last is not None

    def targets(self, training: Variable) -> Variable:
        if self._last is None:
            raise RuntimeError("the scalarised objective is defined by a search; call bayes_search or ask first")
        method, streams, results, known = self._last
        return known if results == training.t.tobytes() else _scalarised(training, method, streams)

    def _update(self, turn: Turn) -> Variable:
        method = turn.request.unify_method or (self._last[0] if self._last else ParEGO(turn.training.t.shape[1]))
        training = turn.group.on_root(lambda: _scalarised(turn.training, method, turn.streams))
        self._last = method, turn.streams, turn.training.t.tobytes(), training
        # Every target may have changed, so fit each time unless told not to, and never extend the last posterior.
        self.models.update(training, turn, turn.request.fit is not False)
        for predictor in filter(single.built_in, self.models.predictors):
            predictor.prepare(training)
        return training

    def _default(self, turn: Turn) -> Callable[[Picks], None]:
        training = self._update(turn)
        return self.default.steer(Improvement(), posteriors(self.models.predictors, training), None, turn)


def _scalarised(training: Variable, method: Any, streams: Streams) -> Variable:
    values = np.asarray(single.borrowing(method, lambda: streams("unify"))(training.t.copy()), float)
    if values.size != len(training) or not np.isfinite(values).all():
        raise ValueError(f"unify_method must give one finite number for each of the {len(training)} results")
    return Variable(training.X, values.reshape(-1, 1))
