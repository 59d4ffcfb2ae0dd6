"""A compiled float32 cosine. Importing Numba takes about a second, so only long streamed passes use this."""

import numba
import numpy as np

from physbo_mpi.arrays import Array
from physbo_mpi.gp.arithmetic import Arithmetic

# cos(2π r) for |r| <= 1/2 as a polynomial in r², to 3e-8, highest power first
_SERIES = np.polynomial.Chebyshev.interpolate(lambda s: np.cos(2 * np.pi * np.sqrt(s)), 6, [0, 0.25])
_COEFFICIENTS = tuple(_SERIES.convert(kind=np.polynomial.Polynomial).coef[::-1].astype(np.float32))
_TURNS = np.float32(1 / (2 * np.pi))


@numba.njit(fastmath={"contract"})
def _waves(angles: Array, amplitudes: Array) -> None:
    for feature in range(len(angles)):
        row, amplitude = angles[feature], amplitudes[feature]
        for at in range(len(row)):
            turns = row[at] * _TURNS
            turns -= np.rint(turns)
            value = np.float32(0)
            for coefficient in _COEFFICIENTS:
                value = value * (turns * turns) + coefficient
            row[at] = amplitude * value


class _Compiled(Arithmetic):
    def waves(self, angles: Array, amplitudes: Array) -> Array:
        _waves(angles, self.cast(amplitudes[:, 0]))
        return angles


COMPILED = _Compiled(np.float32)
