"""Array types and the few array helpers that every layer shares."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

TILE_BYTES = 1 << 19  # temporaries of this size stay in a core's own cache


def spans(stop: int, step: int, start: int = 0) -> list[slice]:
    """Consecutive slices of at most `step` items that cover `start` to `stop`."""
    step = max(1, step)
    return [slice(first, min(first + step, stop)) for first in range(start, stop, step)]


def by_column(operation: np.ufunc, X: Array) -> Array:
    """Reduce each column. NumPy is ten times faster on long rows, so short ones are first laid side by side."""
    fold = max(1, 1024 // max(1, X.shape[1]))
    whole = len(X) // fold * fold
    if whole and X.size and X.flags.c_contiguous:
        X = np.vstack([operation.reduce(X[:whole].reshape(-1, fold * X.shape[1])).reshape(fold, -1), X[whole:]])
    return operation.reduce(X)


def scramble(numbers: Array, salt: int) -> Array:
    """A one-to-one 64-bit hash of each integer (the SplitMix64 finaliser)."""
    bits = numbers.astype(np.uint64) + np.uint64(salt * 0x9E3779B97F4A7C15 % 2**64)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def as_generator(rng: Any) -> np.random.Generator:
    """A generator from a seed or a generator. With None, the seed comes from NumPy's global stream."""
    if rng is None or isinstance(rng, np.random.RandomState):
        rng = (rng or np.random).randint(2**63, dtype=np.int64)
    return np.random.default_rng(rng)


class Growing:
    """An array that takes new rows in amortised constant time."""

    def __init__(self, rows: Array) -> None:
        self._buffer, self._length = rows, len(rows)

    @property
    def rows(self) -> Array:
        return self._buffer[: self._length]

    def extend(self, rows: Array) -> None:
        length = self._length + len(rows)
        if length > len(self._buffer):
            buffer = np.empty((2 * length, *self._buffer.shape[1:]), self._buffer.dtype)
            buffer[: self._length] = self.rows
            self._buffer = buffer
        self._buffer[self._length : length] = rows
        self._length = length
