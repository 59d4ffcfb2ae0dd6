"""The noise of a measurement."""

from typing import Any

import numpy as np

from physbo_mpi.arrays import Array


class Gauss:
    """Normal noise. Its `params` are [ln std], and the limits bound the fitted std."""

    num_params = 1

    def __init__(self, std: float = 1, max_params: float = np.inf, min_params: float = 0) -> None:
        self.params: Array = np.log([float(std)])
        self.limits = (min_params, max_params)

    @property
    def std(self) -> float:
        return float(np.exp(self.params[0]))

    def set_params(self, params: Any) -> None:
        self.params = np.array(params, float).reshape(1)


gauss = Gauss
