"""The one loop: ask, evaluate, tell."""

import copy
import itertools
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from functools import cached_property, partial
from typing import Any

import numpy as np

from physbo_mpi.arrays import Array
from physbo_mpi.parallel import Group
from physbo_mpi.search.checks import check_count
from physbo_mpi.search.core import Core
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
        interrupted = deque(self.domain.among(self._ledger.pending, options.get("allowed")))

        def ask(count: int) -> Array:
            if interrupted:  # a batch of their own, as they were before
                actions = np.array([interrupted.popleft() for _ in range(min(count, len(interrupted)))])
                self._returned = self._ledger.without(self._returned, actions)
                return actions
            actions = self.ask(count, **options)
            if on_ask and len(actions):
                self.group.on_root(lambda: on_ask(actions) and None)
            return actions

        def told(step: slice) -> bool:
            history = self.history
            return self.group.on_root(lambda: bool(on_tell and on_tell(history.chosen_actions[step], history.fx[step])))

        if asynchronous:
            self._run_asynchronously(simulator, budget, batch, executor, ask, told)
            return self.export_history()
        while (done := len(self.history)) < budget and len(actions := ask(min(batch, budget - done))):
            self._evaluate(simulator, actions, group_size or int(spread), group_size is not None)
            if on_tell and told(slice(done, None)):
                break
        return self.export_history()

    def export_history(self) -> History:
        return copy.deepcopy(self.history)

    def _simulate(self, simulator: Simulator, actions: Array, *comm: Any) -> Array:
        return as_results(simulator(actions.copy(), *comm), len(actions), self.history.num_objectives)

    def _evaluate(self, simulator: Simulator, actions: Array, team: int = 0, with_comm: bool = False) -> None:
        """Evaluate a batch on rank 0, or by teams of ranks, and tell it in its own order."""
        arrived, start = self._arrived, time.perf_counter()
        missing = actions[[action.tobytes() not in arrived for action in actions]] if arrived else actions
        try:
            if len(missing) and team:
                self._spread(simulator, missing, team, with_comm)
            elif len(missing):
                values = self.group.on_root(partial(self._simulate, simulator, missing))
                arrived.update(zip(map(np.ndarray.tobytes, missing[:, None]), values, strict=True))
        finally:
            self._tell_arrived(actions, time.perf_counter() - start)

    def _tell_arrived(self, actions: Array, seconds: float) -> None:
        self._returned = np.concatenate([actions, self._returned])
        keys = [action.tobytes() for action in actions]
        if known := [at for at, key in enumerate(keys) if key in self._arrived]:
            self.tell(actions[known], [self._arrived[keys[at]] for at in known], seconds=seconds)
            for at in known:
                self._arrived.pop(keys[at], None)
            if self.checkpoint and not self._arrived:
                self.group.on_root(self.checkpoint.clear_arrivals)

    def _spread(self, simulator: Simulator, actions: Array, ranks: int, with_comm: bool) -> None:
        """Each result is stored as it arrives. An error costs that one result, and is raised once the rest are in."""
        results: dict[bytes, Array] = {}
        errors: list[BaseException] = []

        def evaluate(action: Array, team: Group) -> None:
            arguments = (team.comm,) if with_comm else ()
            outcome = team.together(lambda: simulator(action.copy(), *arguments), communicates=True)
            if team.rank == 0:
                values = results[action.tobytes()] = as_results(outcome, 1, self.history.num_objectives)[0]
                if self.checkpoint:
                    self.checkpoint.keep_arrival(action.tobytes(), values)

        def fail() -> None:
            if errors:
                raise errors[0]

        with self.group.teams(ranks if with_comm else None) as (index, count, team):
            for action in actions[index::count, None]:
                try:
                    evaluate(action, team)
                except BaseException as error:
                    errors.append(error)
                    if not isinstance(error, Exception):
                        break
        self._arrived.update(self.group.reduce(lambda: results, dict.__or__))
        self.group.together(fail)

    def _run_asynchronously(
        self,
        simulator: Simulator,
        budget: int,
        slots: int,
        executor: Any,
        ask: Callable[[int], Array],
        told: Callable[[slice], bool],
    ) -> None:
        flying: dict[int, tuple[Array, float]] = {}
        futures: dict[Future[Any], int] = {}  # on rank 0 only, as are the errors
        errors: list[BaseException] = []
        tickets = itertools.count()

        def submit(ticket: int, action: Array) -> None:
            futures[executor.submit(simulator, action.copy())] = ticket

        def landed(timeout: float | None) -> dict[int, Array | None]:
            results: dict[int, Array | None] = {}
            for future in sorted(wait(futures, timeout, FIRST_COMPLETED).done, key=futures.__getitem__):
                ticket = futures.pop(future)
                try:
                    results[ticket] = as_results(future.result(), 1, self.history.num_objectives)[0]
                except BaseException as error:
                    results[ticket] = None
                    errors.append(error)
            return results

        def collect(timeout: float | None = None) -> bool:
            """Tell what has landed, and say whether to stop."""
            results, stop = self.group.on_root(partial(landed, timeout)), False
            self._arrived.update({flying[at][0].tobytes(): t for at, t in results.items() if t is not None})
            for ticket, values in results.items():
                action, start = flying.pop(ticket)
                self._tell_arrived(action, time.perf_counter() - start)
                stop |= values is None or told(slice(-1, None))
            return stop

        def fail() -> None:
            if errors:
                raise errors[0]

        def fill() -> None:
            while (free := min(slots, budget - len(self.history)) - len(flying)) > 0 and len(actions := ask(free)):
                for action in actions[:, None]:
                    if action.tobytes() in self._arrived:
                        self._tell_arrived(action, 0.0)
                    else:
                        self.group.on_root(partial(submit, ticket := next(tickets), action))
                        flying[ticket] = action, time.perf_counter()

        try:
            fill()
            while flying and not collect():
                fill()
        except KeyboardInterrupt:
            collect(timeout=0)
            flying.clear()
            raise
        finally:
            while flying:
                collect()
        self.group.on_root(fail)
