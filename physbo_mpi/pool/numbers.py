"""Pools of plain numbers."""

from typing import Any

import numpy as np

from physbo_mpi.arrays import Array
from physbo_mpi.pool.base import Pool
from physbo_mpi.pool.space import Space


class ArrayPool(Pool):
    """An (N, d) array in memory."""

    resident = True

    def __init__(self, X: Any) -> None:
        X = np.asarray(X)
        self.X = X if X.dtype.kind in "fiu" else X.astype(float)
        if X.ndim != 2 or 0 in X.shape:
            raise ValueError(f"a pool needs one row per candidate and one column per input, got shape {X.shape}")
        self.names = [f"x{column}" for column in range(X.shape[1])]
        self.space = Space(np.zeros(X.shape[1], int))

    def __len__(self) -> int:
        return len(self.X)

    def read(self, rows: slice | Array) -> Array:
        return self.X[rows]
