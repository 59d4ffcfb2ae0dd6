"""One rank's part of a pool."""

import numpy as np

from physbo_mpi.arrays import Array, spans
from physbo_mpi.parallel import Group
from physbo_mpi.pool.base import Pool

_SCAN_CELLS = 1 << 20


class Shard:
    """Rows `start` to `stop` of a pool. Building it is collective: it checks the rows, and finds the pool's ranges.

    The encoded rows are kept if they fit in `memory` bytes; `nbytes` says how much that took.
    """

    def __init__(self, pool: Pool, group: Group, memory: int) -> None:
        self.pool, self.group = pool, group
        part = group.share(len(pool))
        self.start, self.stop = part.start, part.stop
        self._kept: Array | None = None
        low, high = group.reduce(
            lambda: self._scan(memory), lambda a, b: (np.minimum(a[0], b[0]), np.maximum(a[1], b[1]))
        )
        self.space = pool.space.within(low, high)

    def __len__(self) -> int:
        return self.stop - self.start

    @property
    def nbytes(self) -> int:
        return 0 if self._kept is None else self._kept.nbytes

    def read(self, rows: slice | Array) -> Array:
        """Compact rows of this shard, by their numbers in the pool."""
        if self._kept is None:
            return self.pool.read(rows)
        if isinstance(rows, slice):
            return self._kept[rows.start - self.start : rows.stop - self.start]
        return self._kept[rows - self.start]

    def fetch(self, rows: Array) -> Array:
        """Any rows of the pool, on every rank. Collective."""
        if self.pool.resident:
            return self.pool.read(rows)
        mine = np.flatnonzero((rows >= self.start) & (rows < self.stop))
        parts = self.group.gather(lambda: (mine, self.read(rows[mine])))
        return np.concatenate([X for _, X in parts])[np.argsort(np.concatenate([at for at, _ in parts]))]

    def _scan(self, memory: int) -> tuple[Array, Array]:
        width = len(self.pool.names)
        low, high, kept = np.full(width, np.inf), np.full(width, -np.inf), None
        for span in spans(self.stop, _SCAN_CELLS // width, self.start):
            X = self.pool.read(span)
            low, high = np.minimum(low, X.min(axis=0)), np.maximum(high, X.max(axis=0))
            if not np.isfinite(low + high).all():
                row, column = np.argwhere(~np.isfinite(X))[0]
                raise ValueError(
                    f"row {span.start + row}, column {column} ({self.pool.names[column]}) of the pool is "
                    f"{X[row, column]}; every input must be a finite number"
                )
            if span.start == self.start and not self.pool.resident and len(self) * X[0].nbytes <= memory:
                kept = np.empty((len(self), width), X.dtype)
            if kept is not None:
                kept[span.start - self.start : span.stop - self.start] = X
        self._kept = kept
        return low, high
