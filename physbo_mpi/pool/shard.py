"""One rank's part of a pool."""

import json
import zlib
from functools import cached_property

import numpy as np

from physbo_mpi.arrays import Array, by_column, scramble, spans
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
        self._step = min(_SCAN_CELLS, memory // 64 or _SCAN_CELLS) // len(pool.names)
        self.space = pool.space
        row_bytes = group.together(lambda: pool.read(slice(0, 1)).nbytes) if not pool.resident else 0
        keep = 0 < row_bytes * -(-len(pool) // group.size) <= memory
        if keep or pool.space.low is None:
            ranges = group.reduce(
                lambda: self._scan(keep), lambda a, b: (np.minimum(a[0], b[0]), np.maximum(a[1], b[1]))
            )
            self.space = pool.space.within(*ranges)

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

    @cached_property
    def identity(self) -> dict[str, int]:
        """The pool's shape, a hash of its rows in any order, and one of their order. Collective on first use.

        A resident pool whose ranges are known in advance is made by a rule, and a sample of its rows identifies it.
        """
        size, width = len(self.pool), len(self.pool.names)

        def hashes(rows: Array, X: Array) -> Array:
            cells = (X.astype(float) + 0.0).view(np.uint64)  # adding 0 turns -0 into 0
            content = scramble((cells ^ (cells >> np.uint64(29))) @ (scramble(np.arange(width), 1) | np.uint64(1)), 2)
            return np.array([content.sum(), scramble(content ^ rows.astype(np.uint64), 3).sum()])

        def mine() -> Array:
            if self.pool.space.low is None or not self.pool.resident:
                parts = spans(self.stop, self._step // 8, self.start)
                sums = [hashes(np.arange(span.start, span.stop), self.read(span)) for span in parts]
            else:
                rows = (scramble(np.arange(4096), 4) % np.uint64(size)).astype(np.int64)[self.group.share(4096)]
                sums = [hashes(rows, self.pool.read(rows))]
            return np.array(sums, np.uint64).reshape(-1, 2).sum(axis=0)

        content, order = self.group.reduce(mine, np.add).tolist()
        content ^= zlib.crc32(json.dumps(self.pool.levels).encode())
        return {"rows": size, "columns": width, "content": content, "order": order}

    def _scan(self, keep: bool) -> tuple[Array, Array]:
        width = len(self.pool.names)
        low, high, kept = np.full(width, np.inf), np.full(width, -np.inf), None
        for span in spans(self.stop, self._step, self.start):
            X = self.pool.read(span)
            low, high = np.minimum(low, by_column(np.minimum, X)), np.maximum(high, by_column(np.maximum, X))
            if not np.isfinite(low + high).all():
                row, column = np.argwhere(~np.isfinite(X))[0]
                raise ValueError(
                    f"row {span.start + row}, column {column} ({self.pool.names[column]}) of the pool is "
                    f"{X[row, column]}; every input must be a finite number"
                )
            if keep and kept is None:
                kept = np.empty((len(self), width), X.dtype)
            if kept is not None:
                kept[span.start - self.start : span.stop - self.start] = X
        self._kept = kept
        return low, high
