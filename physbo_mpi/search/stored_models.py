"""A built-in predictor as a few arrays. With the training data, they give its posterior again, bit for bit."""

from typing import Any

import numpy as np

from physbo_mpi import blm, gp
from physbo_mpi.arrays import Array
from physbo_mpi.gp._predictor import KernelPredictor
from physbo_mpi.gp.fitting import TIED
from physbo_mpi.misc import SetConfig
from physbo_mpi.pool import Space
from physbo_mpi.search.score import built_in

FIELDS = ("kind", "fit", "params", "limits")
_COVARIANCES = (gp.cov.Gauss, gp.cov.Matern52, gp.cov.Tanimoto)
_KERNELS = [cov.kernel_type for cov in _COVARIANCES]


def storable(predictor: Any) -> bool:
    return built_in(predictor) and predictor.model.prior.cov.kernel_type in _KERNELS


def has_ard(predictor: KernelPredictor) -> bool:
    """Whether the widths are fitted apart."""
    return predictor.model.prior.cov.ard and predictor.model.hyperprior != TIED


def kind_of(predictor: KernelPredictor) -> list[int]:
    prior = predictor.model.prior
    linear, kernel = isinstance(predictor, blm.Predictor), _KERNELS.index(prior.cov.kernel_type)
    return [linear, kernel, prior.cov.ard, has_ard(predictor), prior.mean.num_params]


def arrays_of(predictor: KernelPredictor) -> dict[str, Array]:
    model, cov = predictor.model, predictor.model.prior.cov
    return {
        "kind": np.array(kind_of(predictor)),
        "fit": np.array([getattr(predictor, "num_basis", 0), predictor.seed, predictor.base]),
        "params": model.params,
        "limits": np.array([model.lik.limits, model.prior.mean.limits, cov.width_limits, cov.scale_limits], float),
    }


def take_fit(predictor: KernelPredictor, arrays: dict[str, Array]) -> None:
    features, predictor.seed, predictor.base = arrays["fit"].tolist()
    predictor.model.take_params(arrays["params"])
    if isinstance(predictor, blm.Predictor):
        predictor.num_basis = features


def predictor_from(arrays: dict[str, Array], space: Space, config: SetConfig) -> KernelPredictor:
    linear, kernel, ard, apart, constant = arrays["kind"].tolist()
    model = gp.Model(
        gp.lik.Gauss(), gp.mean.Const() if constant else gp.mean.Zero(), _COVARIANCES[kernel](ard=bool(ard))
    )
    cov, limits = model.prior.cov, map(tuple, arrays["limits"].tolist())
    model.lik.limits, model.prior.mean.limits, cov.width_limits, cov.scale_limits = limits
    model.space = space
    if ard and not apart:
        model.hyperprior = TIED
    predictor = (blm.Predictor if linear else gp.Predictor)(config, model)
    take_fit(predictor, arrays)
    return predictor
