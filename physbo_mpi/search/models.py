"""A policy's predictors: which kind they are, and when they are fitted."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from physbo_mpi import blm, gp
from physbo_mpi._variable import Variable
from physbo_mpi.arrays import Array
from physbo_mpi.gp._predictor import KernelPredictor
from physbo_mpi.gp.fitting import TIED, Hyperprior
from physbo_mpi.gp.posterior import Posterior
from physbo_mpi.misc import SetConfig
from physbo_mpi.parallel import Group
from physbo_mpi.pool import Space
from physbo_mpi.search.request import Request, Streams, Turn
from physbo_mpi.search.score import built_in
from physbo_mpi.search.stored_models import FIELDS, arrays_of, has_ard, kind_of, predictor_from, storable, take_fit

EXACT_UP_TO = 2000
"""Past this many results, the model is a BLM unless `num_rand_basis` has been given."""
FEATURES_BEYOND = 1000
GROWTH = 1.1
"""Hyperparameters are fitted again when the data have grown by this factor."""
_SURPRISE = 10
"""So they are when the range of the results has."""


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

    def __init__(self, space: Space, config: SetConfig, hyperprior: Hyperprior | None = None) -> None:
        self.space, self.config, self.hyperprior = space, config, hyperprior or Hyperprior()
        self.predictors: list[Any] = []
        self.fitted, self.assigned, self.held, self.unsaved = 0, False, False, False
        self.num_basis: int | None = None
        self.ard, self._restored = True, False
        self._preview: tuple[object, list[Any]] = (None, [])

    def assign(self, predictors: Sequence[Any]) -> None:
        predictors = [predictor for predictor in predictors if predictor is not None]
        if list(map(id, predictors)) == list(map(id, self.predictors)):
            return
        for predictor in predictors:
            if isinstance(predictor, KernelPredictor):
                predictor.model.space = self.space
                predictor.delete_stats()
        kinds = [[storable(each) and kind_of(each) for each in side] for side in (predictors, self.predictors)]
        if self._restored and self.assigned and self.fitted and kinds[0] == kinds[1]:
            for predictor, stored in zip(predictors, self.predictors, strict=True):  # the same script, run again
                take_fit(predictor, arrays_of(stored))
        else:
            self.fitted, self.num_basis = 0, getattr(predictors[0], "num_basis", 0) if predictors else None
        self.predictors, self.assigned = predictors, bool(predictors)

    def forget(self) -> None:
        """The data have been changed, not just added to."""
        self.fitted, self._preview = 0, (None, [])

    def choose(self, request: Request) -> None:
        """Take up the request's kind of model, which holds until another is named."""
        self.unsaved |= request.num_rand_basis not in (None, self.num_basis) or request.ard not in (None, self.ard)
        if request.num_rand_basis is not None:
            self.num_basis = int(request.num_rand_basis)
        if request.ard is not None:
            if self.predictors and built_in(self.predictors[0]) and request.ard != has_ard(self.predictors[0]):
                self.predictors, self.fitted, self.assigned = [], 0, False
            self.ard = request.ard

    def features(self, count: int) -> int:
        """The number of random features for `count` results; 0 is an exact GP."""
        return FEATURES_BEYOND * (count > EXACT_UP_TO) if self.num_basis is None else self.num_basis

    def due(self, t: Array, fit: bool | None) -> bool:
        """Whether (n, k) targets call for a fit."""
        count, first = len(t), self.predictors[0] if self.predictors else None
        if first is None or (built_in(first) and getattr(first, "num_basis", 0) != self.features(count)):
            return True
        if fit is None:
            grown = not self.fitted <= count < GROWTH * self.fitted
            return grown or bool((np.ptp(t, axis=0) > _SURPRISE * np.ptp(t[: self.fitted], axis=0)).any())
        return fit or not (self.fitted or self.assigned)

    def update(self, training: Variable, turn: Turn, fit: bool | None) -> None:
        """Fit if `fit` says so or, with None, if it is due. Collective."""
        group = turn.group
        self.held, self._restored = fit is not None, False
        if self.due(training.t, fit):
            self.predictors, self.fitted = self._fit(training, turn.streams.seed, group), len(training)
            self.unsaved = True
        for index, predictor in enumerate(self.predictors):
            if not built_in(predictor):
                group.together(partial(predictor.prepare, training, **column(training, index)))

    def current(self, training: Variable, seed: int) -> list[Any]:
        """The predictors that a search would use now. This needs no other rank, and changes no later pick."""
        if self.predictors and (self.assigned or (self.held and self.fitted) or not self.due(training.t, None)):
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
                predictor = self._predictor(own, features)
                rng = Streams(seed, len(training))(f"fit {index}")
                predictor.fit(training, features or None, group, index, rng)
            predictors.append(predictor)
        return predictors

    def _predictor(self, own: KernelPredictor | None, features: int) -> KernelPredictor:
        kind = blm.Predictor if features else gp.Predictor
        if own is not None:
            return own if isinstance(own, kind) or not built_in(own) else kind(own.config, own.model)
        # Fourier features converge far sooner for the Gaussian kernel.
        cov = gp.cov.Tanimoto if self.space.counts else gp.cov.Gauss if features else gp.cov.Matern52
        model = gp.Model(gp.lik.Gauss(), gp.mean.Const(), cov(ard=not self.space.counts))
        model.space = self.space
        model.hyperprior = self.hyperprior if self.ard else TIED
        return kind(self.config, model)

    def length_scales(self, predictor: KernelPredictor) -> Array:
        """(d,) The width of each column, or (1,) one for all."""
        logs, columns = predictor.model.prior.cov.params[:-1], self.space.column
        if len(logs) > 1 and has_ard(predictor):
            return np.exp(np.bincount(columns, logs) / np.bincount(columns))
        return np.exp(logs.mean(keepdims=True))

    def state(self, prefix: str) -> dict[str, Array]:
        """Named arrays for `restore`. A predictor or kernel of the user's own class is not stored."""
        kept = self.predictors if all(map(storable, self.predictors)) else []
        basis = -1 if self.num_basis is None else self.num_basis
        state = {prefix: np.array([len(kept), self.fitted, self.assigned, self.held, basis, self.ard])}
        for index, predictor in enumerate(kept):
            state |= {f"{prefix}.{index}.{name}": values for name, values in arrays_of(predictor).items()}
        return state

    def restore(self, state: dict[str, Array], prefix: str) -> None:
        count, fitted, assigned, held, basis, ard = state[prefix].tolist() if prefix in state else (0, 0, 0, 0, -1, 1)
        self.forget()
        if self.assigned and not count:
            return
        self.fitted, self.assigned, self.held = fitted * bool(count), bool(assigned and count), bool(held)
        self.num_basis, self.ard, self._restored = None if basis < 0 else basis, bool(ard), True
        stored = [{name: state[f"{prefix}.{index}.{name}"] for name in FIELDS} for index in range(count)]
        self.predictors = [predictor_from(arrays, self.space, self.config) for arrays in stored]


def posteriors(predictors: Sequence[Any], training: Variable) -> list[Posterior]:
    return [predictor.posterior(training, index) for index, predictor in enumerate(predictors)]
