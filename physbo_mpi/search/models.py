"""A policy's predictors: which kind they are, when they are fitted, and their stored form."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from physbo_mpi import blm, gp
from physbo_mpi._variable import Variable
from physbo_mpi.arrays import Array
from physbo_mpi.gp._predictor import KernelPredictor
from physbo_mpi.gp.fitting import Hyperprior
from physbo_mpi.gp.posterior import Posterior
from physbo_mpi.misc import SetConfig
from physbo_mpi.parallel import Group
from physbo_mpi.pool import Space
from physbo_mpi.search.request import Request, Streams, Turn
from physbo_mpi.search.score import built_in

EXACT_UP_TO = 2000
"""Past this many results, the model is a BLM unless `num_rand_basis` has been given."""
FEATURES_BEYOND = 1000
GROWTH = 1.1
"""Hyperparameters are fitted again when the data have grown by this factor."""

_COVARIANCES = (gp.cov.Gauss, gp.cov.Matern52, gp.cov.Tanimoto)
_TIED = {"column": 0.0, "kind": 0.0, "level": 0.0}


def column(training: Variable, index: int) -> dict[str, int]:
    """The keyword that points a predictor at its objective, which a user's lone predictor need not know."""
    return {"objective_index": index} if training.t.shape[1] > 1 else {}


class Models:
    """One predictor for each column of the training targets, fitted together.

    Attributes
    ----------
    fitted : int
        How many results the last fit saw.
    assigned : bool
        The predictors are the user's.
    held : bool
        The user has chosen when to fit, so a query must not.
    unsaved : bool
        There has been a fit since this was last cleared.
    """

    def __init__(self, space: Space, config: SetConfig, kernels: Sequence[type] = (gp.cov.Matern52,)) -> None:
        self.space, self.config, self.kernels = space, config, kernels
        self.predictors: list[Any] = []
        self.fitted, self.assigned, self.held, self.unsaved = 0, False, False, False
        self.num_basis: int | None = None
        self.ard = True
        self._preview: tuple[object, list[Any]] = (None, [])

    def assign(self, predictors: Sequence[Any]) -> None:
        predictors = [predictor for predictor in predictors if predictor is not None]
        if list(map(id, predictors)) != list(map(id, self.predictors)):
            self.predictors, self.fitted, self.assigned = predictors, 0, bool(predictors)
            for predictor in predictors:
                if isinstance(predictor, KernelPredictor):
                    predictor.model.space = self.space
                    predictor.delete_stats()
            self.num_basis = getattr(predictors[0], "num_basis", 0) if predictors else None

    def forget(self) -> None:
        """The data have been changed, not just added to."""
        self.fitted, self._preview = 0, (None, [])

    def choose(self, request: Request) -> None:
        """Take up the request's kind of model, which holds until another is named."""
        if request.num_rand_basis is not None:
            self.num_basis = request.num_rand_basis
        if request.ard is not None:
            if self.predictors and built_in(self.predictors[0]) and request.ard != self._has_ard(self.predictors[0]):
                self.predictors, self.fitted, self.assigned = [], 0, False
            self.ard = request.ard

    @staticmethod
    def _has_ard(predictor: KernelPredictor) -> bool:
        return predictor.model.prior.cov.ard and predictor.model.hyperprior.column > 0

    def features(self, count: int) -> int:
        """The number of random features for `count` results; 0 is an exact GP."""
        return FEATURES_BEYOND * (count > EXACT_UP_TO) if self.num_basis is None else self.num_basis

    def due(self, count: int, fit: bool | None) -> bool:
        first = self.predictors[0] if self.predictors else None
        if first is None or (built_in(first) and getattr(first, "num_basis", 0) != self.features(count)):
            return True
        if fit is None:
            return not self.fitted <= count < GROWTH * self.fitted
        return fit or not (self.fitted or self.assigned)

    def update(self, training: Variable, turn: Turn) -> None:
        """Fit if it is due. Collective."""
        fit, group = turn.request.fit, turn.group
        self.held = fit is not None
        if self.due(len(training), fit):
            self.predictors, self.fitted = self._fit(training, turn.streams.seed, group), len(training)
            self.unsaved = True
        for index, predictor in enumerate(self.predictors):
            if not built_in(predictor):
                group.together(partial(predictor.prepare, training, **column(training, index)))

    def current(self, training: Variable, seed: int) -> list[Any]:
        """The predictors that a search would use now. This needs no other rank, and changes no later pick."""
        if self.predictors and (self.assigned or (self.held and self.fitted) or not self.due(len(training), None)):
            for index, predictor in enumerate(self.predictors):
                if not built_in(predictor):
                    predictor.prepare(training, **column(training, index))
            return self.predictors
        key = (training.t.tobytes(), seed, self.num_basis, self.ard)
        if self._preview[0] != key:
            self._preview = key, self._fit(training, seed, Group())
        return self._preview[1]

    def _fit(self, training: Variable, seed: int, group: Group) -> list[Any]:
        features, count = self.features(len(training)), training.t.shape[1]
        if self.assigned and len(self.predictors) != count:
            raise ValueError(f"there are {len(self.predictors)} predictors for {count} objectives; pass one for each")
        predictors = []
        for index in range(count):
            own = self.predictors[index] if self.assigned else None
            if own is not None and not isinstance(own, KernelPredictor):
                predictor, options = own, column(training, index)
                group.together(partial(own.fit, training, features, comm=group.comm, **options))
            else:
                predictor = self._predictor(own, features, index)
                rng = Streams(seed, len(training))(f"fit {index}")
                predictor.fit(training, features or None, group, index, rng)
            predictors.append(predictor)
        return predictors

    def _predictor(self, own: KernelPredictor | None, features: int, index: int) -> KernelPredictor:
        kind = blm.Predictor if features else gp.Predictor
        if own is not None:
            return own if isinstance(own, kind) or not built_in(own) else kind(own.config, own.model)
        # Fourier features converge far sooner for the Gaussian kernel.
        cov = (
            gp.cov.Tanimoto
            if self.space.counts
            else gp.cov.Gauss
            if features
            else self.kernels[index % len(self.kernels)]
        )
        model = gp.Model(gp.lik.Gauss(), gp.mean.Const(), cov(ard=not self.space.counts))
        model.space = self.space
        if not self.ard:  # one width for the scaled inputs, so a width in the user's units for each
            model.hyperprior = replace(model.hyperprior, **_TIED)
        return kind(self.config, model)

    def length_scales(self, predictor: KernelPredictor) -> Array:
        """(d,) The width of each column, or (1,) one for all."""
        logs, columns = predictor.model.prior.cov.params[:-1], self.space.column
        if len(logs) > 1 and self._has_ard(predictor):
            return np.exp(np.bincount(columns, logs) / np.bincount(columns))
        return np.exp(logs.mean(keepdims=True))

    def state(self, prefix: str) -> dict[str, Array]:
        """Named arrays for `restore`. A user's own kind of predictor is not stored."""
        kept = self.predictors if all(map(built_in, self.predictors)) else []
        basis = -1 if self.num_basis is None else self.num_basis
        state = {prefix: np.array([len(kept), self.fitted, self.assigned, self.held, basis, self.ard])}
        for index, predictor in enumerate(kept):
            model, cov = predictor.model, predictor.model.prior.cov
            kind = [
                getattr(predictor, "num_basis", 0),
                _COVARIANCES.index(type(cov)),
                cov.ard,
                self._has_ard(predictor),
            ]
            limits = [model.lik.limits, model.prior.mean.limits, cov.width_limits, cov.scale_limits]
            state[f"{prefix}.{index}.kind"] = np.array(
                [*kind, model.prior.mean.num_params, predictor.seed, predictor.base]
            )
            state[f"{prefix}.{index}.params"], state[f"{prefix}.{index}.limits"] = model.params, np.array(limits, float)
        return state

    def restore(self, state: dict[str, Array], prefix: str) -> None:
        count, fitted, assigned, held, basis, ard = state[prefix].tolist() if prefix in state else (0, 0, 0, 0, -1, 1)
        self.forget()
        if self.assigned and not count:
            return
        self.fitted, self.assigned, self.held = fitted * bool(count), bool(assigned and count), bool(held)
        self.num_basis, self.ard = None if basis < 0 else basis, bool(ard)
        self.predictors = [self._restored(state, f"{prefix}.{index}") for index in range(count)]

    def _restored(self, state: dict[str, Array], name: str) -> KernelPredictor:
        features, kernel, ard, untied, constant, seed, base = state[f"{name}.kind"].tolist()
        params, (noise, centre, width, scale) = state[f"{name}.params"], state[f"{name}.limits"].tolist()
        cov = _COVARIANCES[kernel](len(params) - 2 - constant, 1, 1, bool(ard), *width[::-1], *scale[::-1])
        mean = gp.mean.Const(0, *centre[::-1]) if constant else gp.mean.Zero()
        model = gp.Model(gp.lik.Gauss(1, *noise[::-1]), mean, cov)
        model.space, model.hyperprior = self.space, Hyperprior() if untied or not ard else Hyperprior(**_TIED)
        model.set_params(params)
        predictor = (blm.Predictor if features else gp.Predictor)(self.config, model)
        predictor.seed, predictor.base = seed, base
        if isinstance(predictor, blm.Predictor):
            predictor.num_basis = features
        return predictor


def posteriors(predictors: Sequence[Any], training: Variable) -> list[Posterior]:
    return [predictor.posterior(training, index) for index, predictor in enumerate(predictors)]
