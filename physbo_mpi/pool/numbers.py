"""Pools of plain numbers."""

from typing import Any

import numpy as np

from physbo_mpi.arrays import Array
from physbo_mpi.pool.base import Pool
from physbo_mpi.pool.limits import check_features
from physbo_mpi.pool.space import Space


class NumberPool(Pool):
    """An (N, d) array with unnamed columns, wherever it is."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype) -> None:
        if len(shape) != 2 or 0 in shape:
            raise ValueError(f"a pool needs one row per candidate and one column per input, got shape {shape}")
        if dtype.kind not in "fiub":
            raise ValueError(f"an array pool must hold real numbers, got {dtype}; pass text in a DataFrame")
        check_features(shape[1], "reduce the columns first, by PCA for example")
        self._length = shape[0]
        self.names = [f"x{column}" for column in range(shape[1])]
        self.space = Space(np.zeros(shape[1], int))

    def __len__(self) -> int:
        return self._length


class ArrayPool(NumberPool):
    """An (N, d) array in memory."""

    resident = True

    def __init__(self, X: Any) -> None:
        X = np.asarray(X)
        try:
            self.X = X.astype(float) if X.dtype.kind in "bOUS" else X
        except ValueError as error:
            raise ValueError(
                f"an array pool must hold numbers ({error}); use a DataFrame, Pool.from_sequences or Pool.from_smiles"
            ) from None
        super().__init__(self.X.shape, self.X.dtype)

    def read(self, rows: slice | Array) -> Array:
        return self.X[rows]
