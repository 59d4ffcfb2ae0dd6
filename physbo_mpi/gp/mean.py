"""Prior means."""

from typing import Any

import numpy as np

from physbo_mpi.arrays import Array


class Zero:
    """A mean of zero, with no parameter."""

    limits = (0.0, 0.0)

    def __init__(self) -> None:
        self.params: Array = np.zeros(0)

    @property
    def num_params(self) -> int:
        return len(self.params)

    @property
    def value(self) -> float:
        return float(self.params.sum())

    def set_params(self, params: Any) -> None:
        self.params = np.array(params, float).reshape(self.num_params)


class Const(Zero):
    """A constant mean, fitted within the limits."""

    def __init__(self, params: Any = None, max_params: float = np.inf, min_params: float = -np.inf) -> None:
        self.params = np.array(0 if params is None else params, float).reshape(1)
        self.limits = (min_params, max_params)


const, zero = Const, Zero
