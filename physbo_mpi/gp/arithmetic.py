"""Where, and how precisely, block maths runs. The formulas are written once against this."""

import math
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from physbo_mpi.arrays import TILE_BYTES, Array, spans

# sin(πr) / r as a polynomial in r², highest power first: Taylor's, which is exact to rounding for |r| <= 1/2
_SINE = [(-1) ** k * math.pi ** (2 * k + 1) / math.factorial(2 * k + 1) for k in reversed(range(11))]


def _cosine(angles: Array) -> None:
    """Float64 cosines of a flat array, in place, as 1 - 2 sin²(angle / 2). NumPy's own are three times slower."""
    for span in spans(len(angles), 8192):
        turns = angles[span]
        turns *= 0.5 / math.pi
        turns -= np.rint(turns)
        squared = turns * turns
        sine = _SINE[0] * squared
        for coefficient in _SINE[1:-1]:
            sine += coefficient
            sine *= squared
        sine += _SINE[-1]
        sine *= sine
        squared *= -2
        np.multiply(sine, squared, out=turns)
        turns += 1


@dataclass(frozen=True)
class Arithmetic:
    """A precision and an array namespace (NumPy or CuPy). In every block, candidates run along the last axis."""

    dtype: Any = np.float64
    library: str = "numpy"

    @property
    def xp(self) -> Any:
        return sys.modules[self.library]

    @property
    def itemsize(self) -> int:
        return np.dtype(self.dtype).itemsize

    def tile(self, height: int, least: int = 256) -> int:
        """How many candidates to take at once when each needs `height` numbers."""
        if self.xp is not np:
            return max(least, (1 << 26) // (height * self.itemsize))
        return max(least, TILE_BYTES // (height * self.itemsize) // 32 * 32)

    def cast(self, values: Any) -> Array:
        return self.xp.asarray(values, self.dtype)

    def host(self, values: Any) -> Array:
        return values if self.xp is np else self.xp.asnumpy(values)

    def empty(self, height: int, width: int) -> Array:
        return self.xp.empty((height, width), self.dtype)

    def dot(self, matrix: Array, block: Array) -> Array:
        return self.cast(matrix) @ block

    def squares(self, block: Array) -> Array:
        """The squared length of each column."""
        return self.xp.einsum("ij,ij->j", block, block)

    def cosines(self, angles: Array) -> Array:
        """In place."""
        if self.itemsize == 8 and self.xp is np:
            _cosine(angles.ravel("K"))
        else:
            self.xp.cos(angles, out=angles)
        return angles

    def weighted_cosines(self, weights: Array, angles: Array) -> Array:
        return weights @ self.cosines(angles)


class _RowWise(Arithmetic):
    """Float64 with a BLAS call for each candidate, so that its result does not depend on its neighbours, bit for bit.

    One matrix product over a block would round differently for each way of cutting the pool into shards.
    """

    def empty(self, height: int, width: int) -> Array:
        return np.empty((width, height)).T

    def dot(self, matrix: Array, block: Array) -> Array:
        return np.matmul(matrix, np.ascontiguousarray(block.T)[:, :, None])[:, :, 0].T

    def squares(self, block: Array) -> Array:
        rows = np.ascontiguousarray(block.T)
        return np.vecdot(rows, rows)


DOUBLE = Arithmetic()
EXACT = _RowWise()


def for_device(device: str, node_rank: int) -> tuple[Arithmetic, Arithmetic]:
    """Float32 and float64 arithmetic on "cpu", or on "cuda", where the ranks of a node take its GPUs in turn."""
    if device == "cpu":
        return Arithmetic(np.float32), DOUBLE
    if device != "cuda":
        raise ValueError(f'device must be "cpu" or "cuda", got {device!r}')
    try:
        import cupy

        cupy.cuda.Device(node_rank % cupy.cuda.runtime.getDeviceCount()).use()
    except (ImportError, RuntimeError) as error:
        raise RuntimeError(f'device="cuda" needs an NVIDIA GPU and CuPy (the `gpu` extra): {error}') from error
    return Arithmetic(np.float32, "cupy"), Arithmetic(np.float64, "cupy")
