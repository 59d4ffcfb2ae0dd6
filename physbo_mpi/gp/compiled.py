"""A compiled float32 cosine. Importing Numba takes about a second, so only long streamed passes use this."""

from typing import Any

import numba
import numpy as np

from physbo_mpi.arrays import Array
from physbo_mpi.gp.arithmetic import Arithmetic

# cos(2π r) for |r| <= 1/2 as a polynomial in r², to 3e-8, highest power first
_SERIES = np.polynomial.Chebyshev.interpolate(lambda s: np.cos(2 * np.pi * np.sqrt(s)), 6, [0, 0.25])
_COEFFICIENTS = tuple(_SERIES.convert(kind=np.polynomial.Polynomial).coef[::-1].astype(np.float32))
_TURNS = np.float32(1 / (2 * np.pi))


@numba.njit(fastmath={"contract"})
def _cosine(angle: Any) -> Any:
    turns = angle * _TURNS
    turns -= np.rint(turns)
    value = np.float32(0)
    for coefficient in _COEFFICIENTS:
        value = value * (turns * turns) + coefficient
    return value


@numba.njit(fastmath={"contract"})
def _cosines(angles: Array) -> None:
    for at in range(len(angles)):
        angles[at] = _cosine(angles[at])


@numba.njit(fastmath={"contract"})
def _weighted_sum(weights: Array, angles: Array) -> Array:
    total = np.zeros(angles.shape[1], np.float32)
    for feature, weight in enumerate(weights):
        row = angles[feature]
        for at in range(len(row)):
            total[at] += weight * _cosine(row[at])
    return total


class _Compiled(Arithmetic):
    def cosines(self, angles: Array) -> Array:
        _cosines(angles.reshape(-1))
        return angles

    def weighted_cosines(self, weights: Array, angles: Array) -> Array:
        if len(weights) > 1:
            return super().weighted_cosines(weights, angles)
        return _weighted_sum(weights[0], angles)[None]


COMPILED = _Compiled(np.float32)
