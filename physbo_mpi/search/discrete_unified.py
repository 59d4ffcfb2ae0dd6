"""Several objectives, turned into one, over a pool."""

from physbo_mpi.search.domains import OnPool
from physbo_mpi.search.history import History
from physbo_mpi.search.policy import Unified

__all__ = ["History", "Policy"]


class Policy(OnPool, Unified):
    __doc__ = OnPool.__doc__
