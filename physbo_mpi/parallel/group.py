"""A group of ranks that compute, and fail, together."""

import contextlib
import math
import pickle
import traceback
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

from physbo_mpi.parallel.launch import mpi
from physbo_mpi.parallel.meeting import Meeting

T = TypeVar("T")

_GRACE_SECONDS = 60


class _Failure(NamedTuple):
    error: BaseException


def _sendable(error: BaseException, rank: int) -> _Failure:
    try:
        copy = pickle.loads(pickle.dumps(error))
    except Exception:
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    copy.add_note(f"(raised on rank {rank})")
    return _Failure(copy)


class Group:
    """The ranks of an MPI communicator, or one process if `comm` is None.

    Every method but `share` is collective. Each takes the work as a function, so that an exception on one rank
    travels in the same message as the results would, and is raised on all.
    """

    def __init__(self, comm: Any = None) -> None:
        self.comm = comm
        self.rank: int = 0 if comm is None else comm.Get_rank()
        self.size: int = 1 if comm is None else comm.Get_size()
        self.node_rank = 0
        if comm is not None:
            mpi()  # refuses a launcher that does not match the library
        if self.size > 1:
            self._meeting = Meeting.of(comm)
            self.node_rank = self._meeting.node_rank

    @classmethod
    def of(cls, comm: Any) -> "Group":
        """`comm` as a group. It may be a communicator, None, or a group already."""
        return comm if isinstance(comm, Group) else cls(comm)

    def share(self, total: int) -> slice:
        """This rank's part of `total` items. Parts are consecutive, and may be empty."""
        return slice(total * self.rank // self.size, total * (self.rank + 1) // self.size)

    def reduce(self, work: Callable[[], T], merge: Callable[[Any, Any], Any]) -> T:
        """Run `work` on every rank, and merge the results in rank order with one allreduce."""

        def merge_or_fail(left: Any, right: Any) -> Any:
            failures = [side for side in (left, right) if isinstance(side, _Failure)]
            return failures[0] if failures else merge(left, right)

        return self._exchange(work, lambda outcome: self.comm.allreduce(outcome, op=merge_or_fail))

    def gather(self, work: Callable[[], T]) -> list[T]:
        """Run `work` on every rank, and give each rank all the results in rank order."""
        return self.reduce(lambda: [work()], list.__add__)

    def on_root(self, work: Callable[[], T]) -> T:
        """Run `work` on rank 0 while the others sleep, and broadcast its result."""
        return self._exchange(lambda: work() if self.rank == 0 else None, lambda outcome: self.comm.bcast(outcome))

    def together(self, work: Callable[[], T], communicates: bool = False) -> T:
        """Run `work` on every rank. Each keeps its own result, but an exception is raised on all.

        If work that `communicates` raises on one rank, the others may wait inside it for good. That rank then ends
        the whole job, unless they arrive within a minute.
        """

        def own_unless_failed(outcome: Any) -> Any:
            failure = outcome if isinstance(outcome, _Failure) else None
            return self.comm.allreduce(failure, op=lambda left, right: left or right) or outcome

        return self._exchange(work, own_unless_failed, _GRACE_SECONDS if communicates else math.inf)

    @contextlib.contextmanager
    def teams(self, ranks: int | None) -> Iterator[tuple[int, int, "Group"]]:
        """Split into teams of `ranks`, or into lone ranks with no communicator. Gives (my team, teams, its group)."""
        if ranks is None:
            yield self.rank, self.size, Group()
            return
        if ranks < 1 or self.size % ranks:
            raise ValueError(f"{self.size} ranks cannot be divided into groups of {ranks}")
        comm = mpi().COMM_SELF.Dup() if self.comm is None else self.comm.Split(self.rank // ranks, self.rank)
        try:
            yield self.rank // ranks, self.size // ranks, Group(comm)
        finally:
            comm.Free()

    def _exchange(self, work: Callable[[], Any], collective: Callable[[Any], Any], grace: float = math.inf) -> Any:
        if self.size == 1:
            return work()
        try:
            outcome = work()
        except BaseException as error:
            if not self._meeting.wait(grace):
                traceback.print_exception(error)
                mpi().COMM_WORLD.Abort(1)
            collective(_sendable(error, self.rank))
            raise
        self._meeting.wait()
        outcome = collective(outcome)
        if isinstance(outcome, _Failure):
            raise outcome.error
        return outcome
