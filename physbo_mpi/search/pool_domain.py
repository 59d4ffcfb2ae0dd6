"""Searching the rows of a pool."""

import itertools
import re
from collections.abc import Iterable, Iterator
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np

from physbo_mpi._variable import Variable
from physbo_mpi.arrays import Array
from physbo_mpi.parallel import Group, one_thread
from physbo_mpi.pool import Pool, Shard, Space
from physbo_mpi.pool.numbers import ArrayPool
from physbo_mpi.search.acquisition import Acquisition, FromSamples
from physbo_mpi.search.covering import candidates_for, spread_out
from physbo_mpi.search.domain import Domain, Picks
from physbo_mpi.search.request import Turn
from physbo_mpi.search.scan.scanner import Filter, Scanner

_SMALL_POOL_MEMORY = 1 << 28


def parse_memory(memory: int | str) -> int:
    """Bytes, from a number or from text such as "500MB" or "1.5 GiB"."""
    match = re.fullmatch(r"\s*(\d+\.?\d*(?:e\+?\d+)?)\s*(?:([kmgt])(i?))?b?\s*", str(memory).lower())
    if not match or not float(match[1]):
        raise ValueError(f'memory must be a number of bytes or a size such as "512MiB" or "2GB", got {memory!r}')
    binary = match[3] or not str(memory).strip().lower().endswith("b")  # "4G" is binary, as for SLURM
    return int(float(match[1]) * (1024 if binary else 1000) ** " kmgt".index(match[2] or " "))


def scanner_of(X: Array, space: Space, group: Group) -> Scanner:
    """A scanner for a few compact rows that every rank holds."""
    pool = ArrayPool(X)
    pool.space = space
    return Scanner(Shard(pool, group, 0), _SMALL_POOL_MEMORY)


class PoolDomain(Domain):
    """A pool, of which this rank holds one shard. `offered` is a mask of the rows that may ever be picked."""

    offered: Array | None = None

    def __init__(self, source: Any, group: Group, memory: int | str, device: str) -> None:
        budget = parse_memory(memory)
        self.pool = group.together(lambda: Pool.of(source.X if isinstance(source, Variable) else source))
        sizes = set(group.gather(lambda: (len(self.pool), len(self.pool.names))))
        if len(sizes) > 1:
            raise ValueError(f"every rank must be given the whole pool, but they have the shapes {sorted(sizes)}")
        self.shard = Shard(self.pool, group, budget // 2)
        self.scanner, self.space = Scanner(self.shard, budget, device), self.shard.space
        if group.size > 1:
            self.identity()  # while all ranks are here

    def actions(self, given: Any) -> Array:
        rows = np.asarray(given).reshape(-1)
        if rows.dtype.kind not in "iuf":
            raise ValueError(f"actions must be row numbers, got {given!r}")
        if (bad := (rows < 0) | (rows >= len(self.pool)) | (rows != np.floor(rows))).any():
            raise ValueError(
                f"action {rows[bad][0]} is not a row of the pool, which has rows 0 to {len(self.pool) - 1}"
            )
        return rows.astype(np.int64)

    def rows(self, actions: Array) -> Array:
        return self.shard.fetch(actions)

    def encode(self, candidates: Any) -> Array:
        return self.pool.encode(candidates)

    def identity(self) -> dict[str, Any]:
        return self.shard.identity

    def mask(self, allowed: Any) -> Array | None:
        if allowed is None:
            return self.offered
        mask = np.asarray(allowed)
        if mask.dtype != bool or mask.shape != (len(self.pool),):
            raise ValueError(
                f"allowed must hold one boolean for each of the {len(self.pool)} rows, "
                f"got {mask.dtype} of shape {mask.shape}"
            )
        return mask if self.offered is None else mask & self.offered

    def open(self, turn: Turn, pending: Array) -> Picks:
        taken = np.sort(np.concatenate([turn.history.chosen_actions, pending]))
        return PoolPicks(self.scanner, Filter(taken, turn.request.allowed), pending, turn.streams.salt)


class PoolPicks(Picks):
    """A batch of rows. It holds no two copies of a candidate, and no copy of a pending one, while others remain."""

    def __init__(self, scanner: Scanner, where: Filter, pending: Array, salt: int) -> None:
        super().__init__()
        self.scanner, self.shard, self.where, self.salt = scanner, scanner.shard, where, salt
        self._waiting = pending

    @cached_property
    def pending(self) -> list[Array]:  # type: ignore[override]
        rows = list(self.shard.fetch(self._waiting)) if len(self._waiting) else []
        self.where.copies.update(x.tobytes() for x in rows)
        return rows

    def take(self, rows: Iterable[int], X: Iterable[Array]) -> None:
        for row, x in zip(rows, X, strict=True):
            self.actions.append(row)
            self.pending.append(x)
            self.where.copies.add(x.tobytes())

    def ranking(self, acquisition: Acquisition, depth: int) -> list[Array]:
        """The `depth` best rows that may be picked, for each column."""
        _ = self.pending
        where = self.where
        if self.actions:
            where = Filter(np.sort(np.append(where.taken, self.actions)), where.allowed, where.copies)
        board = self.scanner.top(acquisition, depth, where, self.salt)
        if where.copies and not len(board.ranking()):
            where.copies.clear()
            board = self.scanner.top(acquisition, depth, where, self.salt)
        return [board.ranking(column) for column in range(acquisition.columns)]

    def _sample(self, count: int, rng: np.random.Generator) -> Array:
        """Up to `count` distinct rows that may be picked, with no array as long as the pool."""
        taken = np.unique(np.append(self.where.taken, np.array(self.actions, np.int64)))
        if self.where.allowed is not None:
            rows = np.setdiff1d(np.flatnonzero(self.where.allowed), taken, assume_unique=True)
            return rng.choice(rows, min(count, len(rows)), replace=False)
        free = len(self.shard.pool) - len(taken)
        places = rng.choice(free, min(count, free), replace=False)
        return places + (taken - np.arange(len(taken))).searchsorted(places, "right")

    def random(self, count: int, rng: np.random.Generator) -> None:
        self.actions.extend(self._sample(count, rng))

    def spread(self, count: int, known: Array | None, rng: np.random.Generator) -> None:
        rows, space = self._sample(candidates_for(count), rng), self.shard.space
        if len(rows):
            X, others = self.shard.fetch(rows), [*(() if known is None else known), *self.pending]
            near = np.array(others).reshape(-1, X.shape[1])
            chosen = self.shard.group.on_root(lambda: spread_out(space.scaled(X), space.scaled(near), count, rng))
            self.take(rows[chosen], X[chosen])

    def restrict(self, count: int, rng: np.random.Generator) -> None:
        rows, self.where.allowed = self._sample(count, rng), np.zeros(len(self.shard.pool), bool)
        self.where.allowed[rows] = True

    def best(self, acquisition: Acquisition) -> bool:
        (rows,) = self.ranking(acquisition, 1)
        self.take(rows, self.shard.fetch(rows))
        return bool(len(rows))

    def _greedy(self, acquisition: Acquisition, count: int, shortlist: int | None) -> None:
        goal = len(self.actions) + count
        # Scoring a row exactly for the shortlist costs as much as n passes over it do.
        passes = max(1, len(acquisition.posteriors[0].rows) / count) if shortlist else 0
        while shortlist and len(self.shard.pool) > 4 * passes * shortlist and len(self.actions) < goal:
            (rows,) = self.ranking(acquisition, shortlist)
            if not len(rows):
                return
            X = self.shard.fetch(rows)
            distinct = list({x.tobytes(): at for at, x in reversed(list(enumerate(X)))}.values())
            rows, X, none = rows[distinct], X[distinct], np.empty(0, np.int64)
            inner = PoolPicks(scanner_of(X, self.shard.space, Group()), Filter(none), none, self.salt)
            chosen = self.shard.group.on_root(partial(inner._chosen, acquisition, goal - len(self.actions)))
            self.take(rows[chosen], X[chosen])
            if len(self.actions) < goal:
                with one_thread():
                    acquisition = reduce(lambda assumed, x: assumed.assume(x), X[chosen], acquisition)
        super()._greedy(acquisition, goal - len(self.actions), None)

    def _chosen(self, acquisition: Acquisition, count: int) -> list[int]:
        self.greedy(acquisition, count)
        return self.actions

    def deal(self, samples: FromSamples) -> None:
        done, depth = 0, 16
        while done < samples.columns:
            part = samples.part(done, self.scanner.max_columns)
            rankings = self.ranking(part, min(depth, part.columns))
            rows = np.unique(np.concatenate(rankings))
            if not len(rows):
                return
            X = self.shard.fetch(rows)
            dealt = self._take_in_turn(
                [iter(rows.searchsorted(ranking)) for ranking in rankings], rows, X, part.columns
            )
            done, depth = done + dealt, depth if dealt == part.columns else 4 * depth

    def share_out(self, samples: FromSamples, offsets: Array, count: int) -> None:
        goal = len(self.actions) + count
        while (left := goal - len(self.actions)) > 0:
            (rows,) = self.ranking(samples.best_of(offsets), 2 * left + 500)
            if not len(rows):
                return
            X = self.shard.fetch(rows)
            orders = self.shard.group.on_root(one_thread()(partial(_orders, samples, X)))
            self._take_in_turn([iter(order) for order in orders], rows, X, left)

    def _take_in_turn(self, wishes: list[Iterator[int]], rows: Array, X: Array, count: int) -> int:
        """Go round the wish lists, which hold positions in `rows`, until one has nothing left. Gives the count."""
        for taken, wish in zip(range(count), itertools.cycle(wishes), strict=False):
            at = next((at for at in wish if X[at].tobytes() not in self.where.copies), None)
            if at is None:
                return taken
            self.take([rows[at]], [X[at]])
        return count


def _orders(samples: FromSamples, X: Array) -> Array:
    return np.argsort(-samples(X), axis=1, kind="stable").astype(np.int32)
