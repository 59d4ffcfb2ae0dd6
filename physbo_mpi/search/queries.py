"""Questions to a policy's model. None changes a later pick, and only those that say so are collective."""

from typing import Any

import numpy as np

from physbo_mpi._variable import Variable
from physbo_mpi.arrays import Array
from physbo_mpi.gp._predictor import KernelPredictor
from physbo_mpi.search import score as single
from physbo_mpi.search import score_multi as multi
from physbo_mpi.search.core import Core
from physbo_mpi.search.goals import SeveralObjectives
from physbo_mpi.search.models import column
from physbo_mpi.search.pareto import Pareto
from physbo_mpi.search.request import Streams


class Queries(Core):
    """`xs` holds N candidates, written as the pool's own are. With several objectives, results gain a last axis."""

    _scorings = 0

    def _model(self, predictors: Any = None, training: Variable | None = None) -> tuple[list[Any], Variable]:
        if training is None:
            if not len(self.training):
                raise RuntimeError("there are no training data yet; record some results first")
            training = self.goal.targets(self.training)
        return predictors or self.goal.models.current(training, self.seed), training

    def _predictors(self) -> list[Any]:
        """What `predictor` and `predictor_list` show: nothing until a model has been used or assigned."""
        models = self.goal.models
        if (
            models.assigned
            or not any(part.predictors for part in self.goal.parts.values())
            or not self.goal.has_targets
        ):
            return models.predictors
        predictors, training = self._model()
        for index, predictor in enumerate(predictors):
            predictor.model.prepare_later(training.X, training.t[:, index])
        return predictors

    def _test(self, xs: Any) -> Variable:
        return xs if isinstance(xs, Variable) else Variable(self.domain.encode(xs))

    def _stacked(self, answers: list[Array]) -> Array:
        return np.stack(answers, axis=-1) if isinstance(self.goal, SeveralObjectives) else answers[0]

    def _each(self, method: str, *arguments: Any, **options: Any) -> list[Any]:
        predictors, training = self._model()
        return [
            getattr(predictor, method)(training, *arguments, **options, **column(training, index))
            for index, predictor in enumerate(predictors)
        ]

    def get_post_fmean(self, xs: Any) -> Array:
        """(N,) posterior means."""
        return self._stacked(self._each("get_post_fmean", self._test(xs)))

    def get_post_fcov(self, xs: Any, diag: bool = True) -> Array:
        """(N,) noise-free posterior variances, or the (N, N) covariance."""
        return self._stacked(self._each("get_post_fcov", self._test(xs), **({} if diag else {"diag": False})))

    def predict(self, xs: Any) -> tuple[Array, Array]:
        """The (N,) means and deviations of new measurements. The deviations include the noise."""
        (predictors, training), test = self._model(), self._test(xs)
        means, deviations = [], []
        for index, predictor in enumerate(predictors):
            mean, deviation = single.moments(predictor, training, test, **column(training, index))
            means.append(mean)
            deviations.append(
                np.hypot(deviation, predictor.model.lik.std if isinstance(predictor, KernelPredictor) else 0)
            )
        return self._stacked(means), self._stacked(deviations)

    def get_permutation_importance(self, n_perm: int, split_features_parallel: bool = False) -> tuple[Array, Array]:
        """The mean and std, each (d,), of the rise in training error when one column is shuffled. Collective."""
        pairs = self._each("get_permutation_importance", n_perm, self.group.comm, split_features_parallel)
        return self._stacked([mean for mean, _ in pairs]), self._stacked([std for _, std in pairs])

    def get_kernel_length_scale(self) -> Any:
        """(d,) length scales in the columns' units, or (1,) without ARD; a list for several objectives. Or None."""
        scales = [self.goal.models.length_scales(predictor) for predictor in self._predictors()]
        return None if not scales else scales if isinstance(self.goal, SeveralObjectives) else scales[0]

    def get_num_dim(self) -> int:
        return len(self.domain.space.levels)

    def _candidates(self, actions: Any, whole: bool) -> Array:
        """The compact rows of `actions`, or else of the unsearched candidates: all of them, or this rank's."""
        raise RuntimeError("a range policy has no candidates of its own; pass xs")

    def _score(
        self,
        mode: Any,
        actions: Any,
        xs: Any,
        model: tuple[Any, Variable | None],
        pareto: Pareto | None,
        parallel: bool,
        alpha: float,
        ucb_beta: float | None,
    ) -> Array:
        if actions is not None and xs is not None:
            raise RuntimeError("pass either actions or xs, not both")
        self._scorings += 1  # each call draws a new Thompson sample
        streams = Streams(self.seed ^ self._scorings, len(self.history))
        score = self.goal.resolve(mode, alpha, ucb_beta, streams)
        predictors, training = self._model(*model)
        pareto = pareto or (self.history.pareto if self.history.num_objectives else None)

        def values(score: Any, test: Variable) -> Array:
            return np.ravel(self.goal.call(score, predictors, training, test, pareto)) if len(test) else np.zeros(0)

        if xs is not None or actions is not None or not parallel:
            return values(score, Variable(self._candidates(actions, False)) if xs is None else self._test(xs))
        if isinstance(score, multi.ThompsonSampling):
            test = Variable(self._candidates(None, True))
            return self.group.on_root(lambda: values(score, test))
        shared = single.share_sample(score, predictors[0], training, self.group)
        return np.concatenate(self.group.gather(lambda: values(shared, Variable(self._candidates(None, False)))))
