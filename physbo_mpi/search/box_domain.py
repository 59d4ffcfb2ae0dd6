"""Searching a box of continuous inputs: a pool of quasi-random points, whose best are polished."""

import functools
import warnings
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from physbo_mpi.arrays import Array
from physbo_mpi.parallel import Group, one_thread
from physbo_mpi.pool import Space
from physbo_mpi.search.acquisition import Acquisition, FromSamples
from physbo_mpi.search.domain import Domain, Picks
from physbo_mpi.search.optimize.polish import polish
from physbo_mpi.search.pool_domain import PoolPicks, scanner_of
from physbo_mpi.search.request import Turn
from physbo_mpi.search.scan.scanner import Filter
from physbo_mpi.search.score import borrowing
from physbo_mpi.search.utility import is_feasible, sample_feasible

_CANDIDATES = 2048
_NEARBY = 512
_STARTS = 4
_SAME = 1e-7
"""Points closer than this share of the box count as one."""


@functools.lru_cache(maxsize=4)
def _sobol(dim: int, count: int) -> Array:
    from scipy.stats.qmc import Sobol

    return Sobol(dim, scramble=False).random_base2((count - 1).bit_length())


class BoxDomain(Domain):
    """The points from `low` to `high` that `constraint` allows."""

    extent: Array
    max_trials_per_point = 10_000

    def __init__(self, min_X: Any, max_X: Any, constraint: Callable[[Array], Any] | None, group: Group) -> None:
        if min_X is None or max_X is None:
            raise ValueError("a range policy needs both min_X and max_X")
        self.low, self.high = np.array(min_X, float).ravel(), np.array(max_X, float).ravel()
        if self.low.shape != self.high.shape or not len(self.low) or not np.isfinite(self.high - self.low).all():
            raise ValueError(f"min_X and max_X must be finite and of one length, got {self.low} and {self.high}")
        if (self.low >= self.high).any():
            raise EmptyBoxError(f"min_X must be below max_X in every input, got {self.low} and {self.high}")
        self.constraint, self.group, self.extent = constraint, group, self.high - self.low
        self.space = Space(np.zeros(len(self.low), int)).within(self.low, self.high)

    def actions(self, given: Any) -> Array:
        X, dim = np.array(given, float), len(self.low)
        X = X.reshape(-1, dim) if X.ndim < 2 and (dim == 1 or X.size in (0, dim)) else X
        if X.shape[1:] != (dim,):
            raise ValueError(f"points must have shape (n, {dim}), got {X.shape}")
        if not np.isfinite(X).all():
            raise ValueError(f"points must be finite, got {X[~np.isfinite(X).all(axis=1)][0]}")
        return X

    def rows(self, actions: Array) -> Array:
        return actions

    def encode(self, candidates: Any) -> Array:
        return self.actions(candidates)

    def identity(self) -> dict[str, Any]:
        return {"min_X": self.low.tolist(), "max_X": self.high.tolist()}

    def mask(self, allowed: Any) -> None:
        if allowed is not None:
            raise ValueError("allowed is a mask over the rows of a pool; give a range policy a constraint instead")

    def open(self, turn: Turn, pending: Array) -> Picks:
        return BoxPicks(self, turn, pending)

    def at(self, shares: Array) -> Array:
        """Points from coordinates in the unit cube."""
        return np.clip(self.low + shares * self.extent, self.low, self.high)

    def uniform(self, count: int, rng: np.random.Generator) -> Array:
        def draw(size: int) -> Array:
            return self.at(rng.random((size, len(self.low))))

        X = sample_feasible(draw, count, self.constraint, self.max_trials_per_point)
        if X is None:
            raise RuntimeError(
                f"found fewer than {count} feasible points in {self.max_trials_per_point} tries for each; "
                "narrow the box, or raise policy.max_trials_per_point"
            )
        return X


class EmptyBoxError(ValueError, AssertionError):
    """A box with no room. PHYSBO raises an AssertionError for it."""


class BoxPicks(Picks):
    """A batch of points."""

    def __init__(self, box: BoxDomain, turn: Turn, pending: Array) -> None:
        super().__init__()
        self.box, self.turn, self._pending = box, turn, list(pending)
        self._rng = functools.cache(lambda: turn.streams("box"))

    @property
    def pending(self) -> list[Array]:
        return self._pending

    def _take(self, X: Any) -> None:
        self.actions.extend(X)
        self._pending.extend(X)

    def _candidates(self) -> Array:
        """Feasible points: quasi-random ones all over the box, and others near the best results, at many distances."""
        box, rng, history = self.box, self._rng(), self.turn.history
        dim, wanted = len(box.low), max(_CANDIDATES, 4 * self.turn.count)
        X = box.at((_sobol(dim, wanted) + rng.random(dim)) % 1)
        points, fx = history.export_valid()
        if len(points) > 2:
            best = history.chosen_actions[history.pareto.front_num] if fx.ndim > 1 else points[np.argsort(-fx)[:5]]
            steps = rng.standard_normal((_NEARBY, dim)) * 10 ** rng.uniform(-3, -0.7, (_NEARBY, 1))
            shares = np.abs((rng.choice(best, _NEARBY) - box.low) / box.extent + steps)
            X = np.vstack([X, box.at(1 - np.abs(1 - shares))])  # reflected at the walls, so that none repeats
        X = X[is_feasible(box.constraint, X)]
        missing = 2 * self.turn.count + 30 - len(X)
        return np.vstack([X, box.uniform(missing, rng)]) if missing > 0 else X

    @cached_property
    def _pool(self) -> PoolPicks:
        """The candidates as a pool, which the ranks divide."""
        X, none = self.box.group.on_root(self._candidates), np.empty(0, np.int64)
        return PoolPicks(scanner_of(X, self.box.space, self.box.group), Filter(none), none, self.turn.streams.salt)

    def _via_pool(self, pick: Callable[[PoolPicks], None]) -> None:
        done = len(self._pool.actions)
        pick(self._pool)
        self._take(self._pool.pending[done:])

    def random(self, count: int, rng: np.random.Generator) -> None:
        self._take(self.box.group.on_root(lambda: self.box.uniform(count, rng)))

    def spread(self, count: int, known: Array | None, rng: np.random.Generator) -> None:
        near = np.array([*(() if known is None else known), *self._pending])
        self._via_pool(lambda pool: pool.spread(count, near, rng))

    def restrict(self, count: int, rng: np.random.Generator) -> None:
        self._pool.restrict(count, rng)

    def deal(self, samples: FromSamples) -> None:
        for draw in range(samples.columns):
            self.best(samples.part(draw, 1))

    def share_out(self, samples: FromSamples, offsets: Array, count: int) -> None:
        self._via_pool(lambda pool: pool.share_out(samples, offsets, count))

    def best(self, acquisition: Acquisition) -> bool:
        if self.turn.request.optimizer is not None:
            self._take([self._by_optimizer(acquisition)])
            return True
        (rows,) = self._pool.ranking(acquisition, _STARTS)
        starts = self._pool.shard.fetch(rows)
        if not len(rows):
            return False
        x = self.box.group.on_root(lambda: self._polished(acquisition, starts))
        self._pool.take(rows[:1], starts[:1])
        self._take([x])
        return True

    @one_thread()
    def _polished(self, acquisition: Acquisition, starts: Array) -> Array:
        """The best polished point that is new, or else the best start."""
        box = self.box
        shares = polish(
            lambda shares: acquisition(box.at(shares))[0],
            (starts - box.low) / box.extent,
            None if box.constraint is None else lambda shares: is_feasible(box.constraint, box.at(shares)),
            acquisition.logarithmic,
        )
        known = np.reshape([*self.turn.history.action_X, *self._pending], (-1, len(box.low)))
        new = (x for x in box.at(shares) if (np.abs((known - x) / box.extent).max(axis=1) > _SAME).all())
        return next(new, starts[0])

    def _by_optimizer(self, acquisition: Acquisition) -> Array:
        box, optimizer = self.box, borrowing(self.turn.request.optimizer, self._rng)

        def value(x: Any) -> float:
            X = np.asarray(x, float).reshape(1, -1)
            if not is_feasible(box.constraint, X)[0]:
                return -np.inf
            return acquisition.in_users_units(acquisition(X).item())

        def checked(found: Any) -> Array:
            x = np.full(len(box.low), np.nan) if found is None else np.array(found, float).ravel()
            if x.shape != box.low.shape:
                raise ValueError(
                    f"the optimizer must return a point of {len(box.low)} inputs, got shape {np.shape(found)}"
                )
            inside = np.clip(x, box.low, box.high)
            if (np.abs(x - inside) <= _SAME * box.extent).all() and is_feasible(box.constraint, inside[None])[0]:
                return inside
            warnings.warn(
                f"the optimizer gave {found}, so a random feasible point is used", RuntimeWarning, stacklevel=2
            )
            return box.uniform(1, self._rng())[0]

        found = box.group.together(lambda: optimizer(value, mpicomm=box.group.comm), communicates=True)
        return box.group.on_root(lambda: checked(found))
