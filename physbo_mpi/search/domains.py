"""The constructors and attributes of the policies on a pool, and of those on a box."""

from collections.abc import Callable
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np

from physbo_mpi._variable import Variable
from physbo_mpi.arrays import Array
from physbo_mpi.misc import SetConfig
from physbo_mpi.parallel import Group
from physbo_mpi.pool import Pool
from physbo_mpi.search.box_domain import BoxDomain
from physbo_mpi.search.checks import check_count
from physbo_mpi.search.history import History
from physbo_mpi.search.policy import BasePolicy
from physbo_mpi.search.pool_domain import PoolDomain
from physbo_mpi.search.scan.scanner import Filter

MAX_OBJECTIVES = 100


def _objectives(count: int | None) -> int | None:
    if count is not None and check_count("num_objectives", count) > MAX_OBJECTIVES:
        raise ValueError(f"a policy takes up to {MAX_OBJECTIVES} objectives, got {count}; combine some of them first")
    return count and int(count)


def _seconds(*times: Any) -> Any:
    return None if all(time is None for time in times) else times


class OnPool(BasePolicy):
    """A search over the rows of a pool. Actions are row numbers, and everything is maximised.

    Parameters
    ----------
    test_X : array, DataFrame, path or Pool
        The whole pool, on every rank. Each rank reads and scores only its own shard.
    comm : MPI communicator, optional
    initial_data : (actions, values), optional
    rng : int, SeedSequence or Generator, optional
        By default, one seed is taken from NumPy's global stream on rank 0, or from the checkpoint.
    checkpoint : path, optional
        A folder that records every ask and result, and from which the search resumes.
    memory : int or str
        What each rank may use for the pool and its caches.
    device : "cpu" or "cuda"
    """

    domain: PoolDomain

    def __init__(
        self,
        test_X: Any,
        num_objectives: int | None,
        comm: Any = None,
        config: SetConfig | None = None,
        initial_data: Any = None,
        rng: Any = None,
        *,
        checkpoint: str | PathLike[str] | None = None,
        memory: int | str = "1GiB",
        device: str = "cpu",
    ) -> None:
        group, history = Group.of(comm), History(_objectives(num_objectives))
        super().__init__(
            PoolDomain(test_X, group, memory, device), group, history, config, initial_data, rng, checkpoint
        )

    @property
    def pool(self) -> Pool:
        return self.domain.pool

    @cached_property
    def test(self) -> Variable:
        """The whole pool as compact rows."""
        return Variable(self.pool.read(slice(0, len(self.pool))))

    @property
    def actions(self) -> Array:
        """This rank's rows that are neither evaluated nor pending, ascending.

        Assigning to it, on every rank, keeps this policy to those rows. That is not stored.
        """
        shard, taken = self.domain.shard, np.sort(np.append(self.history.chosen_actions, self.pending))
        return Filter(taken, self.domain.offered).open(slice(shard.start, shard.stop))

    @actions.setter
    def actions(self, rows: Any) -> None:
        offered = np.zeros(len(self.pool), bool)
        offered[np.concatenate(self.group.gather(lambda: self.domain.actions(rows)))] = True
        self.domain.offered = offered

    def write(
        self,
        action: Any,
        t: Any,
        X: Any = None,
        time_total: Any = None,
        time_update_predictor: Any = None,
        time_get_action: Any = None,
        time_run_simulator: Any = None,
    ) -> None:
        """PHYSBO's name for `tell`."""
        seconds = _seconds(time_total, time_update_predictor, time_get_action, time_run_simulator)
        self.tell(action, t, seconds=seconds, inputs=X)

    def _candidates(self, actions: Any, whole: bool) -> Array:
        if actions is not None:
            return self.pool.read(self.domain.actions(actions))
        if whole:
            return np.concatenate(self.group.gather(lambda: self._candidates(None, False)))
        return self.domain.shard.read(self.actions)


class OnBox(BasePolicy):
    """A search over the box from `min_X` to `max_X`. Actions are points, and everything is maximised.

    `constraint` maps (N, d) points to N booleans, and every proposal satisfies it. The other parameters are those of
    a search over a pool.
    """

    domain: BoxDomain

    def __init__(
        self,
        num_objectives: int | None,
        *,
        min_X: Any = None,
        max_X: Any = None,
        comm: Any = None,
        config: SetConfig | None = None,
        initial_data: Any = None,
        constraint: Callable[[Array], Any] | None = None,
        rng: Any = None,
        checkpoint: str | PathLike[str] | None = None,
    ) -> None:
        group = Group.of(comm)
        box = BoxDomain(min_X, max_X, constraint, group)
        self.min_X, self.max_X, self.dim, self.constraint = box.low, box.high, len(box.low), constraint
        super().__init__(
            box, group, History(_objectives(num_objectives), self.dim), config, initial_data, rng, checkpoint
        )

    @property
    def max_trials_per_point(self) -> int:
        """How many random points to try for each feasible one, before giving up."""
        return self.domain.max_trials_per_point

    @max_trials_per_point.setter
    def max_trials_per_point(self, count: int) -> None:
        self.domain.max_trials_per_point = check_count("max_trials_per_point", count)

    def write(
        self,
        X: Any,
        t: Any,
        time_total: Any = None,
        time_update_predictor: Any = None,
        time_get_action: Any = None,
        time_run_simulator: Any = None,
    ) -> None:
        """PHYSBO's name for `tell`."""
        self.tell(X, t, seconds=_seconds(time_total, time_update_predictor, time_get_action, time_run_simulator))
