"""The one loop: ask, evaluate, tell."""

import copy
import sys
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor
from functools import cached_property
from typing import Any

import numpy as np

from physbo_mpi.arrays import Array
from physbo_mpi.search.checks import check_count
from physbo_mpi.search.core import Core
from physbo_mpi.search.domain import among
from physbo_mpi.search.evaluators import Flights, Teams
from physbo_mpi.search.history import History, as_results

Simulator = Callable[..., Any]


class Loop(Core):
    """Evaluation on rank 0, over the ranks, or by an executor.

    If a simulator raises, the results that did arrive are told, and the other actions are offered again first.
    """

    @cached_property
    def _arrived(self) -> dict[bytes, Array]:
        """Results that are not yet told, by action: they were ahead of their batch, or the disk was full."""
        return self.group.on_root(self.checkpoint.arrivals) if self.checkpoint else {}

    def run(
        self,
        simulator: Simulator,
        budget: int,
        batch: int = 1,
        *,
        spread: bool = False,
        group_size: int | None = None,
        executor: Executor | None = None,
        on_ask: Callable[[Array], Any] | None = None,
        on_tell: Callable[[Array, Array], Any] | None = None,
        **options: Any,
    ) -> History:
        """Search until the history holds `budget` results, beginning with any pending actions.

        Parameters
        ----------
        simulator : callable
            From (q,) row numbers or (q, d) points to (q,) or (q, k) results. By default rank 0 calls it once a batch.
        budget : int
            A total, so the same call resumes an interrupted search.
        spread : bool
            Divide each batch over the ranks, which evaluate one action at a time.
        group_size : int, optional
            Divide each batch over groups of this many ranks, which all call `simulator(actions, comm)` with the
            group's communicator. The result of each group's first rank counts.
        executor : concurrent.futures.Executor, optional
            Keep `batch` evaluations of one action each in flight, and refill a slot as soon as its result is told.
        on_ask, on_tell : callable, optional
            Called on rank 0 with each batch of new actions, and with the actions and values of each step once they
            are stored. If `on_tell` returns True, nothing more is started.
        **options
            As for `ask`.

        Returns
        -------
        History
            A copy of the whole history.
        """
        check_count("budget", budget, least=0)
        check_count("batch", batch)
        asynchronous = self.group.on_root(lambda: executor is not None)
        if asynchronous and (spread or group_size):
            raise ValueError("pass either an executor or spread=True, not both")
        interrupted = deque(among(self._ledger.pending, self.domain.mask(options.get("allowed"))))

        def ask(count: int) -> Array:
            if interrupted:  # a batch of their own, as they were before
                actions = np.array([interrupted.popleft() for _ in range(min(count, len(interrupted)))])
                self._ledger.reissue(actions)
                return actions
            actions = self.ask(count, **options)
            if on_ask and len(actions):
                self.group.on_root(lambda: on_ask(actions) and None)
            return actions

        def told(step: slice) -> bool:
            history = self.history
            return self.group.on_root(lambda: bool(on_tell and on_tell(history.chosen_actions[step], history.fx[step])))

        if asynchronous:
            self._keep_flying(Flights(self.group, simulator, self._one_result, executor), budget, batch, ask, told)
            return self.export_history()
        while (done := len(self.history)) < budget and len(actions := ask(min(batch, budget - done))):
            self._evaluate(simulator, actions, spread, group_size)
            if on_tell and told(slice(done, None)):
                break
        return self.export_history()

    def export_history(self) -> History:
        return copy.deepcopy(self.history)

    def _one_result(self, outcome: Any) -> Array:
        return as_results(outcome, 1, self.history.num_objectives)[0]

    def _evaluate(self, simulator: Simulator, actions: Array, spread: bool = False, size: int | None = None) -> None:
        """Evaluate a batch on rank 0, or by teams of ranks, and tell it in its own order."""
        arrived, start = self._arrived, time.perf_counter()
        missing = actions[[action.tobytes() not in arrived for action in actions]] if arrived else actions

        def at_once() -> Array:
            return as_results(simulator(missing.copy()), len(missing), self.history.num_objectives)

        try:
            if spread or size is not None:
                teams = Teams(self.group, simulator, self._one_result)
                arrived |= teams.evaluate(missing, size, self.checkpoint.keep_arrival if self.checkpoint else None)
                teams.raise_errors()
            elif len(missing):
                arrived.update(zip((action.tobytes() for action in missing), self.group.on_root(at_once), strict=True))
        finally:
            self._tell_arrived(actions, time.perf_counter() - start)

    def _tell_arrived(self, actions: Array, seconds: float) -> None:
        """Tell those of the actions that have a result. The others will be offered again."""
        self._ledger.returned = np.concatenate([actions, self._ledger.returned])
        keys = [action.tobytes() for action in actions]
        if known := [at for at, key in enumerate(keys) if key in self._arrived]:
            self.tell(actions[known], [self._arrived[keys[at]] for at in known], seconds=seconds)
            for at in known:
                self._arrived.pop(keys[at], None)
            if self.checkpoint and not self._arrived:
                self.group.on_root(self.checkpoint.clear_arrivals)

    def _keep_flying(
        self, flights: Flights, budget: int, slots: int, ask: Callable[[int], Array], told: Callable[[slice], bool]
    ) -> None:
        def fill() -> None:
            while (free := min(slots, budget - len(self.history)) - len(flights)) > 0 and len(actions := ask(free)):
                for action in actions[:, None]:
                    if action.tobytes() in self._arrived:
                        self._tell_arrived(action, 0.0)
                    else:
                        flights.start(action)

        def collect(timeout: float | None = None) -> bool:
            """Tell what has landed, and say whether to stop."""
            landed, stop = flights.landed(timeout), False
            self._arrived.update({action.tobytes(): values for action, values, _ in landed if values is not None})
            for action, values, seconds in landed:
                self._tell_arrived(action, seconds)
                stop |= values is None or told(slice(-1, None))
            return stop

        try:
            fill()
            while flights and not collect():
                fill()
        except KeyboardInterrupt:
            collect(timeout=0)
            raise
        finally:
            while flights and not isinstance(sys.exception(), KeyboardInterrupt):
                collect()
        flights.raise_errors()
