"""Evaluating single actions side by side. An error costs that one result, and is raised once the rest are told."""

import itertools
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial
from typing import Any

from physbo_mpi.arrays import Array
from physbo_mpi.parallel import Group


class _Evaluator:
    """`result` checks what the simulator gave for one action."""

    def __init__(self, group: Group, simulator: Callable[..., Any], result: Callable[[Any], Array]) -> None:
        self.group, self.simulator, self.result = group, simulator, result
        self._errors: list[BaseException] = []

    def raise_errors(self) -> None:
        """Raise the first error, on every rank."""

        def first() -> None:
            if self._errors:
                raise self._errors[0]

        self.group.together(first)


class Teams(_Evaluator):
    """The ranks themselves, alone or in groups."""

    def evaluate(
        self, actions: Array, size: int | None, keep: Callable[[bytes, Array], None] | None
    ) -> dict[bytes, Array]:
        """The results by action, on every rank. Each is also handed to `keep` where and when it arrives."""
        results: dict[bytes, Array] = {}
        with self.group.teams(size) as (index, count, team):
            arguments = () if size is None else (team.comm,)
            for action in actions[index::count, None]:
                try:
                    outcome = team.together(partial(self.simulator, action.copy(), *arguments), communicates=True)
                    if team.rank == 0:
                        values = results[action.tobytes()] = self.result(outcome)
                        if keep:
                            keep(action.tobytes(), values)
                except BaseException as error:
                    self._errors.append(error)
                    if not isinstance(error, Exception):
                        break
        return self.group.reduce(lambda: results, dict.__or__)


class Flights(_Evaluator):
    """Evaluations in flight on rank 0's executor. Every rank knows which they are."""

    def __init__(self, group: Group, simulator: Callable[..., Any], result: Callable[[Any], Array], executor: Any):
        super().__init__(group, simulator, result)
        self._executor, self._tickets = executor, itertools.count()
        self._flying: dict[int, tuple[Array, float]] = {}
        self._futures: dict[Future[Any], int] = {}

    def __len__(self) -> int:
        return len(self._flying)

    def start(self, action: Array) -> None:
        ticket = next(self._tickets)
        self.group.on_root(lambda: self._futures.update({self._executor.submit(self.simulator, action.copy()): ticket}))
        self._flying[ticket] = action, time.perf_counter()

    def landed(self, timeout: float | None = None) -> list[tuple[Array, Array | None, float]]:
        """Wait for one to end. Gives the action, the result (None after an error) and the seconds of all that have."""
        results, now = self.group.on_root(lambda: self._results(timeout)), time.perf_counter()
        ended = [(*self._flying.pop(ticket), values) for ticket, values in results.items()]
        return [(action, values, now - start) for action, start, values in ended]

    def _results(self, timeout: float | None) -> dict[int, Array | None]:
        results: dict[int, Array | None] = {}
        for future in sorted(wait(self._futures, timeout, FIRST_COMPLETED).done, key=self._futures.__getitem__):
            ticket = self._futures.pop(future)
            try:
                results[ticket] = self.result(future.result())
            except BaseException as error:
                results[ticket] = None
                self._errors.append(error)
        return results
