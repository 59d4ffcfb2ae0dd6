"""What the columns of a pool mean to a model."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from physbo_mpi.arrays import Array


@dataclass(frozen=True, eq=False)
class Space:
    """Turns compact rows (d columns) into the D features that a kernel compares.

    Attributes
    ----------
    levels : (d,) int
        0 for a number. For a category or a sequence site, how many codes the column can hold.
    traits : (levels, t) or None
        For sequences, properties of each letter. Every site gets them after its one-hot features.
    counts : bool
        The rows are count fingerprints, to be compared by Tanimoto similarity.
    low, high : (d,)
        The range of each column over the whole pool.
    """

    levels: Array
    traits: Array | None = None
    counts: bool = False
    low: Array | None = None
    high: Array | None = None

    @classmethod
    def of_numbers(cls, X: Array) -> "Space":
        return cls(np.zeros(X.shape[1], int)).within(X.min(axis=0), X.max(axis=0))

    def within(self, low: Array, high: Array) -> "Space":
        return replace(self, low=np.asarray(low, float), high=np.asarray(high, float))

    @cached_property
    def plain(self) -> bool:
        """Whether the features are the columns themselves."""
        return not (self.counts or self.levels.any())

    @cached_property
    def column(self) -> Array:
        """(D,) The column that each feature comes from."""
        extra = 0 if self.traits is None else self.traits.shape[1]
        return np.repeat(np.arange(len(self.levels)), np.maximum(self.levels, 1) + extra)

    @cached_property
    def place(self) -> Array:
        """(D,) Each feature's position among those of its column."""
        return np.arange(len(self.column)) - np.searchsorted(self.column, self.column)

    @cached_property
    def numeric(self) -> Array:
        """(D,) Which features are numbers in the user's units."""
        return (self.levels == 0)[self.column] & (not self.counts)

    @cached_property
    def centre(self) -> Array:
        """(D,) The middle of each numeric feature's range, and 0 for the others."""
        assert self.low is not None and self.high is not None
        return np.where(self.numeric, (self.low / 2 + self.high / 2)[self.column], 0.0)

    @cached_property
    def varies(self) -> Array:
        """(d,) Which columns are not constant."""
        assert self.low is not None and self.high is not None
        return self.high > self.low

    @cached_property
    def extent(self) -> Array:
        """(D,) The width of each numeric feature's range, and 1 for the others."""
        assert self.low is not None and self.high is not None
        return np.where(self.numeric & self.varies[self.column], (self.high - self.low)[self.column], 1.0)

    def expand(self, X: Array, dtype: Any = float) -> Array:
        """(B, d) compact rows as (B, D) features. Plain numbers pass unchanged."""
        if self.counts:
            return np.sqrt(X, dtype=dtype)
        if self.plain:
            return X
        if self.traits is not None:
            letters = np.hstack([np.eye(len(self.traits)), self.traits]).astype(dtype)
            return letters.take(X.astype(np.intp), axis=0).reshape(len(X), len(self.column))
        values = X[:, self.column]
        return np.where(self.numeric, values, values == self.place)

    def scaled(self, X: Array) -> Array:
        """(B, D) features in which every numeric column spans -1/2 to 1/2."""
        return (self.expand(X) - self.centre) / self.extent
