"""A GP with hyperparameters in the user's units."""

import copy
from types import SimpleNamespace
from typing import Any

import numpy as np

from physbo_mpi.arrays import Array
from physbo_mpi.gp import cov as covariances
from physbo_mpi.gp import lik as likelihoods
from physbo_mpi.gp import mean as means
from physbo_mpi.gp.evidence import JITTER, Evidence
from physbo_mpi.gp.fitting import Hyperprior, most_probable
from physbo_mpi.gp.importance import permutation_importance
from physbo_mpi.gp.kernels import Kernel
from physbo_mpi.gp.posterior import ExactPosterior
from physbo_mpi.misc import SetConfig
from physbo_mpi.parallel import Group, one_thread
from physbo_mpi.pool import Space


def checked(X: Any, t: Any) -> tuple[Array, Array]:
    """Training data as (n, d) and (n,) arrays."""
    if X is None or t is None or not len(X):
        raise RuntimeError("there are no training data yet; record some results first")
    X, t = np.asarray(X), np.asarray(t, float).ravel()
    if X.ndim != 2 or len(X) != len(t):
        raise ValueError(f"expected (n, d) inputs and n results, got shapes {X.shape} and {t.shape}")
    bad = ~(np.isfinite(t) & np.isfinite(X).all(axis=1))
    if bad.any():
        raise ValueError(f"row {bad.argmax()} of the training data holds NaN or an infinity; leave failed results out")
    return X, t


def _sample(X: Array, t: Array, size: int | None, rng: Any = None) -> tuple[Array, Array]:
    """At most `size` of the observations."""
    if size is None or len(t) <= size:
        return X, t
    rows = np.random.default_rng(rng or 0).choice(len(t), size, replace=False)
    return X[rows], t[rows]


class Model:
    """GP regression. X is the (n, d) training input, t the (n,) results and Z the (N, d) queries.

    Attributes
    ----------
    params
        [ln noise std, constant mean (if any), ln width (1 or d), ln scale], in the user's units.
    space : Space or None
        What the columns mean, and their ranges. A policy sets it; otherwise it is read from the training input.
    """

    def __init__(self, lik: likelihoods.Gauss, mean: means.Zero, cov: covariances.Covariance, inf: str = "exact"):
        if inf != "exact":
            raise ValueError(f"the only inference is 'exact', got {inf!r}")
        self.lik, self.prior, self.inf = lik, SimpleNamespace(mean=mean, cov=cov), inf
        self.space: Space | None = None
        self.hyperprior = Hyperprior()
        self._prepared: tuple[Array, Array, Array, ExactPosterior | None] | None = None

    @classmethod
    def create_default(cls, ard: bool = False, num_dim: int | None = None) -> "Model":
        """A Gaussian kernel with a constant mean."""
        return cls(likelihoods.Gauss(), means.Const(), covariances.Gauss(num_dim, ard=ard))

    @property
    def params(self) -> Array:
        return np.concatenate([self.lik.params, self.prior.mean.params, self.prior.cov.params])

    @property
    def num_params(self) -> int:
        return len(self.params)

    def set_params(self, params: Any) -> None:
        if np.size(params) != self.num_params:
            raise ValueError(f"this model has {self.num_params} parameters, got {np.size(params)}")
        noise, mean, cov = np.split(np.ravel(params), [1, 1 + self.prior.mean.num_params])
        self.lik.set_params(noise)
        self.prior.mean.set_params(mean)
        self.prior.cov.set_params(cov)

    def print_params(self) -> None:
        print(f"likelihood parameter = {self.lik.params}")
        print(f"mean parameter in GP prior: {self.prior.mean.params}")
        print(f"covariance parameter in GP prior: {self.prior.cov.params}")

    def frozen(self, X: Array) -> tuple[Kernel, float, float, float]:
        """What a posterior needs: the kernel, the noise variance over the kernel's, the mean and the scale."""
        cov = self.prior.cov
        kernel = cov.kernel(self.space or Space.of_numbers(X))
        return kernel, (self.lik.std / cov.scale) ** 2 + JITTER, self.prior.mean.value, cov.scale

    def fit(self, X: Array, t: Array, config: SetConfig | None = None, comm: Any = None, rng: Any = None) -> None:
        """Set the most probable hyperparameters: on one thread on rank 0, which broadcasts them.

        Above `config.learning.batch_size` observations, a sample of that size is used, drawn from `rng`.
        """
        X, t = checked(X, t)
        learning = (config or SetConfig()).learning
        self.take_params(Group.of(comm).on_root(lambda: self._fitted(X, t, learning, rng)))

    def take_params(self, params: Array) -> None:
        """`set_params` for the result of a fit, which decides the number of widths."""
        cov = self.prior.cov
        cov.params = np.resize(cov.params, cov.num_params + len(params) - self.num_params)
        self.set_params(params)

    @one_thread()
    def _fitted(self, X: Array, t: Array, learning: Any, rng: Any) -> Array:
        mean, cov = self.prior.mean, self.prior.cov
        space = self.space or Space.of_numbers(X)
        X, t = _sample(X, t, learning.batch_size, rng)
        centre = float(np.clip(t.mean() if np.ptp(t) else t[0], *mean.limits))
        largest = np.abs(t - centre).max()
        spread = largest * np.sqrt(np.mean(((t - centre) / largest) ** 2)) if largest else abs(centre) or 1.0
        extent, varying = space.extent, space.varies[space.column]
        if not cov.ard and varying.any():  # one width in the user's units, so all inputs share a unit
            extent = np.full(len(extent), np.linalg.norm(extent[varying]) / np.sqrt(varying.sum()))
        # params = shift + stretch * (the same on scaled inputs and standardised targets)
        shift = np.concatenate([[np.log(spread), centre], np.log(extent), [np.log(spread)]])
        stretch = np.concatenate([[1, spread], np.ones(len(extent) + 1)])
        with np.errstate(divide="ignore"):
            logs = np.log([self.lik.limits, *[cov.width_limits] * len(extent), cov.scale_limits])
        limits = (np.insert(logs, 1, mean.limits, axis=0).T - shift) / stretch
        evidence = Evidence(
            cov.kernel_type(space, extent), (space.expand(X) - space.centre) / extent, (t - centre) / spread
        )
        found = most_probable(evidence, cov.ard, self.hyperprior, limits, learning.max_iter)
        return self._own(shift + stretch * found, np.mean)

    def _own(self, full: Array, merge: Any) -> Array:
        """This model's parameters from [noise, mean, a width for each feature, scale]."""
        widths = full[2:-1] if self.prior.cov.ard else [merge(full[2:-1])]
        return np.concatenate([full[: 1 + self.prior.mean.num_params], widths, full[-1:]])

    def _at(self, params: Any) -> "Model":
        if params is None:
            return self
        other = Model(*copy.deepcopy((self.lik, self.prior.mean, self.prior.cov)))
        other.space = self.space
        other.set_params(params)
        return other

    def _evidence(self, params: Any, X: Array, t: Array, N: int | None) -> tuple[float, Array]:
        model, (X, t) = self._at(params), _sample(*checked(X, t), N)
        kernel, _, mean, _ = model.frozen(X)
        cov, features = model.prior.cov, kernel.space.expand(X) - kernel.space.centre
        widths = np.broadcast_to(cov.params[:-1], features.shape[1])
        full = np.concatenate([model.lik.params, [mean], widths, cov.params[-1:]])
        loss, gradient = Evidence(kernel, features, t)(full)
        return loss, self._own(gradient, np.sum)

    def eval_marlik(self, params: Any, X: Array, t: Array, N: int | None = None) -> float:
        """The negative log evidence, on a sample of N observations if N is given."""
        return self._evidence(params, X, t, N)[0]

    def get_grad_marlik(self, params: Any, X: Array, t: Array, N: int | None = None) -> Array:
        """The gradient of `eval_marlik`."""
        return self._evidence(params, X, t, N)[1]

    def prepare(self, X: Array, t: Array, params: Any = None) -> None:
        """Condition on the data. This must come before any prediction."""
        model, (X, t) = self._at(params), checked(X, t)
        self._prepared = X.copy(), t.copy(), model.params, ExactPosterior(*model.frozen(X), X, t)

    def prepare_later(self, X: Array, t: Array) -> None:
        """`prepare`, with the work left to the first prediction."""
        self._prepared = X, t, self.params, None

    def _posterior(self, X: Array, params: Any) -> ExactPosterior:
        if self._prepared is None or not np.array_equal(X, self._prepared[0]):
            raise RuntimeError("call prepare(X, t) with this training input before predicting")
        X, t, prepared_params, posterior = self._prepared
        if params is None or np.array_equal(params, prepared_params):
            posterior = posterior or ExactPosterior(*self.frozen(X), X, t)
            self._prepared = X, t, prepared_params, posterior
            return posterior
        return ExactPosterior(*self._at(params).frozen(X), X, t)

    def get_post_fmean(self, X: Array, Z: Array, params: Any = None) -> Array:
        """(N,) posterior means."""
        return self._posterior(X, params).predict(Z)

    def get_post_fcov(self, X: Array, Z: Array, params: Any = None, diag: bool = True) -> Array:
        """(N,) noise-free posterior variances, or the (N, N) covariance."""
        return self._posterior(X, params).uncertainty(Z, diag)

    def post_sampling(
        self, X: Array, Z: Array, params: Any = None, N: int = 1, alpha: float = 1, rng: Any = None
    ) -> Array:
        """(N, len(Z)) joint draws of the function, with their spread times `alpha`."""
        return self._posterior(X, params).sample(Z, N, rng, alpha)

    def predict_sampling(self, X: Array, Z: Array, params: Any = None, N: int = 1, rng: Any = None) -> Array:
        """(N, len(Z)) joint draws of noisy results."""
        return self._posterior(X, params).sample(Z, N, rng, noisy=True)

    def get_permutation_importance(
        self, X: Array, t: Array, n_perm: int, comm: Any = None, split_features_parallel: bool = False, rng: Any = None
    ) -> tuple[Array, Array]:
        """The mean and std, each (d,), of the rise in training error when one column is shuffled."""
        X, t = checked(X, t)
        predict = ExactPosterior(*self.frozen(X), X, t).predict
        return permutation_importance(predict, X, t, n_perm, Group.of(comm), split_features_parallel, rng)


class SFS(Model):
    """A GP with scikit-learn's verbs, for feature selectors."""

    def __init__(self, lik: Any, mean: Any, cov: Any, inf: str = "exact", config: SetConfig | None = None) -> None:
        super().__init__(lik, mean, cov, inf)
        self.config = config

    def fit(self, X: Array, t: Array) -> "SFS":  # type: ignore[override]
        super().fit(X, t, self.config)
        self.prepare(X, t)
        return self

    def predict(self, Z: Array, params: Any = None) -> Array:
        if self._prepared is None:
            raise RuntimeError("call fit(X, t) before predict")
        return self.get_post_fmean(self._prepared[0], Z, params)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"lik": self.lik, "mean": self.prior.mean, "cov": self.prior.cov, "inf": self.inf, "config": self.config}

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags, Tags, TargetTags

        return Tags("regressor", TargetTags(required=True), regressor_tags=RegressorTags())


model, sfs = Model, SFS
