"""One pass over a shard, and the allreduce that ends it."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field

import numpy as np

from physbo_mpi.arrays import Array, spans
from physbo_mpi.gp.arithmetic import Arithmetic, for_device
from physbo_mpi.gp.features import Waves
from physbo_mpi.parallel import one_thread
from physbo_mpi.pool import Shard
from physbo_mpi.search.acquisition import Acquisition
from physbo_mpi.search.scan.block import Block, capacity
from physbo_mpi.search.scan.board import Board

_BLOCK_ROWS = {"cpu": 33_000, "cuda": 1 << 21}
_WORKING_SHARE = 8
"""One part in this many of the budget is left for temporaries."""
_FIRST_LOOK = 60_000
"""An exact call costs as much as reading this many numbers, so each scores at least that much."""
_WORTH_THREADS = 10_000
_WORTH_COMPILING = 2e9
"""After this many streamed cosines, compiling a faster one pays."""
_HOPELESS = 1e9
"""With a float32 margin this wide, float64 would rule out nothing either."""
_SHARP = 1e-5
"""With margins this small, a long shortlist means true ties, and more precision would not shorten it."""


@dataclass
class Filter:
    """Which rows may be picked.

    Attributes
    ----------
    taken : sorted row numbers that may not
    allowed : a mask over the pool, or None
    copies : the bytes of compact rows whose copies may not
    """

    taken: Array
    allowed: Array | None = None
    copies: set[bytes] = field(default_factory=set)

    def closed(self, span: slice) -> Array:
        """Positions within `span` that are taken or not allowed."""
        first, last = self.taken.searchsorted((span.start, span.stop))
        taken = self.taken[first:last] - span.start
        return taken if self.allowed is None else np.append(taken, np.flatnonzero(~self.allowed[span]))

    def open(self, span: slice) -> Array:
        return np.delete(np.arange(span.start, span.stop), self.closed(span))


class Scanner:
    """Ranks a pool by an acquisition, in `memory` bytes a rank.

    Cached block maths, in float32 where that is sharp enough, gives an upper bound on every score. Rows are then
    scored exactly, best bound first, until no bound is left above the leaders. So the result does not depend on the
    shards, the blocks, the precision or what was cached.
    """

    def __init__(self, shard: Shard, memory: int, device: str = "cpu") -> None:
        self.shard = shard
        self._single, self._double = shard.group.together(lambda: for_device(device, shard.group.node_rank))
        working = memory // _WORKING_SHARE
        self._room = memory - working - shard.nbytes
        self._block_rows = max(64, min(_BLOCK_ROWS[device], working // (24 * len(shard.space.column) + 512)))
        self.max_columns = max(16, working // (32 * self._block_rows))
        self._blocks: dict[int, Block] = {}
        self._too_coarse, self._cosines = 1.0, 0

    def top(self, acquisition: Acquisition, depth: int, where: Filter, salt: int) -> Board:
        """The `depth` best rows of the whole pool for each of the acquisition's columns. Collective."""

        @np.errstate(over="ignore", invalid="ignore")
        def local() -> Board:
            board = Board(acquisition.columns, depth, salt)
            margin = acquisition.margin * float(np.finfo(np.float32).eps)
            if not margin < _HOPELESS:
                return self._score_all(acquisition, where, board)
            if margin < self._too_coarse:
                patience = np.inf if margin < _SHARP else len(self.shard) / 25 + 32 * depth * acquisition.columns + 200
                if self._screen(acquisition, where, board, self._single, patience):
                    return board
                self._too_coarse, board = margin / 2, Board(acquisition.columns, depth, salt)
            self._screen(acquisition, where, board, self._double, np.inf)
            return board

        with one_thread() if len(self.shard) < _WORTH_THREADS else nullcontext():
            return self.shard.group.reduce(local, Board.merge)

    def parts(self) -> list[slice]:
        """The shard in as few parts as the budget allows, with room for a score's own temporaries."""
        shard = self.shard
        return spans(shard.stop, max(self._block_rows, self._room // (32 * len(shard.pool.names) + 1024)), shard.start)

    def _score_all(self, acquisition: Acquisition, where: Filter, board: Board) -> Board:
        self._blocks = {}
        for span in self.parts():
            if len(rows := where.open(span)):
                self._rescore(acquisition, rows, where, board)
        return board

    def _rescore(self, acquisition: Acquisition, rows: Array, where: Filter, board: Board) -> None:
        X = self.shard.read(rows)
        if where.copies:
            fresh = np.array([x.tobytes() not in where.copies for x in X])
            rows, X = rows[fresh], X[fresh]
        if len(rows):
            board.add(acquisition.exactly(X), rows)

    def _screen(
        self, acquisition: Acquisition, where: Filter, board: Board, maths: Arithmetic, patience: float
    ) -> bool:
        """Fill the board. Gives up, and returns False, rather than score more than `patience` rows exactly."""
        cost = sum(model.rows.size + model.basis.size * model.kernel.height for model in acquisition.posteriors)
        first = max(board.depth, min(8, _FIRST_LOOK // (cost * acquisition.columns)))
        for block in self._planned(acquisition, maths):
            bounds, tighten = acquisition.bounds(block)
            block.finish()
            bounds[:, where.closed(block.span)] = -np.inf
            live, step = None, first
            while True:
                contending = (bounds > maths.xp.asarray(board.floor)).any(axis=0).nonzero()[0]
                if not len(contending):
                    break
                live, bounds = contending if live is None else live[contending], bounds[:, contending]
                if tighten and len(live) * cost > 2 * _FIRST_LOOK and board.floor[0, 0] > -np.inf:
                    bounds, tighten = maths.xp.asarray(tighten(live)), None
                    continue
                best = _best_columns(bounds, step, maths)
                if (patience := patience - len(best)) < 0:
                    return False
                self._rescore(acquisition, maths.host(live[best]) + block.span.start, where, board)
                bounds[:, best] = -np.inf
                step *= 4
        return True

    def _planned(self, acquisition: Acquisition, maths: Arithmetic) -> Iterator[Block]:
        """The blocks, each told what it may keep: moments first, as they save the most for their size."""
        shard, bases = self.shard, acquisition.bases()
        moment_bytes = maths.itemsize * acquisition.moment_rows
        feature_bytes = maths.itemsize * sum(kernel.height + sum(map(capacity, used)) for kernel, used in bases.items())
        with_moments = min(len(shard), self._room // moment_bytes) if moment_bytes else 0
        with_features = (self._room - with_moments * moment_bytes) // feature_bytes
        kept, self._blocks = self._blocks, {}
        for span in spans(
            min(shard.stop, shard.start + max(with_moments, with_features)), self._block_rows, shard.start
        ):
            span = slice(span.start, min(span.start + self._block_rows, shard.stop))
            block = kept.pop(span.start, None)
            block = block if block and block.maths == maths else Block(shard, span, maths)
            block.plan(bases, span.stop - shard.start <= with_moments, span.stop - shard.start <= with_features)
            self._blocks[span.start] = block
        kept.clear()
        yield from self._blocks.values()
        streamed = range(shard.start + len(self._blocks) * self._block_rows, shard.stop, self._block_rows)
        waves = sum(basis.size for used in bases.values() for basis in used if isinstance(basis, Waves))
        if maths == Arithmetic(np.float32):
            self._cosines += len(streamed) * self._block_rows * waves
            if self._cosines > _WORTH_COMPILING:
                from physbo_mpi.gp.compiled import COMPILED

                maths = COMPILED
        for start in streamed:
            block = Block(shard, slice(start, min(start + self._block_rows, shard.stop)), maths)
            block.plan(bases, False, False)
            yield block


def _best_columns(bounds: Array, count: int, maths: Arithmetic) -> Array:
    """Positions that are among the `count` highest in some row of `bounds`."""
    if bounds.shape[1] <= count:
        return maths.xp.arange(bounds.shape[1])
    best = bounds.argpartition(-count, axis=1)[:, -count:]
    return best[0] if len(best) == 1 else maths.xp.unique(best)
