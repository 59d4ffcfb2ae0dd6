"""Where the ranks of a communicator wait for each other."""

import array
import atexit
import math
import time
from typing import Any

from physbo_mpi.parallel.launch import aborting, mpi
from physbo_mpi.parallel.threads import own_cores, share_cores

_SPIN_SECONDS = 2e-3
_NAP_SECONDS = 1e-3


def _finishes(request: Any, limit: float = math.inf) -> bool:
    """Wait for a request, asleep. MPI's own waits spin, and starve the rank that is working."""
    start = time.perf_counter()
    while not request.Test():
        waited = time.perf_counter() - start
        if waited > limit:
            return False
        if waited > _SPIN_SECONDS:
            time.sleep(min(waited / 50, _NAP_SECONDS))
    return True


class Meeting:
    """A sleeping barrier on a private communicator, one for each set of ranks.

    A rank that exits attends once more, to say that it has left. So `sys.exit` on one rank is an error on the others,
    and not a wait without end.
    """

    def __init__(self, comm: Any) -> None:
        self._comm, request = comm.Idup()
        _finishes(request)
        node = self._comm.Split_type(mpi().COMM_TYPE_SHARED)
        self.node_rank: int = node.Get_rank()
        share_cores(node.allgather(own_cores()))
        node.Free()
        self._leaver = array.array("i", [-1])

    @staticmethod
    def of(comm: Any) -> "Meeting":
        own, everyone = comm.Get_group(), mpi().COMM_WORLD.Get_group()
        members = tuple(own.Translate_ranks(None, everyone))
        own.Free()
        everyone.Free()
        if members not in _meetings:
            _meetings[members] = Meeting(comm)
        return _meetings[members]

    def _attend(self, leaving: bool) -> Any:
        if self._leaver[0] >= 0:
            return mpi().REQUEST_NULL
        self._own = array.array("i", [self._comm.Get_rank() if leaving else -1])
        return self._comm.Iallreduce(self._own, self._leaver, op=mpi().MAX)

    def wait(self, limit: float = math.inf) -> bool:
        """Whether all ranks arrive within `limit` seconds."""
        if not _finishes(self._attend(leaving=False), limit):
            return False
        if self._leaver[0] >= 0:
            raise RuntimeError(f"rank {self._leaver[0]} has exited, but every rank must make this call")
        return True


_meetings: dict[tuple[int, ...], Meeting] = {}


@atexit.register
def _leave() -> None:
    if _meetings and not aborting.is_set() and not mpi().Is_finalized():
        for request in [meeting._attend(leaving=True) for meeting in _meetings.values()]:
            _finishes(request)
