"""The contract of a pool."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np

from physbo_mpi.arrays import Array
from physbo_mpi.pool.space import Space

if TYPE_CHECKING:
    import pandas as pd


class Pool(ABC):
    """N candidates, which are read and encoded only when their rows are asked for.

    Attributes
    ----------
    names : list of str
        The d feature columns.
    space : Space
        What those columns mean. It has no ranges yet: a `Shard` finds them.
    """

    names: list[str]
    space: Space
    resident = False
    """True if `read` costs next to nothing on any rank, so that no copy of the rows is worth keeping."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def read(self, rows: slice | Array) -> Array:
        """(B, d) compact numeric rows, for a slice or for row numbers in any order."""

    def encode(self, candidates: Any) -> Array:
        """(B, d) compact rows for candidates written as the pool's own were. They need not be in the pool."""
        X = np.atleast_2d(np.asarray(candidates, float))
        if X.ndim != 2 or X.shape[1] != len(self.names):
            raise ValueError(f"expected rows of {len(self.names)} columns, got an array of shape {X.shape}")
        return X

    def frame(self, rows: Array) -> "pd.DataFrame":
        """The given rows as the user wrote them, with the columns that are carried along."""
        import pandas as pd

        return pd.DataFrame(self.read(rows), columns=self.names)

    @staticmethod
    def of(source: Any) -> "Pool":
        """A pool from an array, a DataFrame, a path or a pool."""
        from physbo_mpi.pool.numbers import ArrayPool

        return source if isinstance(source, Pool) else ArrayPool(source)
